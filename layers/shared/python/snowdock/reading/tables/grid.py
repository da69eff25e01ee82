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
from snowdock.reading.job import BadRow, Job
from snowdock.reading.options import option

MISFIT = "snowdock: a value does not fit"
"""The error with which a query stops at a value that its column's type does not hold."""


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
    def locate(self, positions: Sequence[int]) -> list[tuple[int, str | None]]:
        """The line of each row, given by rising position from 0, and its text where the file has one."""

    def query(self, statement: Callable[[str], str]) -> list[tuple[Any, ...]]:
        """Runs the statement that is built on `rows_sql`."""
        return self.job.db.execute(statement(self.rows_sql())).fetchall()

    def tidy(self) -> bool:
        """Makes sure that `bad_rows` has every malformed row. True if that took work."""
        return False

    def prepare_to_locate(self, rows: int) -> None:
        """Comes before the query that finds positions for `locate`. `rows` is how many the grid has."""
        self.tidy()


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
