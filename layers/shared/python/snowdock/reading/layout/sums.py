"""Checks whether a row's numbers are the sums of other rows, and how unlikely such a match is by chance."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from itertools import islice

from snowdock.reading.layout.cell_types import DURATION, NUMBER, amounts_of, guess_type
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.table import TextGrid

BEYOND_CHANCE = 3  # the significant digits that matching sums need between them
ColumnAndMark = tuple[int, str]  # a column's index, and a decimal mark with which to read it, or `:` for durations
_MEAN = re.compile(r"(?i)(average|avg|mean):?")


def possible_marks(cell: str) -> str:
    return ":" if ":" in cell else ".," if "," in cell or re.search(r"\.\d{3}\b", cell) or "." not in cell else "."


def significant_digits(cell: str) -> int:
    return len(re.sub(r"\D", "", cell).strip("0"))


def parse_amount(cell: str, mark: str) -> Decimal:
    """Ignores currency signs and thousands separators. What is no amount, or too long for one, counts as 0."""
    if mark == ":":
        parts = reversed(cell.split(":")) if DURATION.fullmatch(cell) else ()
        return Decimal(sum(int(part) * 60**n for n, part in enumerate(parts)))
    if len(cell) < 19 and cell.replace(mark, "", 1).isdecimal():
        return Decimal(cell.replace(",", "."))
    digits = re.sub(f"[^0-9{mark}]", "", cell).replace(",", ".")
    is_amount = guess_type(cell) == NUMBER and re.fullmatch(r"\d{0,18}(\.\d+|\d)", digits)
    return Decimal(digits if is_amount else 0) * (-1 if re.search("[-−(]", cell) else 1)


def matching_digits(row: TextRow, grid: TextGrid, start: int, end: int, *, needed: int = BEYOND_CHANCE) -> int:
    """The weight of the evidence that the row sums those from `start` to `end`. One below `needed` may come as 0."""
    keys = [(n, mark) for n, cell in islice(amounts_of(row).items(), 64) for mark in possible_marks(cell)]
    keys = [(n, mark) for n, mark in keys if parse_amount(row.cells[n], mark) or not significant_digits(row.cells[n])]
    rows = (other for other in grid.layout.rows(start, end) if other.filled and len(other.cells) == len(row.cells))
    seen: list[TextRow] = []
    for batch in (4, 16, 500):
        seen += (more := list(islice(rows, batch)))
        values = {(n, mark): [parse_amount(other.cells[n], mark) for other in seen] for n, mark in keys}
        if len(more) < batch:
            count, sums = len(seen), [sum(column, Decimal()) for column in values.values()]
            break
        # Most rows are far too small to be sums. Seeing that in the first and last rows saves a pass over the file.
        last = [*grid.layout.rows(max(start, end - min(batch, 30) * (seen[0].end - seen[0].start)), end)][1:]
        hopes = {k: significant_digits(row.cells[k[0]]) for k in keys if _may_be_sum(row, k, values[k], last, needed)}
        if _weigh(row, hopes, values) < needed:
            return 0
    else:
        count, sums = grid.count_and_sum(start, end, keys)
    matches, divisor = {}, max(1, count) if any(map(_MEAN.fullmatch, row.cells[:2])) else 1
    for (n, mark), total in zip(keys, sums, strict=True):
        stated, digits = parse_amount(row.cells[n], mark), significant_digits(row.cells[n])
        places = min(6, len(f"{stated:f}".partition(".")[2]))
        # A spreadsheet adds exact values but exports rounded ones. A label, which needs no digits, vouches for more.
        rounding = math.isqrt(count) if places or (not needed and digits >= BEYOND_CHANCE) else 0
        if (error := abs(stated - total / divisor).scaleb(places)) * 2 <= 1:
            matches[n, mark] = digits
        elif error <= rounding or (not needed and grid.bad_rows and abs(stated) > abs(total)):
            matches[n, mark] = max(0, digits - len(str(2 * rounding)))
    return _weigh(row, matches, values)


def _may_be_sum(row: TextRow, key: ColumnAndMark, first: list[Decimal], last: list[TextRow], needed: int) -> bool:
    values = first + [parse_amount(other.cell(key[0]), key[1]) for other in last]
    stated, sizes = abs(parse_amount(row.cells[key[0]], key[1])), list(map(abs, values))
    if min(values) < 0 < max(values):  # A few such values may add up to anything.
        return stated > max(sizes) or (len(first) <= 20 and needed <= BEYOND_CHANCE)
    return 3 * stated >= sum(sizes)


def _weigh(row: TextRow, matches: Mapping[ColumnAndMark, int], values: Mapping[ColumnAndMark, list[Decimal]]) -> int:
    """The digits of the sums that match, less one for each number that is no sum, mean, ratio, constant or year."""
    digits, explained = {}, {n for n, _ in matches}
    for (n, mark), column in values.items():
        stated = parse_amount(row.cells[n], mark)
        # A sum that repeats one of its addends matches whenever the others are empty or cancel out.
        if (n, mark) in matches:
            digits[n] = 0 if stated in column else matches[n, mark]
        is_mean = stated % 1 or (n > 0 and abs(stated * len(column) - sum(column)) * 2 <= len(column))
        is_within = column and min(column) <= stated <= max(column)
        is_year = column and min(column) >= 1900 and max(column) < 2100
        if "%" in row.cells[n] or is_year or (is_within and (is_mean or len(set(column)) == 1)):
            explained.add(n)
    unexplained = len({n for n, _ in values} - explained)
    return max(sum(digits.values()) - unexplained, int(bool(digits) and not unexplained))
