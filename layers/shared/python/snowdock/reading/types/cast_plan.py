"""A cast plan is a column's type and the SQL that casts its text to that type without loss."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from snowdock.columns import ColumnType, Kind
from snowdock.reading.types.notation import KnownNotation, Notation

CELL = "\1"
"""The placeholder for the cell in a plan's SQL."""
CERTAIN_NULL_WORDS = r"(?i:null|n/a|#n/a|\\n)"
NULL_WORDS = rf"{CERTAIN_NULL_WORDS}|NA"
"""Words that mean null in a typed column. NA is also Namibia's code, so a column with only NA is text."""
PADDING = " \t\xa0"
DIGITS_TO_SHAPE = str.maketrans("23456789", "11111111")
"""Turns every digit except 0 into 1, so that values with the same shape need to be examined only once."""
TEXT = ColumnType(Kind.TEXT)
HELD_AS_NANOSECONDS = "held-as-nanoseconds:"
"""Followed by a column's name, among a reader's hints: the warehouse counts its nanoseconds in 64 bits."""

_NULL_WORD = re.compile(NULL_WORDS)
_SQL_TYPES = {
    Kind.BOOLEAN: "BOOLEAN",
    Kind.FLOAT: "DOUBLE",
    Kind.DATE: "DATE",
    Kind.TIME: "TIME",
    Kind.TIMESTAMP: "TIMESTAMP",
    Kind.TIMESTAMP_TZ: "TIMESTAMPTZ",
    Kind.BINARY: "BLOB",
}


@dataclass(frozen=True)
class CastPlan:
    """Two plans are equal if they give the same values, so a change in the other fields causes no second pass."""

    type: ColumnType
    cast_sql: str | None = None
    """SQL that gives the typed value, or null if the cell does not fit. None means that no cast is needed."""
    uses_stored_value: bool = False
    """The plan applies to the typed value that the file stores, as Parquet does, and not to that value's text."""
    has_null_words: bool = False
    """The column has no type yet, and contains words such as NULL as well as any empty cells."""
    unwraps: bool = False
    """The values are written as `="00417"`."""
    round_trips: bool = field(default=False, compare=False)
    """Most values are written as DuckDB writes this type, so casting to it and back is the fastest check."""
    why: str = field(default="", compare=False)
    example: str | None = field(default=None, compare=False)
    """The value that decided the type."""
    notice: str = field(default="", compare=False)
    notation: Notation | None = field(default=None, compare=False)
    """Set if the values show a date order or a decimal mark, or depend on one."""
    stand_ins: tuple[str, ...] = field(default=(), compare=False)
    """Set if the column is text only for want of evidence: see `text_state.py`."""
    rewrites_digits: bool = field(default=False, compare=False)
    """Some whole numbers are not written as plain digits, so their text cannot be had back from the table."""


@dataclass(frozen=True)
class ColumnHints:
    """What is known about a column before its values are seen: from the options, the table and the format."""

    type: ColumnType | None = None
    type_is_fixed: bool = False
    """The type was declared, or the user created the table, so the type may not widen."""
    declared: bool = False
    """The user has said what the file's values are, so `007` is a number if the type is."""
    is_key: bool = False
    """It is a merge key, so values that differ as sent must stay apart."""
    digits: str = ""
    """The table's `hint_keys.digits`."""
    stand_ins: tuple[str, ...] = ()
    """Those of the table's column, which are among the samples."""
    date_format: str | None = None
    """The declared format of its dates or times, for strptime."""
    date_order: KnownNotation = field(default=KnownNotation("date_order"))
    decimal_mark: KnownNotation = field(default=KnownNotation("decimal_mark"))
    separators: frozenset[str] = frozenset()
    """The field separators of the grids that have the column. An archive's members may have several."""
    point_is_ambiguous: bool = False
    """The file may come from a country where `1.250` means 1250."""
    comma_is_decimal: bool = False
    """Some column of the file has decimal commas."""
    native_numbers: bool = False
    """The format stores these values as numbers, so `12E3` is a number and not a code."""
    held_as_nanoseconds: bool = False
    """The table's column holds only the years from 1678 to 2261, even for a value with no nanoseconds."""
    unwraps: bool = True
    """A column of values such as `="00417"` is the text inside."""


def is_null_word(text: str) -> bool:
    return len(text) < 5 and bool(_NULL_WORD.fullmatch(text))


def sql_type(column: ColumnType) -> str:
    if column.kind is Kind.NUMBER:
        return f"DECIMAL({column.precision}, {column.scale})"
    return _SQL_TYPES.get(column.kind, "VARCHAR") + ("_NS" if column.scale > 6 else "")


def cell_matches(pattern: str) -> str:
    """SQL that tests whether the whole cell matches a regular expression."""
    return "regexp_full_match({}, '{}')".format(CELL, pattern.replace("'", "''"))


def provisional_text(pattern: str, why: str, example: str, notice: str = "", stand_ins: Iterable[str] = ()) -> CastPlan:
    """A plan for a column that is text only because its values are ambiguous.

    A value that does not match `pattern` fails the cast. The plan is then revised, and that value may resolve the
    ambiguity.
    """
    check = f"CASE WHEN {cell_matches(f'{pattern}|{NULL_WORDS}')} THEN {CELL} END"
    return CastPlan(TEXT, check, why=why, example=example, notice=notice, stand_ins=tuple(sorted(stand_ins)))


def open_notice(why: str, values: str, setting: str) -> str:
    return (
        f"is text for now, because {why}. It becomes {values}, earlier rows included, when a file shows which, "
        f"or when one loads with {setting}"
    )
