"""Copies the data rows without the irregular ones, so that DuckDB reads the copy exactly as `dialect.py` would.

Irregular rows are blank rows, comments, repeated headers and malformed rows. One regular expression matches a whole
block of regular rows, so Python parses only the rows at which it stops.
"""

from __future__ import annotations

import bisect
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

from snowdock.errors import Refused
from snowdock.reading.context import BadRow, ReadContext
from snowdock.reading.formats.csv.body import CsvBody
from snowdock.reading.formats.csv.dialect import CsvDialect
from snowdock.reading.formats.csv.likely_options import for_malformed_row
from snowdock.reading.formats.csv.malformed import find_fault
from snowdock.reading.formats.lines import (
    LINE_END,
    FileBytes,
    as_text,
    count_lines,
    line_at,
    lines_between,
    past_crlf,
    release,
)
from snowdock.reading.grid import RowLocation
from snowdock.reading.layout.policy import Policy
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.second_tables import second_table_evidence, starts_table_after_blank
from snowdock.reading.options import option

_BLOCK_BYTES = 256_000


@dataclass
class CleanCopy:
    path: Path
    bad_rows: list[BadRow] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    """The number of rows skipped, by the kind stored in the audit row."""
    offsets: list[int] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """For each byte offset in `offsets`, the line number that the copy's text there had in the original file."""
    skimmed: bool = False
    """Some rows were only skimmed, so queries must check this copy as they would check the original file."""


def make_clean_copy(body: CsvBody, context: ReadContext, *, skim: bool = False) -> CleanCopy:
    """With `skim`, a line is accepted if its separators and quotes are right, which is five times as fast."""
    copy = CleanCopy(context.new_file())
    try:
        with copy.path.open("wb") as file:
            _Copier(body, context, copy, file, skim).run()
    except Refused:
        if not copy.skimmed:
            raise
        # A skimmed row may have an earlier fault, and the refusal must name the first. So check every row.
        context.discard(copy.path)
        return make_clean_copy(body, context)
    return copy


def locate_in_copy(body: CsvBody, copy: CleanCopy, data: FileBytes, positions: Sequence[int]) -> list[RowLocation]:
    """The original line number and the text of the copy's rows at these ascending positions."""
    dialect = CsvDialect(body.dialect.separator, body.dialect.quote, padded_to=body.dialect.padded_to)
    one_row = dialect.regular_row_pattern(body.width, body.width) + LINE_END
    strides = [(count, re.compile(b"(?:%s){%d}+" % (one_row, count))) for count in (4096, 64, 1)]
    found: list[RowLocation] = []
    offset = row = counted = line = 0
    for position in positions:
        for count, stride in strides:
            while row + count <= position and (match := stride.match(data, offset)):
                release(data, offset, match.end())
                offset, row = match.end(), row + count
        anchor = bisect.bisect_right(copy.offsets, offset) - 1
        if copy.offsets[anchor] >= counted:
            counted, line = copy.offsets[anchor], copy.lines[anchor]
        line += line_at(data, offset, counted) - 1
        counted = offset
        found.append((line, as_text(data[offset : dialect.parse_row(data, offset, len(data)).end]).rstrip("\r\n")))
    return found


class _Copier:
    def __init__(self, body: CsvBody, context: ReadContext, copy: CleanCopy, file: BinaryIO, skim: bool) -> None:
        self.body, self.context, self.copy, self.file = body, context, copy, file
        self.skim_from = body.start if skim and not body.subtotals else body.end
        self.subtotals = list(reversed(body.subtotals))
        self.column_count = body.column_count
        self.headings = [_normalised(row) for row in body.header.rows] if self.column_count > 1 else []
        row = self._not_blank_or_header() + body.dialect.regular_row_pattern(body.width, self.column_count)
        self.regular_run = re.compile(b"(?:%s%s)*+" % (row, LINE_END))
        self.regular_row = b"(%s)%s" % (row, LINE_END)
        self.line = line_at(body.data, body.start)
        self.row_skeleton = re.compile(body.dialect.regular_row_pattern(body.width, body.width))
        self.non_structural_bytes = bytes(
            set(range(256)) - set(f"{body.dialect.separator}{body.dialect.quote}\r\n".encode())
        )

    def _not_blank_or_header(self) -> bytes:
        """A lookahead that fails at a blank row, a comment, or a row that starts with one of the header's words."""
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
        self._note_line_number()
        while position < end:
            if not after_blank and (stop := self._skim(position) or self._copy_regular(position)) > position:
                position = stop
                continue
            row = self.body.dialect.parse_row(data, position, end)
            raw = data[position : row.end]
            kept = self._copy_or_skip(row, raw, after_blank)
            after_blank = not row.filled and bool(row.cells)
            self.line += count_lines(raw)
            if len(raw) > _BLOCK_BYTES:
                release(data, position, row.end)
            position = row.end
            if not kept:
                self._note_line_number()

    def _note_line_number(self) -> None:
        self.copy.offsets.append(self.file.tell())
        self.copy.lines.append(self.line)

    def _skim(self, start: int) -> int | None:
        """Copies a block if each line's separators and quotes, taken alone, form a regular row. Returns its end."""
        if start < self.skim_from:
            return None
        data, line_end = self.body.data, self.body.line_end
        block = data[start : min(self.body.end, start + _BLOCK_BYTES)]
        lines = block.translate(None, self.non_structural_bytes).split(line_end)[:-1]
        if len(lines) < 2 or not all(map(self.row_skeleton.fullmatch, set(lines))):
            self.skim_from = start + len(block)
            return None
        # Leave the last line for the next block, so that full parsing never resumes just after an unclosed quote.
        size = block.rindex(line_end, 0, block.rindex(line_end)) + len(line_end)
        self.file.write(memoryview(block)[:size])
        self.line += count_lines(block[:size])
        self.copy.skimmed = True
        release(data, start, start + size)
        return start + size

    def _copy_regular(self, start: int) -> int:
        """Copies regular rows, up to one block of them, and returns the offset at which it stopped."""
        data, line_end = self.body.data, self.body.line_end
        limit = min(self.body.end, start + _BLOCK_BYTES, *self.subtotals[-1:])
        run = self._match_regular(start, past_crlf(data, limit) if limit < self.body.end else limit)
        if not run.isascii():
            try:
                run.decode()
            except UnicodeDecodeError as error:
                run = self._match_regular(start, start + error.start)
        if not run:
            return start
        lines = count_lines(run)
        if _has_only(line_end, run, lines):
            self.file.write(run)
        else:
            self.file.write(line_end.join([*re.findall(self.regular_row, run), b""]))
        self.line += lines
        release(data, start, start + len(run))
        return start + len(run)

    def _match_regular(self, start: int, limit: int) -> bytes:
        match = self.regular_run.match(self.body.data, start, limit)
        return match[0] if match else b""

    def _copy_or_skip(self, row: TextRow, raw: bytes, after_blank: bool) -> bool:
        """Copies one row, skips it, or records it as a bad row. Returns True if it was copied."""
        if self.subtotals and self.subtotals[-1] < row.end:
            if self.subtotals.pop() != row.start:
                raise Refused(
                    "a quoted value holds a line like a subtotal", fix=f"Remove {option('totals')}.", line=self.line
                )
            self.copy.skipped["totals"] += lines_between(raw, 0, len(raw))
            return False
        if not row.filled:
            self.copy.skipped["blank" if row.cells else "comment"] += lines_between(raw, 0, len(raw))
            return False
        if self.headings and (cells_as_heading := _normalised(row)) in self.headings:
            self.copy.skipped["repeated_header"] += 1
            return False
        reordered = bool(self.headings) and sorted(cells_as_heading) == sorted(self.headings[0])
        if reordered or (
            after_blank and starts_table_after_blank(row, self.body.rows(row.end, self.body.end), self.body)
        ):
            Policy(self.context, lambda _: self.line).apply(second_table_evidence(row, self.line, self.body))
        if fault := find_fault(row, self.body):
            cause, fix, index = fault
            column = self.body.header.cells[index][:100] if index is not None and index < self.column_count else None
            text, alternatives = as_text(raw).rstrip("\r\n"), partial(for_malformed_row, row, self.body)
            self.copy.bad_rows.append(BadRow(self.line, cause, text, fix, column or None, alternatives))
            self.context.check_bad_row_limit(self.copy.bad_rows)
            return False
        cells = [row.cell(n) if n < self.column_count else "" for n in range(self.body.width)]
        self.file.write(self.body.dialect.format_row(cells) + self.body.line_end)
        return True


def _has_only(line_end: bytes, text: bytes, line_count: int) -> bool:
    """Whether every line of the text ends in `line_end`. DuckDB cannot read a mixture."""
    if b"\r" not in text:
        return line_end == b"\n" or not line_count
    return line_count == text.count(line_end) and (line_end == b"\r\n" or b"\r\n" not in text)


def _normalised(row: TextRow) -> list[str]:
    return [cell.lstrip("\ufeff").strip('"').lower() for cell in row.cells[: row.extent]]
