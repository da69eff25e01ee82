"""The first rows of a file, and the tests that both title finding and header finding apply to them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from snowdock.reading.context import ReadContext
from snowdock.reading.layout.cell_types import ColumnCellTypes, guess_column_types, match_types
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.names import loose_name

SAMPLE_ROWS = 20
YEAR = re.compile(r"(19|20)\d\d")
UNIT = re.compile(
    r"[(\[].*[)\]]|[%‰$€£¥#]|°.?|[kmcµn]?(g|m|l|s|w|wh|v|pa|hz)[²³23]?(/\w+)?|t|h|min|sec|days?|pcs|units?|lbs?|ft"
    r"|eur|usd|gbp|chf|jpy",
    re.IGNORECASE,
)


class TopRows:
    """`rows` leaves out blank rows, and every `index` is a position in it."""

    def __init__(self, rows: Sequence[TextRow], context: ReadContext, line_of: Callable[[TextRow], int]) -> None:
        self.rows = [row for row in rows if row.filled]
        self.context, self.options, self.line_of = context, context.options, line_of
        known_names = [
            *(column.name for column in context.table_schema.columns),
            *self.options.columns,
            *self.options.names,
        ]
        self.known_names = {loose_name(name) for name in known_names}

    def rows_below(self, index: int) -> list[TextRow]:
        """A sample of the rows under this one. It stops at a blank row, because another table may follow that."""
        below = self.rows[index + 1 : index + 1 + SAMPLE_ROWS]
        gaps = [n for n in range(len(below)) if self.follows_blank(index + 1 + n)]
        # In a double-spaced file, blank rows mean nothing.
        return below if gaps[:2] == [0, 1] else below[: next(filter(None, gaps), None)]

    def follows_blank(self, index: int) -> bool:
        return index > 0 and self.rows[index].start > self.rows[index - 1].end

    def has_known_names(self, cells: list[str]) -> bool:
        """Whether most of these cells name columns that the table has, or that the options mention."""
        names = [loose_name(cell) for cell in cells if cell] if self.known_names else []
        return sum(name in self.known_names for name in names) * 2 > len(names)

    def match_types_below(self, index: int, cell_types: ColumnCellTypes | None = None) -> tuple[int, int]:
        """Compares a row with the rows below it. Distinct years count as headings, unless those rows have years too."""
        row, below = self.rows[index], self.rows_below(index)
        cell_types = guess_column_types(below) if cell_types is None else cell_types
        alike, unlike = match_types(row, cell_types)
        years = [n for n in cell_types if YEAR.fullmatch(row.cell(n))]
        years_are_headings = len({row.cell(n) for n in years}) == len(years) == alike and len(years) + unlike > 1
        if years_are_headings and not any(YEAR.fullmatch(other.cell(n)) for other in below for n in years):
            return 0, alike + unlike
        return alike, unlike

    def is_certain_header(self, index: int) -> bool:
        """Whether the row has known column names, or has only words above columns of numbers, dates or codes."""
        row = self.rows[index]
        alike, unlike = self.match_types_below(index)
        return self.has_known_names(row.cells) or (unlike > 0 and not alike and bool(self.rows_below(index)))

    def names_column_groups(self, index: int) -> bool:
        """Whether this row names groups of the next row's columns, as merged cells in a spreadsheet do."""
        upper, lower = self.rows[index], self.rows[index + 1]
        starts = [n for n, cell in enumerate(upper.cells) if cell]
        if self.follows_blank(index + 1) or len(upper.cells) != len(lower.cells) or starts == [0]:
            return False
        if any(cell.endswith(":") for cell in upper.filled):
            return False
        if match_types(lower, guess_column_types(self.rows_below(index + 1))).alike:
            return False
        spans = [stop - start for start, stop in zip(starts, [*starts[1:], lower.extent], strict=True)]
        lower_is_incomplete = len(set(lower.filled)) < len(lower.filled) or any(not lower.cells[n] for n in starts)
        return (lower_is_incomplete or min(spans) > 1) and self.is_certain_header(index + 1)
