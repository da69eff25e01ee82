"""What the rules need to know about a table, whatever its format. Each `start` and `end` is a byte offset."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from snowdock.reading.grid import Grid
from snowdock.reading.layout.cell_types import NUMBER, ColumnCellTypes, words_of
from snowdock.reading.layout.header import Header
from snowdock.reading.layout.rows import TextRow


@dataclass(frozen=True)
class TableLayout(ABC):
    header: Header
    width: int  # the cells in a data row, which may have more than the header if they are empty
    cell_types: ColumnCellTypes

    @cached_property
    def column_count(self) -> int:
        return min(len(self.header.cells), self.width)

    @cached_property
    def label_columns(self) -> list[int]:
        """The columns that say what a row is about: those that are mostly filled, and first or not of numbers."""
        rows = self.header.body[:30]
        filled = [n for n in range(self.width) if 2 * sum(bool(row.cell(n)) for row in rows) >= len(rows) > 0]
        return [n for n in filled if n == filled[0] or self.cell_types.get(n) != NUMBER]

    def could_hold(self, row: TextRow) -> bool:
        """False if the row has the wrong number of cells, or its first word is in a typed column."""
        words = words_of(row)
        return len(row.cells) == self.width and not (words and row.cells.index(words[0]) in self.cell_types)

    @abstractmethod
    def rows(self, start: int, end: int) -> Iterator[TextRow]: ...

    @abstractmethod
    def rows_containing(self, texts: Iterable[str], start: int, end: int) -> Iterator[TextRow]:
        """The empty text stands for an empty first cell."""

    @abstractmethod
    def footer_lines(self, start: int) -> int:
        """The value of `skip_footer` that skips everything from here on."""


class TextGrid(Grid):
    layout: TableLayout

    @abstractmethod
    def count_and_sum(self, start: int, end: int, columns: Sequence[tuple[int, str]]) -> tuple[int, list[Decimal]]:
        """Counts these rows, bad ones included, and sums these columns, each read with the decimal mark given."""
