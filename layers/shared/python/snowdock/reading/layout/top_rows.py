"""The first rows of a file, and the tests that both title finding and header finding apply to them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from snowdock.reading.context import ReadContext
from snowdock.reading.layout.cell_types import PAGE_NUMBER, ColumnCellTypes, guess_column_types, match_types
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.names import loose_name

YEAR = re.compile(r"(19|20)\d\d")

UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|[-%‰$€£¥#]|°.?|[kmcµn]?(g|m|l|s|w|wh|v|pa|hz)[²³23]?(/\w+)?|t|h|min|sec|days?|pcs|units?|lbs?|ft"
    r"|eur|usd|gbp|chf|jpy|thousands|millions"
)


class TopRows:
    """`rows` leaves out blank rows, and every `index` is a position in it."""

    def __init__(self, rows: Sequence[TextRow], context: ReadContext, line_of: Callable[[TextRow], int]) -> None:
        self.rows = [row for row in rows if row.filled]
        self.context, self.options, self.line_of = context, context.options, line_of
        columns = [column.name for column in context.table_schema.columns]
        self.known_names = {loose_name(name) for name in (*columns, *self.options.columns, *self.options.names)}
        # A table whose columns are column_1, column_2, ... was made from files with no header.
        numbered = columns and all(re.fullmatch(r"column\d+", name) for name in self.known_names)
        self.expects_no_header = bool(numbered or self.options.names or self.options.header_rows == 0)
        self.is_double_spaced = len(self.rows) > 2 and all(map(self.follows_blank, range(1, len(self.rows[:5]))))

    def rows_below(self, index: int) -> list[TextRow]:
        """A sample of the rows under this one. It stops at a blank row, because another table may follow that."""
        below = self.rows[index + 1 : index + 21]
        gaps = [n for n in range(len(below)) if self.follows_blank(index + 1 + n)]
        # In a double-spaced file, blank rows mean nothing.
        return below if gaps[:2] == [0, 1] else below[: next(filter(None, gaps), None)]

    def follows_blank(self, index: int) -> bool:
        return 0 < index < len(self.rows) and self.rows[index].start > self.rows[index - 1].end

    def has_known_names(self, cells: list[str]) -> bool:
        """Whether most of these cells name columns that the table has, or that the options mention."""
        return self.count_known(cells) * 2 > sum(map(bool, cells))

    def count_known(self, cells: list[str]) -> int:
        return sum(loose_name(cell) in self.known_names for cell in cells if cell and self.known_names)

    def match_types_below(self, index: int, cell_types: ColumnCellTypes | None = None) -> tuple[int, int]:
        """Compares a row with the rows below it. Beside another heading, a year counts as one too."""
        row = self.rows[index]
        alike, unlike = match_types(row, cell_types or guess_column_types(self.rows_below(index)))
        years = [n for n in self.numbers_as_headings(index) if YEAR.fullmatch(row.cells[n])] if alike else []
        return (0, alike + unlike) if len(years) == alike and alike + unlike > 1 else (alike, unlike)

    def numbers_as_headings(self, index: int) -> list[int]:
        """The columns in which this row, unlike those below it, has distinct years, or a run such as 36, 38, 40."""
        row, below = self.rows[index], self.rows_below(index)
        years = [n for n, cell in enumerate(row.cells) if YEAR.fullmatch(cell)]
        if years and len({row.cells[n] for n in years}) == len(years):
            return [] if any(YEAR.fullmatch(other.cell(n)) for other in below for n in years) else years
        return [] if any(map(_even_run, below[:1])) else _even_run(row)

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
        if any(cell.endswith(":") or PAGE_NUMBER.fullmatch(cell) for cell in upper.filled):
            return False
        spans = [stop - start for start, stop in zip(starts, [*starts[1:], lower.extent], strict=True)]
        lower_is_incomplete = len(set(lower.filled)) < len(lower.filled) or any(not lower.cells[n] for n in starts)
        return (lower_is_incomplete or min(spans) > 1) and self.is_certain_header(index + 1)


def _even_run(row: TextRow) -> list[int]:
    numbers = {n: int(cell) for n, cell in enumerate(row.cells) if re.fullmatch("[0-9]{1,4}" if n else "0", cell)}
    steps = {b - a for a, b in pairwise(numbers.values())}
    return list(numbers) if len(numbers) > 2 and len(steps) == 1 and min(steps) > 0 else []
