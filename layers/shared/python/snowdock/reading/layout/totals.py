"""Rows that sum or count the rows above them, and whether they do so truly."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from snowdock.reading.context import Job
from snowdock.reading.formats.csv.dialect import Record
from snowdock.reading.grid import Grid
from snowdock.reading.layout.cell_types import WORD, look

DURATION = re.compile(r"\d{1,9}(:[0-5]\d){1,2}")
_ODDS = 100
SUBTOTAL = re.compile(r"(totaa?l[es]?|summe)\b|小計|小计", re.IGNORECASE)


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


def words_of(row: Record) -> list[str]:
    return [cell for cell in row.filled if look(cell) == WORD and not DURATION.fullmatch(cell)]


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
    words = words_of(claim.row)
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
    remembered = job.table_schema.learned_hints.get("trailer")
    extras = [int(remembered)] if remembered else [0] if claim.could_be_data else [0, 1, 2]
    extra = next((extra for extra in extras if rows + extra in claim.counts), None)
    if extra is None:
        return False
    job.learned_hints["trailer"] = str(extra)
    if extra and not remembered:
        job.notices.append(
            f"The trailer counts {rows + extra} lines where there are {rows} rows, so it is taken to count a header "
            "or itself too. If it does not, rows are missing."
        )
    return True


def _marks(total: str) -> str:
    if DURATION.fullmatch(total):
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
    if total is None or (stated := _number(cell, mark)) is None:
        return False
    places = len(f"{stated:f}".partition(".")[2])
    # A spreadsheet adds the exact values and shows rounded ones.
    slack = Decimal(math.isqrt(rows)).scaleb(-min(places, 6)) if places else 0
    return abs(stated - total) <= slack


def _number(cell: str, mark: str) -> Decimal | None:
    digits = re.sub(f"[^0-9{mark}]", "", cell).replace(",", ".")
    if look(cell) != "number" or not re.fullmatch(r"\d*\.?\d+", digits):
        return None
    return Decimal(digits) * (-1 if re.search("[-−(]", cell) else 1)


def numbers_of(row: Record) -> dict[int, str]:
    return {n: cell for n, cell in enumerate(row.cells) if look(cell) == "number"}


def _is_beyond_chance(totals: Iterable[str], rows: int) -> bool:
    """Whether these have so many digits, beyond those that rounding blurs, that no sum would match them by luck."""
    odds = 1.0
    for cell in totals:
        blur = 2 * math.isqrt(rows) + 1 if re.search(r"[.,]\d", cell) else 1
        odds *= max(1, float(re.sub(r"\D", "", cell).strip("0") or 0) / blur)
    return odds >= _ODDS


def unknown_total(row: Record, above: Iterable[Record]) -> Claim | None:
    """What a last row would claim if its one label, which is no known word for a total, meant that.

    `above` may be only some of the rows. It rules out most last rows, whose numbers are far too small to be sums.
    """
    numbers = numbers_of(row)
    if not (len(words_of(row)) == 1 == len(row.filled) - len(numbers) and _is_beyond_chance(numbers.values(), 1)):
        return None
    stated = {(n, mark): abs(_number(cell, mark) or Decimal()) for n, cell in numbers.items() for mark in _marks(cell)}
    sums, addends = dict.fromkeys(stated, Decimal()), 0

    def within(times: float) -> bool:
        return {n for (n, mark), total in sums.items() if float(abs(total)) <= times * float(stated[n, mark])} == set(
            numbers
        )

    for other in above:
        values = {(n, mark): _number(other.cell(n), mark) or 0 for n, mark in sums}
        sums, addends = {key: sums[key] + values[key] for key in sums}, addends + any(values.values())
        if addends > 20 and not within(3):
            return None
    if addends > 2 and within(1.01) and _is_beyond_chance(numbers.values(), addends):
        return Claim(row, frozenset(), numbers, labelled=False, could_be_data=True)
    return None


def first_subtotal(rows: Sequence[Record]) -> Record | None:
    """The first row with a label such as `North total` that has a sum of the rows since the last such.

    A product may be called Total too, so the sum must be beyond chance, or most of such rows must have one.
    """
    group: list[Record] = []
    adding: list[Record] = []
    labelled = 0
    for row in rows:
        if not (SUBTOTAL.search(" ".join(row.cells)) and (numbers := numbers_of(row))):
            group.append(row)
            continue
        sums = [
            cell
            for n, cell in numbers.items()
            if sum(bool(re.search("[1-9]", other.cell(n))) for other in group) > 1
            and any(_agrees(cell, mark, _sum(group, n, mark), len(group)) for mark in _marks(cell))
        ]
        adding += [row] * bool(sums)
        if _is_beyond_chance(sums, len(group)):
            return adding[0]
        group, labelled = [], labelled + 1
    return adding[0] if len(adding) > max(1, labelled / 2) else None


def _sum(rows: Sequence[Record], column: int, mark: str) -> Decimal:
    return sum((_number(row.cell(column), mark) or Decimal() for row in rows), Decimal())
