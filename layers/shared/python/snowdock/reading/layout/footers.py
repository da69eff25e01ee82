"""Finds where the data ends, and cuts off the footer: totals rows, trailers and footnotes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from snowdock.errors import Refused
from snowdock.reading.layout.cell_types import RULED_LINE
from snowdock.reading.layout.control_totals import ControlTotal, count_and_sum
from snowdock.reading.layout.footnotes import (
    are_footnotes,
    footnote_could_be_data,
    is_footnote,
    is_footnote_or_statistic,
    is_sentence_in_typed_column,
)
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.table import TableLayout, TextGrid
from snowdock.reading.layout.totals import as_totals_row, sums_match
from snowdock.reading.layout.trailers import as_trailer, count_matches
from snowdock.reading.options import option

_LOADED_AS_DATA = (
    "The last row is labelled like a total or a trailer, but does not match the rows above, so it was loaded as data. "
    f"To skip it, set {option('skip_footer')}."
)
_SKIPPED_FOOTNOTE = (
    f"A row at the end reads like a footnote, and was skipped. If it is data, set {option('skip_footer', 0)}."
)


def cut_off_footer(tail: Sequence[TextRow], grid: TextGrid) -> dict[str, list[TextRow]]:
    """Ends the grid at its last data row. Returns the rows that were cut off, by the kind stored in the audit row.

    `tail` is the file's last rows. A totals row or a trailer is cut off only if it matches the data.
    """
    layout, text_end = grid.layout, grid.end
    known_data: set[int] = set()
    while True:
        footer, controls = _find_footer(tail, layout, known_data)
        grid.end_at(footer[0].start if footer else text_end)
        if not (data_row := _first_that_is_data(controls, grid)):
            break
        known_data.add(data_row.start)
    above = tail[: len(tail) - len(footer)]
    if above and is_sentence_in_typed_column(above[-1], layout):
        cause = "the row looks like a footnote, but no blank row separates it from the data"
        fix = f"Set {option('skip_footer')} to the number of lines to skip, or to 0 if it is data."
        raise Refused(cause, fix=fix, line=grid.line_of(above[-1]))
    kinds = {control.row.start: control.kind for control in controls}
    skipped: dict[str, list[TextRow]] = {"totals": [], "trailer": [], "footnote": []}
    for row in footer:
        if row.filled:
            skipped[kinds.get(row.start, "footnote")].append(row)
    if any(footnote_could_be_data(row, layout) for row in skipped["footnote"]):
        grid.context.notices.append(_SKIPPED_FOOTNOTE)
    return skipped


def may_be_footer(row: TextRow, layout: TableLayout) -> bool:
    """Whether this last row could be part of a footer, depending on the rows above it."""
    return is_footnote_or_statistic(row, layout) or bool(_as_control_total(row, layout))


def _find_footer(
    tail: Sequence[TextRow], layout: TableLayout, known_data: set[int]
) -> tuple[list[TextRow], list[ControlTotal]]:
    """Walks up from the last row. Returns the footer's rows, and the control totals among them, both in file order.

    `known_data` has the offsets of rows that looked like control totals but turned out to be data.
    """
    end = len(tail)
    # In a double-spaced file, a blank row does not mark the end of the data.
    first = [*layout.header.rows[-1:], *layout.header.body][:3]
    double_spaced = len(first) == 3 and all(above.end < below.start for above, below in pairwise(first))
    controls: list[ControlTotal] = []
    while end:
        row = tail[end - 1]
        blank = next((n for n in range(end - 1, -1, -1) if not (tail[n].filled or double_spaced)), None)
        if not row.filled:
            end -= 1
        elif row.start in known_data:
            break
        elif (control := _as_control_total(row, layout)) and control.kind not in (other.kind for other in controls):
            controls.insert(0, control)
            end -= 1
        elif blank is not None and are_footnotes(tail[blank + 1 : end], layout):
            end = blank
        elif (
            (blank is not None and is_footnote(row, layout) and _as_control_total(tail[blank + 1], layout))
            or _ends_in_notes_under_totals(tail[max(0, end - 6) : end], layout, known_data)
            or _is_ruled_line(row, layout.width)
        ):
            end -= 1
        else:
            break
    return list(tail[end:]), controls


def _first_that_is_data(controls: Sequence[ControlTotal], grid: TextGrid) -> TextRow | None:
    """The row of the first control total that does not match the data. Raises Refused if it cannot be data either."""
    for control in controls:
        row_count, sums = count_and_sum(control, grid)
        if count_matches(control, row_count, grid.context):
            continue
        if sums_match(control, sums, row_count, has_bad_rows=bool(grid.bad_rows)):
            continue
        if control.could_be_data:
            if control.labelled:
                grid.context.notices.append(_LOADED_AS_DATA)
            return control.row
        if control.sums:
            cause = "the totals row does not add up"
        else:
            cause = f"the trailer's count does not match the file's {row_count} rows"
        fix = f"Rows may be missing: ask the sender. To skip the line unchecked, set {option('skip_footer')}."
        raise Refused(cause, fix=fix, line=grid.line_of(control.row))
    return None


def _as_control_total(row: TextRow, layout: TableLayout) -> ControlTotal | None:
    return as_trailer(row, layout) or as_totals_row(row, layout)


def _ends_in_notes_under_totals(rows: Sequence[TextRow], layout: TableLayout, known_data: set[int]) -> bool:
    """Whether these rows end in footnotes or statistics that stand directly under a labelled totals row."""
    for count, row in enumerate(reversed(rows)):
        if not row.filled or row.start in known_data:
            break
        if count and (control := _as_control_total(row, layout)) and control.sums:
            return control.labelled
        if not is_footnote_or_statistic(row, layout):
            break
    return False


def _is_ruled_line(row: TextRow, width: int) -> bool:
    return len(row.cells) == 1 < width and bool(RULED_LINE.fullmatch(row.cells[0]))
