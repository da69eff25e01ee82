"""Accounts for the lines above and below the data, so that the audit row shows what was skipped and why."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from snowdock.reading.context import BadRow
from snowdock.reading.engine import printable
from snowdock.reading.formats.csv.body import CsvBody
from snowdock.reading.formats.lines import as_text, line_at, lines_between
from snowdock.reading.layout.policy import Evidence

_MAX_LISTED_OF_A_KIND = 8


def count_skipped(body: CsvBody, skipped: Sequence[Evidence], start: int, end: int) -> Counter[str]:
    """The number of lines from `start` to `end` that are neither header nor data, by kind."""
    kinds = {evidence.row.start: evidence.kind for evidence in skipped}
    counts: Counter[str] = Counter()
    for span in ((start, body.start), (body.end, end)):
        for row in body.rows(*span):
            if all(row.start != heading.start for heading in body.header.rows):
                kind = kinds.get(row.start) or ("blank" if row.cells else "comment")
                counts[kind] += lines_between(body.data, row.start, row.end)
    return counts


def describe_skipped(body: CsvBody, skipped: Sequence[Evidence]) -> tuple[list[dict[str, object]], list[BadRow]]:
    """The first few rows of each kind for the audit row, and for the rejects table each row that could be data."""
    listed: list[dict[str, object]] = []
    rejects, seen = [], Counter[str]()
    position, line = 0, 1
    for _, evidence in sorted({evidence.row.start: evidence for evidence in skipped}.items()):
        row, kind = evidence.row, evidence.kind
        line += line_at(body.data, row.start, position) - 1
        position, text = row.start, as_text(body.data[row.start : row.end]).rstrip("\r\n")
        seen[kind] += 1
        if seen[kind] <= _MAX_LISTED_OF_A_KIND:
            shown = printable(text.strip()[:100]).replace("\x1f", " ").strip()
            listed.append({"line": line, "kind": kind, "text": shown})
        if evidence.could_be_data:
            rejects.append(BadRow(line, f"skipped as a {kind} row", text))
    return listed, rejects
