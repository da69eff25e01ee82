"""What every stage of one reading is given, and the bad rows that they find."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from snowdock.columns import TableSchema
from snowdock.errors import Refused
from snowdock.reading.engine import Connection
from snowdock.reading.options import ReadOptions, option


@dataclass(frozen=True)
class BadRow:
    line: int
    cause: str
    text: str
    fix: str = ""
    column: str | None = None


@dataclass
class Job:
    options: ReadOptions
    table_schema: TableSchema
    scratch: Path
    db: Connection
    notices: list[str] = field(default_factory=list)
    learned_hints: dict[str, str] = field(default_factory=dict)
    transcoded_bytes: int = 0
    _numbers: itertools.count[int] = field(default_factory=itertools.count)

    def new_file(self, suffix: str = "") -> Path:
        """Scratch files are numbered: no name from the sender decides where anything is written."""
        return self.scratch / f"{next(self._numbers)}{suffix}"

    def discard(self, path: Path) -> None:
        """Frees the disk that a finished stage took. The sender's own file is left alone."""
        if path.parent == self.scratch:
            path.unlink(missing_ok=True)

    def tolerate(self, bad_rows: Sequence[BadRow]) -> None:
        """Refuses the file, by its first bad row, if there are more than it may have."""
        allowed = self.options.max_bad_rows
        if len(bad_rows) <= allowed:
            return
        row = min(bad_rows, key=lambda row: row.line)
        cause = f"{row.cause} (the first of more than {allowed} bad rows)" if allowed else row.cause
        aside = f"{option('max_bad_rows')} sets bad rows aside and loads the rest."
        raise Refused(cause, fix=f"{row.fix or 'Correct the file.'} {aside}", line=row.line, column=row.column)
