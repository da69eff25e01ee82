"""Recognises the tags that mark a header record and a trailer, as in `H,PAYROLL` and `T,120`."""

from __future__ import annotations

import re

from snowdock.reading.advice import Alternatives
from snowdock.reading.layout.cell_types import guess_column_types, match_types
from snowdock.reading.layout.policy import Evidence, Fact, fact
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.top_rows import TopRows
from snowdock.reading.promises import promises_of

TRAILER_TAG = re.compile(r"(?P<distinct>TRAILER|TRLR?|TLR|FOOTER|FTR|EOF|END[ _]OF[ _][A-Z]+)|TAIL|END|TR|FT|T|Z|9+")
_COUNT_PHRASE = re.compile(
    r"(?i)\W*((total|number of|no\. of)[ _])?((row|record|line)s?([ _]?count)?|count)\W*\d[\d,]*\W*"
    r"|\W*(total\W+)?\d[\d,]* (row|record|line)(s|\(s\))?( \w+)?\W*"
)


def trailer_tag(row: TextRow) -> Fact:
    """`T`, `trailer` and `rows,120` could be ordinary values, but `TRL` and `Record count: 120` hardly."""
    first, text = row.filled[0].strip("*#=-<> "), " ".join(row.filled)
    if len(text) < 100 and _COUNT_PHRASE.fullmatch(text):
        return fact(strong=len(row.filled) == 1 or not first.isalpha(), weak=True)
    tag = TRAILER_TAG.match(first.upper())
    if not tag or not re.fullmatch(r"[\W\d]*" if len(row.cells) == 1 else "", first[tag.end() :]):
        return Fact.NONE
    return fact(strong=tag["distinct"] and (first.isupper() or " " in tag[0]), weak=True)


def header_record_evidence(top: TopRows, last: TextRow) -> Evidence:
    """For a first row with a header record's tag, above rows that all have one other. `last` ends the file."""
    row, has_trailer = top.rows[0], bool(last.filled and last.start > top.rows[0].start and trailer_tag(last))
    below = [other for other in top.rows[1:] if not (has_trailer and other.start >= last.start)]
    # In fixed-width text, a header record is one cell. Numbers are tags only as in 00, 01, 01, 99.
    is_tag = re.fullmatch(r"(HEADER|HDR|HEAD|HD|FH|H)" + ".*" * (len(row.cells) == 1), row.cells[0])
    is_number = re.fullmatch("0*[01]", row.cells[0]) and last.cell(0) == "9" * len(row.cells[0]) and len(below) > 1
    tags = " ".join({other.cells[0] for other in below} or "D" * has_trailer)
    are_details = re.fullmatch(r"[A-Z\d]{1,6}" if len(below) > 1 else r"D|DTL|DETAIL", tags) and tags != row.cells[0]
    alike, unlike = match_types(row, guess_column_types(below)) if is_tag or is_number else (0, 0)
    names_columns = top.has_known_names(row.cells) or (unlike and not (alike or has_trailer or top.expects_no_header))
    if names_columns or not (are_details and (is_tag or is_number)):
        return Evidence(row, "title", ())
    is_paired = row.cells[0] not in "01" and (has_trailer or promises_of(top.context))
    fits = not (unlike or is_paired) and len(row.cells) == len((below or [last])[0].cells)
    skip = {"skip_rows": top.line_of(row), "header_rows": 0, **({"skip_footer": 1} if has_trailer else {})}
    as_data = {"skip_rows": top.line_of(row) - 1, "header_rows": 0}
    cause = "the row may be a header record" + ("" if has_trailer else ", in a file that has lost its trailer")
    alternatives: Alternatives = {"If it is one, and the file is whole": skip, "If it is data": as_data}
    return Evidence(row, "title", [Fact.STRONG], cause, alternatives, could_be_data=fits)
