"""What goes into a load and what comes out. Plain data, so that the ledger can keep it."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from snowdock.columns import Column, LearnedHints

OWN_SCHEMA = "snowdock"
"""Holds the stage and the audit, errors and rejects tables."""


@dataclass(frozen=True)
class TableName:
    schema: str
    name: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}".upper()


@dataclass(frozen=True)
class Source:
    """One arrival of one file."""

    load_id: str
    feed: str
    """Empty on the command line."""
    file: str
    """The file's identity and its `_source_file`: s3://bucket/key, or an absolute path."""
    sha256: str
    order: str
    """Compared as text: the greater is the newer file."""
    started_at: datetime
    delivery: str = ""
    """Under `replace`, the files of one delivery replace the table together."""
    force: bool = False
    """Load even if unchanged, in place of the file's earlier rows."""


@dataclass(frozen=True)
class StagedPart:
    name: str
    rows: int


@dataclass(frozen=True)
class Staged:
    """A file that has been read, and whose parts the warehouse can reach."""

    columns: tuple[Column, ...]
    parts: tuple[StagedPart, ...]
    read_against: str = ""
    """A digest of the table's shape as the reader was told it."""
    frozen: bool = False
    """Read under `schema: frozen`, so it may make a table but not add to one."""
    rejects: StagedPart | None = None
    encoding: str | None = None
    decisions: dict[str, object] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    memory: LearnedHints = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def part_names(self) -> list[str]:
        return [part.name for part in (*self.parts, self.rejects) if part]


Arrival = tuple[Source, Staged]


class Status(StrEnum):
    LOADED = "loaded"
    UNCHANGED = "unchanged"  # the same bytes as were last loaded from this name
    DUPLICATE = "duplicate"  # known content under a new name, with `duplicates: skip`
    SUPERSEDED = "superseded"  # a newer file's rows stand in its place
    REFUSED = "refused"  # the file is at fault
    FAILED = "failed"  # not the file's fault, but trying again did not help
    WAITING = "waiting"  # not final: loads once a person has set a mode or run the SQL in the fix
    READ_AGAIN = "read_again"  # not final: the table has changed since the file was read
    HELD = "held"  # not final: stays staged until another file of its delivery, or of its name, can load

    @property
    def final(self) -> bool:
        return self not in (Status.WAITING, Status.READ_AGAIN, Status.HELD)


@dataclass(frozen=True)
class Outcome:
    status: Status
    rows: int = 0
    rejected_rows: int = 0
    cause: str = ""
    fix: str = ""
    notices: tuple[str, ...] = ()
    component: str = "loader"

    @property
    def message(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.fix}".rstrip() if self.cause else ""


@dataclass(frozen=True)
class Batch:
    """All that one load of one table is given."""

    staged: tuple[Arrival, ...] = ()
    settled: tuple[tuple[Source, Outcome], ...] = ()
    """Files that ended before the load. They only get their audit row, and an error row if they failed."""


@dataclass(frozen=True)
class BatchResult:
    outcomes: dict[str, Outcome]
    """By load id, for every file of the batch."""
    memory: LearnedHints
    """The table's whole memory after the load."""


@dataclass(frozen=True)
class ErrorRow:
    """One row of the errors table. Recording the same `error_id` again changes nothing."""

    error_id: str
    run_or_load_id: str
    feed_or_job: str
    component: str
    message: str
    failed_at: datetime
