"""Takes one lane one move further: starts its step, finds it again, or looks at how it is going.

The ledger hears of a launch before the service does. So after any crash, a step is either untouched or looked for.
"""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from snowdock.config.jobs import Stage
from snowdock.config.steps import Step
from snowdock.config.values import spell_duration
from snowdock.digest import digest
from snowdock.errors import Postponed, SetupFault, SnowdockError, Transient
from snowdock.events import Event, Happened
from snowdock.jobs.action import Action, Attempt, Done, NotTaken, OutcomeUnknown, Running, StepFailed, action_of
from snowdock.jobs.audit import LONGEST_TEXT, StepRow, save_statements
from snowdock.jobs.built_ins import Scope
from snowdock.jobs.records import Lane, Phase, Run, Status
from snowdock.runtime.problems import report_once
from snowdock.runtime.retries import TRIES_BEFORE_ALERT, describe, log_failure
from snowdock.services import LAUNCHER, Services

log = logging.getLogger(__name__)
SOONEST_LOOK, LATEST_LOOK = 2, 60


@dataclass(frozen=True)
class Mover:
    services: Services
    run: Run
    stage: Stage
    scope: Scope

    def has_time_for(self, lane: Lane) -> bool:
        _, step = self.stage.steps[lane.step]
        share = 0.8 if action_of(self.services, self.run.job, step).blocks else 0.3
        return self.services.seconds_left >= share * self.services.config.tuning.launcher_timeout.total_seconds()

    def move(self, lane: Lane) -> None:
        if not self.has_time_for(lane):
            return
        _, step = self.stage.steps[lane.step]
        lane.started_at = lane.started_at or self.services.now()
        deadline = lane.started_at + step.timeout
        attempt = Attempt(
            job=self.run.job,
            run=self.run.id,
            key=digest(self.run.id, lane.stage, lane.number, lane.step, lane.resumes),
            place=digest(self.run.id, lane.stage, lane.number, lane.step),
            variables=self.scope.variables(lane),
            deadline=deadline,
            notes=lane.notes,
            launching=lambda: self._launching(lane, deadline),
            alone=not self.stage.for_each or self.stage.for_each.concurrency == 1,
        )
        action = action_of(self.services, self.run.job, step)
        outcome = self._ask(action, attempt, lane)
        if isinstance(outcome, Running) and self.services.now() >= attempt.deadline:
            outcome = _timed_out(action, attempt, lane, step)
        if isinstance(outcome, Running):
            lane.look_at = min(lane.look_at or attempt.deadline, attempt.deadline)
            self.services.ledger.save(lane)
        else:
            self._end_step(lane, attempt, outcome)

    def _launching(self, lane: Lane, deadline: datetime) -> None:
        before = lane.phase
        if before is Phase.READY and self.services.now() >= deadline:
            raise Postponed(0)  # it would only be launched to be cancelled
        lane.phase = Phase.LAUNCHING if before is Phase.READY else before
        try:
            self.services.ledger.save(lane)
        except SnowdockError as error:
            lane.phase = before
            raise NotTaken(str(error)) if before is Phase.READY else Transient(str(error)) from error

    def _ask(self, action: Action[Any], attempt: Attempt, lane: Lane) -> Done | Running | StepFailed:
        """A fault that may pass counts as Running."""
        starting = False
        try:
            progress = None
            if lane.phase is not Phase.READY:
                progress = action.follow(attempt) if lane.phase is Phase.LAUNCHED else action.find(attempt)
            if progress is None:
                starting, lane.phase = True, Phase.READY
                progress = action.start(attempt)
        except OutcomeUnknown as unknown:
            return OutcomeUnknown(f"{unknown} {lane.last_fault}".strip(), link=unknown.link)
        except StepFailed as failure:
            return failure
        except Postponed as postponed:
            return self._wait(lane, postponed.seconds)
        except Exception as error:
            log_failure(error, run=self.run.id)
            # A run that is under way is not given up for a secret that a person can mend meanwhile.
            if not (isinstance(error, Transient) or (isinstance(error, SetupFault) and not starting)):
                known = starting and (lane.phase is Phase.READY or isinstance(error, SnowdockError))
                return (StepFailed if known else OutcomeUnknown)(describe(error))
            if starting and isinstance(error, NotTaken):
                lane.phase = Phase.READY
            return self._back_off(lane, error)
        if isinstance(progress, Done):
            return progress
        lane.phase, lane.link, lane.faults, lane.last_fault = Phase.LAUNCHED, progress.link or lane.link, 0, ""
        age = (self.services.now() - (lane.started_at or self.services.now())).total_seconds()
        return self._wait(lane, min(max(age / 5, SOONEST_LOOK), LATEST_LOOK))

    def _wait(self, lane: Lane, seconds: float) -> Running:
        lane.look_at = self.services.now() + timedelta(seconds=min(max(seconds, 1), 86400))
        return Running()

    def _back_off(self, lane: Lane, error: Exception) -> Running:
        lane.faults, lane.last_fault = lane.faults + 1, describe(error)[:LONGEST_TEXT]
        if lane.faults >= TRIES_BEFORE_ALERT:
            label = self.stage.steps[lane.step][0]
            event = Event(
                kind=Happened.STACK_FAILING,
                id="",
                job=self.run.job,
                subject=self.run.id,
                message=f"Step {label} is held up: {lane.last_fault}",
                fix="snowdock keeps trying until the step's timeout.",
                command="snowdock doctor",
            )
            with suppress(SnowdockError):
                report_once(self.services, digest(self.run.job, label), event, LAUNCHER)
        pause = min(2.0 ** min(lane.faults, 20), self.services.config.tuning.longest_retry.total_seconds())
        return self._wait(lane, max(pause, error.seconds if isinstance(error, NotTaken) else 0))

    def _end_step(self, lane: Lane, attempt: Attempt, outcome: Done | StepFailed) -> None:
        label, step = self.stage.steps[lane.step]
        row = StepRow.of(self.services, self.run, attempt.key, label, outcome, lane.started_at)
        row.kind, row.item, row.link = step.kind.rstrip("_"), lane.item, row.link or lane.link
        save_statements(self.services, row, outcome.statements)
        if isinstance(outcome, StepFailed):
            lane.status, lane.error, lane.notes = row.status, row.explanation, {}
        else:
            lane.go_to(lane.step + 1)
            lane.status = Status.RUNNING if lane.step < len(self.stage.steps) else Status.SUCCEEDED
        self.services.ledger.save(lane, row)
        log.info("A step ended", extra={"run": self.run.id, "step": label, "status": row.status})


def _timed_out(action: Action[Any], attempt: Attempt, lane: Lane, step: Step) -> StepFailed:
    late = f"It passed its timeout of {spell_duration(step.timeout)}"
    if lane.phase is Phase.READY:
        return StepFailed(f"{late} before it could start. {lane.last_fault}".strip())
    if lane.phase is Phase.LAUNCHING or lane.faults:
        return OutcomeUnknown(f"{late} with no word of how it went. {lane.last_fault}".strip())
    try:
        statements = action.cancel(attempt)
    except SnowdockError as error:
        return OutcomeUnknown(f"{late}, and could not be cancelled: {error}")
    return StepFailed(f"{late}, and was cancelled.", statements=statements or ())
