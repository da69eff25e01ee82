"""A column's type, with the SQL that converts its text without loss."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from snowdock.columns import ColumnType, Kind

VALUE = "\1"
"""Stands for the cell in a plan's SQL."""
SURE_NULLS = r"(?i:null|n/a|#n/a|\\n)"
NULLS = rf"{SURE_NULLS}|NA"
"""Null in a typed column. NA is also Namibia, so a column that has nothing else is text."""
PADDING = " \t\xa0"
ALIKE = str.maketrans("23456789", "11111111")
"""Reduces a value to its shape."""
TEXT = ColumnType(Kind.TEXT)

_NULL = re.compile(NULLS)
_SQL_TYPES = {
    Kind.BOOLEAN: "BOOLEAN",
    Kind.FLOAT: "DOUBLE",
    Kind.DATE: "DATE",
    Kind.TIME: "TIME",
    Kind.TIMESTAMP: "TIMESTAMP",
    Kind.INSTANT: "TIMESTAMPTZ",
    Kind.BINARY: "BLOB",
}


@dataclass(frozen=True)
class Plan:
    type: ColumnType
    convert: str | None = None
    """SQL that gives the typed value, or null if the cell does not fit. With None, the cell is taken as it is."""
    stored: bool = False
    """The cell is the value that the file stores, not its text."""
    null_words: bool = False
    """A column that has no type yet holds words such as NULL, and not only empty cells."""
    canonical: bool = field(default=False, compare=False)
    """Most values are spelt as DuckDB spells the type, so that casting there and back is the quickest check."""
    why: str = field(default="", compare=False)
    example: str | None = field(default=None, compare=False)
    """The value that decided the type."""
    notice: str = field(default="", compare=False)
    learnt: dict[str, str] = field(default_factory=dict, compare=False)
    """The date `order` or decimal `mark` that the values prove, and what the proof depends on."""


@dataclass(frozen=True)
class Want:
    """What is known of a column before its values are seen."""

    type: ColumnType | None = None
    exact: bool = False
    """The type is a contract, so it does not widen."""
    pattern: str | None = None
    order: str | None = None
    order_marks: str | None = None
    """The marks between the numbers of the dates that proved the order. It says nothing of dates with others."""
    mark: str | None = None
    mark_is_certain: bool = False
    point_in_doubt: bool = False
    """The file may come from where `1.250` is a thousand and more."""
    dialects_differ: bool = False
    """The values come from members with different separators, so one's decimal mark says nothing of another's."""
    by_program: bool = False
    """The numbers are a format's own, so `12E3` is one."""


def is_null_word(text: str) -> bool:
    return len(text) < 5 and bool(_NULL.fullmatch(text))


def sql_type(column: ColumnType) -> str:
    if column.kind is Kind.NUMBER:
        return f"DECIMAL({column.precision}, {column.scale})"
    return _SQL_TYPES.get(column.kind, "VARCHAR") + ("_NS" if column.scale > 6 else "")


def matches(pattern: str) -> str:
    return "regexp_full_match({}, '{}')".format(VALUE, pattern.replace("'", "''"))


def text_for_now(pattern: str, why: str, example: str, notice: str = "") -> Plan:
    """Text, unless a value turns up that does not match the pattern and so may settle the doubt."""
    check = f"CASE WHEN {matches(f'{pattern}|{NULLS}')} THEN {VALUE} END"
    return Plan(TEXT, check, why=why, example=example, notice=notice)
