"""A control total is a row count or a set of sums that the sender wrote below the data.

`totals.py` and `trailers.py` recognise them. This module has what both need: the arithmetic, and the query that
measures the data.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from decimal import Decimal

from snowdock.reading.grid import Grid
from snowdock.reading.layout.cell_types import DURATION, NUMBER, guess_type, words_of
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.table import TableLayout

ColumnSums = dict[int, dict[str, Decimal | None]]
"""By column index, the column's sum as read with each of its `possible_marks`."""


@dataclass(frozen=True)
class ControlTotal:
    row: TextRow
    counts: frozenset[int]
    """The whole numbers in the row, any of which may be the row count."""
    sums: dict[int, str]
    """The cells that may be their columns' sums, by column index."""
    labelled: bool
    """The row has a known label, such as Total or TRAILER."""
    could_be_data: bool
    """The row also fits the table, so it is data if its numbers do not match."""

    @property
    def kind(self) -> str:
        """Stored in the audit row, as the kind of the skipped line."""
        return "totals" if self.sums else "trailer"


def whole_numbers(row: TextRow) -> frozenset[int]:
    """Those that stand alone, and are not part of a decimal, a date or a time."""
    text = " ".join(row.filled)[:200]
    return frozenset(int(digits) for digits in re.findall(r"(?<![\d.:/-])\d{1,18}(?![\d.:/-])", text))


def cannot_be_data(row: TextRow, layout: TableLayout) -> bool:
    """Whether the row has the wrong number of cells, or has its first word in a column of numbers, dates or codes."""
    words = words_of(row)
    return len(row.cells) != layout.width or (bool(words) and row.cells.index(words[0]) in layout.cell_types)


def count_and_sum(control: ControlTotal, grid: Grid) -> tuple[int, ColumnSums]:
    """Counts the grid's rows, bad ones included, and sums the columns for which `control` states a sum."""
    marks = {n: possible_marks(cell) for n, cell in control.sums.items()}
    sums_sql = "".join(f", sum({_amount_sql(f'c{n}', mark)})" for n in marks for mark in marks[n])
    ((row_count, *found),) = grid.query(lambda source: f"SELECT count(*){sums_sql} FROM {source}")
    sums = iter(found)
    return row_count + len(grid.bad_rows), {n: {mark: next(sums) for mark in marks[n]} for n in marks}


def possible_marks(total: str) -> str:
    """The decimal marks with which a stated total can be read, or `:` for a duration."""
    if DURATION.fullmatch(total):
        return ":"
    return ".," if "," in total or re.search(r"\.\d{3}$", total) or "." not in total else "."


def _amount_sql(cell: str, mark: str) -> str:
    """SQL that reads a cell as an amount, ignoring currency signs and thousands separators."""
    if mark == ":":
        parts = (f"TRY_CAST(split_part({cell}, ':', {-1 - n}) AS DECIMAL(18, 6))" for n in range(3))
        return " + ".join(f"coalesce({part}, 0)::DECIMAL(28, 6) * {60**n}" for n, part in enumerate(parts))
    digits = f"replace(regexp_replace({cell}, '[^0-9{mark}]', '', 'g'), ',', '.')"
    sign = f"CASE WHEN regexp_matches({cell}, '[-−(]') THEN -1 ELSE 1 END"
    plain = cell if mark == "." else f"CASE WHEN NOT contains({cell}, '.') THEN {cell} END"
    return f"coalesce(TRY_CAST({plain} AS DECIMAL(28, 6)), TRY_CAST({digits} AS DECIMAL(28, 6)) * {sign})"


def equals_sum(cell: str, mark: str, total: Decimal | None, row_count: int) -> bool:
    """Whether the cell states this total, allowing for the rounding of that many rows."""
    if mark == ":":
        duration = sum(int(part) * 60**n for n, part in enumerate(reversed(cell.split(":"))))
        return total is not None and duration == round(total)
    if total is None or (stated := parse_amount(cell, mark)) is None:
        return False
    places = len(f"{stated:f}".partition(".")[2])
    # A spreadsheet adds exact values but exports rounded ones, so its total may differ slightly from ours.
    tolerance = Decimal(math.isqrt(row_count)).scaleb(-min(places, 6)) if places else 0
    return abs(stated - total) <= tolerance


def parse_amount(cell: str, mark: str) -> Decimal | None:
    digits = re.sub(f"[^0-9{mark}]", "", cell).replace(",", ".")
    if guess_type(cell) != NUMBER or not re.fullmatch(r"\d*\.?\d+", digits):
        return None
    return Decimal(digits) * (-1 if re.search("[-−(]", cell) else 1)
