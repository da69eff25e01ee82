"""What goes into a load and what comes out, as plain data.

The ledger stores these dataclasses under their field names, and these enums by their values. Renaming a field or
changing a value therefore needs a migration in `ledger/migrations.py`.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from snowdock.columns import Column, LearnedHints

OWN_SCHEMA = "snowdock"
"""snowdock's own schema, which holds the stage and the audit, errors and rejects tables."""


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
    """Empty for a file from `snowdock load`."""
    file: str
    """The file's identity and its `_source_file`: s3://bucket/key, or an absolute path."""
    sha256: str
    order: str
    """A sort key, compared as text once `order.bounded` has been applied. The greater is the newer."""
    started_at: datetime
    delivery: str = ""
    """The files of one delivery load together or not at all. Under `replace`, they replace the table together."""
    force: bool = False
    """Load the file even if it is unchanged, and replace the rows that it loaded before."""
    chosen: bool = False
    """A person forced this very file. Under `replace` it takes the table, even from a newer file."""
    accepted: bool = False
    """A person has said that it is to load, although it is dated far ahead or its content is known."""
    withdraws: bool = False
    """It stands for a file that its sender took back: it has no rows, and removes those that its name loaded."""
    any_case: bool = False
    """The feed's path spells the file's name out, so the same name in another letter case is the same file."""
    dated: bool = False
    """The date at the start of its order comes from its path, and not from its upload."""
    sent_with: str = ""
    """Is the same for the files of one delivery, also where each can load without the others."""


@dataclass(frozen=True)
class StagedPart:
    name: str
    rows: int


@dataclass(frozen=True)
class Staged:
    """A file that has been read, and whose Parquet parts are in the warehouse's stage."""

    columns: tuple[Column, ...]
    parts: tuple[StagedPart, ...]
    schema_digest: str = ""
    """A digest of the table schema that the reader was given. The load uses it to see if the table has changed."""
    frozen: bool = False
    """It was read under `schema: frozen`, so it may create a table but not add columns to one."""
    rejects: StagedPart | None = None
    encoding: str | None = None
    decisions: dict[str, object] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    learned_hints: LearnedHints = field(default_factory=dict)
    unpacked_sha256: str = ""
    """For a compressed file or an archive, the checksum of what it holds."""

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def part_names(self) -> list[str]:
        return [part.name for part in (*self.parts, self.rejects) if part]


StagedFile = tuple[Source, Staged]


def by_delivery(files: Iterable[StagedFile]) -> list[list[StagedFile]]:
    """Groups the files that were sent together, keeping their order."""
    deliveries: dict[str, list[StagedFile]] = {}
    for source, staged in files:
        deliveries.setdefault(source.delivery or source.sent_with or source.load_id, []).append((source, staged))
    return list(deliveries.values())


class FileStatus(StrEnum):
    """What became of a file, as the audit table and users see it."""

    LOADED = "loaded"
    UNCHANGED = "unchanged"  # it has the same bytes as were last loaded from this name
    DUPLICATE = "duplicate"  # it has known content under a new name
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

    @property
    def needs_a_person(self) -> bool:
        """Such a file gets an error row, and Slack hears of it."""
        return self.is_bad or self is FileStatus.WAITING


class ReasonCode(StrEnum):
    """Why a file has its status. Code decides by these, never by the wording of a cause."""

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
    DATED_AHEAD = "dated_ahead"
    KNOWN_CONTENT_OF_ANOTHER_DAY = "known_content_of_another_day"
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
    """The component that decided the outcome, such as the inspector or the loader."""
    reason: ReasonCode | None = None
    """None for a file that loaded or was unchanged. Some outcomes that were stored in format 1 have none either."""
    column_changes: tuple[str, ...] = ()
    """Those of `notices` that report a column that the file added, lacks, or changed the type of."""

    @property
    def message(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.fix}".rstrip() if self.cause else ""


@dataclass(frozen=True)
class Batch:
    """The files that one load of one table is given."""

    staged: tuple[StagedFile, ...] = ()
    decided: tuple[tuple[Source, Outcome], ...] = ()
    """Files whose outcome was decided before the load. They only get an audit row, and an error row if they failed."""


@dataclass(frozen=True)
class BatchResult:
    outcomes: dict[str, Outcome]
    """By load id, for every file of the batch."""
    learned_hints: LearnedHints
    """All of the table's learned hints after the load, including those from earlier loads.

    They also include what a file that must be read again needs from a sibling that has not loaded yet.
    """


@dataclass(frozen=True)
class ErrorRow:
    """One row of the errors table. Recording the same `error_id` again changes nothing."""

    error_id: str
    run_or_load_id: str
    feed_or_job: str
    component: str
    message: str
    failed_at: datetime
