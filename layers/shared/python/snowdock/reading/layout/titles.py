"""Finds the lines above the header: titles, and details such as `Exported by:,Ann`."""

from __future__ import annotations

import re

from snowdock.errors import Refused
from snowdock.reading.layout.cell_types import (
    DATE,
    NUMBER,
    PAGE_NUMBER,
    WORD,
    guess_column_types,
    guess_type,
    match_types,
)
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.top_rows import SAMPLE_ROWS, UNIT, TopRows
from snowdock.reading.options import option

_MAX_TITLES = 60
_TITLE_WITH_COMMA = re.compile(r".+ [A-Za-z]{3,9} \d\d?,(19|20)\d\d|[^,]+,(Inc|Ltd|LLC)\.?")


def count_titles(top: TopRows) -> int:
    """The number of rows above the header.

    The header is the first row that spans the table, unless that row turns out to be part of a preamble and a certain
    header follows it.
    """
    # Files with tagged records start with a header record, which does not name the columns.
    tags = [row.cells[0] for row in top.rows[:3]]
    if tags[0] in ("H", "HDR") and tags[1:] in (["D", "D"], ["DTL", "DTL"]):
        return 1
    if details := _count_detail_rows(top):
        return details
    first = None
    for index, row in enumerate(top.rows[:_MAX_TITLES]):
        if first is not None and _is_table(top.rows[first:index], row):
            break
        if first is None:
            if _spans_table(top, index) and not _is_title(top, index):
                first = index
                if top.has_known_names(row.cells):
                    break
        elif _stands_out(top, index) and _spans_table(top, index) and top.is_certain_header(index):
            first = index
            if top.has_known_names(row.cells):
                break
    return first if first and _is_header_below_titles(top, first) else 0


def skip_one_cell_title(top: TopRows, first: int) -> int:
    """Returns the header's index, given that `first` is the best guess so far.

    Above a header that has one column or no rows, a title of one cell could itself be the header of a list. Raises
    Refused if nothing shows which it is.
    """
    row, below = top.rows[first], top.rows_below(first)
    if top.has_known_names(row.cells):
        return first
    if first and not below and len(top.rows[first - 1].cells) == 1 and not top.follows_blank(first):
        if len(row.cells) == 2 or top.has_known_names(top.rows[0].cells):
            fix = f"Set {option('skip_rows')} to skip the title, or {option('separator', 'none')} for one column."
            raise Refused("the last row may be a header below a title, or a value", fix=fix, line=top.line_of(row))
        top.context.notices.append(
            "The file was read as a title and a header, with no rows. "
            f"If it is a list of values, set {option('separator', 'none')}."
        )
    elif below and all(len(other.filled) == 1 == other.extent for other in (row, *below)):
        if top.has_known_names(below[0].cells):
            return first + 1
        title_over_word = " " in row.cells[0] and all(guess_type(other.cells[0]) == WORD for other in (row, below[0]))
        only_values_follow = len(below) > 1 and all(guess_type(other.cells[0]) != WORD for other in below[1:])
        if title_over_word and only_values_follow and guess_column_types(below[1:]):
            fix = f"Set {option('skip_rows')} to skip the title, or {option('header_rows', 1)} if it is a value."
            raise Refused("the row may be a header below a title, or a value", fix=fix, line=top.line_of(below[0]))
    return first


def _count_detail_rows(top: TopRows) -> int:
    """Counts rows such as `Account,1234` that a blank row separates from a wider table, as on a bank statement."""
    count = next((n for n, row in enumerate(top.rows[:SAMPLE_ROWS]) if len(row.filled) > 2), 0)
    pairs = [row.filled for row in top.rows[:count] if len(row.filled) == 2]
    if not (pairs and top.follows_blank(count) and all(guess_type(label) == WORD for label, _ in pairs)):
        return 0
    # These are details, and not a table of two columns, if they have no header and their values differ in type.
    kinds = [guess_type(value) for _, value in pairs]
    are_details = kinds[0] != WORD and WORD in kinds
    return count if are_details and _spans_table(top, count) and top.is_certain_header(count) else 0


def _is_title(top: TopRows, index: int) -> bool:
    """Whether this row of two values reads as a title or a detail, while the rows below it do not."""
    row, below = top.rows[index], top.rows_below(index)
    if len(row.filled) != 2 or not below or top.has_known_names(row.cells):
        return False
    label, value = row.filled
    if label.endswith(":") and not value.endswith(":"):
        return not all(other.filled[0].endswith(":") for other in below)
    if _TITLE_WITH_COMMA.fullmatch(f"{label},{value}") or PAGE_NUMBER.fullmatch(value):
        return guess_type(below[0].filled[-1]) == WORD and not _TITLE_WITH_COMMA.fullmatch(",".join(below[0].filled))
    is_dated_detail = guess_type(label) == WORD and guess_type(value) == DATE and top.follows_blank(index + 1)
    return (
        is_dated_detail and not top.follows_blank(min(index + 2, len(top.rows) - 1)) and not guess_column_types(below)
    )


def _stands_out(top: TopRows, index: int) -> bool:
    """Whether the row differs from those above: it follows a blank row, has more values, or is all words."""
    row, above = top.rows[index], top.rows[index - 1]
    cell_types = guess_column_types(top.rows_below(index))
    if top.follows_blank(index):
        return True
    if len(row.filled) > max(len(other.filled) for other in top.rows[:index]):
        # The row above may be a header with an unnamed column. One word among numbers does not outweigh that.
        return row.extent > above.extent or match_types(row, cell_types).unlike > 1
    above_has_values = any(guess_type(cell) in (NUMBER, DATE) for cell in above.filled)
    if not above_has_values or match_types(above, cell_types).alike:
        return False
    # The row above is a detail such as `Made,2030-05-01`. A header has distinct names, and is not a row of units.
    return len(set(row.filled)) == row.extent and not all(map(UNIT.fullmatch, row.filled[1:]))


def _spans_table(top: TopRows, index: int) -> bool:
    """Whether the row has a value in most of the columns that the rows below it use."""
    row, below = top.rows[index], top.rows[index + 1 : index + 1 + SAMPLE_ROWS]
    if not below:
        return len(row.filled) > 1
    near = top.rows_below(index)
    fitting = [other for other in near if other.extent <= len(row.cells) and row.extent <= len(other.cells)]
    columns_used = max(
        sorted(other.extent for other in below)[len(below) // 2], *(other.extent for other in fitting), 0
    )
    margin = min(other.cells.index(other.filled[0]) for other in (row, *below))
    index_column = len(row.filled) == columns_used - 1 and not row.cells[0]
    fills_most_columns = len(row.filled) * 2 > columns_used - margin or index_column
    return fills_most_columns and (
        len(fitting) * 2 >= len(near) or (len(row.filled) > 1 and top.has_known_names(row.cells))
    )


def _is_header_below_titles(top: TopRows, index: int) -> bool:
    """Whether there is enough evidence to skip the rows above this one."""
    row, titles = top.rows[index], top.rows[:index]
    # The first three tests look for signs that the supposed titles are rows of the table.
    if any(title.badly_quoted and len(title.cells) == len(row.cells) for title in titles):
        return False
    if sum(guess_type(title.cell(0)) == NUMBER and len(title.filled) > 1 for title in titles) > 1:
        return False
    kinds = [guess_type(cell) for cell in row.cells]
    if NUMBER in kinds and kinds == [guess_type(cell) for cell in titles[-1].cells] and not top.follows_blank(index):
        return False
    if top.is_certain_header(index) or top.options.header_rows == 0 or top.names_column_groups(index - 1):
        return True
    if any(guess_type(cell) != WORD for cell in row.filled) or len(row.filled) < 2:
        return False
    # With no typed column to prove the header, the titles themselves must look like titles.
    if any(_is_title(top, n) for n in range(index)):
        return True
    single_cells = all(len(title.filled) == 1 for title in titles)
    title_like = " " in titles[0].filled[0] or len(titles[0].cells) == len(row.cells) or len(titles) > 1
    return (single_cells and title_like) or (top.follows_blank(index) and (single_cells or len(titles) > 1))


def _is_table(rows: list[TextRow], following: TextRow) -> bool:
    """Whether these rows are a table of their own, and not a list of details such as `Exported by:,Ann`."""
    if len(rows) < 2 or any(row.filled[0].endswith(":") for row in rows[:2]):
        return False
    if len(rows[0].filled) > 2 or following.extent <= 2:
        return len(rows[1].filled) > 1 or len(rows) > 2
    cell_types = guess_column_types(rows[1:])
    alike = all(match_types(row, cell_types) == (len(cell_types), 0) for row in rows[1:])
    return 0 in cell_types or (len(rows) > 3 and bool(cell_types) and alike) or len(rows) > 15
