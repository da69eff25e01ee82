"""Finds what follows a table's last row: footnotes, and totals or trailers, which must prove true."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from snowdock.reading.formats.csv.clean_copy import Body
from snowdock.reading.formats.csv.dialect import Record
from snowdock.reading.layout.cell_types import PAGE, RULE, WORD, Looks, compare, look
from snowdock.reading.layout.totals import DURATION, Claim, numbers_of, words_of

_TOTAL = re.compile(
    r"((grand|overall|report|net) )?(totals?|summe|gesamt(summe|ergebnis)?|totaal|totale|totalt|razem|toplam|celkem"
    r"|итого|всего|合計|合计|総計|总计|합계)\b.{0,40}|(sum|suma|summa):?",
    re.IGNORECASE,
)
_TOTAL_IF_FIRST = re.compile(r"all \w+s|\*+", re.IGNORECASE)
_TRAILER = re.compile(r"TRAILER|TRL?R?|TLR|TAIL|FOOTER|FTR|EOF|END|T|Z", re.IGNORECASE)
_COUNT = re.compile(
    r"\W*((total|number of|no\. of)[ _])?((row|record|line)s?([ _]?count)?|count)\W*\d+\W*"
    r"|\W*\d+ (row|record|line)(s|\(s\))?( \w+)?\W*",
    re.IGNORECASE,
)
_MARKED = r"^[*†‡#©(\[-]|:( |$)"
_PROSE = re.compile(rf"{_MARKED}|^\S+\.$|\S+ \S+ \S+\.$|\S+ \S+ \S+ \S")
_IMPRINT = re.compile(
    r"(prepared|printed|generated|created|exported) (by|on|at)\b|(sources?|notes?) ?:|confidential\Z"
    r"|(closing|ending) balance\Z",
    re.IGNORECASE,
)
_STATISTIC = re.compile(r"(average|avg|mean|median|min(imum)?|max(imum)?|count):?", re.IGNORECASE)


def find_footer(tail: Sequence[Record], body: Body, data: frozenset[int]) -> tuple[list[Record], list[Claim]]:
    """The records that follow the table, and the claims among them, top first. Rows that start at `data` are data."""
    end = len(tail)
    looks, width = body.looks, body.width
    # Where every row has a blank one after it, a blank row shows nothing.
    first = [*body.header.rows[-1:], *body.header.body][:3]
    spaced = len(first) == 3 and all(above.end < below.start for above, below in pairwise(first))
    claims: list[Claim] = []
    while end:
        row = tail[end - 1]
        blank = next((n for n in range(end - 1, -1, -1) if not (tail[n].filled or spaced)), None)
        if not row.filled:
            end -= 1
        elif row.start in data:
            break
        elif (claim := _claim(row, looks, width)) and claim.kind not in (other.kind for other in claims):
            claims.insert(0, claim)
            end -= 1
        elif blank is not None and _are_notes(tail[blank + 1 : end], looks, width):
            end = blank
        elif (
            (blank is not None and _is_note(row, looks, width) and _claim(tail[blank + 1], looks, width))
            or _follows_totals(tail[max(0, end - 6) : end], body, data)
            or _is_rule(row, width)
        ):
            end -= 1
        else:
            break
    return list(tail[end:]), claims


def may_end_footer(row: Record, body: Body) -> bool:
    """Whether this last row could be part of a footer, given the right rows above it."""
    noted = _STATISTIC.fullmatch(row.filled[0]) or _is_note(row, body.looks, body.width)
    return bool(noted or _claim(row, body.looks, body.width))


def _follows_totals(rows: Sequence[Record], body: Body, data: frozenset[int]) -> bool:
    """Whether these rows end in notes or statistics that stand right under a totals row."""
    for count, row in enumerate(reversed(rows)):
        if not row.filled or row.start in data:
            break
        if count and (claim := _claim(row, body.looks, body.width)) and claim.sums:
            return claim.labelled
        if not (_STATISTIC.fullmatch(row.filled[0]) or _is_note(row, body.looks, body.width)):
            break
    return False


def _is_rule(row: Record, width: int) -> bool:
    return len(row.cells) == 1 < width and bool(RULE.fullmatch(row.cells[0]))


def could_be_data(note: Record, body: Body) -> bool:
    """Whether a footnote fits the table, and has only its wording against it."""
    first = note.filled[0]
    marked = re.search(_MARKED, first) or _IMPRINT.match(first) or _STATISTIC.fullmatch(first)
    return len(note.cells) == body.width and not (marked or compare(note, body.looks)[1])


def _are_notes(rows: Sequence[Record], looks: Looks, width: int) -> bool:
    """One row of words where values belong is a note. Several may be a second table, so each must read as prose."""
    if len(rows) == 1 and width > 1 and 0 in looks and rows[0].cells[0].isalpha() and len(rows[0].filled) < width:
        return not compare(rows[0], looks)[0] or _is_note(rows[0], looks, width)
    others = [row for row in rows if not _is_note(row, looks, width)]
    lone = all(len(row.cells) == 1 < width and not compare(row, looks)[0] for row in others)
    return len(others) < len(rows) and lone


def _is_note(row: Record, looks: Looks, width: int) -> bool:
    first = row.filled[0]
    if first.endswith(":") and len(row.filled) <= 2 and (0 in looks or width > 2):
        return True
    if (width > 1 and _IMPRINT.match(first)) or (PAGE.fullmatch(row.filled[-1]) and not compare(row, looks)[0]):
        return True
    if compare(row, looks)[0] or look(first) != WORD:
        return False
    out_of_place = row.cells.index(first) in looks
    if width == 1:
        return out_of_place and " " in first
    if len(row.filled) == 1:
        wordy = " " in first or (out_of_place and first.isalpha())
        return bool(_PROSE.search(first)) or (wordy and (out_of_place or len(row.cells) < width))
    return bool(_PROSE.search(first)) and (out_of_place or len(row.cells) != width or compare(row, looks)[1] > 0)


def looks_like_note(row: Record, body: Body) -> bool:
    """A lone sentence where a number or a date belongs."""
    misplaced = (
        len(row.filled) == 1 and row.cells.index(row.filled[0]) in body.looks and 1 < body.width == len(row.cells)
    )
    return misplaced and look(row.filled[0]) == WORD and bool(_PROSE.search(row.filled[0]))


def _claim(row: Record, looks: Looks, width: int) -> Claim | None:
    words = words_of(row)
    numbers = numbers_of(row)
    # Beside numbers, what looks like a duration may be a time of day, and is not needed as proof.
    durations = {n: cell for n, cell in enumerate(row.cells) if DURATION.fullmatch(cell) and len(row.cells) == width}
    ragged = len(row.cells) != width
    misplaced = ragged or (bool(words) and row.cells.index(words[0]) in looks)
    text = " ".join(row.filled)
    counts = frozenset(int(digits) for digits in re.findall(r"(?<![\d.:/-])\d{1,18}(?![\d.:/-])", text[:200]))
    tag = row.cells[0] if _TRAILER.fullmatch(row.cells[0]) else ""
    among_words = bool(numbers) and len(row.filled) == 2 and not numbers.keys() & looks.keys()
    misplaced |= tag.isupper() and len(tag) > 2 and among_words
    tagged = tag and (misplaced or (tag.isupper() and (len(tag) > 2 or among_words or len(row.filled) == 2 < width)))
    counted = len(text) < 100 and _COUNT.fullmatch(text) and (misplaced or len(row.filled) < width)
    if counts and (tagged or counted):
        return Claim(row, counts, {}, labelled=True, could_be_data=not misplaced)
    if words and (_TOTAL.fullmatch(words[0]) or _TOTAL_IF_FIRST.fullmatch(row.cells[0])) and (numbers or durations):
        sums = {} if ragged else numbers or durations
        return Claim(row, counts if misplaced else frozenset(), sums, labelled=True, could_be_data=not misplaced)
    if not ragged and not row.cells[0] and len(numbers or durations) == len(row.filled):
        return Claim(row, frozenset(), numbers or durations, labelled=False, could_be_data=True)
    return None
