"""Checks the secret, service and variables of each job step, without launching anything."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from snowdock.config.jobs import Job, StepGroup
from snowdock.config.steps import Step
from snowdock.errors import SnowdockError, UsageError
from snowdock.jobs.action import action_of
from snowdock.jobs.built_in_variables import BUILT_IN
from snowdock.runtime.services import Services


@dataclass(frozen=True)
class StepCheck:
    job: str
    step: str
    error: SnowdockError | None

    @property
    def problem(self) -> str:
        """The cause and the fix, or "" if the step passed."""
        return "" if self.error is None else str(self.error)


def check_jobs(services: Services) -> Iterator[StepCheck]:
    for name, job in services.config.jobs.items():
        for group in job.step_groups:
            for label, step in group.steps:
                yield StepCheck(name, label, _find_error(services, name, job, group, step))


def _find_error(services: Services, job_name: str, job: Job, group: StepGroup, step: Step) -> SnowdockError | None:
    action = action_of(services, job_name, step)
    try:
        action.check()
        undeclared = action.needs() - {*BUILT_IN, *job.variables}
    except SnowdockError as error:
        return error
    if group.for_each:
        if group.for_each.query:
            return None  # the query's columns become variables, and are not known until it runs
        undeclared = undeclared.difference(*group.for_each.items or ())
    if undeclared:
        return UsageError(f"There is no variable {', '.join(sorted(undeclared))}. Declare it under variables.")
    return None
