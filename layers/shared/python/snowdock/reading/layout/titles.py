"""Reports on the lines above the header: titles, and details such as `Exported by:,Ann`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from snowdock.reading.alternatives import ONE_COLUMN, for_title
from snowdock.reading.layout.cell_types import PAGE_NUMBER, WORD, guess_column_types, guess_type, match_types
from snowdock.reading.layout.policy import Evidence, Fact, fact
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.top_rows import UNIT, YEAR, TopRows
from snowdock.reading.options import option

_TITLE_WITH_COMMA = re.compile(r".+ [A-Za-z]{3,9} \d\d?,(19|20)\d\d|[^,]+,(Inc|Ltd|LLC)\.?")


def count_titles(top: TopRows) -> int:
    """The header is the last row that heads the rows below it, before the rows above become a table themselves."""
    first = 0
    for index in range(1, len(top.rows[:60])):
        if _is_table(top.rows[first:index]) or top.has_known_names(top.rows[first].cells):
            break
        if _spans_table(top, index) and _heads_table(top, index, first):
            first = index
    return first


def _is_table(rows: Sequence[TextRow]) -> bool:
    """Whether these rows are a table of their own, and not titles or details such as `Made,2030-05-01`."""
    rows = [row for row in rows if len(row.filled) > 1 and not row.filled[0].endswith(":")]
    cell_types = guess_column_types(rows[1:])
    are_alike = bool(cell_types) and all(match_types(row, cell_types) == (len(cell_types), 0) for row in rows[1:])
    is_wide = len(rows) > 1 and len(rows[-2].filled) > 2 and len(rows[-2].cells) == len(rows[-1].cells)
    return is_wide or 0 in cell_types or (len(rows) > 2 and are_alike) or len(rows) > 15


def _spans_table(top: TopRows, index: int) -> bool:
    """Whether the row has a value in most of the columns that the rows below it use."""
    row, below = top.rows[index], top.rows_below(index)
    fitting = [other for other in below if other.extent <= len(row.cells) and row.extent <= len(other.cells)]
    used = {n for other in (row, *fitting) for n, cell in enumerate(other.cells) if cell}
    fills_most = len(row.filled) * 2 > len(used) or (len(row.filled) == len(used) - 1 and not row.cells[0])
    return fills_most and len(fitting) * 2 >= len(below) and (len(row.filled) > 1 or bool(below))


def _heads_table(top: TopRows, index: int, first: int) -> bool:
    """Whether there is enough evidence to skip the rows above this one. `first` is the best header so far."""
    row, above, titles, after_blank = top.rows[index], top.rows[index - 1], top.rows[:index], top.follows_blank(index)
    are_titles = all(_reads_as_title(top, n) for n in range(index))
    if top.has_known_names(row.cells) or any(r.badly_quoted and len(r.cells) == len(row.cells) > 1 for r in titles):
        return top.has_known_names(row.cells)
    if len(row.filled) == 1:
        return after_blank and are_titles and top.is_certain_header(index)
    values = [cell for cell in row.filled if guess_type(cell) in ("number", "boolean") and not YEAR.fullmatch(cell)]
    if top.is_certain_header(index) and not values:
        cell_types = guess_column_types(top.rows_below(index))
        # The row above may be a header with an unnamed column, unless it leaves a column of values unnamed.
        is_fuller = len(row.filled) > len(above.filled) and not all(map(above.cell, cell_types.keys() - {0}))
        # A detail such as `Made,2030-05-01` has a value, which the upper row of a header has not.
        is_record = match_types(above, cell_types).alike and top.is_certain_header(first)
        is_below_detail = not is_record and any(guess_type(cell) in ("number", "date") for cell in above.filled)
        is_below_detail &= len(set(row.filled)) == row.extent and not all(map(UNIT.fullmatch, row.filled[1:]))
        is_wider = row.extent > above.extent or not _spans_table(top, first)
        return after_blank or are_titles or is_wider or is_fuller or is_below_detail
    # With no typed column to prove the header, the titles themselves must look like titles.
    has_no_header = top.options.header_rows == 0
    are_titles &= after_blank or has_no_header or index > 1 or not above.filled[0].isalpha() or len(above.cells) > 1
    are_details = after_blank and index > 1 and above.extent < row.extent
    return (are_titles or are_details) and (has_no_header or all(guess_type(cell) == WORD for cell in row.filled))


def _reads_as_title(top: TopRows, index: int) -> bool:
    """One value, or two such as `Made:,2030-05-01`, `Crew list,Page 1` or `Pierside, Inc.`."""
    row, following = top.rows[index : index + 2]
    if len(row.filled) != 2:
        return len(row.filled) == 1 and (row.extent == 1 or len(following.filled) > 2 or top.follows_blank(index + 1))
    label, value = row.filled
    is_above_names = len(following.filled) > 1 and all(guess_type(cell) == WORD for cell in following.filled)
    is_detail = guess_type(value) in ("date", "number") and not YEAR.fullmatch(value) and is_above_names
    is_phrase = _TITLE_WITH_COMMA.fullmatch(f"{label},{value}") or PAGE_NUMBER.fullmatch(value)
    return bool(is_detail or is_phrase or (label.endswith(":") and not value.endswith(":")))


def title_evidence(top: TopRows, count: int) -> Iterator[Evidence]:
    """For the `count` rows above the likely header, and for that row too if it may be the title of one column."""
    header, below = top.rows[count], top.rows_below(count)
    cause, is_known = "the row may be a title", top.options.header_rows is not None or top.has_known_names(header.cells)
    options = for_title(top.line_of(header), has_header=top.options.header_rows != 0)
    for index, row in enumerate(top.rows[:count]):
        if index == count - 1 and len(row.cells) == 1 and not (is_known or below or top.follows_blank(count)):
            # With no rows below it, the header could be a value in a list that this row heads.
            may_be_list = len(header.cells) == 2 or top.has_known_names(top.rows[0].cells)
            notice = f"The file was read as a title and a header. If it is a list, set {option('separator', 'none')}."
            options |= ONE_COLUMN
            yield Evidence(row, "title", [Fact.STRONG], cause, options, could_be_data=may_be_list, notice=notice)
            return
        alike, unlike = match_types(row, guess_column_types(below))
        is_record = top.options.header_rows == 0 or (alike > 0 and row.extent >= header.extent)
        is_record &= not unlike and len(row.cells) == len(header.cells)
        is_worded = row.filled[0].endswith(":") or _TITLE_WITH_COMMA.fullmatch(",".join(row.filled))
        facts = [Fact.STRONG, fact(weak=top.follows_blank(count) or is_worded)]
        yield Evidence(row, "title", facts, cause, options, could_be_data=is_record)
    kinds = [guess_type(row.cells[0]) if row.extent == 1 else "" for row in (header, *below)]
    has_two_headings = kinds[:2] == [WORD, WORD] and kinds[2:] and not {WORD, ""} & set(kinds[2:])
    if has_two_headings and " " in header.cells[0] and not is_known:
        yield Evidence(header, "title", [Fact.STRONG], cause, for_title(top.line_of(below[0]), has_header=True))
