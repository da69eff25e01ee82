"""What a copy_table step stores, so that its rows load once through any crash or `--resume`."""

from __future__ import annotations

from datetime import datetime, timedelta

from snowdock.ledger.ledger import Record
from snowdock.ledger.store import Address
from snowdock.loading.file_state import FileProgress, FileState
from snowdock.loading.model import Outcome, Source, Staged

KEPT_FOR = timedelta(days=90)


class TableCopy(FileProgress, Record):
    """How far one step has got with one item. Its rows go through the same states as a file's."""

    step_key: str
    """Names the step and the item within the run. Unlike `attempt`, it stays the same after `--resume`."""
    attempt: str
    load_id: str
    at: datetime
    reads: int = 0
    unfinished_reads: int = 0
    state: FileState = FileState.UNREAD
    staged_from: Source | None = None
    staged: Staged | None = None
    blocked_by: Outcome | None = None
    outcome: Outcome | None = None

    def address(self) -> Address:
        return f"copies#{self.step_key}", "copy"

    def expires(self) -> datetime:
        return self.at + KEPT_FOR

    @property
    def source(self) -> Source:
        assert self.staged_from, "a copy is loaded only after it has been read"
        return self.staged_from


class TableReplacement(Record):
    """Which item of a step replaces a table, so that a second item of the same step cannot wipe its rows."""

    id: str
    step_key: str
    variables: str
    """A digest of the values that the step used."""
    source: str
    at: datetime

    def address(self) -> Address:
        return f"replacers#{self.id}", "replacer"

    def expires(self) -> datetime:
        return self.at + KEPT_FOR
