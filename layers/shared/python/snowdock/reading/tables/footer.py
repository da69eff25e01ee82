"""Finds what follows a table's last row: footnotes, and totals or trailers, which must prove true."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from snowdock.reading.job import Job
from snowdock.reading.tables.evidence import PAGE, RULE, WORD, Looks, compare, look
from snowdock.reading.tables.grid import Grid
from snowdock.reading.tables.records import Record
from snowdock.reading.tables.tidy import Body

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
_DURATION = re.compile(r"\d{1,9}(:[0-5]\d){1,2}")
_STATISTIC = re.compile(r"(average|avg|mean|median|min(imum)?|max(imum)?|count):?", re.IGNORECASE)


@dataclass(frozen=True)
class Claim:
    """A last row that says something about the rows above."""

    row: Record
    counts: frozenset[int]
    sums: dict[int, str]
    labelled: bool
    could_be_data: bool

    @property
    def kind(self) -> str:
        return "totals" if self.sums else "trailer"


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
    words = _words(row)
    numbers = {n: cell for n, cell in enumerate(row.cells) if look(cell) == "number"}
    # Beside numbers, what looks like a duration may be a time of day, and is not needed as proof.
    durations = {n: cell for n, cell in enumerate(row.cells) if _DURATION.fullmatch(cell) and len(row.cells) == width}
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


def _words(row: Record) -> list[str]:
    return [cell for cell in row.filled if look(cell) == WORD and not _DURATION.fullmatch(cell)]


def holds(claim: Claim, grid: Grid) -> tuple[bool, int]:
    """Whether the claim is true of the grid, and how many rows the grid has."""
    sums = "".join(f", sum({_amount(f'c{n}', mark)})" for n in claim.sums for mark in _marks(claim.sums[n]))
    ((rows, *found),) = grid.query(lambda source: f"SELECT count(*){sums} FROM {source}")
    rows += len(grid.bad_rows)
    if _counts_agree(claim, rows, grid.job):
        return True, rows
    totals = iter(found)
    columns = [(cell, [(mark, next(totals)) for mark in _marks(cell)]) for cell in claim.sums.values()]
    agree = [any(_agrees(cell, mark, total, rows) for mark, total in sums) for cell, sums in columns]
    words = _words(claim.row)
    if not agree or (rows < 2 and (not claim.labelled or (claim.could_be_data and " " in words[0]))):
        return False, rows
    if not claim.could_be_data:
        return any(agree) or bool(grid.bad_rows), rows
    # A totals row may hold an average or a ratio beside its sums.
    derived = [
        re.search(r"%|[.,]\d\d?$", cell)
        or any(total and _agrees(cell, mark, round(total / rows), 0) for mark, total in sums)
        for cell, sums in columns
    ]
    explained = all(ok or other for ok, other in zip(agree, derived, strict=True))
    nonzero = any(ok and re.search("[1-9]", cell) for ok, cell in zip(agree, claim.sums.values(), strict=True))
    return nonzero and (all(agree) or (claim.labelled and rows > 2 and len(words) == 1 and explained)), rows


def _counts_agree(claim: Claim, rows: int, job: Job) -> bool:
    """Some senders count the header and the trailer too. The table remembers which, so that lost rows show."""
    remembered = job.shape.memory.get("trailer")
    extras = [int(remembered)] if remembered else [0] if claim.could_be_data else [0, 1, 2]
    extra = next((extra for extra in extras if rows + extra in claim.counts), None)
    if extra is None:
        return False
    job.memory["trailer"] = str(extra)
    if extra and not remembered:
        job.notices.append(
            f"The trailer counts {rows + extra} lines where there are {rows} rows, so it is taken to count a header "
            "or itself too. If it does not, rows are missing."
        )
    return True


def _marks(total: str) -> str:
    if _DURATION.fullmatch(total):
        return ":"
    return ".," if "," in total or re.search(r"\.\d{3}$", total) or "." not in total else "."


def _amount(cell: str, mark: str) -> str:
    if mark == ":":
        parts = (f"TRY_CAST(split_part({cell}, ':', {-1 - n}) AS DECIMAL(18, 6))" for n in range(3))
        return " + ".join(f"coalesce({part}, 0)::DECIMAL(28, 6) * {60**n}" for n, part in enumerate(parts))
    digits = f"replace(regexp_replace({cell}, '[^0-9{mark}]', '', 'g'), ',', '.')"
    sign = f"CASE WHEN regexp_matches({cell}, '[-−(]') THEN -1 ELSE 1 END"
    plain = cell if mark == "." else f"CASE WHEN NOT contains({cell}, '.') THEN {cell} END"
    return f"coalesce(TRY_CAST({plain} AS DECIMAL(28, 6)), TRY_CAST({digits} AS DECIMAL(28, 6)) * {sign})"


def _agrees(cell: str, mark: str, total: Decimal | None, rows: int) -> bool:
    if mark == ":":
        length = sum(int(part) * 60**n for n, part in enumerate(reversed(cell.split(":"))))
        return total is not None and length == round(total)
    digits = re.sub(f"[^0-9{mark}]", "", cell).replace(",", ".")
    if total is None or not re.fullmatch(r"\d*\.?\d+", digits):
        return False
    stated = Decimal(digits) * (-1 if re.search("[-−(]", cell) else 1)
    places = len(digits.partition(".")[2])
    # A spreadsheet adds the exact values and shows rounded ones.
    slack = Decimal(math.isqrt(rows)).scaleb(-min(places, 6)) if places else 0
    return abs(stated - total) <= slack
