"""snowdock's own CSV parser, which defines how a row is read.

It parses a file's first and last rows, and any irregular row between them. DuckDB parses the regular rows.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from snowdock.reading import limits
from snowdock.reading.formats.lines import LINE, LINE_END, FileBytes, as_text, line_at, past_crlf
from snowdock.reading.grid import row_too_long
from snowdock.reading.layout.rows import TextRow

NO_SEPARATOR = "\x1e\x1f"
"""The separator used for a file with one column: a sequence that real text does not contain."""


@dataclass(frozen=True)
class CsvDialect:
    separator: str
    quote: str = '"'
    escape: str = ""
    comment: str = ""
    padded_to: int = 0
    """Rows with fewer cells than this get empty ones."""

    def parse_rows(self, data: FileBytes, start: int, end: int) -> Iterator[TextRow]:
        while start < end:
            row = self.parse_row(data, start, end)
            yield row
            start = row.end

    def parse_row(self, data: FileBytes, start: int, end: int) -> TextRow:
        """Parses the row that begins at `start`.

        Consecutive blank lines are one row, and a comment is a row with no cells. A row with bad quoting ends at its
        first line end.
        """
        if blank := self._blank_lines.match(data, start, min(end, start + limits.MB)):
            return TextRow(start, past_crlf(data, blank.end()), [""])
        limit = min(end, start + limits.MAX_ROW_BYTES + 2)
        line = LINE.match(data, start, limit)
        assert line
        text = as_text(line[1])
        cells: list[str] | None = None
        stop, badly_quoted = line.end(), False
        if self.comment and text.startswith(self.comment):
            cells = []
        elif (self.quote and self.quote in text) or (self.escape and self.escape in text):
            if parsed := self._parse_quoted(data, start, limit):
                cells, stop = parsed
            badly_quoted = not parsed
        if stop - start > limits.MAX_ROW_BYTES:
            raise row_too_long(line_at(data, start))
        if cells is None:
            cells = text.split(self.separator, limits.MAX_COLUMNS * 10)
        padding = [""] * (self.padded_to - len(cells)) if cells else []
        return TextRow(start, stop, [cell.strip(" ") for cell in cells] + padding, badly_quoted)

    def _parse_quoted(self, data: FileBytes, position: int, limit: int) -> tuple[list[str], int] | None:
        cells: list[str] = []
        while len(cells) < limits.MAX_COLUMNS * 10 and (field := self._field.match(data, position, limit)):
            quoted, plain, separator = field.groups()
            if self.escape:
                cells.append(self._escaped.sub(r"\1\2", as_text(plain if quoted is None else quoted)))
            else:
                cells.append(as_text(plain) if quoted is None else as_text(quoted).replace(self.quote * 2, self.quote))
            position = field.end()
            if separator is None:
                return cells, position
        return None

    @cached_property
    def _blank_lines(self) -> re.Pattern[bytes]:
        return re.compile(b"(?:(?:%s| )*+%s)++" % (_escape(self.separator), LINE_END))

    @cached_property
    def _escaped(self) -> re.Pattern[str]:
        marks = re.escape(self.quote + self.escape + self.separator + "\r\n")
        doubled = "{0}({0})".format(re.escape(self.quote)) if self.quote else "(?!)()"
        return re.compile(f"{doubled}|{re.escape(self.escape)}([{marks}])")

    @cached_property
    def _field(self) -> re.Pattern[bytes]:
        quote, separator, escape = map(_escape, (self.quote, self.separator, self.escape))
        escaped = b"|" + escape + b"." if escape and escape != quote else b""
        stop = self.escape.encode() if escaped else b""
        pad = b"" if " " in self.separator else b" *+"
        plain = b"((?:%s%s)*+)" % (self._unquoted_pattern(stop, b"++"), escaped)
        if quote:
            inside = b"((?:%s++|%s%s%s)*+)" % (_any_but(self.quote.encode() + stop), quote, quote, escaped)
            either = b"%s%s%s%s%s|(?!%s%s)%s" % (pad, quote, inside, quote, pad, pad, quote, plain)
        else:
            either = b"(?!)()|" + plain
        return re.compile(b"(?:%s)(?:(%s)|%s|\\Z)" % (either, separator, LINE_END), re.DOTALL)

    def _unquoted_pattern(self, excluded: bytes, repeat: bytes) -> bytes:
        """Matches unquoted text: anything except a line end, an excluded byte or the whole separator."""
        separator = self.separator.encode()
        first = re.escape(separator[:1])
        text = _any_but(separator[:1] + excluded + b"\r\n") + repeat
        return text if len(separator) == 1 else b"%s|(?!%s)%s" % (text, re.escape(separator), first)

    def regular_row_pattern(self, width: int, column_count: int) -> bytes:
        """Matches a row that DuckDB and `parse_row` read identically. Fields after `column_count` must be empty."""
        quote, separator = _escape(self.quote), _escape(self.separator)
        excluded = b"\0" + self.escape.encode()
        one_byte = len(self.separator.encode()) == 1
        field = (
            self._unquoted_pattern(excluded, b"*+")
            if one_byte
            else b"(?:%s)*+" % self._unquoted_pattern(excluded, b"++")
        )
        if quote:
            pad = b"" if " " in self.separator else b" ?+"
            inside = _any_but(self.quote.encode() + excluded) + b"*+"
            quoted = b"%s%s%s(?:%s%s%s)*+%s" % (pad, quote, inside, quote, quote, inside, quote)
            field = b"(?>(?! *+%s)%s|%s)" % (quote, field, quoted)
        up_to = b"0," if self.padded_to else b""
        values = b"(?:%s%s){%s%d}+%s" % (field, separator, up_to, column_count - 1, field)
        return values + b"(?:%s){%s%d}+" % (separator, up_to, width - column_count)

    def format_row(self, cells: list[str]) -> bytes:
        quote = self.quote
        quoted = (quote + cell.replace(quote, quote * 2) + quote if quote and cell else cell for cell in cells)
        return self.separator.join(quoted).encode()


def _escape(text: str) -> bytes:
    return re.escape(text.encode())


def _any_but(excluded: bytes) -> bytes:
    """A character class without these bytes. It lists ranges, which Python matches twice as fast as `[^...]`."""
    edges = pairwise([-1, *sorted(set(excluded)), 256])
    return b"[%s]" % b"".join(rb"\x%02x-\x%02x" % (low + 1, high - 1) for low, high in edges if high - low > 1)
