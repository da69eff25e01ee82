"""Where the data rows of delimited text are, and how they are written."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from snowdock.reading.formats.csv.dialect import CsvDialect
from snowdock.reading.formats.lines import FileBytes, lines_containing
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.table import TableLayout


@dataclass(frozen=True)
class CsvBody(TableLayout):
    data: FileBytes
    """The whole text. The data rows run from the byte offset `start` to `end`."""
    start: int
    end: int
    dialect: CsvDialect
    line_end: bytes
    encoding: str
    """The sender's encoding, for messages. `data` is UTF-8."""
    subtotals: tuple[int, ...] = ()
    """The offsets, in order, of the rows between `start` and `end` that are skipped as subtotals."""

    def rows(self, start: int, end: int) -> Iterator[TextRow]:
        return self.dialect.parse_rows(self.data, start, end)

    def rows_containing(self, texts: Iterable[str], start: int, end: int) -> Iterator[TextRow]:
        wanted = {text.encode(errors="surrogateescape") for text in texts}
        if b"" in wanted:
            empty_cells = (f"{cell}{self.dialect.separator}".encode() for cell in ("", self.dialect.quote * 2))
            wanted = wanted - {b""} | {self.line_end[-1:] + cell for cell in empty_cells}
        return (
            self.dialect.parse_row(self.data, line, end) for line in lines_containing(self.data, start, end, wanted)
        )

    def footer_lines(self, start: int) -> int:
        # More than a megabyte is far beyond what the option allows, so there is no need to count it all.
        return len(self.data[start : start + 1_000_000].rstrip(b"\x1a\r\n").rstrip().splitlines())
