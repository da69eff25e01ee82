"""Proposes options under which a refused file might be read. `advice.py` tries them before it names any."""

from __future__ import annotations

import re
from itertools import islice

from snowdock.reading.alternatives import NO_QUOTES, ONE_COLUMN, Alternatives
from snowdock.reading.formats.csv.body import CsvBody
from snowdock.reading.formats.lines import as_text, line_at
from snowdock.reading.layout.cell_types import WORD, guess_type, match_types
from snowdock.reading.layout.rows import TextRow, commonest_width

_COMMENT = re.compile(r"#|//|--|[;%!*]")
_MAX_FOOTER_ROWS = 50
_IF_ESCAPED = "If a backslash escapes the next character"


def for_malformed_row(row: TextRow, body: CsvBody) -> Alternatives:
    found: Alternatives = {}
    sample = body.header.body
    text = as_text(body.data[row.start : row.end])
    if "\\" in text:
        found[_IF_ESCAPED] = {"escape": "\\"}
    if row.badly_quoted and not any(re.search(r'\A[^"]*\n[^"]*\Z', cell) for other in sample for cell in other.cells):
        found |= NO_QUOTES
    if any(cell.startswith("'") for cell in row.cells):
        found["If values stand in single quotes"] = {"quote": "'"}
    if comment := _COMMENT.match(text):
        found["If such lines are comments"] = {"comment": comment[0]}
    below = [other for other in islice(body.rows(row.start, body.end), _MAX_FOOTER_ROWS) if other.filled]
    if below[-1].end >= body.end and row not in sample[:1] and not any(_may_be_record(one, body) for one in below):
        found["If the data ends above it"] = {"skip_footer": body.footer_lines(row.start)}
    elif text.endswith(("\r", "\n")) and _may_be_padded(row, body):  # With no line end, it was cut short.
        found["If rows leave out their last columns"] = {"short_rows": "pad"}
    if row in sample[:10] and len(row.cells) == commonest_width(sample):
        lines_above = line_at(body.data, row.start) - 1
        if all(guess_type(cell) == WORD for cell in row.filled):
            found["If it is the header"] = {"skip_rows": lines_above, "header_rows": 1}
        elif len(body.header.cells) == 1:
            found["If the table has no header"] = {"skip_rows": lines_above, "header_rows": 0}
        if len(body.header.cells) == 1:
            found |= ONE_COLUMN
    return found


def _may_be_record(row: TextRow, body: CsvBody) -> bool:
    alike, unlike = match_types(row, body.cell_types)
    return not unlike and (alike > 0 or len(row.cells) == body.width)


def _may_be_padded(row: TextRow, body: CsvBody) -> bool:
    is_short = len(row.cells) < body.column_count
    return is_short and bool(body.dialect.quote) and not match_types(row, body.cell_types).unlike


def for_head(head: bytes) -> Alternatives:
    """For any doubt about the first rows. Escaped separators make a header of data look unlike the rows below."""
    return {_IF_ESCAPED: {"escape": "\\"}} if re.search(rb"\\[|,;\t\r\n]", head) else {}
