"""The state that all stages share while one file is read."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from snowdock.columns import TableSchema
from snowdock.reading.advice import DoubtfulLayout
from snowdock.reading.alternatives import Alternatives
from snowdock.reading.engine import Connection
from snowdock.reading.options import ReadOptions, option


@dataclass(frozen=True)
class BadRow:
    """A row that cannot be loaded. It refuses the file, or goes to the rejects if `max_bad_rows` allows."""

    line: int
    cause: str
    text: str
    fix: str = ""
    column: str | None = None
    alternatives: Callable[[], Alternatives] = dict
    """Gives the other ways of reading the file under which the row might be good."""


@dataclass
class ReadContext:
    options: ReadOptions
    table_schema: TableSchema
    scratch: Path
    db: Connection
    notices: list[str] = field(default_factory=list)
    learned_hints: dict[str, str] = field(default_factory=dict)
    """What this file has taught so far. What earlier files taught is in `table_schema`."""
    transcoded_bytes: int = 0
    _numbers: itertools.count[int] = field(default_factory=itertools.count)

    def new_file(self, suffix: str = "") -> Path:
        """A path for a scratch file. It is numbered, so that a name from the sender never decides where we write."""
        return self.scratch / f"{next(self._numbers)}{suffix}"

    def discard(self, path: Path) -> None:
        """Deletes a scratch file that is no longer needed. The sender's own file is never deleted."""
        if path.parent == self.scratch:
            path.unlink(missing_ok=True)

    def check_bad_row_limit(self, bad_rows: Sequence[BadRow]) -> None:
        """Raises Refused, describing the first bad row, if there are more than `max_bad_rows`."""
        allowed = self.options.max_bad_rows
        if len(bad_rows) <= allowed:
            return
        row = min(bad_rows, key=lambda row: row.line)
        cause = f"{row.cause} (the first of more than {allowed} bad rows)" if allowed else row.cause
        aside = f"{option('max_bad_rows')} sets bad rows aside and loads the rest."
        fix = f"{row.fix or 'Correct the file.'} {aside}"
        raise DoubtfulLayout(cause, row.alternatives(), line=row.line, column=row.column, row_fix=fix)
