"""What is stored about a run of a job. Its inputs, iterations and audit rows can be many, so each is a record too."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from pydantic import Field

from snowdock.ledger.job_inputs import JobInput
from snowdock.ledger.ledger import Ledger, Record
from snowdock.ledger.store import Address

OPEN_RUNS = "open-runs"
KEPT_FOR = timedelta(days=400)

VariableValue = str | list[str] | None
"""None is a NULL in a control table's row."""


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "outcome unknown"
    """Only a step has this status. Its run has failed."""


class Cause(StrEnum):
    """What started a run."""

    LOAD = "load"
    TRIGGER = "trigger"
    SCHEDULE = "schedule"
    COMMAND = "command line"
    EVENT = "event"
    INVOCATION = "invocation"


class Run(Record):
    id: str
    job: str
    cause: Cause
    created_at: datetime
    variables: dict[str, VariableValue] = Field(default_factory=dict)
    """Those that were passed by whoever started it."""
    status: RunStatus = RunStatus.QUEUED
    started_at: datetime | None = None
    ended_at: datetime | None = None
    error: str = ""
    resumes: int = 0
    definition: str = ""
    """The job's settings as JSON, from when the run began, so that a deploy cannot change its steps halfway."""
    group: int = 0
    """Which of the job's step groups it has reached."""
    iteration_count: int | None = None
    """How many iterations that group has, once they are saved."""
    next_iteration: int = 0
    active: tuple[int, ...] = ()
    """The numbers of the iterations that are under way."""

    def address(self) -> Address:
        return _run_address(self.id)

    def history_address(self) -> Address:
        return f"job#{self.job}", f"{self.created_at.isoformat()}#{self.id}"

    def expires(self) -> datetime | None:
        return self.ended_at + KEPT_FOR if self.ended_at else None

    def summary(self) -> dict[str, Any]:
        """What callers and the command line are told."""
        shown = {"job", "status", "cause", "created_at", "started_at", "ended_at", "error"}
        return {"run": self.id} | self.model_dump(mode="json", include=shown)


class OpenRun(Record):
    """Exists while a run is queued or running, so that one query finds all such runs."""

    job: str
    run: str
    at: datetime

    def address(self) -> Address:
        return OPEN_RUNS, f"{self.job}#{self.run}"


class RunInput(JobInput):
    """A job input that a run has taken."""

    run: str

    def address(self) -> Address:
        return _run_partition(self.run), f"load#{self.id}"

    def expires(self) -> datetime:
        return self.at + KEPT_FOR


class Phase(StrEnum):
    """How far the launch of an iteration's current step has got."""

    READY = "ready"
    LAUNCHING = "launching"
    """The request may or may not have been sent."""
    LAUNCHED = "launched"


class Iteration(Record):
    """One pass through a group of steps, for one item of its `for_each`. A group with no `for_each` has one."""

    run: str
    group: int
    number: int
    created_at: datetime
    item: str = ""
    variables: dict[str, VariableValue] = Field(default_factory=dict)
    file_filter: dict[str, str] = Field(default_factory=dict)
    """Its steps see only those of the run's files that have these values."""
    status: RunStatus = RunStatus.RUNNING
    resumes: int = 0
    """The run's `resumes` when this iteration was last started."""
    step: int = 0
    error: str = ""

    # The rest is about its current step.
    phase: Phase = Phase.READY
    started_at: datetime | None = None
    poll_at: datetime | None = None
    notes: dict[str, Any] = Field(default_factory=dict)
    """What the step remembers between calls, such as the remote run's id. Renaming a key needs a migration."""
    link: str = ""
    error_count: int = 0
    last_error: str = ""

    def address(self) -> Address:
        return _iteration_address(self.run, self.group, self.number)

    def expires(self) -> datetime:
        return self.created_at + KEPT_FOR

    def go_to(self, step: int) -> None:
        self.step, self.status, self.error = step, RunStatus.RUNNING, ""
        self.phase, self.started_at, self.poll_at, self.notes = Phase.READY, None, None, {}
        self.link, self.error_count, self.last_error = "", 0, ""


class StepRow(Record):
    """A row for the job_steps table, until the launcher has written it."""

    row_id: str
    run_id: str
    job: str
    cause: str
    step: str
    kind: str = ""
    item: str = ""
    status: RunStatus
    started_at: datetime
    ended_at: datetime
    result: str = ""
    component: str = ""
    link: str = ""
    statement_number: int | None = None
    statement_text: str = ""
    query_id: str = ""

    def address(self) -> Address:
        return f"step-rows#{self.job}", self.row_id


def stored_run(ledger: Ledger, run_id: str) -> Run | None:
    return ledger.get(Run, _run_address(run_id))


def open_runs(ledger: Ledger, job: str = "") -> list[Run]:
    """Those that are running, and then those that are queued, oldest first. With no `job`, those of every job."""
    listed = sorted(ledger.all(OpenRun, OPEN_RUNS, f"{job}#" if job else ""), key=lambda entry: entry.at)
    found = ledger.get_many(Run, [_run_address(entry.run) for entry in listed])
    runs = [found[_run_address(entry.run)] for entry in listed]
    return sorted((run for run in runs if not run.ended_at), key=lambda run: run.status is RunStatus.QUEUED)


def past_runs(ledger: Ledger, job: str, since: datetime | None = None) -> list[Run]:
    """Newest first, including any that are still open. `since` is in UTC."""
    return list(ledger.history(Run, f"job#{job}", since.isoformat() if since else "0"))


def run_inputs(ledger: Ledger, run: Run) -> list[RunInput]:
    return ledger.all(RunInput, _run_partition(run.id), "load#")


def iterations_of(ledger: Ledger, run: Run) -> list[Iteration]:
    """Those of the run's current group."""
    return ledger.all(Iteration, _run_partition(run.id), f"lane#{run.group:03}#")


def numbered_iterations(ledger: Ledger, run: Run, numbers: Iterable[int]) -> list[Iteration]:
    """Those of the run's current group that have these numbers, in order."""
    found = ledger.get_many(Iteration, [_iteration_address(run.id, run.group, number) for number in numbers])
    return sorted(found.values(), key=lambda iteration: iteration.number)


def pending_step_rows(ledger: Ledger, job: str) -> list[StepRow]:
    return ledger.all(StepRow, f"step-rows#{job}")


def _run_partition(run_id: str) -> str:
    return f"run#{run_id}"


def _run_address(run_id: str) -> Address:
    return _run_partition(run_id), "run"


def _iteration_address(run_id: str, group: int, number: int) -> Address:
    return _run_partition(run_id), f"lane#{group:03}#{number:06}"
