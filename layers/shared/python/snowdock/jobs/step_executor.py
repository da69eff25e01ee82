"""Advances one iteration's current step: starts it, finds its remote run after a lost reply, or polls it.

A launch is recorded in the ledger before the request is sent. So after any crash, either the step has certainly not
started, or the executor looks for its remote run instead of launching it again.
"""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from snowdock.config.jobs import StepGroup
from snowdock.config.steps import Step
from snowdock.config.values import format_duration
from snowdock.digest import digest
from snowdock.errors import Postponed, SetupFault, SnowdockError, Transient
from snowdock.events import Event, EventType
from snowdock.jobs.action import Action, Attempt, Done, NotAccepted, OutcomeUnknown, Running, StepFailed, action_of
from snowdock.jobs.audit import MAX_TEXT_LENGTH, explain_failure, save_statements, step_row
from snowdock.jobs.built_in_variables import VariableScope
from snowdock.ledger.job_runs import Iteration, Phase, Run, RunStatus
from snowdock.runtime.incidents import end_incident, report_once
from snowdock.runtime.retries import TRIES_BEFORE_ALERT, log_failure, safe_message
from snowdock.runtime.services import LAUNCHER, Services

log = logging.getLogger(__name__)
MIN_POLL_SECONDS, MAX_POLL_SECONDS = 2, 60


@dataclass(frozen=True)
class StepExecutor:
    services: Services
    run: Run
    group: StepGroup
    scope: VariableScope

    def has_time_for(self, iteration: Iteration) -> bool:
        _, step = self.group.steps[iteration.step]
        share = 0.8 if action_of(self.services, self.run.job, step).blocks else 0.3
        return self.services.seconds_left >= share * self.services.config.tuning.launcher_timeout.total_seconds()

    def advance(self, iteration: Iteration) -> None:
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
            record_launch=lambda: self._record_launch(iteration, deadline),
            runs_alone=not self.group.for_each or self.group.for_each.concurrency == 1,
        )
        action = action_of(self.services, self.run.job, step)
        outcome = self._call_action(action, attempt, iteration)
        if isinstance(outcome, Running) and self.services.now() >= attempt.deadline:
            outcome = _timed_out(action, attempt, iteration, step)
        if isinstance(outcome, Running):
            iteration.poll_at = min(iteration.poll_at or attempt.deadline, attempt.deadline)
            self.services.ledger.save(iteration)
        else:
            self._end_step(iteration, attempt, outcome)

    def _record_launch(self, iteration: Iteration, deadline: datetime) -> None:
        before = iteration.phase
        if before is Phase.READY and self.services.now() >= deadline:
            raise Postponed(0)  # it would only be launched to be cancelled
        if before is Phase.READY:
            iteration.phase = Phase.LAUNCHING
        try:
            self.services.ledger.save(iteration)
        except SnowdockError as error:
            iteration.phase = before
            raise NotAccepted(str(error)) if before is Phase.READY else Transient(str(error)) from error

    def _call_action(self, action: Action[Any], attempt: Attempt, iteration: Iteration) -> Done | Running | StepFailed:
        """Calls the method that the iteration's phase needs. A transient error counts as Running, so it is retried."""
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
            # After the launch, a setup fault such as a bad secret is retried too, since a person can fix it meanwhile.
            if not (isinstance(error, Transient) or (isinstance(error, SetupFault) and not starting)):
                known = starting and (iteration.phase is Phase.READY or isinstance(error, SnowdockError))
                return (StepFailed if known else OutcomeUnknown)(safe_message(error))
            if starting and isinstance(error, NotAccepted):
                iteration.phase = Phase.READY
            return self._back_off(iteration, error)
        if iteration.error_count >= TRIES_BEFORE_ALERT:
            end_incident(self.services, digest(self.run.job, self.group.steps[iteration.step][0]))
        if isinstance(progress, Done):
            return progress
        iteration.phase, iteration.link = Phase.LAUNCHED, progress.link or iteration.link
        iteration.error_count, iteration.last_error = 0, ""
        age = (self.services.now() - (iteration.started_at or self.services.now())).total_seconds()
        return self._wait(iteration, min(max(age / 5, MIN_POLL_SECONDS), MAX_POLL_SECONDS))

    def _wait(self, iteration: Iteration, seconds: float) -> Running:
        iteration.poll_at = self.services.now() + timedelta(seconds=min(max(seconds, 1), 86400))
        return Running()

    def _back_off(self, iteration: Iteration, error: Exception) -> Running:
        iteration.error_count, iteration.last_error = iteration.error_count + 1, safe_message(error)[:MAX_TEXT_LENGTH]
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
        return self._wait(iteration, max(pause, error.seconds if isinstance(error, NotAccepted) else 0))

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
    late = f"It passed its timeout of {format_duration(step.timeout)}"
    if iteration.phase is Phase.READY:
        return StepFailed(f"{late} before it could start. {iteration.last_error}".strip())
    if iteration.phase is Phase.LAUNCHING or iteration.error_count:
        return OutcomeUnknown(f"{late}, and its result could not be found out. {iteration.last_error}".strip())
    try:
        statements = action.cancel(attempt)
    except SnowdockError as error:
        return OutcomeUnknown(f"{late}, and could not be cancelled: {error}")
    return StepFailed(f"{late}, and was cancelled.", statements=statements or ())
