"""Where the data rows of delimited text are, and how they are written."""

from __future__ import annotations

from dataclasses import dataclass

from snowdock.reading.formats.csv.dialect import CsvDialect
from snowdock.reading.formats.lines import FileBytes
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
