"""Recognises totals and subtotals: rows that sum other rows, and would double every sum if they were loaded."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from snowdock.errors import Refused
from snowdock.reading.layout.cell_types import DURATION, numbers_of, words_of
from snowdock.reading.layout.control_totals import (
    ColumnSums,
    ControlTotal,
    cannot_be_data,
    count_and_sum,
    equals_sum,
    parse_amount,
    possible_marks,
    whole_numbers,
)
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.table import TableLayout, TextGrid
from snowdock.reading.options import option

_TOTAL_LABEL = re.compile(
    r"((grand|overall|report|net) )?(totals?|summe|gesamt(summe|ergebnis)?|totaal|totale|totalt|razem|toplam|celkem"
    r"|итого|всего|合計|合计|総計|总计|합계)\b.{0,40}|(sum|suma|summa):?",
    re.IGNORECASE,
)
_FIRST_CELL_LABEL = re.compile(r"all \w+s|\*+", re.IGNORECASE)
SUBTOTAL_LABEL = re.compile(r"(totaa?l[es]?|summe)\b|小計|小计", re.IGNORECASE)
_MIN_ODDS = 100
"""A matching sum is taken as proof only if the odds against a match by chance are at least this high."""


def as_totals_row(row: TextRow, layout: TableLayout) -> ControlTotal | None:
    """What the row states, if it has a label such as Total, or only numbers after an empty first cell.

    `sums_match` checks whether that is true.
    """
    words, ragged = words_of(row), len(row.cells) != layout.width
    amounts = numbers_of(row)
    # Beside numbers, a cell such as 10:30 may be a time of day, so durations count only in a row with no numbers.
    if not amounts and not ragged:
        amounts = {n: cell for n, cell in enumerate(row.cells) if DURATION.fullmatch(cell)}
    if amounts and words and (_TOTAL_LABEL.fullmatch(words[0]) or _FIRST_CELL_LABEL.fullmatch(row.cells[0])):
        misplaced = cannot_be_data(row, layout)
        counts = whole_numbers(row) if misplaced else frozenset()
        # A ragged row's cells do not line up with the columns, so it can be checked only as a row count.
        return ControlTotal(row, counts, {} if ragged else amounts, labelled=True, could_be_data=not misplaced)
    if not ragged and not row.cells[0] and len(amounts) == len(row.filled):
        return ControlTotal(row, frozenset(), amounts, labelled=False, could_be_data=True)
    return None


def sums_match(control: ControlTotal, sums: ColumnSums, row_count: int, *, has_bad_rows: bool) -> bool:
    """Whether the row's numbers are the sums of the data. A row that could be data needs stronger proof."""
    columns = [(cell, sums[n].items()) for n, cell in control.sums.items()]
    equal = [any(equals_sum(cell, mark, total, row_count) for mark, total in totals) for cell, totals in columns]
    words = words_of(control.row)
    if not equal or (row_count < 2 and (not control.labelled or (control.could_be_data and " " in words[0]))):
        return False
    if not control.could_be_data:
        # The amounts of bad rows are missing from our sums, so then the sums cannot be expected to match.
        return any(equal) or has_bad_rows
    # A totals row may hold an average or a ratio beside its sums.
    derived = [
        re.search(r"%|[.,]\d\d?$", cell)
        or any(total and equals_sum(cell, mark, Decimal(round(total / row_count)), 0) for mark, total in totals)
        for cell, totals in columns
    ]
    explained = all(is_sum or is_derived for is_sum, is_derived in zip(equal, derived, strict=True))
    nonzero = any(is_sum and re.search("[1-9]", cell) for is_sum, (cell, _) in zip(equal, columns, strict=True))
    return nonzero and (all(equal) or (control.labelled and row_count > 2 and len(words) == 1 and explained))


def refuse_doubtful_totals(sample: Sequence[TextRow], grid: TextGrid) -> None:
    """Refuses a file with a subtotal, or whose last row adds up under an unknown label.

    Loading such a row would double the sums, but some tables are meant to have them, so the user must choose.
    """
    if row := _first_subtotal(sample):
        fix = f"Ask the sender to leave subtotals out. To load every row, totals too, set {option('skip_footer', 0)}."
        raise Refused("the row is a subtotal of those above it", fix=fix, line=grid.line_of(row))
    if sample and (control := as_total_with_unknown_label(sample[-1], sample[:-1])):
        end = grid.end
        grid.end_at(control.row.start)
        row_count, sums = count_and_sum(control, grid)
        if sums_match(control, sums, row_count, has_bad_rows=bool(grid.bad_rows)):
            cause = "the last row's numbers are the sums of the rows above"
            setting = option("skip_footer")
            fix = f"If it is a totals row, set {setting} to the number of lines to skip; if it is data, to 0."
            raise Refused(cause, fix=fix, line=grid.line_of(control.row))
        grid.end_at(end)


def as_total_with_unknown_label(row: TextRow, above: Iterable[TextRow]) -> ControlTotal | None:
    """What a last row states, if its one word may mean "total" in a language that snowdock does not know.

    `above` may be only a sample of the rows. That is enough to rule out most last rows without a query, because their
    numbers are far too small to be sums.
    """
    numbers = numbers_of(row)
    if not (len(words_of(row)) == 1 == len(row.filled) - len(numbers) and _is_beyond_chance(numbers.values(), 1)):
        return None
    stated = {
        (n, mark): abs(parse_amount(cell, mark) or Decimal())
        for n, cell in numbers.items()
        for mark in possible_marks(cell)
    }
    sums, addends = dict.fromkeys(stated, Decimal()), 0

    def sums_are_within(factor: float) -> bool:
        within = {n for (n, mark), total in sums.items() if float(abs(total)) <= factor * float(stated[n, mark])}
        return within == set(numbers)

    for other in above:
        values = {(n, mark): parse_amount(other.cell(n), mark) or 0 for n, mark in sums}
        sums = {key: sums[key] + values[key] for key in sums}
        if any(values.values()):
            addends += 1
        if addends > 20 and not sums_are_within(3):
            return None
    if addends > 2 and sums_are_within(1.01) and _is_beyond_chance(numbers.values(), addends):
        return ControlTotal(row, frozenset(), numbers, labelled=False, could_be_data=True)
    return None


def _first_subtotal(rows: Sequence[TextRow]) -> TextRow | None:
    """The first row with a label such as `North total` that sums the rows since the previous such label.

    A product may be called Total too. So either one sum must be too exact to be chance, or most labelled rows must
    add up.
    """
    group: list[TextRow] = []
    adding_up: list[TextRow] = []
    labelled = 0
    for row in rows:
        if not (SUBTOTAL_LABEL.search(" ".join(row.cells)) and (numbers := numbers_of(row))):
            group.append(row)
            continue
        sums = [
            cell
            for n, cell in numbers.items()
            if sum(bool(re.search("[1-9]", other.cell(n))) for other in group) > 1
            and any(equals_sum(cell, mark, _sum(group, n, mark), len(group)) for mark in possible_marks(cell))
        ]
        if sums:
            adding_up.append(row)
        if _is_beyond_chance(sums, len(group)):
            return adding_up[0]
        group, labelled = [], labelled + 1
    return adding_up[0] if len(adding_up) > max(1, labelled / 2) else None


def _is_beyond_chance(totals: Iterable[str], row_count: int) -> bool:
    """Whether these totals have enough significant digits, after rounding, that a match by chance is unlikely."""
    odds = 1.0
    for cell in totals:
        rounding_range = 2 * math.isqrt(row_count) + 1 if re.search(r"[.,]\d", cell) else 1
        odds *= max(1, float(re.sub(r"\D", "", cell).strip("0") or 0) / rounding_range)
    return odds >= _MIN_ODDS


def _sum(rows: Sequence[TextRow], column: int, mark: str) -> Decimal:
    return sum((parse_amount(row.cell(column), mark) or Decimal() for row in rows), Decimal())
