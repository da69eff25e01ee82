"""Reports on a second table below the first."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from snowdock.reading.alternatives import for_second_table
from snowdock.reading.layout.cell_types import WORD, guess_column_types, guess_type, match_types
from snowdock.reading.layout.policy import Evidence, Fact
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.table import TableLayout

ONE_TABLE = "Ask the sender for one table in each file."


def starts_table_after_blank(row: TextRow, following: Iterable[TextRow], layout: TableLayout) -> bool:
    """Whether this row, which follows a blank one, is the title or the header of another table."""
    header, below = layout.header, [other for other in islice(following, 8) if other.filled]
    if not below or row.start == header.body[0].start or any(guess_type(cell) != WORD for cell in row.filled):
        return False
    if len(row.filled) == 1:
        return layout.column_count > 1 and _is_header_of(*below)
    new_width = len(below[0].cells) == len(row.cells) != layout.width
    # In a table of text, the only sign of a header is that it has the first header's letter case and the data does not.
    texts = ["".join(other.cells) for other in (row, *header.rows[:1], header.body[0], below[0])]
    is_cased = any(list(map(case, texts)) == [True, True, False, False] for case in (str.islower, str.isupper))
    return match_types(row, layout.cell_types).unlike > 0 or new_width or is_cased or _is_header_of(row, *below)


def starts_table_among_data(row: TextRow, layout: TableLayout) -> bool:
    """With no blank row above it, a header must be a full row of distinct words, above two or more typed columns."""
    has_words = len(layout.cell_types) > 1 and all(guess_type(row.cell(n)) == WORD for n in layout.cell_types)
    return has_words and len(set(filter(guess_type, row.cells))) == layout.column_count


def second_table_evidence(row: TextRow, line: int, layout: TableLayout) -> Evidence:
    cause = "a second table, with a header of its own, starts below the first"
    return Evidence(
        row, "table", [Fact.STRONG], cause, for_second_table(line, layout.footer_lines(row.start)), ONE_TABLE
    )


def _is_header_of(row: TextRow, *below: TextRow) -> bool:
    """Whether the row has only words above columns of numbers, dates or codes."""
    alike, unlike = match_types(row, guess_column_types(below))
    return unlike > 0 and not alike and len(row.filled) > 1
