"""Recognises a second table below the first, which refuses the file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice

from snowdock.errors import Refused
from snowdock.reading.layout.cell_types import (
    WORD,
    guess_column_types,
    guess_type,
    is_words_in_typed_columns,
    match_types,
)
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.table import TableLayout, TextGrid
from snowdock.reading.options import option


def starts_second_table(row: TextRow, following: Iterable[TextRow], layout: TableLayout) -> bool:
    """Whether this row, which follows a blank one, is the title or the header of another table."""
    header = layout.header
    alike, unlike = match_types(row, layout.cell_types)
    if alike or any(guess_type(cell) != WORD for cell in row.filled):
        return False
    below = [other for other in islice(following, 8) if other.filled]
    if not below or row.start == header.body[0].start:
        return False
    if len(row.filled) == 1:
        return layout.column_count > 1 and len(below) > 1 and _is_header_of(below[0], below[1:])
    new_width = len(below[0].cells) == len(row.cells) != layout.width
    # In a table of text, the only sign of a header is that it has the first header's letter case and the data does not.
    case, others = _letter_case(row), (*header.rows[:1], header.body[0], below[0])
    cased_like_header = bool(case) and list(map(_letter_case, others)) == [case, "", ""]
    return unlike > 0 or new_width or cased_like_header or _is_header_of(row, below)


def refuse_header_among_data(sample: Sequence[TextRow], grid: TextGrid) -> None:
    """Refuses a second table with no blank row above it. Its header is a row of distinct words in typed columns."""
    layout = grid.layout
    if len(layout.cell_types) < 2:
        return
    for row in sample[2:-2]:
        if (
            is_words_in_typed_columns(row, layout.cell_types)
            and len(set(row.filled)) == layout.column_count
            and all(map(guess_type, row.filled))
        ):
            raise second_table_refusal(grid.line_of(row))


def second_table_refusal(line: int) -> Refused:
    fix = (
        "Ask the sender for one table in each file, or select one table with "
        f"{option('skip_rows')} or {option('skip_footer')}."
    )
    return Refused("a second table, with a header of its own, starts below the first", fix=fix, line=line)


def _is_header_of(row: TextRow, below: Sequence[TextRow]) -> bool:
    """Whether the row has only words above columns of numbers, dates or codes."""
    alike, unlike = match_types(row, guess_column_types(below))
    return unlike > 0 and not alike and len(row.filled) > 1


def _letter_case(row: TextRow) -> str:
    text = "".join(row.cells)
    return "lower" if text.islower() else "upper" if text.isupper() else ""
