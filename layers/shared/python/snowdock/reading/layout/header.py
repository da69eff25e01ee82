"""Decides whether a table has a header, and whether that takes one row or two."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from snowdock.errors import Refused
from snowdock.reading.context import ReadContext
from snowdock.reading.layout.cell_types import RULED_LINE, WORD, guess_column_types, guess_type
from snowdock.reading.layout.rows import TextRow, commonest_width
from snowdock.reading.layout.titles import count_titles, skip_one_cell_title
from snowdock.reading.layout.top_rows import UNIT, YEAR, TopRows
from snowdock.reading.names import loose_name
from snowdock.reading.options import option

_SENTENCE = re.compile(r"\w: \w+ \w|( \S+){2}[.!]$|( \S+){7}")
_ONE_OR_ZERO = "1 if this row is the header, or to 0 if it is data"
_TWO_OR_ONE = "2 if this row is part of the header, or to 1 if it is data"


@dataclass(frozen=True)
class Header:
    titles: list[TextRow]
    rows: list[TextRow]
    """Empty if the file has no header."""
    cells: list[str]
    """The heading of each column. Those of several header rows are joined."""
    body: list[TextRow]
    """A sample of the rows below the header, without blank ones."""


def find_header(head: Sequence[TextRow], context: ReadContext, line_of: Callable[[TextRow], int]) -> Header:
    """`head` is the file's first rows. Raises Refused if it is not clear where the header is."""
    top = TopRows(head, context, line_of)
    first = count_titles(top) if top.options.skip_rows is None else 0
    count = top.options.header_rows
    if count is None and top.options.skip_rows is None:
        first = skip_one_cell_title(top, first)
    if count is None:
        first, count = _locate_header(top, first)
    elif count > 1 and first and top.options.skip_rows is None and top.names_column_groups(first - 1):
        first -= 1
    rows, body = top.rows[first : first + count], top.rows[first + count :]
    cells = _header_cells(top, rows) if rows else [""] * commonest_width(body)
    if rows and body and all(RULED_LINE.fullmatch(cell) for cell in body[0].filled):
        rows, body = [*rows, body[0]], body[1:]
    return Header(top.rows[:first], rows, cells, body)


def _locate_header(top: TopRows, first: int) -> tuple[int, int]:
    """Returns the index of the header's first row, and its number of rows: 0, 1 or 2."""
    row = top.rows[first]
    if first and top.names_column_groups(first - 1):
        return first - 1, 2
    if _has_second_row(top, first):
        return first, 2
    if top.has_known_names(row.cells):
        return first, 1
    if len(row.cells) == 1 and _SENTENCE.search(row.cells[0]) and commonest_width(top.rows) == 1:
        fix = f"Set {option('format', 'text')} to load the file as one row, or {option('header_rows')} for a list."
        raise Refused("the text starts with a sentence and has no columns", fix=fix, line=top.line_of(row))
    alike, unlike = top.match_types_below(first)
    if not top.rows_below(first):
        alike = sum(guess_type(cell) != WORD and not YEAR.fullmatch(cell) for cell in row.filled)
    if alike and unlike and alike >= unlike:
        raise _unclear_header(top, row, "this row may be a header or data", _ONE_OR_ZERO)
    if unlike:
        return first, 1
    # A table whose columns are column_1, column_2, ... was made from files with no header.
    numbered = top.context.table_schema.columns and all(re.fullmatch(r"column\d+", name) for name in top.known_names)
    if alike or numbered or top.options.names or _has_nulls_or_codes_of_data(top, first):
        return first, 0
    return first, 1


def _has_second_row(top: TopRows, first: int) -> bool:
    """Whether the row under the header holds units or subheadings."""
    if len(top.rows) < first + 3 or top.follows_blank(first + 1):
        return False
    upper, lower = top.rows[first : first + 2]
    cell_types = guess_column_types(top.rows_below(first + 1))
    alike, unlike = top.match_types_below(first + 1, cell_types)
    half_unnamed = len(upper.filled) > 1 and len(upper.filled) * 2 <= len(set(lower.filled)) == len(upper.cells)
    if half_unnamed and not cell_types:
        if top.has_known_names(_join_rows([upper, lower])):
            return True
        raise _unclear_header(top, lower, "half of the columns have no name above this row", _TWO_OR_ONE)
    if alike or not unlike or len(upper.cells) != len(lower.cells) or lower.cells == upper.cells:
        return False
    if all(RULED_LINE.fullmatch(cell) for cell in lower.filled):
        return False
    units = all(UNIT.fullmatch(cell) for cell in lower.filled) and len(upper.cells) > 1
    upper_is_incomplete = len(set(upper.cells[1 : lower.extent]) - {"", upper.cells[0]}) < lower.extent - 1
    if units or (upper_is_incomplete and unlike > 1) or top.has_known_names(_join_rows([upper, lower])):
        return True
    words = {lower.cell(n) for n in cell_types} - {""}
    if unlike > 1 and len(words) == unlike and not top.has_known_names(upper.cells):
        raise _unclear_header(top, lower, "this row has words where the rows below have numbers or dates", _TWO_OR_ONE)
    return False


def _has_nulls_or_codes_of_data(top: TopRows, index: int) -> bool:
    """For a first row that cell types cannot judge: whether it has null words, or codes like those below it."""
    row, below = top.rows[index], top.rows_below(index)
    above_typed_columns = [row.cell(n) for n in guess_column_types(below) if n]
    codes = [
        cell
        for n, cell in enumerate(row.cells)
        if re.search(r"\d", cell) and cell == cell.upper() and {_shape(r.cell(n)) for r in below} == {_shape(cell)}
    ]
    if any(cell and cell != "NA" for cell in above_typed_columns) or any(len(cell) > 4 for cell in codes):
        return True
    if above_typed_columns or codes:
        raise _unclear_header(top, row, "this row may be a header or data", _ONE_OR_ZERO)
    return False


def _unclear_header(top: TopRows, row: TextRow, why: str, choices: str) -> Refused:
    fix = f"Set {option('header_rows')} to {choices}. To skip lines above the header, set {option('skip_rows')}."
    return Refused(f"it is not clear where the header ends: {why}", fix=fix, line=top.line_of(row))


def _header_cells(top: TopRows, rows: list[TextRow]) -> list[str]:
    """Joins the header's rows, unless one row alone has the names that the table knows."""
    joined = _join_rows(rows)
    if len(rows) > 1 and not all(loose_name(cell) in top.known_names for cell in joined):
        return next(
            (row.cells for row in rows if all(loose_name(cell) in top.known_names for cell in row.cells)), joined
        )
    return joined


def _join_rows(rows: list[TextRow]) -> list[str]:
    """Puts each group heading before the headings under it: `May` over `sold` gives `May sold`."""
    cells = [rows[-1].cell(n) for n in range(max(len(row.cells) for row in rows))]
    for row in reversed(rows[:-1]):
        group = ""
        for n, cell in enumerate(cells):
            group = row.cell(n) or (group if cell else "")
            cells[n] = f"{group} {cell}".strip()
    return cells


def _shape(cell: str) -> str:
    """A code's pattern of letters and digits: `AB-123` gives `AA-9`."""
    return re.sub(r"[^\W\d]", "A", re.sub(r"\d+", "9", cell))
