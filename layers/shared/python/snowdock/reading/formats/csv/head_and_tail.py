"""Parses the first and last rows of delimited text, to find its dialect, its header and where its data is."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace

from snowdock.errors import Refused
from snowdock.reading.context import ReadContext
from snowdock.reading.formats.csv.body import CsvBody
from snowdock.reading.formats.csv.dialect import NO_SEPARATOR, CsvDialect
from snowdock.reading.formats.csv.row_names import with_row_names
from snowdock.reading.formats.csv.separator import find_separator
from snowdock.reading.formats.csv.web_logs import refuse_unconfigured_log
from snowdock.reading.formats.lines import LINE, FileBytes, as_text, line_at, lines_between
from snowdock.reading.grid import check_width, empty_file
from snowdock.reading.layout.cell_types import guess_column_types
from snowdock.reading.layout.header import Header, find_header
from snowdock.reading.layout.policy import Policy
from snowdock.reading.layout.rows import TextRow, commonest_width
from snowdock.reading.options import option

_HEAD_ROWS, _HEAD_BYTES, _TAIL_BYTES = 200, 128_000, 16_000
_SEP_LINE = re.compile(rb'"?sep=([^\r\n]{1,4}?)"?[,;]*(?:\r\n?|\n)', re.IGNORECASE)


@dataclass(frozen=True)
class HeadAndTail:
    body: CsvBody
    """It still runs to the end of the text, because the footer has not been cut off yet."""
    tail: list[TextRow]
    has_unread_middle: bool
    """There is text between the head and the tail that has not been parsed."""
    policy: Policy
    """It has skipped the titles so far."""
    start: int
    """The text that was examined runs from this offset to `end`."""
    end: int
    left_out: Counter[str]
    """The lines outside it, by the kind stored in the audit row."""


def parse_head_and_tail(
    data: FileBytes, start: int, encoding: str, context: ReadContext, dialect: CsvDialect | None
) -> HeadAndTail:
    options = context.options
    separator, lines_to_skip, left_out = options.field_separator, options.skip_rows or 0, Counter[str]()
    if sep_line := _SEP_LINE.match(data, start):
        separator, start = as_text(sep_line[1]) if separator is None else separator, sep_line.end()
        lines_to_skip, left_out["sep_line"] = lines_to_skip - 1, 1
    for _ in range(lines_to_skip):
        start = line.end() if (line := LINE.match(data, start)) else start
        left_out["skip_rows"] += 1
    whole_end = _text_end(data, start, 0)
    text_end = end = _text_end(data, start, options.skip_footer or 0)
    left_out["skip_footer"] = lines_between(data, end, whole_end)
    left_out["end_of_file_mark"] = int(whole_end < len(data) and data[whole_end - 1 : whole_end] in b"\r\n")
    if dialect is None:
        refuse_unconfigured_log(as_text(data[start : start + 32_000]), options)
        escape = options.escape if options.escape != options.quote_mark else None
        dialect = CsvDialect(separator or NO_SEPARATOR, options.quote_mark, escape or "", options.comment or "")
        if separator is None:
            dialect = replace(dialect, separator=find_separator(data, start, end, dialect))
    end = _end_of_last_value(data, start, end, dialect)
    head = with_row_names(_parse_head(data, start, end, dialect), data)
    if not any(row.filled for row in head):
        if options.skip_rows or options.skip_footer:
            fix = f"Check {option('skip_rows')} and {option('skip_footer')}."
            raise Refused("no rows are left once the configured lines are skipped", fix=fix)
        raise empty_file()
    check_width(max(row.extent for row in head[:2]), line_at(data, head[0].start))
    policy = Policy(context, lambda row: line_at(data, row.start))
    header = find_header(head, _last_line(data, start, whole_end, dialect), policy)
    _check_header(header, data, encoding)
    body_start = header.rows[-1].end if header.rows else header.body[0].start if header.body else head[-1].end
    first = (header.rows or header.body or head)[0]
    line_end = re.search(rb"(\r\n?|\n)\Z", data[max(first.start, first.end - 2) : first.end])
    width = _row_width(header)
    check_width(width)
    if options.short_rows == "pad":
        width = max(width, len(header.cells))
        dialect = replace(dialect, padded_to=width)
        head, body_rows = ([dialect.parse_row(data, row.start, end) for row in rows] for rows in (head, header.body))
        header = replace(header, body=body_rows)
    cell_types = guess_column_types(_first_rows(header.body))
    body = CsvBody(
        header, width, cell_types, data, body_start, end, dialect, line_end[0] if line_end else b"\n", encoding
    )
    tail = _parse_tail(body, head)
    return HeadAndTail(body, tail, bool(tail) and tail[0].start > head[-1].end, policy, start, text_end, left_out)


def _text_end(data: FileBytes, start: int, footer_lines: int) -> int:
    """The end of the text, without a DOS end-of-file mark and the lines that `skip_footer` skips."""
    end = len(data)
    if mark := re.search(rb"\x1a+[\r\n]*\Z", data[max(start, end - 256) : end]):
        end -= len(mark[0])
    if footer_lines:
        window = max(start, end - 1_000_000)
        lines = data[window:end].rstrip().splitlines(keepends=True)
        end = window + sum(map(len, lines[:-footer_lines]))
    return end


def _end_of_last_value(data: FileBytes, start: int, end: int, dialect: CsvDialect) -> int:
    """The end of the last line that has a value. A spreadsheet may export a million empty rows below it."""
    position, padding = end, b" \r\n"
    if len(separator := dialect.separator.encode()) == 1:
        padding += separator
    while position > start:
        window = max(start, position - _TAIL_BYTES)
        position = window + len(data[window:position].rstrip(padding))
        if position > window:
            break
    line = LINE.match(data, position, end)
    return line.end() if line else end


def _last_line(data: FileBytes, start: int, end: int, dialect: CsvDialect) -> TextRow:
    end = _end_of_last_value(data, start, end, dialect)
    lines = data[max(start, end - _TAIL_BYTES) : end].splitlines(keepends=True)
    return dialect.parse_row(data, end - len(lines[-1]), end)


def _parse_head(data: FileBytes, start: int, end: int, dialect: CsvDialect) -> list[TextRow]:
    head: list[TextRow] = []
    filled = 0
    for row in dialect.parse_rows(data, start, end):
        if row.filled:
            head.append(row)
            filled += 1
        elif head and head[-1].filled:
            head.append(row)  # One blank row is enough to mark a gap.
        if filled == _HEAD_ROWS or row.end - start > _HEAD_BYTES * (1 if filled > 20 else 100):
            break
    return head


def _parse_tail(body: CsvBody, head: list[TextRow]) -> list[TextRow]:
    data, dialect, end = body.data, body.dialect, body.end
    rows = [row for row in head if row.start >= body.start]
    start = end - max(_TAIL_BYTES, 4 * (rows[-1].end - rows[-1].start) if rows else 0)
    if start <= head[-1].end:
        return rows + list(dialect.parse_rows(data, head[-1].end, end))
    # Find a line that starts a row. It is not inside a quoted field if an even number of quotes follows it.
    quote = dialect.quote.encode()
    lines = data[start:end].splitlines(keepends=True)
    remaining = sum(line.count(quote) for line in lines) if quote else 0
    for line in lines:
        start += len(line)
        if quote:
            remaining -= line.count(quote)
        if remaining % 2 == 0:
            break
    return list(dialect.parse_rows(data, start, end))


def _first_rows(rows: list[TextRow]) -> list[TextRow]:
    """The rows before the first blank one, since footnotes or another table may follow that."""
    gap = next((n for n in range(2, len(rows)) if rows[n].start > rows[n - 1].end), len(rows))
    return rows[: min(gap, 30)]


def _row_width(header: Header) -> int:
    """The number of fields in a data row. It can differ from the header's if either ends in empty fields."""
    named = max((row.extent for row in header.rows), default=0)
    fitting = [
        row
        for row in header.body[: -1 if header.has_header_record else None]
        if row.extent <= len(header.cells) and len(row.cells) >= named
    ]
    usual = commonest_width(fitting) if fitting else len(header.cells)
    as_header = sum(len(row.cells) == len(header.cells) for row in fitting)
    # A few long rows among normal ones have an unquoted separator in a value, so they do not set the width.
    return usual if usual < len(header.cells) or as_header * 10 <= len(fitting) else len(header.cells)


def _check_header(header: Header, data: FileBytes, encoding: str) -> None:
    for row in header.rows:
        line = line_at(data, row.start)
        if row.badly_quoted:
            fix = f"Correct the file, or set {option('separator')} or {option('quote')}."
            raise Refused("the header has a quoted field that is not closed properly", fix=fix, line=line)
        if re.search("\0(?!#)|[\udc80-\udcff]", "".join(row.cells)):
            fix = f"If the file is text, set {option('encoding')}."
            raise Refused(f"the header has binary bytes that are not {encoding} text", fix=fix, line=line)
