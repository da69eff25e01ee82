"""Reports on a quoted cell that holds whole rows: a writer that never quotes has sent a value that starts with `"`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from snowdock.reading.alternatives import NO_QUOTES
from snowdock.reading.formats.csv.body import CsvBody
from snowdock.reading.formats.lines import LINE, lines_containing
from snowdock.reading.layout.cell_types import match_types
from snowdock.reading.layout.policy import Evidence, Fact
from snowdock.reading.layout.rows import TextRow

_MAX_SEARCHED = 500
"""If this many lines use quotes as they should, the writer quotes."""


def stray_quote_evidence(body: CsvBody) -> Iterator[Evidence]:
    data, quote, parsed_to = body.data, body.dialect.quote.encode(), body.start
    for start in islice(lines_containing(data, body.start, body.end, [quote]), _MAX_SEARCHED):
        if start >= parsed_to and (line := LINE.match(data, start, body.end)) and line[1].count(quote) % 2:
            row = body.dialect.parse_row(data, start, body.end)
            parsed_to = row.end
            if row.end > line.end() and _holds_whole_rows(row, body):
                alternatives = NO_QUOTES | {"If it is one value": {"quote": body.dialect.quote}}
                cause = "a quoted value runs over several lines, each of which could be a row"
                yield Evidence(row, "quoted", [Fact.STRONG], cause, alternatives)


def _holds_whole_rows(row: TextRow, body: CsvBody) -> bool:
    unquoted = replace(body.dialect, quote="", escape="", padded_to=0).parse_rows(body.data, row.start, row.end)
    lines = [line for line in islice(unquoted, 200) if line.filled]
    if len(lines) < 2 or any(len(line.cells) != body.width for line in lines):
        return False
    if body.cell_types:
        bare = (replace(line, cells=[cell.strip(body.dialect.quote) for cell in line.cells]) for line in lines[1:])
        return all(alike and not unlike for alike, unlike in (match_types(line, body.cell_types) for line in bare))
    # In an address such as `Pier 4\nBergen, Norway`, the comma is punctuation.
    text = body.data[row.start : row.end]
    return body.width > 1 and (
        body.dialect.separator not in ",; " or (b", " not in text and len(lines) * body.width > 4)
    )
