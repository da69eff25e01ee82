"""Takes one lane one move further: starts its step, finds it again, or looks at how it is going.

The ledger hears of a launch before the service does. So after any crash, a step is either untouched or looked for.
"""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from snowdock.config.jobs import StepGroup
from snowdock.config.steps import Step
from snowdock.config.values import spell_duration
from snowdock.digest import digest
from snowdock.errors import Postponed, SetupFault, SnowdockError, Transient
from snowdock.events import Event, EventType
from snowdock.jobs.action import Action, Attempt, Done, NotTaken, OutcomeUnknown, Running, StepFailed, action_of
from snowdock.jobs.audit import LONGEST_TEXT, explain_failure, save_statements, step_row
from snowdock.jobs.built_ins import Scope
from snowdock.ledger.job_runs import Iteration, Phase, Run, RunStatus
from snowdock.runtime.incidents import report_once
from snowdock.runtime.retries import TRIES_BEFORE_ALERT, log_failure, safe_message
from snowdock.runtime.services import LAUNCHER, Services

log = logging.getLogger(__name__)
SOONEST_LOOK, LATEST_LOOK = 2, 60


@dataclass(frozen=True)
class StepExecutor:
    services: Services
    run: Run
    group: StepGroup
    scope: Scope

    def has_time_for(self, iteration: Iteration) -> bool:
        _, step = self.group.steps[iteration.step]
        share = 0.8 if action_of(self.services, self.run.job, step).blocks else 0.3
        return self.services.seconds_left >= share * self.services.config.tuning.launcher_timeout.total_seconds()

    def move(self, iteration: Iteration) -> None:
        if not self.has_time_for(iteration):
            return
        _, step = self.group.steps[iteration.step]
        iteration.started_at = iteration.started_at or self.services.now()
        deadline = iteration.started_at + step.timeout
        attempt = Attempt(
            job=self.run.job,
            run=self.run.id,
            key=digest(self.run.id, iteration.group, iteration.number, iteration.step, iteration.resumes),
            step_key=digest(self.run.id, iteration.group, iteration.number, iteration.step),
            variables=self.scope.variables(iteration),
            deadline=deadline,
            notes=iteration.notes,
            launching=lambda: self._launching(iteration, deadline),
            alone=not self.group.for_each or self.group.for_each.concurrency == 1,
        )
        action = action_of(self.services, self.run.job, step)
        outcome = self._ask(action, attempt, iteration)
        if isinstance(outcome, Running) and self.services.now() >= attempt.deadline:
            outcome = _timed_out(action, attempt, iteration, step)
        if isinstance(outcome, Running):
            iteration.poll_at = min(iteration.poll_at or attempt.deadline, attempt.deadline)
            self.services.ledger.save(iteration)
        else:
            self._end_step(iteration, attempt, outcome)

    def _launching(self, iteration: Iteration, deadline: datetime) -> None:
        before = iteration.phase
        if before is Phase.READY and self.services.now() >= deadline:
            raise Postponed(0)  # it would only be launched to be cancelled
        iteration.phase = Phase.LAUNCHING if before is Phase.READY else before
        try:
            self.services.ledger.save(iteration)
        except SnowdockError as error:
            iteration.phase = before
            raise NotTaken(str(error)) if before is Phase.READY else Transient(str(error)) from error

    def _ask(self, action: Action[Any], attempt: Attempt, iteration: Iteration) -> Done | Running | StepFailed:
        """A fault that may pass counts as Running."""
        starting = False
        try:
            progress = None
            if iteration.phase is not Phase.READY:
                progress = action.follow(attempt) if iteration.phase is Phase.LAUNCHED else action.find(attempt)
            if progress is None:
                starting, iteration.phase = True, Phase.READY
                progress = action.start(attempt)
        except OutcomeUnknown as unknown:
            return OutcomeUnknown(f"{unknown} {iteration.last_error}".strip(), link=unknown.link)
        except StepFailed as failure:
            return failure
        except Postponed as postponed:
            return self._wait(iteration, postponed.seconds)
        except Exception as error:
            log_failure(error, run=self.run.id)
            # A run that is under way is not given up for a secret that a person can mend meanwhile.
            if not (isinstance(error, Transient) or (isinstance(error, SetupFault) and not starting)):
                known = starting and (iteration.phase is Phase.READY or isinstance(error, SnowdockError))
                return (StepFailed if known else OutcomeUnknown)(safe_message(error))
            if starting and isinstance(error, NotTaken):
                iteration.phase = Phase.READY
            return self._back_off(iteration, error)
        if isinstance(progress, Done):
            return progress
        iteration.phase, iteration.link, iteration.error_count, iteration.last_error = (
            Phase.LAUNCHED,
            progress.link or iteration.link,
            0,
            "",
        )
        age = (self.services.now() - (iteration.started_at or self.services.now())).total_seconds()
        return self._wait(iteration, min(max(age / 5, SOONEST_LOOK), LATEST_LOOK))

    def _wait(self, iteration: Iteration, seconds: float) -> Running:
        iteration.poll_at = self.services.now() + timedelta(seconds=min(max(seconds, 1), 86400))
        return Running()

    def _back_off(self, iteration: Iteration, error: Exception) -> Running:
        iteration.error_count, iteration.last_error = iteration.error_count + 1, safe_message(error)[:LONGEST_TEXT]
        if iteration.error_count >= TRIES_BEFORE_ALERT:
            label = self.group.steps[iteration.step][0]
            event = Event(
                kind=EventType.STACK_FAILING,
                id="",
                job=self.run.job,
                subject=self.run.id,
                message=f"Step {label} is held up: {iteration.last_error}",
                fix="snowdock keeps trying until the step's timeout.",
                command="snowdock doctor",
            )
            with suppress(SnowdockError):
                report_once(self.services, digest(self.run.job, label), event, LAUNCHER)
        pause = min(2.0 ** min(iteration.error_count, 20), self.services.config.tuning.longest_retry.total_seconds())
        return self._wait(iteration, max(pause, error.seconds if isinstance(error, NotTaken) else 0))

    def _end_step(self, iteration: Iteration, attempt: Attempt, outcome: Done | StepFailed) -> None:
        label, step = self.group.steps[iteration.step]
        row = step_row(self.services, self.run, attempt.key, label, outcome, iteration.started_at)
        row.kind, row.item, row.link = step.kind.rstrip("_"), iteration.item, row.link or iteration.link
        save_statements(self.services, row, outcome.statements)
        if isinstance(outcome, StepFailed):
            iteration.status, iteration.error, iteration.notes = row.status, explain_failure(row), {}
        else:
            iteration.go_to(iteration.step + 1)
            iteration.status = RunStatus.RUNNING if iteration.step < len(self.group.steps) else RunStatus.SUCCEEDED
        self.services.ledger.save(iteration, row)
        log.info("A step ended", extra={"run": self.run.id, "step": label, "status": row.status})


def _timed_out(action: Action[Any], attempt: Attempt, iteration: Iteration, step: Step) -> StepFailed:
    late = f"It passed its timeout of {spell_duration(step.timeout)}"
    if iteration.phase is Phase.READY:
        return StepFailed(f"{late} before it could start. {iteration.last_error}".strip())
    if iteration.phase is Phase.LAUNCHING or iteration.error_count:
        return OutcomeUnknown(f"{late} with no word of how it went. {iteration.last_error}".strip())
    try:
        statements = action.cancel(attempt)
    except SnowdockError as error:
        return OutcomeUnknown(f"{late}, and could not be cancelled: {error}")
    return StepFailed(f"{late}, and was cancelled.", statements=statements or ())
