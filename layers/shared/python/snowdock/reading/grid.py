"""A grid is a table of text cells that have no types yet. Every format parses its files into grids."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from snowdock.columns import ColumnType
from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import BadRow, ReadContext
from snowdock.reading.options import option

RowLocation = tuple[int, str]
"""A row's line number and its original text. The text is empty unless the grid `has_row_text`."""


class ValueKind(Enum):
    """What the file format itself says about a column's values."""

    UNKNOWN = auto()  # nothing, as in delimited text
    TYPED = auto()  # native numbers or booleans, as in JSON or a workbook
    STRINGS = auto()  # strings, which may still be dates, because JSON has no date type
    TEXT = auto()  # always text
    NESTED = auto()  # JSON text


@dataclass
class GridField:
    """One column of a grid."""

    header: str
    samples: list[str] = field(default_factory=list)
    value_kind: ValueKind = ValueKind.UNKNOWN
    stored_type: ColumnType | None = None
    """The type in the file, if the format has types. `rows_sql` then also gives the typed value, as `n0`, `n1`, ..."""


class Grid(ABC):
    trims_values = False
    """Whether spaces around a value are trimmed, and an empty value is null."""
    comma_may_be_decimal = False
    """Whether the separator is typical of countries with a decimal comma, where `1.250` may mean 1250."""
    has_row_text = False
    """Whether `locate` gives each row's original text."""
    row_bytes = 100
    """The estimated size of a row, which sets the size of Parquet row groups."""

    def __init__(self, context: ReadContext) -> None:
        self.context = context
        self.fields: list[GridField] = []
        self.decisions: dict[str, object] = {}
        self.bad_rows: list[BadRow] = []
        self.skipped_rows: list[BadRow] = []
        """Rows such as a total, which were skipped although they could be data. The rejects table keeps their text."""
        self.member = ""  # the file's name inside its archive, if it came in one

    @abstractmethod
    def rows_sql(self) -> str:
        """A subquery of the rows in order, with a text column `c0`, `c1`, ... for each field."""

    @abstractmethod
    def locate(self, positions: Sequence[int], rows: int) -> list[RowLocation] | None:
        """Finds rows in the file, given their 0-based positions in ascending order and the query's total row count.

        Returns None if the grid had to be cleaned first. The caller must then run its query again.
        """

    def query(self, statement: Callable[[str], str]) -> list[tuple[Any, ...]]:
        """Runs the SQL that `statement` builds around `rows_sql`."""
        return self.context.db.execute(statement(self.rows_sql())).fetchall()

    def query_unchecked(self, statement: Callable[[str], str]) -> list[tuple[Any, ...]]:
        """Like `query`, but may skip the check for irregular rows.

        A `query` must follow. If that finds irregular rows, `rows_sql` changes, and this result is out of date.
        """
        return self.query(statement)

    def check_after_scan(self) -> None:  # noqa: B027
        """Makes the checks that cost less once the whole file has been scanned. Raises Refused."""

    def clean(self) -> bool:
        """Makes sure that every malformed row is in `bad_rows`. Returns True if that changed the grid."""
        return False


def check_width(columns: int, line: int | None = None) -> None:
    if columns > limits.MAX_COLUMNS:
        raise Refused(
            f"there are more columns than the limit of {limits.MAX_COLUMNS:,}",
            fix=f"Ask the sender to split the table, or check {option('separator')}.",
            line=line,
        )


def row_too_long(line: int | None, fix: str = "Check the file for missing line ends or an unclosed quote.") -> Refused:
    return Refused(f"a row is longer than the limit of {limits.MAX_ROW_BYTES // limits.MB} MB", fix=fix, line=line)


def empty_file() -> Refused:
    return Refused("the file is empty", fix="Ask the sender whether the export failed.")
