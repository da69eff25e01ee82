"""The grammar of delimited text. It reads a file's head and tail, and any row in between that is not regular."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from snowdock.reading import limits
from snowdock.reading.grid import row_too_long

Data = bytes | mmap.mmap
SMALL = 256_000
LINE_END = rb"(?:\r\n?+|\n)"
LINE = re.compile(rb"([^\r\n]*+)" + LINE_END + b"?")
NO_SEPARATOR = "\x1e\x1f"
"""Stands in as the separator of a file with one column."""


@dataclass(frozen=True)
class Record:
    start: int
    end: int
    """Where the next record starts."""
    cells: list[str]
    """Without quotes or padding."""
    badly_quoted: bool = False

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]

    @cached_property
    def extent(self) -> int:
        """The number of cells up to the last that has a value."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1].strip()), 0)

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str = ""
    comment: str = ""

    def records(self, data: Data, start: int, end: int) -> Iterator[Record]:
        while start < end:
            record = self.record(data, start, end)
            yield record
            start = record.end

    def record(self, data: Data, start: int, end: int) -> Record:
        """A run of blank lines is one record, a comment has no cells, and bad quoting ends with its first line."""
        if blank := self._blank_lines.match(data, start, min(end, start + limits.MB)):
            return Record(start, blank.end() + (data[blank.end() - 1 : blank.end() + 1] == b"\r\n"), [""])
        limit = min(end, start + limits.MAX_ROW_BYTES + 2)
        line = LINE.match(data, start, limit)
        assert line
        text = as_text(line[1])
        cells: list[str] | None = None
        stop, broken = line.end(), False
        if self.comment and text.startswith(self.comment):
            cells = []
        elif (self.quote and self.quote in text) or (self.escape and self.escape in text):
            if parsed := self._quoted(data, start, limit):
                cells, stop = parsed
            broken = not parsed
        if stop - start > limits.MAX_ROW_BYTES:
            raise row_too_long(line_at(data, start))
        if cells is None:
            cells = text.split(self.separator, limits.MAX_COLUMNS * 10)
        return Record(start, stop, [cell.strip(" ") for cell in cells], broken)

    def _quoted(self, data: Data, position: int, limit: int) -> tuple[list[str], int] | None:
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
        return re.compile(b"(?:(?:%s| )*+%s)++" % (_pattern(self.separator), LINE_END))

    @cached_property
    def _escaped(self) -> re.Pattern[str]:
        marks = re.escape(self.quote + self.escape + self.separator + "\r\n")
        doubled = "{0}({0})".format(re.escape(self.quote)) if self.quote else "(?!)()"
        return re.compile(f"{doubled}|{re.escape(self.escape)}([{marks}])")

    @cached_property
    def _field(self) -> re.Pattern[bytes]:
        quote, separator, escape = map(_pattern, (self.quote, self.separator, self.escape))
        escaped = b"|" + escape + b"." if escape and escape != quote else b""
        stop = self.escape.encode() if escaped else b""
        pad = b"" if " " in self.separator else b" *+"
        plain = b"((?:%s%s)*+)" % (self._plain(stop, b"++"), escaped)
        if quote:
            inside = b"((?:%s++|%s%s%s)*+)" % (_any_but(self.quote.encode() + stop), quote, quote, escaped)
            either = b"%s%s%s%s%s|(?!%s%s)%s" % (pad, quote, inside, quote, pad, pad, quote, plain)
        else:
            either = b"(?!)()|" + plain
        return re.compile(b"(?:%s)(?:(%s)|%s|\\Z)" % (either, separator, LINE_END), re.DOTALL)

    def _plain(self, excluded: bytes, repeat: bytes) -> bytes:
        """Unquoted text: anything but a line end, an excluded byte or the whole separator."""
        separator = self.separator.encode()
        first = re.escape(separator[:1])
        text = _any_but(separator[:1] + excluded + b"\r\n") + repeat
        return text if len(separator) == 1 else b"%s|(?!%s)%s" % (text, re.escape(separator), first)

    def regular_record(self, width: int, used: int) -> bytes:
        """A pattern for a record that DuckDB reads just as `record` does. Fields past `used` are empty."""
        quote, separator = _pattern(self.quote), _pattern(self.separator)
        excluded = b"\0" + self.escape.encode()
        one_byte = len(self.separator.encode()) == 1
        field = self._plain(excluded, b"*+") if one_byte else b"(?:%s)*+" % self._plain(excluded, b"++")
        if quote:
            pad = b"" if " " in self.separator else b" ?+"
            inside = _any_but(self.quote.encode() + excluded) + b"*+"
            quoted = b"%s%s%s(?:%s%s%s)*+%s" % (pad, quote, inside, quote, quote, inside, quote)
            field = b"(?>(?! *+%s)%s|%s)" % (quote, field, quoted)
        return b"(?:%s%s){%d}+%s(?:%s){%d}+" % (field, separator, used - 1, field, separator, width - used)

    def write(self, cells: list[str]) -> bytes:
        quote = self.quote
        quoted = (quote + cell.replace(quote, quote * 2) + quote if quote and cell else cell for cell in cells)
        return self.separator.join(quoted).encode()


def _pattern(text: str) -> bytes:
    return re.escape(text.encode())


def _any_but(excluded: bytes) -> bytes:
    """A class of bytes. Python matches it twice as fast when it lists ranges as when it starts with `^`."""
    edges = pairwise([-1, *sorted(set(excluded)), 256])
    return b"[%s]" % b"".join(rb"\x%02x-\x%02x" % (low + 1, high - 1) for low, high in edges if high - low > 1)


def as_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def count_lines(text: bytes) -> int:
    # `replace` leaps from one line end to the next, so for all but short lines it is twice as fast as `count`.
    lines = text.count(b"\n") if text.count(b"\n", 0, 1000) > 15 else len(text) - len(text.replace(b"\n", b""))
    return lines + text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else lines


def blocks(data: Data, start: int, end: int) -> Iterator[bytes]:
    """The bytes in pieces that never part a CR from its LF, keeping none of a mapped file in memory."""
    while start < end:
        stop = min(start + limits.MB, end)
        stop += stop < end and data[stop - 1 : stop + 1] == b"\r\n"
        yield data[start:stop]
        release(data, start, stop)
        start = stop


def release(data: Data, start: int, end: int) -> None:
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        start -= start % mmap.PAGESIZE
        data.madvise(mmap.MADV_DONTNEED, start, end - start)


def line_at(data: Data, position: int, start: int = 0) -> int:
    return 1 + sum(map(count_lines, blocks(data, start, position)))


def lines_at(data: Data, start: int, end: int, positions: Sequence[int]) -> Iterator[tuple[int, str]]:
    """The number and the text of the lines at these rising positions, from 0 at `start`, as far as there are any."""
    first, passed, wanted = line_at(data, start), 0, list(reversed(positions))
    while wanted and start < end:
        rest = LINE.match(data, min(start + limits.MB, end), end)
        assert rest
        block = data[start : rest.end()]
        count = count_lines(block) + (not block.endswith((b"\r", b"\n")))
        lines = block.splitlines() if wanted[-1] < passed + count else []
        while wanted and wanted[-1] < passed + count:
            yield first + wanted[-1], as_text(lines[wanted.pop() - passed])
        release(data, start, rest.end())
        start, passed = rest.end(), passed + count


def mapped(path: Path) -> Data:
    """A file's bytes. A large file is read only where it is looked at."""
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size > SMALL else file.read()
