"""Recognises a trailer: a last row that gives the number of rows, such as `TRL,120` or `Record count: 120`."""

from __future__ import annotations

import re

from snowdock.reading import hint_keys
from snowdock.reading.context import ReadContext
from snowdock.reading.layout.cell_types import numbers_of
from snowdock.reading.layout.control_totals import ControlTotal, cannot_be_data, whole_numbers
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.table import TableLayout

_TAG = re.compile(r"TRAILER|TRL?R?|TLR|TAIL|FOOTER|FTR|EOF|END|T|Z", re.IGNORECASE)
_COUNT_PHRASE = re.compile(
    r"\W*((total|number of|no\. of)[ _])?((row|record|line)s?([ _]?count)?|count)\W*\d+\W*"
    r"|\W*\d+ (row|record|line)(s|\(s\))?( \w+)?\W*",
    re.IGNORECASE,
)


def as_trailer(row: TextRow, layout: TableLayout) -> ControlTotal | None:
    """What the row states, if it looks like a trailer. `count_matches` checks whether that is true."""
    numbers, text = numbers_of(row), " ".join(row.filled)
    tag = row.cells[0] if _TAG.fullmatch(row.cells[0]) else ""
    # `T` and `trailer` could be ordinary values, but `TRL` hardly.
    strong_tag = tag.isupper() and len(tag) > 2
    count_in_text_column = bool(numbers) and len(row.filled) == 2 and not numbers.keys() & layout.cell_types.keys()
    misplaced = cannot_be_data(row, layout) or (strong_tag and count_in_text_column)
    only_tag_and_count = count_in_text_column or len(row.filled) == 2 < layout.width
    tagged = tag and (misplaced or strong_tag or (tag.isupper() and only_tag_and_count))
    phrased = len(text) < 100 and _COUNT_PHRASE.fullmatch(text) and (misplaced or len(row.filled) < layout.width)
    if (tagged or phrased) and (counts := whole_numbers(row)):
        return ControlTotal(row, counts, {}, labelled=True, could_be_data=not misplaced)
    return None


def count_matches(control: ControlTotal, row_count: int, context: ReadContext) -> bool:
    """Whether the row states the number of data rows.

    Some senders count the header and the trailer too. The table remembers how many such lines its sender counts, so
    that a later file which has lost one or two rows is still caught.
    """
    remembered = context.table_schema.learned_hints.get(hint_keys.TRAILER_EXTRA_LINES)
    extras = [int(remembered)] if remembered else [0] if control.could_be_data else [0, 1, 2]
    extra = next((extra for extra in extras if row_count + extra in control.counts), None)
    if extra is None:
        return False
    context.learned_hints[hint_keys.TRAILER_EXTRA_LINES] = str(extra)
    if extra and not remembered:
        context.notices.append(
            f"The trailer counts {row_count + extra} lines, but the file has {row_count} rows, so the count is assumed "
            "to include the header or the trailer itself. If it does not, rows are missing."
        )
    return True
