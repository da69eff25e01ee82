"""Reports on footnotes: lines of prose below the data, such as `Source: the ledger` or `Page 1 of 2`."""

from __future__ import annotations

import re

from snowdock.reading.layout.cell_types import PAGE_NUMBER, RULED_LINE, match_types
from snowdock.reading.layout.policy import Evidence, Fact, fact
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.table import TableLayout

_PHRASE = re.compile(
    r"(?i)(prepared|printed|generated|created|exported) (by\b|on\b|at\b|\d)|(data )?(sources?|(foot)?notes?) ?:"
    r"|[^:]*:\Z|(confidential|footnotes?|(closing|ending) balance)\Z|copyright\b|last updated\b"
)
_SENTENCE = re.compile(r"^[*†‡©]+( \w|\w+ \S)|( \S+){4}\.$|( \S+){9}")
_PROSE = re.compile(r"^[*†‡#©(\[-]|: |：|://|^\S+\.$|\S+ \S+ \S+\.$|\S+ \S+ \S+ \S")


def may_be_footnote(row: TextRow, layout: TableLayout) -> bool:
    """Whether the row has too few values, or the wrong ones, to be an ordinary record."""
    (alike, unlike), is_ragged = match_types(row, layout.cell_types), len(row.cells) != layout.width
    if layout.width == 1:
        return unlike > 0 and " " in row.filled[0]
    if _PHRASE.match(row.filled[0]) or PAGE_NUMBER.fullmatch(row.filled[-1]):
        return is_ragged or len(row.filled) <= (2 if layout.width > 2 or ": " in row.filled[0] or not alike else 1)
    is_numbered = len(row.filled) == 2 and re.fullmatch(r"\W?\w\w?\W?" if unlike else r"[(\[]\w\w?[)\]]", row.filled[0])
    is_sparse = is_ragged or len(row.filled) == 1 or unlike > 0
    return bool(is_numbered and _wording(row.filled[1])) or (is_sparse and not alike)


def wording_of(row: TextRow, layout: TableLayout) -> Fact:
    """How much the row reads like a note, unless the records in its column read that way too."""
    wording, column = max(map(_wording, row.filled[:2])), row.cells.index(row.filled[0])
    records = (other for other in layout.header.body[:20] if other != row and not may_be_footnote(other, layout))
    is_usual = wording and any(_wording(other.cell(column)) >= wording for other in records)
    is_misplaced = " " in row.filled[0] and len(row.filled) == 1 and not layout.could_hold(row)
    return max(Fact.NONE if is_usual else wording, fact(weak=is_misplaced))


def _wording(text: str) -> Fact:
    is_phrase = _PHRASE.match(text) or RULED_LINE.fullmatch(text) or PAGE_NUMBER.fullmatch(text)
    return fact(strong=is_phrase or _SENTENCE.search(text[:300]), weak=_PROSE.search(text[:300]))


def footnote_evidence(row: TextRow, layout: TableLayout, *, set_apart: bool, among_notes: bool) -> Evidence:
    """`set_apart` means that a blank row, or another row of the footer, stands between it and the data."""
    wording, unlike = wording_of(row, layout), match_types(row, layout.cell_types).unlike
    if len(row.cells) == layout.width:
        fits = not unlike or len(row.filled) == layout.width > 1
        is_note_like = len(row.filled) <= 2 and (among_notes or unlike)
    else:
        # Right below the data, a short row may be the start of a record, in a file that was cut short.
        fits = not (set_apart or unlike or _PHRASE.match(row.filled[0]) or RULED_LINE.fullmatch(row.filled[0]))
        is_note_like = len(row.filled) == 1 and among_notes
    place = fact(strong=set_apart and (is_note_like or wording or any(map(_wording, row.filled[:2]))))
    # A row that fills every column may be a record whose words happen to read like a note.
    is_record = len(row.filled) == len(row.cells) == layout.width > 1 and not unlike and ": " not in row.filled[0]
    facts = [place] if is_record else [wording, place]
    return Evidence(row, "footnote", facts, "the row may be a footnote", could_be_data=fits)
