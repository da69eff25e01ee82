"""Reads the head and tail of delimited text, and works out where its table is."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from snowdock.errors import Refused
from snowdock.reading.context import Job
from snowdock.reading.formats.csv.clean_copy import Body
from snowdock.reading.formats.csv.dialect import LINE, NO_SEPARATOR, Data, Dialect, Record, as_text, line_at
from snowdock.reading.formats.csv.separator import find_separator
from snowdock.reading.grid import check_width, empty_file
from snowdock.reading.layout.cell_types import column_looks, usual_length
from snowdock.reading.layout.header import Header, find_header
from snowdock.reading.options import option

_HEAD_ROWS, _HEAD_BYTES, _TAIL_BYTES = 200, 128_000, 16_000
_SEP_LINE = re.compile(rb'"?sep=([^\r\n]{1,4}?)"?[,;]*(?:\r\n?|\n)', re.IGNORECASE)


@dataclass(frozen=True)
class Outline:
    body: Body
    """Runs to the end of the text: the footer has yet to be taken off."""
    tail: list[Record]
    unread_gaps: int
    """1 if there is text between the head and the tail, else 0."""


def outline(data: Data, start: int, encoding: str, job: Job, dialect: Dialect | None) -> Outline:
    options = job.options
    separator = options.field_separator
    if named := _SEP_LINE.match(data, start):
        separator, start = as_text(named[1]) if separator is None else separator, named.end()
    for _ in range((options.skip_rows or 0) - bool(named)):
        start = line.end() if (line := LINE.match(data, start)) else start
    end = _end(data, start, options.skip_footer or 0)
    if dialect is None:
        escape = options.escape if options.escape != options.quote_mark else None
        dialect = Dialect(separator or NO_SEPARATOR, options.quote_mark, escape or "", options.comment or "")
        if separator is None:
            dialect = replace(dialect, separator=find_separator(data, start, end, dialect))
    end = _last_value(data, start, end, dialect)
    head = _head(data, start, end, dialect)
    if not any(row.filled for row in head):
        if options.skip_rows or options.skip_footer:
            fix = f"Check {option('skip_rows')} and {option('skip_footer')}."
            raise Refused("nothing is left of the file once lines are skipped", fix=fix)
        raise empty_file()
    check_width(max(row.extent for row in head[:2]), line_at(data, head[0].start))
    header = find_header(head, job, lambda row: line_at(data, row.start))
    _check_header(header, data, encoding)
    body_start = header.rows[-1].end if header.rows else header.body[0].start
    first = (header.rows or header.body)[0]
    line_end = re.search(rb"(\r\n?|\n)\Z", data[max(first.start, first.end - 2) : first.end])
    width = _width(header)
    check_width(width)
    looks = column_looks(_first_rows(header.body))
    body = Body(data, body_start, end, dialect, line_end[0] if line_end else b"\n", header, width, looks, encoding)
    tail = _tail(body, head)
    return Outline(body, tail, int(bool(tail) and tail[0].start > head[-1].end))


def _end(data: Data, start: int, footer_lines: int) -> int:
    """Where the text ends, before DOS's end-of-file mark and the lines that the options skip."""
    end = len(data)
    if mark := re.search(rb"\x1a+[\r\n]*\Z", data[max(start, end - 256) : end]):
        end -= len(mark[0])
    if footer_lines:
        window = max(start, end - 1_000_000)
        lines = data[window:end].rstrip().splitlines(keepends=True)
        end = window + sum(map(len, lines[:-footer_lines]))
    return end


def _last_value(data: Data, start: int, end: int, dialect: Dialect) -> int:
    """The end of the last line that has a value. A spreadsheet may write a million rows of bare separators below it."""
    position, padding = end, b" \r\n" + dialect.separator.encode() * (len(dialect.separator.encode()) == 1)
    while position > start:
        window = max(start, position - _TAIL_BYTES)
        position = window + len(data[window:position].rstrip(padding))
        if position > window:
            break
    line = LINE.match(data, position, end)
    return line.end() if line else end


def _head(data: Data, start: int, end: int, dialect: Dialect) -> list[Record]:
    head: list[Record] = []
    filled = 0
    for record in dialect.records(data, start, end):
        if record.filled or (head and head[-1].filled):
            head.append(record)
        filled += bool(record.filled)
        if filled == _HEAD_ROWS or record.end - start > _HEAD_BYTES * (1 if filled > 20 else 100):
            break
    return head


def _tail(body: Body, head: list[Record]) -> list[Record]:
    data, dialect, end = body.data, body.dialect, body.end
    rows = [row for row in head if row.start >= body.start]
    start = end - max(_TAIL_BYTES, 4 * (rows[-1].end - rows[-1].start) if rows else 0)
    if start <= head[-1].end:
        return rows + list(dialect.records(data, head[-1].end, end))
    # A line starts a record, and is not inside a quoted field, if an even number of quotes follows.
    quote = dialect.quote.encode()
    lines = data[start:end].splitlines(keepends=True)
    remaining = sum(line.count(quote) for line in lines) if quote else 0
    for line in lines:
        start += len(line)
        remaining -= line.count(quote) if quote else 0
        if remaining % 2 == 0:
            break
    return list(dialect.records(data, start, end))


def _first_rows(rows: list[Record]) -> list[Record]:
    """The rows before any blank one, after which notes or another table may stand."""
    gap = next((n for n in range(2, len(rows)) if rows[n].start > rows[n - 1].end), len(rows))
    return rows[: min(gap, 30)]


def _width(header: Header) -> int:
    """Rows may end in separators that the header lacks, or lack those that it ends in."""
    named = max((row.extent for row in header.rows), default=0)
    fitting = [row for row in header.body if row.extent <= len(header.cells) and len(row.cells) >= named]
    usual = usual_length(fitting) if fitting else len(header.cells)
    as_header = sum(len(row.cells) == len(header.cells) for row in fitting)
    # One long row among good ones is a value with a separator in it, which has pushed the others along.
    return usual if usual < len(header.cells) or as_header * 10 <= len(fitting) else len(header.cells)


def _check_header(header: Header, data: Data, encoding: str) -> None:
    for row in header.rows:
        line = line_at(data, row.start)
        if row.badly_quoted:
            fix = f"Correct the file, or set {option('separator')} or {option('quote')}."
            raise Refused("the header has a quoted field that is not closed properly", fix=fix, line=line)
        if re.search("\0(?!#)|[\udc80-\udcff]", "".join(row.cells)):
            fix = f"If the file is text, set {option('encoding')}."
            raise Refused(f"the header has binary bytes that are not {encoding} text", fix=fix, line=line)
