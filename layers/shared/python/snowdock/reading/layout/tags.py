"""Recognises the tags that mark a header record and a trailer, as in `H,PAYROLL` and `T,120`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from snowdock.reading import alternatives
from snowdock.reading.layout.cell_types import guess_column_types, match_types
from snowdock.reading.layout.policy import Evidence, Fact, fact
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.top_rows import TopRows
from snowdock.reading.promises import promises_of

_TAG = re.compile(r"[A-Z\d]{1,6}")
_HEADER_TAG = re.compile(r"HEADER|HDR|HEAD|HD|FH|H")
_TRAILER_TAG = re.compile(r"(?P<distinct>TRAILER|TRLR?|TLR|FOOTER|FTR|EOF|END[ _]OF[ _][A-Z]+)|TAIL|END|TR|FT|T|Z|9+")
_COUNT_PHRASE = re.compile(
    r"(?i)\W*((total|number of|no\. of)[ _])?((row|record|line)s?([ _]?count)?|count)\W*\d[\d,]*\W*"
    r"|\W*(total\W+)?\d[\d,]* (row|record|line)(s|\(s\))?( \w+)?\W*"
)


def trailer_tag(row: TextRow) -> Fact:
    """`T`, `trailer` and `rows,120` could be ordinary values, but `TRL` and `Record count: 120` hardly."""
    first, text = row.filled[0].strip("*#=-<> "), " ".join(row.filled)
    if len(text) < 100 and (_COUNT_PHRASE.fullmatch(text) or re.fullmatch(r"(?i)total: \d+", first)):
        return fact(strong=len(row.filled) == 1 or not first.isalpha(), weak=True)
    tag = _TRAILER_TAG.match(first.upper())
    if not tag or not re.fullmatch(r"[\W\d]*" if len(row.cells) == 1 else "", first[tag.end() :]):
        return Fact.NONE
    return fact(strong=tag["distinct"] and (first.isupper() or " " in tag[0]), weak=True)


def is_other_tag(row: TextRow, tags: Sequence[str]) -> bool:
    """Whether rows that all have one tag, such as D, are followed by this row with another."""
    have_one_tag = len(tags) > 1 and len(set(tags)) == 1
    return have_one_tag and row.cell(0) != tags[0] and all(map(_TAG.fullmatch, (tags[0], row.cell(0))))


def header_record_evidence(top: TopRows, last: TextRow) -> Evidence:
    """For a first row with a header record's tag, above rows that all have one other. `last` ends the file."""
    row, middle = top.rows[0], [other for other in top.rows[1:] if other.start < last.start]
    # In fixed-width text, a header record is one cell. Numbers are tags only as in 00, 01, 01, 99.
    is_tag = _HEADER_TAG.match(row.cells[0]) if len(row.cells) == 1 else _HEADER_TAG.fullmatch(row.cells[0])
    is_number = re.fullmatch("0*[01]", row.cells[0]) and re.fullmatch("[09]*9", last.cell(0)) and len(middle) > 1
    if not (is_tag or is_number) or last.start <= row.start or not last.filled or top.has_known_names(row.cells):
        return Evidence(row, "title", ())
    has_trailer = bool(trailer_tag(last) and last.filled != ["T"]) or is_other_tag(last, [r.cells[0] for r in middle])
    below = middle if has_trailer else top.rows[1:]
    tags, (alike, unlike) = [other.cells[0] for other in below], match_types(row, guess_column_types(below))
    are_details = is_other_tag(row, tags) or set(tags) <= {"D", "DTL", "DETAIL"}
    are_details |= has_trailer and row.cells[0] in ("HDR", "HEADER") and top.match_types_below(1)[0] > 0
    if not are_details or (unlike and not (alike or has_trailer or top.expects_no_header)):
        return Evidence(row, "title", ())  # It may name the columns, as in `H,home,away`.
    is_paired = row.cells[0] not in ("0", "1") and (has_trailer or promises_of(top.context))
    fits = not (unlike or is_paired) and len(row.cells) == len((below or [last])[0].cells)
    cause = "the row may be a header record" + ("" if has_trailer else ", in a file that has lost its trailer")
    options = alternatives.for_header_record(top.line_of(row), has_trailer=has_trailer)
    return Evidence(row, "title", [Fact.STRONG], cause, options, could_be_data=fits)
