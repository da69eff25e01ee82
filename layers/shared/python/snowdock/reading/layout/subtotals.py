"""Reports on subtotals: rows among the data that sum the group above or below them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice

from snowdock.reading.layout.cell_types import amounts_of
from snowdock.reading.layout.policy import Evidence, Fact, fact
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.sums import BEYOND_CHANCE, matching_digits, parse_amount, possible_marks
from snowdock.reading.layout.table import TableLayout, TextGrid
from snowdock.reading.layout.totals import TOTAL_WORD, count_blanks, is_label_and_amounts, label_of

USUAL_LABELS = ("otal", "OTAL")  # searched for in every file; other labels only if its first or last rows have them
_MAX_SEARCHED = 2000  # if this many rows have such a label and none adds up, it is an ordinary word in this table
_SUBTOTAL = re.compile(r"\W*(sub\W?totals?|sous-total|zwischensumme|小計|小计)\b.*", re.IGNORECASE)


def subtotal_evidence(grid: TextGrid, sample: list[TextRow], span: range, *, search: bool) -> Iterator[Evidence]:
    """`sample` is the first and last rows. The others are searched if it has a sign of subtotals, or with `search`."""
    layout, start, end, skips = grid.layout, span.start, span.stop, grid.context.options.totals == "skip"
    marked = {row.start: row for row in sample if _is_marked(row, layout)}
    texts = {word[0] for row in marked.values() if (word := TOTAL_WORD.search(" ".join(row.cells)))}
    texts |= {"" for row in marked.values() if not row.cells[0] and (skips or 0 in layout.label_columns)}
    found = layout.rows_containing({*USUAL_LABELS, *texts}, start, end) if search or skips or texts else ()
    marked |= {row.start: row for row in islice(found, None if skips else _MAX_SEARCHED) if _is_marked(row, layout)}
    for rows in (list(marked.values()), *_equal_to_running_sum(sample, layout)):
        yield from _evidence(sorted(rows, key=lambda row: row.start), grid, start, end)


def _is_marked(row: TextRow, layout: TableLayout) -> bool:
    """Whether the row has a total's label, or leaves a label out."""
    if len(row.cells) != layout.width or "All" in row.cells or TOTAL_WORD.search(" ".join(row.cells)):
        return len(row.cells) == layout.width and bool(label_of(row, layout))
    return len(row.filled) < layout.width and count_blanks(row, layout) > 0 and is_label_and_amounts(row, layout)


def _evidence(rows: Sequence[TextRow], grid: TextGrid, start: int, end: int) -> Iterator[Evidence]:
    """Each row may sum the group since the row before it, the group up to the next, or the group that it names."""
    groups = list(zip([start, *(row.end for row in rows)], [*(row.start for row in rows), end], strict=True))
    named = [list(_named_group(row, grid.layout, group[0])) for row, group in zip(rows, groups, strict=False)]
    spans = [groups[n : n + 2] + named[n] for n in range(len(rows))]
    digits = [max(matching_digits(row, grid, *span) for span in spans[n]) for n, row in enumerate(rows)]
    # If most of them add up, they back each other. One digit of each may still be chance.
    together = 1 + sum(found - 1 for found in digits if found) if 2 * sum(map(bool, digits)) > len(rows) else 0
    # However the table is sorted, they may be half of its sum. Doubling them can add a digit.
    if rows and (whole := matching_digits(_doubled_sums(rows), grid, start, end)) > BEYOND_CHANCE:
        digits = [max(found, whole - 1) for found in digits]
    for row, found, names_group in zip(rows, digits, named, strict=True):
        label, is_unlike_records = label_of(row, grid.layout), (found and together) or count_blanks(row, grid.layout)
        # The more rows are tried, the likelier a match by chance. A row with no label was one of very many.
        needed = BEYOND_CHANCE + (int(math.log10(len(rows))) if label else 2)
        is_plain = any(map(_SUBTOTAL.fullmatch, row.filled)) or (label is Fact.STRONG and is_unlike_records)
        sums = fact(strong=found and max(found, together) >= needed, weak=is_unlike_records)
        facts = [fact(strong=is_plain, weak=label), sums, fact(weak=names_group)]
        # Rows like it can all be skipped only if a search can find them all.
        kind = "totals" if label and (not row.cells[0] or TOTAL_WORD.search(" ".join(row.cells))) else "subtotal"
        yield Evidence(row, kind, facts, "the row seems to be a subtotal of others", skippable=False)


def _doubled_sums(rows: Sequence[TextRow]) -> TextRow:
    cells = [""] * len(rows[0].cells)
    for n, cell in amounts_of(rows[0]).items():
        mark = "," if re.search(r",\d\d?\b", cell) else "."
        cells[n] = f"{2 * sum(parse_amount(row.cell(n), mark) for row in rows):f}".replace(".", mark)
    return TextRow(0, 0, cells)


def _named_group(row: TextRow, layout: TableLayout, start: int) -> Iterator[tuple[int, int]]:
    """For a row such as `North total`, the rows from the first that has the value `North`."""
    names = {TOTAL_WORD.sub("", cell).strip(" :-") for cell in row.filled} - {"", *row.cells}
    for first in islice(layout.rows_containing(names, max(start, row.start - 100_000), row.start), 1):
        if names & set(first.cells):
            yield first.start, row.start


def _equal_to_running_sum(sample: Sequence[TextRow], layout: TableLayout) -> Iterator[list[TextRow]]:
    """Rows that look like any other, as in a pivot table, but whose last amount may sum other rows."""
    if len(sample) > 3 and is_label_and_amounts(sample[0], layout):
        column, cell = max(amounts_of(sample[0]).items())
        values = [(row, parse_amount(row.cell(column), possible_marks(cell)[-1])) for row in sample]
        for rows in (values, values[::-1]) if all(value >= 0 for _, value in values) else ():
            found, total = [], Decimal()
            for row, value in rows:
                found += [row] if value == total != 0 else []
                total = Decimal() if value == total else total + value
            yield found
        half = sum(value for _, value in values) / 2
        yield [row for row, value in values if value == half != 0]
