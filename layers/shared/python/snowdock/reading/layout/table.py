"""What the footer rules need to know about a table, whatever its format."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

from snowdock.reading.grid import Grid
from snowdock.reading.layout.cell_types import ColumnCellTypes
from snowdock.reading.layout.header import Header
from snowdock.reading.layout.rows import TextRow


@dataclass(frozen=True)
class TableLayout:
    """What the first rows show about a table."""

    header: Header
    width: int
    """The number of cells in a data row. It may exceed the header's, if the extra cells are empty."""
    cell_types: ColumnCellTypes

    @cached_property
    def column_count(self) -> int:
        """The width without those extra cells."""
        return min(len(self.header.cells), self.width)


class TextGrid(Grid):
    """A grid whose last rows can be cut off and restored, to check a totals row against the rows above it."""

    @property
    @abstractmethod
    def layout(self) -> TableLayout: ...

    @property
    @abstractmethod
    def end(self) -> int:
        """The byte offset at which the data rows end."""

    @abstractmethod
    def end_at(self, offset: int) -> None:
        """Moves the end of the data rows."""

    @abstractmethod
    def line_of(self, row: TextRow) -> int: ...
