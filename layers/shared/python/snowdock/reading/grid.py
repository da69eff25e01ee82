"""A table that has been found but not yet typed: what every format hands to the typing stage."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from snowdock.columns import ColumnType
from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import BadRow, Job
from snowdock.reading.options import option

MISFIT = "snowdock: a misfit in column"
"""The error with which a query stops at a value that its column's type does not hold."""

Place = tuple[int, str]
"""A row's line, and its text if the grid `has_row_text`."""


class Cells(Enum):
    """What the format itself says of a column's values."""

    UNKNOWN = auto()  # delimited text says nothing
    TYPED = auto()  # numbers or booleans, as a program writes them
    STRINGS = auto()  # text, though it may spell dates, which JSON has no other way to hold
    TEXT = auto()
    NESTED = auto()  # JSON text


@dataclass
class Field:
    header: str
    samples: list[str] = field(default_factory=list)
    cells: Cells = Cells.UNKNOWN
    stored: ColumnType | None = None
    """The type that the file itself stores. The grid then also has the typed value, as `n0`, `n1`, ..."""


class Grid(ABC):
    trims = False
    """Whether spaces around a value are padding, and an empty value is null."""
    comma_may_be_decimal = False
    """Whether the layout is one that countries with a decimal comma use, which puts `1.250` in doubt."""
    has_row_text = False
    row_bytes = 100

    def __init__(self, job: Job) -> None:
        self.job = job
        self.fields: list[Field] = []
        self.decisions: dict[str, object] = {}
        self.bad_rows: list[BadRow] = []
        self.member = ""

    @abstractmethod
    def rows_sql(self) -> str:
        """A subquery of the rows in order, with a text column `c0`, `c1`, ... for each field."""

    @abstractmethod
    def locate(self, positions: Sequence[int], rows: int) -> list[Place] | None:
        """Finds the rows at these rising positions, from 0, among the `rows` that a query gave.

        None if the grid had to change for that, so that the query must be run again.
        """

    def query(self, statement: Callable[[str], str]) -> list[tuple[Any, ...]]:
        """Runs the statement that is built on `rows_sql`."""
        return self.job.db.execute(statement(self.rows_sql())).fetchall()

    def glance(self, statement: Callable[[str], str]) -> list[tuple[Any, ...]]:
        """As `query`, but it may overlook irregular rows. A `query` must follow, which changes `rows_sql` if it did."""
        return self.query(statement)

    def tidy(self) -> bool:
        """Makes sure that `bad_rows` has every malformed row. True if that took work."""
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
