"""Copies a table's body without its irregular rows, so that DuckDB reads the copy exactly as the grammar does.

One regular expression takes a block of good rows at a time. Python sees only the rows at which it stops.
"""

from __future__ import annotations

import bisect
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from snowdock.errors import Refused
from snowdock.reading.context import BadRow, Job
from snowdock.reading.formats.csv.dialect import (
    LINE_END,
    NO_SEPARATOR,
    Data,
    Dialect,
    Record,
    as_text,
    count_lines,
    line_at,
    release,
)
from snowdock.reading.grid import Place
from snowdock.reading.layout.cell_types import WORD, Looks, compare, look
from snowdock.reading.layout.header import Header, starts_table
from snowdock.reading.options import option

ERROR_CELL = "\0#"
"""How a workbook's error value, such as #DIV/0!, starts when it is written as delimited text."""
_BLOCK = 256_000
_INVALID = re.compile("[\0\udc80-\udcff]")


@dataclass(frozen=True)
class Body:
    """Where a table's rows are in the text, and what they are like."""

    data: Data
    start: int
    end: int
    dialect: Dialect
    line_end: bytes
    header: Header
    width: int
    """The fields in each row, which may be more than the header has if those are empty."""
    looks: Looks
    encoding: str


@dataclass
class Tidied:
    path: Path
    bad_rows: list[BadRow] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    offsets: list[int] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """The original line of the text at each of `offsets` in the copy."""
    skimmed: bool = False
    """Some rows were taken on trust, so the copy needs the same checks as a file that has not been tidied."""


def tidy(body: Body, job: Job, *, skim: bool = False) -> Tidied:
    """With `skim`, lines that have the right separators and quotes are trusted, which is five times as fast."""
    result = Tidied(job.new_file())
    try:
        with result.path.open("wb") as file:
            _Walk(body, job, result, file, skim).run()
    except Refused:
        if not result.skimmed:
            raise
        # A trusted row may hide an earlier fault.
        job.discard(result.path)
        return tidy(body, job)
    return result


def locate(body: Body, tidied: Tidied, data: Data, positions: Sequence[int]) -> list[Place]:
    """The original line and the text of the copy's rows at these rising positions."""
    dialect = Dialect(body.dialect.separator, body.dialect.quote)
    one = dialect.regular_record(body.width, body.width) + LINE_END
    strides = [(count, re.compile(b"(?:%s){%d}+" % (one, count))) for count in (4096, 64, 1)]
    found: list[Place] = []
    offset = row = counted = line = 0
    for position in positions:
        for count, stride in strides:
            while row + count <= position and (match := stride.match(data, offset)):
                release(data, offset, match.end())
                offset, row = match.end(), row + count
        anchor = bisect.bisect_right(tidied.offsets, offset) - 1
        if tidied.offsets[anchor] >= counted:
            counted, line = tidied.offsets[anchor], tidied.lines[anchor]
        line += line_at(data, offset, counted) - 1
        counted = offset
        found.append((line, as_text(data[offset : dialect.record(data, offset, len(data)).end]).rstrip("\r\n")))
    return found


class _Walk:
    def __init__(self, body: Body, job: Job, result: Tidied, file: BinaryIO, skim: bool) -> None:
        self.body, self.job, self.result, self.file = body, job, result, file
        self.skim_from = body.start if skim else body.end
        self.used = min(len(body.header.cells), body.width)
        self.headings = [_spelling(row) for row in body.header.rows] if self.used > 1 else []
        record = self._unremarkable() + body.dialect.regular_record(body.width, self.used)
        self.regular_run = re.compile(b"(?:%s%s)*+" % (record, LINE_END))
        self.regular_record = b"(%s)%s" % (record, LINE_END)
        self.line = line_at(body.data, body.start)
        self.marks = re.compile(body.dialect.regular_record(body.width, body.width))
        self.not_marks = bytes(set(range(256)) - set(f"{body.dialect.separator}{body.dialect.quote}\r\n".encode()))

    def _unremarkable(self) -> bytes:
        """Looks ahead for a row that is blank, a comment, or starts with one of the header's words."""
        dialect = self.body.dialect
        quote, separator = re.escape(dialect.quote.encode()), re.escape(dialect.separator.encode())
        starts = [rb"[\s%s%s]*?[\r\n]" % (quote, separator), rb"\xef\xbb\xbf"]
        if dialect.comment:
            starts.append(re.escape(dialect.comment.encode()))
        words = {cell[:40] for row in self.body.header.rows for cell in row.filled[:12]} if self.headings else set()
        if words:
            choices = b"|".join(re.escape(word.encode(errors="replace")) for word in sorted(words))
            starts.append(rb"[ %s%s]*+(?i:%s)[ %s]*+(?:%s|[\r\n])" % (quote, separator, choices, quote, separator))
        return b"(?!%s)" % b"|".join(starts)

    def run(self) -> None:
        data, position, end = self.body.data, self.body.start, self.body.end
        after_blank = False
        self._anchor()
        while position < end:
            if not after_blank and (stop := self._skim(position) or self._copy_regular(position)) > position:
                position = stop
                continue
            record = self.body.dialect.record(data, position, end)
            raw = data[position : record.end]
            kept = self._take(record, raw, after_blank)
            after_blank = not record.filled and bool(record.cells)
            self.line += count_lines(raw)
            if len(raw) > _BLOCK:
                release(data, position, record.end)
            position = record.end
            if not kept:
                self._anchor()

    def _anchor(self) -> None:
        self.result.offsets.append(self.file.tell())
        self.result.lines.append(self.line)

    def _skim(self, start: int) -> int | None:
        """Copies a block if each line, with all but its separators and quotes deleted, is a regular record."""
        if start < self.skim_from:
            return None
        data, line_end = self.body.data, self.body.line_end
        block = data[start : min(self.body.end, start + _BLOCK)]
        lines = block.translate(None, self.not_marks).split(line_end)[:-1]
        if len(lines) < 2 or not all(map(self.marks.fullmatch, set(lines))):
            self.skim_from = start + len(block)
            return None
        # The last line is left to the next block, so that the grammar never starts just after an unclosed quote.
        size = block.rindex(line_end, 0, block.rindex(line_end)) + len(line_end)
        self.file.write(memoryview(block)[:size])
        self.line += count_lines(block[:size])
        self.result.skimmed = True
        release(data, start, start + size)
        return start + size

    def _copy_regular(self, start: int) -> int:
        data, line_end = self.body.data, self.body.line_end
        limit = min(self.body.end, start + _BLOCK)
        run = self._run(start, limit + (data[limit - 1 : limit + 1] == b"\r\n" and limit < self.body.end))
        if not run.isascii():
            try:
                run.decode()
            except UnicodeDecodeError as error:
                run = self._run(start, start + error.start)
        if not run:
            return start
        lines = count_lines(run)
        if lines == (run.count(line_end) if b"\r" in run else lines * (line_end == b"\n")) and (
            line_end == b"\r\n" or b"\r\n" not in run
        ):
            self.file.write(run)
        else:
            self.file.write(line_end.join([*re.findall(self.regular_record, run), b""]))
        self.line += lines
        release(data, start, start + len(run))
        return start + len(run)

    def _run(self, start: int, limit: int) -> bytes:
        match = self.regular_run.match(self.body.data, start, limit)
        return match[0] if match else b""

    def _take(self, record: Record, raw: bytes, after_blank: bool) -> bool:
        """Writes, skips or sets aside one row, and says whether it was written."""
        if not record.filled:
            self.result.skipped["blank" if record.cells else "comment"] += max(1, count_lines(raw))
            return False
        if self.headings and (spelling := _spelling(record)) in self.headings:
            self.result.skipped["repeated_header"] += 1
            return False
        reordered = bool(self.headings) and sorted(spelling) == sorted(self.headings[0])
        if reordered or (after_blank and self._starts_second_table(record)):
            raise second_table(self.line)
        if fault := self._fault(record):
            cause, fix, index = fault
            column = self.body.header.cells[index][:100] if index is not None and index < self.used else None
            self.result.bad_rows.append(BadRow(self.line, cause, as_text(raw).rstrip("\r\n"), fix, column or None))
            self.job.tolerate(self.result.bad_rows)
            return False
        cells = [record.cell(n) if n < self.used else "" for n in range(self.body.width)]
        self.file.write(self.body.dialect.write(cells) + self.body.line_end)
        return True

    def _starts_second_table(self, record: Record) -> bool:
        body = self.body
        alike, unlike = compare(record, body.looks)
        if alike or any(look(cell) != WORD for cell in record.filled):
            return False
        below = [row for row in islice(body.dialect.records(body.data, record.end, body.end), 8) if row.filled]
        if not below or record.start == body.header.body[0].start:
            return False
        if len(record.filled) == 1:
            return self.used > 1 and len(below) > 1 and starts_table(below[0], below[1:])
        reshaped = len(below[0].cells) == len(record.cells) != body.width
        # Among columns of text, only its letter case can give a header away.
        case, others = _letter_case(record), (*body.header.rows[:1], body.header.body[0], below[0])
        styled = bool(case) and list(map(_letter_case, others)) == [case, "", ""]
        return unlike > 0 or reshaped or styled or starts_table(record, below)

    def _fault(self, record: Record) -> tuple[str, str, int | None] | None:
        """A bad row's cause and fix, and the field at fault."""
        for index, cell in enumerate(record.cells):
            if cell.startswith(ERROR_CELL):
                fix = f"Correct the formula, or list the error in {option('null_values')}."
                return f"the cell holds the spreadsheet error {cell[1:12]}", fix, index
            if invalid := _INVALID.search(cell):
                if invalid[0] == "\0":
                    return "the text has a NUL character", "", index
                fix = f"Correct the file, or set {option('encoding')} if it has another encoding."
                return f"the text has a byte that is not valid {self.body.encoding}", fix, index
        if record.badly_quoted:
            fix = (
                f"Correct the file, or set {option('escape')} if a backslash stands before quotes, or "
                f"{option('quote', 'none')} if quotes are ordinary characters."
            )
            return "a quoted field is not closed, or has text after its closing quote", fix, None
        header, count = self.body.header, len(record.cells)
        lengths = {self.body.width, len(header.cells), *(row.extent for row in header.rows[:1])}
        if count in lengths and record.extent <= self.used:
            return None
        return self._wrong_length(record), self._length_fix(record), None

    def _wrong_length(self, record: Record) -> str:
        model = "the header has" if self.body.header.rows else "the other rows have"
        count = len(record.cells)
        return f"the row has {count} field{'s' * (count != 1)}, but {model} {self.used}"

    def _length_fix(self, record: Record) -> str:
        if len(record.cells) > self.used and any(re.fullmatch("'[^']+", cell) for cell in record.cells):
            return f"If values stand in single quotes, set {option('quote')}."
        if record.end >= self.body.end and len(record.cells) < self.used:
            return f"The file may be cut short. If this line is a footer or trailer, set {option('skip_footer')}."
        if self.body.dialect.separator == NO_SEPARATOR or self.file.tell():
            return ""
        return (
            f"If the header is on another line, set {option('skip_rows')}; for another separator, or none, set "
            f"{option('separator')}; for prose, set {option('format', 'text')}."
        )


def second_table(line: int) -> Refused:
    fix = f"Ask for one table a file, or choose with {option('skip_rows')} or {option('skip_footer')}."
    return Refused("a second table, with a header of its own, starts below the first", fix=fix, line=line)


def _spelling(row: Record) -> list[str]:
    return [cell.lstrip("\ufeff").strip('"').lower() for cell in row.cells[: row.extent]]


def _letter_case(row: Record) -> str:
    text = "".join(row.cells)
    return "lower" if text.islower() else "upper" if text.isupper() else ""
