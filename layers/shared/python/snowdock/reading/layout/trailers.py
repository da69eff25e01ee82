"""Reports on a trailer: a last row with the number of rows and perhaps their sums, such as `TRL,120,5310.20`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from snowdock.reading.layout.cell_types import NUMBER, amounts_of, words_of
from snowdock.reading.layout.policy import Evidence, Fact, fact
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.sums import BEYOND_CHANCE, count_and_sum, significant_digits
from snowdock.reading.layout.table import TableLayout, TextGrid
from snowdock.reading.layout.tags import trailer_tag
from snowdock.reading.layout.totals import label_of
from snowdock.reading.names import column_name
from snowdock.reading.promises import check_control_totals, promises_of


def trailer_label(row: TextRow, layout: TableLayout) -> Fact:
    """A row labelled Total is a trailer too, if its numbers are not under those that they would sum."""
    tag, words = trailer_tag(row), words_of(row)
    if tag is Fact.WEAK and len(row.cells) == layout.width and not layout.header.has_header_record:
        is_usual = any(other.cells[0] == row.cells[0] for other in layout.header.body[:30] if other != row)
        return fact(weak=re.fullmatch(r"[A-Z]+|\w+s", " ".join(words)) and amounts_of(row) and not is_usual)
    return tag or fact(strong=label_of(row, layout) is Fact.STRONG and _is_out_of_line(row, layout))


def _is_out_of_line(row: TextRow, layout: TableLayout) -> bool:
    """Whether it has the wrong number of cells, or its first number is in a column that has none."""
    column = min(amounts_of(row), default=layout.width)
    above = [other for other in layout.header.body[:30] if other.start < row.start and other.cell(column)]
    return len(row.cells) != layout.width or (bool(above) and not any(column in amounts_of(other) for other in above))


def trailer_evidence(row: TextRow, grid: TextGrid, start: int, end: int, *, is_last: bool) -> Evidence:
    layout, label = grid.layout, trailer_label(row, grid.layout)
    above = [other for other in layout.header.body if other.start < end]
    tags = {other.cells[0] for other in above}
    is_tagged = layout.header.has_header_record or re.fullmatch(r"D|DTL|DETAIL", " ".join(tags))
    is_misfit = not layout.could_hold(row) or _is_out_of_line(row, layout) or len(row.filled) == 1 < layout.width
    fits = not (is_misfit or is_tagged or (is_last and promises_of(grid.context)))
    columns = [n for n, kind in layout.cell_types.items() if kind == NUMBER and n < layout.column_count]
    marks = ["," if any(re.search(r",\d\d?\b", other.cell(n)) for other in above) else "." for n in columns]
    rows, sums = count_and_sum(grid, start, end, list(zip(columns, marks, strict=True)))
    names = dict(enumerate(map(column_name, grid.context.options.names or layout.header.cells)))
    by_name = {names.get(n) or f"column_{n + 1}": total for n, total in zip(columns, sums, strict=True)}
    check = check_control_totals(row.cells, rows, by_name, grid, may_count_other_lines=not fits)
    count = "" if fits and _numbers_the_rows(row, above, rows) else check.count
    # Among other names in capitals, such as VAN and CAR, TRAILER is one more.
    stands_out = row.filled[0].isupper() and not all(tag.isalpha() and tag.isupper() for tag in tags)
    facts = [
        fact(strong=label is Fact.STRONG and (stands_out or not fits or not row.filled[0].isalpha()), weak=True),
        fact(strong=len(count.lstrip("0")) >= BEYOND_CHANCE, weak=count),
        fact(strong=any(significant_digits(text) >= BEYOND_CHANCE for text in check.sums), weak=check.sums),
        fact(weak=count and (stands_out or label is Fact.STRONG)),
    ]
    cause, fix = check.fault or "the row may be a trailer", check.fault and "Rows may be missing: ask the sender."
    skippable = not check.fault and bool(count or not fits)
    return Evidence(row, "trailer", facts, cause, {}, fix, fits, skippable, check.promises, check.notice)


def _numbers_the_rows(row: TextRow, above: Sequence[TextRow], count: int) -> bool:
    """Whether the number that matches the count is just the next in a column that numbers the rows from 0."""
    columns = [n for n, cell in enumerate(row.cells) if cell.lstrip("0") == str(count)]
    return any(all(other.cell(n).lstrip("0") == str(i or "") for i, other in enumerate(above[:5])) for n in columns)
