"""Recognises footnotes: lines of prose below the data, such as `Source: the ledger` or `Page 1 of 2`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from snowdock.reading.layout.cell_types import PAGE_NUMBER, WORD, guess_type, match_types
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.table import TableLayout

_NOTE_MARKER = r"^[*†‡#©(\[-]|:( |$)"
_PROSE = re.compile(rf"{_NOTE_MARKER}|^\S+\.$|\S+ \S+ \S+\.$|\S+ \S+ \S+ \S")
_REPORT_FOOTER = re.compile(
    r"(prepared|printed|generated|created|exported) (by|on|at)\b|(sources?|notes?) ?:|confidential\Z"
    r"|(closing|ending) balance\Z",
    re.IGNORECASE,
)
_STATISTIC = re.compile(r"(average|avg|mean|median|min(imum)?|max(imum)?|count):?", re.IGNORECASE)


def is_footnote(row: TextRow, layout: TableLayout) -> bool:
    cell_types, width, first = layout.cell_types, layout.width, row.filled[0]
    if first.endswith(":") and len(row.filled) <= 2 and (0 in cell_types or width > 2):
        return True
    if width > 1 and _REPORT_FOOTER.match(first):
        return True
    alike, unlike = match_types(row, cell_types)
    if PAGE_NUMBER.fullmatch(row.filled[-1]) and not alike:
        return True
    if alike or guess_type(first) != WORD:
        return False
    in_typed_column = row.cells.index(first) in cell_types
    if width == 1:
        return in_typed_column and " " in first
    if len(row.filled) == 1:
        wordy = " " in first or (in_typed_column and first.isalpha())
        return bool(_PROSE.search(first)) or (wordy and (in_typed_column or len(row.cells) < width))
    return bool(_PROSE.search(first)) and (in_typed_column or len(row.cells) != width or unlike > 0)


def is_footnote_or_statistic(row: TextRow, layout: TableLayout) -> bool:
    """A statistic is a row such as `Average,5.5`."""
    return bool(_STATISTIC.fullmatch(row.filled[0])) or is_footnote(row, layout)


def are_footnotes(rows: Sequence[TextRow], layout: TableLayout) -> bool:
    """Whether the rows below a blank row are footnotes.

    A single row needs only a word where a value belongs. Several rows may be a second table, so at least one must read
    as a footnote, and each of the others must be a single cell that does not look like data.
    """
    cell_types, width = layout.cell_types, layout.width
    if len(rows) == 1 and width > 1 and 0 in cell_types and rows[0].cells[0].isalpha() and len(rows[0].filled) < width:
        return not match_types(rows[0], cell_types).alike or is_footnote(rows[0], layout)
    others = [row for row in rows if not is_footnote(row, layout)]
    single_cells = all(len(row.cells) == 1 < width and not match_types(row, cell_types).alike for row in others)
    return len(others) < len(rows) and single_cells


def footnote_could_be_data(row: TextRow, layout: TableLayout) -> bool:
    """Whether a row that was taken for a footnote also fits the table, so that only its wording was against it."""
    first = row.filled[0]
    marked = re.search(_NOTE_MARKER, first) or _REPORT_FOOTER.match(first) or _STATISTIC.fullmatch(first)
    return len(row.cells) == layout.width and not (marked or match_types(row, layout.cell_types).unlike)


def is_sentence_in_typed_column(row: TextRow, layout: TableLayout) -> bool:
    """Whether the row is as wide as the table, but its only value is a sentence where a number or a date belongs."""
    if len(row.filled) != 1 or not 1 < layout.width == len(row.cells):
        return False
    text = row.filled[0]
    return row.cells.index(text) in layout.cell_types and guess_type(text) == WORD and bool(_PROSE.search(text))
