"""A row of text cells, as layout finding sees it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class TextRow:
    start: int  # its byte offset in the text
    end: int  # the offset at which the next row starts
    cells: list[str]  # without quotes or padding
    badly_quoted: bool = False

    @cached_property
    def filled(self) -> list[str]:
        """The cells that have a value."""
        return [cell for cell in self.cells if cell.strip()]

    @cached_property
    def extent(self) -> int:
        """The number of cells, not counting empty ones at the end."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1].strip()), 0)

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


def commonest_width(rows: Sequence[TextRow]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]
