"""Tries each step's secret and service, and launches nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from snowdock.config.jobs import Job, StepGroup
from snowdock.config.steps import Step
from snowdock.errors import SnowdockError
from snowdock.jobs.action import action_of
from snowdock.jobs.built_ins import BUILT_IN
from snowdock.runtime.services import Services


@dataclass(frozen=True)
class StepCheck:
    job: str
    step: str
    problem: str
    """The cause and the fix, or nothing if all is well."""


def check_jobs(services: Services) -> Iterator[StepCheck]:
    for name, job in services.config.jobs.items():
        for group in job.step_groups:
            for label, step in group.steps:
                yield StepCheck(name, label, _problem(services, name, job, group, step))


def _problem(services: Services, name: str, job: Job, group: StepGroup, step: Step) -> str:
    action, for_each = action_of(services, name, step), group.for_each
    try:
        action.check()
        unknown = action.needs() - {*BUILT_IN, *job.variables}
    except SnowdockError as error:
        return str(error)
    if for_each:
        unknown = set() if for_each.query else unknown.difference(*for_each.items or ())
    return f"There is no variable {', '.join(sorted(unknown))}. Declare it under variables." if unknown else ""
