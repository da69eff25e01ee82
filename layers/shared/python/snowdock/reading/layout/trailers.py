"""Reports on a trailer: a last row with the number of rows and perhaps their sums, such as `TRL,120,5310.20`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from snowdock.reading.layout.cell_types import NUMBER, amounts_of, words_of
from snowdock.reading.layout.policy import Evidence, Fact, fact
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.second_tables import ONE_TABLE
from snowdock.reading.layout.sums import BEYOND_CHANCE, significant_digits
from snowdock.reading.layout.table import TableLayout, TextGrid
from snowdock.reading.layout.tags import is_other_tag, trailer_tag
from snowdock.reading.layout.totals import label_of
from snowdock.reading.names import column_name
from snowdock.reading.promises import check_control_totals, promises_of


def trailer_label(row: TextRow, layout: TableLayout) -> Fact:
    """A row labelled Total is a trailer too, if its numbers are not under those that they would sum."""
    tag, tags = trailer_tag(row), [other.cells[0] for other in layout.header.body[:30] if other.start < row.start]
    if tag is Fact.WEAK and len(row.cells) == layout.width and not layout.header.has_header_record:
        is_new = row.cells[0] not in tags or _is_out_of_line(row, layout)
        tag = fact(weak=is_new and amounts_of(row) and re.fullmatch(r"[A-Z]+|\w+s", " ".join(words_of(row))))
    if not tag and is_other_tag(row, tags) and len(words_of(row)) < 2:
        return fact(weak=layout.header.has_header_record or _is_out_of_line(row, layout))
    return tag or fact(strong=label_of(row, layout) is Fact.STRONG and _is_out_of_line(row, layout))


def early_trailers(sample: Sequence[TextRow], layout: TableLayout) -> Iterator[Evidence]:
    """A trailer that counts the rows above it but has more below it, as when two files are joined."""
    for count, row in enumerate(sample):
        has_count = str(count) in row.cells[1:] or str(count - 1) in row.cells[1:]
        if has_count and trailer_label(row, layout) and _is_out_of_line(row, layout):
            yield Evidence(row, "trailer", [Fact.STRONG], "rows follow what seems to be a trailer", fix=ONE_TABLE)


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
    rows, sums = grid.count_and_sum(start, end, list(zip(columns, marks, strict=True)))
    names = dict(enumerate(map(column_name, grid.context.options.names or layout.header.cells)))
    by_name = {names.get(n) or f"column_{n + 1}": total for n, total in zip(columns, sums, strict=True)}
    check = check_control_totals(row, rows, by_name, grid, is_certain=is_misfit or layout.header.has_header_record)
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
