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
    schema_digest: str = ""
    """A digest of the table's shape as the reader was told it."""
    frozen: bool = False
    """Read under `schema: frozen`, so it may make a table but not add to one."""
    rejects: StagedPart | None = None
    encoding: str | None = None
    decisions: dict[str, object] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    learned_hints: LearnedHints = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def part_names(self) -> list[str]:
        return [part.name for part in (*self.parts, self.rejects) if part]


StagedFile = tuple[Source, Staged]


class FileStatus(StrEnum):
    """What became of a file, as the audit table and users see it."""

    LOADED = "loaded"
    UNCHANGED = "unchanged"  # it has the same bytes as were last loaded from this name
    DUPLICATE = "duplicate"  # it has known content under a new name, and the feed has `duplicates: skip`
    SUPERSEDED = "superseded"  # a newer file is loaded instead, or its delivery left it out
    REFUSED = "refused"  # the file is at fault
    FAILED = "failed"  # the file is not at fault, but trying again did not help
    WAITING = "waiting"  # not final: it loads once a person has set a mode or run the SQL in the fix
    READ_AGAIN = "read_again"  # not final: the table has changed since the file was read
    HELD = "held"  # not final: it stays staged until another file of its delivery, or of its name, can load

    @property
    def is_final(self) -> bool:
        return self not in (FileStatus.WAITING, FileStatus.READ_AGAIN, FileStatus.HELD)

    @property
    def is_bad(self) -> bool:
        return self in (FileStatus.REFUSED, FileStatus.FAILED)


class ReasonCode(StrEnum):
    """Why a file has its status. Code decides by these, never by the words of a cause. They are stored format."""

    # DUPLICATE
    KNOWN_CONTENT = "known_content"
    # SUPERSEDED
    NEWER_FILE = "newer_file"
    NEWER_VERSION = "newer_version"
    REPLACED_BEFORE_RELEASE = "replaced_before_release"
    DELETED_BEFORE_RELEASE = "deleted_before_release"
    DELIVERY_ABANDONED = "delivery_abandoned"
    DELIVERY_DISCARDED = "delivery_discarded"
    # REFUSED
    UNREADABLE = "unreadable"
    EMPTY_EXPORT = "empty_export"
    MERGE_COLUMN_MISSING = "merge_column_missing"
    ORDER_BY_IS_TEXT = "order_by_is_text"
    VALUE_REJECTED = "value_rejected"
    # FAILED
    UPLOAD_GONE = "upload_gone"
    FEED_REMOVED = "feed_removed"
    TOO_MANY_READS = "too_many_reads"
    INSPECTOR_KILLED = "inspector_killed"
    READ_FAILED = "read_failed"
    # WAITING
    MODE_NEEDED = "mode_needed"
    COLUMN_CHANGE_BLOCKED = "column_change_blocked"
    LINEAGE_COLUMN_MISSING = "lineage_column_missing"
    # READ_AGAIN
    TABLE_CHANGED = "table_changed"
    PART_MISSING = "part_missing"
    TOO_MANY_REJECTED_FILES = "too_many_rejected_files"
    # HELD
    BEHIND_EARLIER_VERSION = "behind_earlier_version"
    DELIVERY_BLOCKED = "delivery_blocked"


@dataclass(frozen=True)
class Outcome:
    status: FileStatus
    rows: int = 0
    rejected_rows: int = 0
    cause: str = ""
    """For people. It may be reworded at any time, so use `reason` to decide anything."""
    fix: str = ""
    notices: tuple[str, ...] = ()
    component: str = "loader"
    """The function that decided it."""
    reason: ReasonCode | None = None
    """None for a file that loaded or was unchanged. Some outcomes that were stored in format 1 have none either."""
    column_changes: tuple[str, ...] = ()
    """Those of `notices` that tell of a column that the file added or gave another type."""

    @property
    def message(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.fix}".rstrip() if self.cause else ""


@dataclass(frozen=True)
class Batch:
    """All that one load of one table is given."""

    staged: tuple[StagedFile, ...] = ()
    decided: tuple[tuple[Source, Outcome], ...] = ()
    """Files that ended before the load. They only get their audit row, and an error row if they failed."""


@dataclass(frozen=True)
class BatchResult:
    outcomes: dict[str, Outcome]
    """By load id, for every file of the batch."""
    learned_hints: LearnedHints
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
