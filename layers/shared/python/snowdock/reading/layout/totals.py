"""Reports on totals: first or last rows that sum the others, and would double every sum if they were loaded."""

from __future__ import annotations

import re
from collections.abc import Sequence

from snowdock.reading import hint_keys
from snowdock.reading.layout.cell_types import DURATION, NUMBER, WORD, amounts_of, guess_type
from snowdock.reading.layout.policy import Evidence, Fact, fact
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.sums import BEYOND_CHANCE, matching_digits
from snowdock.reading.layout.table import TableLayout, TextGrid

TOTAL_WORDS = (
    "total|totals|totaal|totale|totales|totalen|totalt|summe|gesamtsumme|zwischensumme|gesamt|insgesamt|gesamtergebnis"
    "|razem|ogółem|toplam|celkem|összesen|ukupno|итого|всего|合計|合计|総計|总计|합계|小計|小计"
)
TOTAL_WORD = re.compile(rf"(?:\b|(?<=sub))(?:{TOTAL_WORDS})\b", re.IGNORECASE)
_QUALIFIER = r"\s*[:(].*| (?:for|of|in|all|amount|general|général|geral)\b.*"
_PLAIN = re.compile(rf"(?i)\W*((grand|overall|report|net|sub)\W?)?({TOTAL_WORDS}|sum|summ?a)(\W*|{_QUALIFIER})")
_NO_LABEL = re.compile(rf"\W*|{DURATION.pattern}")
_STATISTIC = r"^(average|avg|mean|median|min(imum)?|max(imum)?|count):?$"
_RESEMBLING = re.compile(rf"all( \w+s)?|{_STATISTIC}", re.IGNORECASE)


def label_of(row: TextRow, layout: TableLayout) -> Fact:
    """STRONG for just `Total`, or `Total nights` under the heading `nights`. WEAK for `Total Recall`, or no label."""
    labels, has_blanks = _labels(row, layout), count_blanks(row, layout) > 0
    others = [one for one in labels if not (one.isdigit() or TOTAL_WORD.search(one) or re.match(r"(?i)(all|sum)", one))]
    for label in labels if len(others) < len(labels) and amounts_of(row) else ():
        named = re.fullmatch(rf"(?:{TOTAL_WORDS}|all) (\w{{3,}}?)s?", label, re.IGNORECASE)
        if _PLAIN.fullmatch(label) or (named and named[1].lower() in " ".join(layout.header.cells).lower()):
            return fact(strong=has_blanks or not others, weak=True)
    resembles = any(_RESEMBLING.fullmatch(one) or TOTAL_WORD.search(one) for one in labels) if labels else has_blanks
    return fact(weak=resembles and amounts_of(row))


def _labels(row: TextRow, layout: TableLayout) -> list[str]:
    """The cells that say which row this is: an id, a date or words, unless the other rows have the same."""
    amounts, others = amounts_of(row), [other for other in layout.header.body[:5] if other != row]
    cells = {n: cell for n, cell in enumerate(row.cells) if guess_type(cell) and not _NO_LABEL.fullmatch(cell)}
    own = [n for n in cells if not others or any(other.cell(n) != cells[n] for other in others)]
    ids = [n for n in layout.label_columns if layout.cell_types.get(n) == NUMBER]
    return [cells[n] for n in own if n not in amounts or (n in ids and cells[n].isdigit())]


def count_blanks(row: TextRow, layout: TableLayout) -> int:
    return sum(not re.search(r"\w", row.cell(n)) for n in layout.label_columns)


def is_label_and_amounts(row: TextRow, layout: TableLayout) -> bool:
    """Whether the row has amounts and at most one word of its own: no id, date or code."""
    return bool(amounts_of(row)) and [*map(guess_type, _labels(row, layout))] in ([], [WORD])


def totals_evidence(row: TextRow, grid: TextGrid, spans: Sequence[tuple[int, int]], *, below_total: bool) -> Evidence:
    """`spans` are the rows that it may sum. `below_total` means that a row above it has ended the data already."""
    layout, digits = grid.layout, 0
    label, fits = label_of(row, layout), layout.could_hold(row)
    if below_total and label:
        is_summary = label is Fact.STRONG or re.search(_STATISTIC, row.filled[0], re.IGNORECASE)
        return Evidence(row, "totals", [fact(weak=is_summary), Fact.STRONG], "the row follows a total", {}, "", fits)
    # `Total Recall` is a name, so its wording is no second fact beside the sums.
    is_unlabelled = bool(label) and not _labels(row, layout)
    expected = label is Fact.STRONG or is_unlabelled or (bool(label) and not fits)
    # A row with an id or a date of its own is most likely a record, so it needs a longer match.
    needed = BEYOND_CHANCE if label or is_label_and_amounts(row, layout) else BEYOND_CHANCE + 2
    if len(row.cells) == layout.width:
        digits = max(matching_digits(row, grid, *span, needed=0 if expected else needed) for span in spans)
    if label is Fact.STRONG and not digits:
        grid.count_and_sum(*spans[0], [])  # This finds any malformed row, whose amounts are missing from our sums.
        digits = matching_digits(row, grid, *spans[0], needed=0) if grid.bad_rows else 0
    is_usual = is_unlabelled and hint_keys.UNLABELLED_TOTALS in grid.context.table_schema.learned_hints
    leaves_more_out = digits and is_unlabelled and count_blanks(row, layout) > 1
    facts = [label, fact(strong=digits >= needed, weak=digits), fact(strong=is_usual, weak=leaves_more_out)]
    cause = "the row's numbers are the sums or means of the other rows" if digits else "the totals row does not add up"
    fix = "" if digits else "If it is one, rows may be missing, or it sums only a group: ask the sender."
    skippable = expected and digits >= (BEYOND_CHANCE if is_unlabelled else 1)
    hints = {hint_keys.UNLABELLED_TOTALS: "yes"} if is_unlabelled else {}
    return Evidence(row, "totals", facts, cause, {}, fix, fits or not label, skippable, hints)
