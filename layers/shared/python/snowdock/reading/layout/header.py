"""Finds whether a table has a header, where it is, and whether it takes one row or two."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from snowdock.reading.advice import Alternatives
from snowdock.reading.layout.cell_types import RULED_LINE, WORD, guess_column_types, guess_type, match_types
from snowdock.reading.layout.policy import Evidence, Fact, Policy, fact
from snowdock.reading.layout.rows import TextRow, commonest_width
from snowdock.reading.layout.tags import header_record_evidence
from snowdock.reading.layout.titles import count_titles, title_evidence
from snowdock.reading.layout.top_rows import UNIT, YEAR, TopRows
from snowdock.reading.names import loose_name

_SENTENCE = re.compile(r"\w: \w+ \w|( \S+){2}[.!]$|( \S+){7}")

_CERTAIN, _DOUBTFUL = [Fact.STRONG, Fact.STRONG], [Fact.STRONG]


@dataclass(frozen=True)
class Header:
    rows: list[TextRow]  # empty if the file has no header
    cells: list[str]  # the heading of each column; those of several header rows are joined
    body: list[TextRow]  # a sample of the rows below the header, without blank ones
    has_header_record: bool
    is_double_spaced: bool


def find_header(head: Sequence[TextRow], last: TextRow, policy: Policy) -> Header:
    """`head` is the file's first rows, and `last` its last line."""
    top = TopRows(head, policy.context, policy.line_of)
    first, count, finds_titles = 0, top.options.header_rows, top.options.skip_rows is None
    if has_record := finds_titles and not count and policy.skips(header_record_evidence(top, last)):
        first, count = 1, 0
    elif finds_titles:
        if (first := count_titles(top)) and count not in (0, 1) and top.names_column_groups(first - 1):
            first, count = first - 1, count or 2
        first = sum(map(policy.skips, title_evidence(top, first)))
    if count is None:
        count = 2 if policy.skips(_second_row_evidence(top, first)) else policy.skips(_first_row_evidence(top, first))
    rows, body = top.rows[first : first + count], top.rows[first + count :]
    only_trailer = has_record and len(body) == 1 and len(top.options.names or top.known_names)
    cells = _header_cells(top, rows) if rows else [""] * (only_trailer or commonest_width(body))
    if rows and body and all(RULED_LINE.fullmatch(cell) for cell in body[0].filled):
        rows, body = [*rows, body[0]], body[1:]
    return Header(rows, cells, body, has_record, top.is_double_spaced)


def _first_row_evidence(top: TopRows, first: int) -> Evidence:
    row, below = top.rows[first], top.rows_below(first)
    alike, unlike = top.match_types_below(first)
    if not below:
        alike = sum(guess_type(cell) != WORD and not YEAR.fullmatch(cell) for cell in row.filled)
    alternatives: Alternatives = {"If it is the header": {"header_rows": 1}, "If it is data": {"header_rows": 0}}
    cause, facts = "it is not clear whether this row is a header or data", list[Fact]()
    if top.has_known_names(row.cells):
        facts = _CERTAIN
    elif len(row.cells) == 1 == commonest_width(top.rows) and _SENTENCE.search(row.cells[0]):
        cause, facts = "the text starts with a sentence and has no columns", _DOUBTFUL
        alternatives = {"To load the file as one row": {"format": "text"}, **alternatives}
    elif unlike:
        facts = _CERTAIN if unlike > alike else _DOUBTFUL
    elif top.expects_no_header:
        facts = []
    elif not alike:
        facts = _without_types(row, below)
    elif len(headings := top.numbers_as_headings(first)) == alike:
        has_fractions_below = all(re.search(r"[.,]\d", other.cell(n)) for other in below for n in headings)
        facts = [Fact.STRONG, fact(weak=(has_fractions_below and len(below) > 1) or alike > 4)]
    return Evidence(row, "header", facts, cause, alternatives)


def _without_types(row: TextRow, below: Sequence[TextRow]) -> list[Fact]:
    """A first row of words is the header, unless it has null words, or codes or values like those below it."""
    above_typed_columns = [row.cell(n) for n in guess_column_types(below) if n]
    alike = [cell for n, cell in enumerate(row.cells) if {_shape(r.cell(n)) for r in below} == {_shape(cell)}]
    codes = [cell for cell in alike if re.search(r"\d", cell) and cell == cell.upper()]
    if any(cell and cell != "NA" for cell in above_typed_columns) or any(len(cell) > 4 for cell in codes):
        return []
    recurs = len(below) > 1 and any({r.cell(n) for r in below} == {cell} for n, cell in enumerate(row.cells) if cell)
    return _DOUBTFUL if above_typed_columns or codes or recurs else _CERTAIN


def _second_row_evidence(top: TopRows, first: int) -> Evidence:
    """Whether the row under the header holds units or subheadings. More such rows may follow it."""
    upper, below = top.rows[first], top.rows[first + 1 : first + 6]
    if len(below) < 2 or top.follows_blank(first + 1) or all(map(RULED_LINE.fullmatch, below[0].filled)):
        return Evidence(upper, "header", ())
    lower = below[0]
    more = len(list(takewhile(lambda row: all(guess_type(cell) == WORD for cell in row.filled), below[1:-1])))
    cell_types = guess_column_types(top.rows_below(first + 1 + more)) or guess_column_types(top.rows_below(first + 1))
    alike, unlike = top.match_types_below(first + 1, cell_types)
    facts: Sequence[Fact] = ()
    if top.has_known_names(_join_rows([upper, lower])) and not alike and not top.has_known_names(upper.cells):
        facts = _CERTAIN
    elif not cell_types:
        facts = [fact(strong=1 < len(upper.filled) <= len(set(lower.filled)) / 2 == len(upper.cells) / 2)]
    elif unlike and not alike and len(upper.cells) == len(lower.cells) and lower.cells != upper.cells:
        units = all(UNIT.fullmatch(cell) for cell in lower.filled) and len(upper.cells) > 1
        words = {lower.cell(n) for n in cell_types} - {""}
        # In a table of two columns, a title such as `Stays,draft` looks like a header, and the header like this row.
        is_odd_one_out = len(lower.cells) == 2 and min(words).isalpha() and len(below) > 4
        is_odd_one_out &= not any(match_types(row, cell_types).unlike for row in top.rows_below(first + 1))
        subheadings = (is_odd_one_out or 1 < unlike < 2 * len(words)) and not top.has_known_names(upper.cells)
        upper_is_incomplete = len(set(upper.cells[1 : lower.extent]) - {"", upper.cells[0]}) < lower.extent - 1
        # `S,(none)` may be a record. Units leave a column of words empty, or repeat its name in brackets.
        has_no_record_label = all(n in cell_types or not cell or cell[0] in "([" for n, cell in enumerate(lower.cells))
        are_units = len(words) > 1 or all(UNIT.fullmatch(word.strip("()[]")) for word in words)
        completes_upper = unlike > 1 and upper_is_incomplete
        is_proven = (completes_upper or (units and has_no_record_label and are_units)) and not more
        is_proven &= all(guess_type(cell) in (WORD, None) or YEAR.fullmatch(cell) for cell in upper.filled)
        facts = [fact(strong=units or subheadings or completes_upper), fact(weak=is_proven)]
    alternatives = {"If it is part of the header": {"header_rows": 2 + more}, "If it is data": {"header_rows": 1}}
    return Evidence(lower, "header", facts, "it is not clear where the header ends", alternatives)


def _header_cells(top: TopRows, rows: list[TextRow]) -> list[str]:
    """Joins the header's rows, unless one row alone has the names that the table knows."""
    choices = [_join_rows(rows), *(row.cells for row in rows)]
    return next((cells for cells in choices if top.known_names.issuperset(map(loose_name, cells))), choices[0])


def _join_rows(rows: list[TextRow]) -> list[str]:
    """Puts each group heading before the headings under it: `May` over `sold` gives `May sold`."""
    cells = [rows[-1].cell(n) for n in range(max(len(row.cells) for row in rows))]
    for row in reversed(rows[:-1]):
        group = ""
        for n, cell in enumerate(cells):
            group = row.cell(n) or (group if cell else "")
            cells[n] = f"{group} {cell}".strip()
    return cells


def _shape(cell: str) -> str:
    """A code's pattern of letters and digits: `AB-123` gives `AA-9`."""
    return re.sub(r"[^\W\d]", "A", re.sub(r"\d+", "9", cell))
