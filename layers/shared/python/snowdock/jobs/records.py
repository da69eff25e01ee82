"""The ledger's records of runs. A run's items, files and audit rows are records of their own, since any may be many."""

from __future__ import annotations

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from pydantic import Field

from snowdock.intake.handover import Handover
from snowdock.jobs.variables import Value
from snowdock.ledger.records import Ledger, Record
from snowdock.ports import Address

OPEN_RUNS = "open-runs"
KEPT = timedelta(days=400)


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "outcome unknown"
    """Only of a step."""


class Cause(StrEnum):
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
    given: dict[str, Value] = Field(default_factory=dict)
    """The variables that whoever started it gave."""
    status: Status = Status.QUEUED
    started_at: datetime | None = None
    ended_at: datetime | None = None
    error: str = ""
    resumes: int = 0

    definition: str = ""
    """The job as it was when the run began, so that a deploy cannot shift its steps."""
    stage: int = 0
    items: int | None = None
    """How many lanes the stage has, once they are made."""
    next_item: int = 0
    active: tuple[int, ...] = ()

    def address(self) -> Address:
        return run_address(self.id)

    def history_address(self) -> Address:
        return f"job#{self.job}", f"{self.created_at.isoformat()}#{self.id}"

    def expires(self) -> datetime | None:
        return self.ended_at and self.ended_at + KEPT

    def summary(self) -> dict[str, Any]:
        """What callers and the command line are told."""
        shown = {"job", "status", "cause", "created_at", "started_at", "ended_at", "error"}
        return {"run": self.id} | self.model_dump(mode="json", include=shown)


class OpenRun(Record):
    """Lists a run that is queued or running."""

    job: str
    run: str
    at: datetime

    def address(self) -> Address:
        return OPEN_RUNS, f"{self.job}#{self.run}"


class Taken(Handover):
    """A load that a run has taken on."""

    run: str

    def address(self) -> Address:
        return run_partition(self.run), f"load#{self.id}"

    def expires(self) -> datetime:
        return self.at + KEPT


class Phase(StrEnum):
    READY = "ready"
    LAUNCHING = "launching"
    """The request may have been sent."""
    LAUNCHED = "launched"


class Lane(Record):
    """One item's way through the steps of a stage. A stage without for_each has one lane."""

    run: str
    stage: int
    number: int
    made_at: datetime
    item: str = ""
    variables: dict[str, Value] = Field(default_factory=dict)
    only: dict[str, str] = Field(default_factory=dict)
    """Narrows the run's files to those with these values."""
    status: Status = Status.RUNNING
    resumes: int = 0
    """The run's count when this lane was last set going."""
    step: int = 0
    error: str = ""

    phase: Phase = Phase.READY
    started_at: datetime | None = None
    look_at: datetime | None = None
    notes: dict[str, Any] = Field(default_factory=dict)
    link: str = ""
    faults: int = 0
    last_fault: str = ""

    def address(self) -> Address:
        return lane_address(self.run, self.stage, self.number)

    def expires(self) -> datetime:
        return self.made_at + KEPT

    def go_to(self, step: int) -> None:
        self.step, self.status, self.phase, self.notes = step, Status.RUNNING, Phase.READY, {}
        self.started_at, self.look_at, self.link, self.error, self.faults, self.last_fault = None, None, "", "", 0, ""


def run_partition(run: str) -> str:
    return f"run#{run}"


def run_address(run: str) -> Address:
    return run_partition(run), "run"


def lane_address(run: str, stage: int, number: int) -> Address:
    return run_partition(run), f"lane#{stage:03}#{number:06}"


def lanes_of(ledger: Ledger, run: Run) -> list[Lane]:
    """Those of the run's present stage."""
    return ledger.all(Lane, run_partition(run.id), f"lane#{run.stage:03}#")


def active_lanes(ledger: Ledger, run: Run) -> list[Lane]:
    found = ledger.get_many(Lane, [lane_address(run.id, run.stage, number) for number in run.active])
    return sorted(found.values(), key=lambda lane: lane.number)


def open_runs(ledger: Ledger, job: str = "") -> list[Run]:
    """Running first, then queued in their order; of every job, unless one is named."""
    listed = sorted(ledger.all(OpenRun, OPEN_RUNS, job and f"{job}#"), key=lambda entry: entry.at)
    found = ledger.get_many(Run, [run_address(entry.run) for entry in listed])
    runs = [found[run_address(entry.run)] for entry in listed]
    return sorted((run for run in runs if not run.ended_at), key=lambda run: run.status is Status.QUEUED)


def past_runs(ledger: Ledger, job: str, since: datetime | None = None) -> list[Run]:
    """Newest first, with any that are still open. `since` is in UTC."""
    return list(ledger.history(Run, f"job#{job}", since.isoformat() if since else "0"))
