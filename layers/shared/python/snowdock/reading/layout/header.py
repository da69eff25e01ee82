"""Finds whether a table has a header, where it is, and whether it takes one row or two."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from snowdock.reading.alternatives import HEADER_OR_DATA, PROSE, for_header_rows
from snowdock.reading.layout.cell_types import RULED_LINE, WORD, guess_column_types, guess_type, match_types, words_of
from snowdock.reading.layout.policy import Evidence, Fact, Policy, fact
from snowdock.reading.layout.rows import TextRow, commonest_width
from snowdock.reading.layout.tags import header_record_evidence
from snowdock.reading.layout.titles import count_titles, title_evidence
from snowdock.reading.layout.top_rows import UNIT, YEAR, TopRows
from snowdock.reading.names import join_headings, loose_name

_SENTENCE = re.compile(r"\w: \w+ \w|( \S+){2}[.!]$|( \S+){7}")

_MISSING = re.compile(r"[a-z. ]*|[^a-z]*")  # how people write that a value is missing: `absent`, `TBD`, `-`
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
    if has_record := finds_titles and not count and policy.apply(header_record_evidence(top, last)):
        first, count = 1, 0
    elif finds_titles:
        if (first := count_titles(top)) and count not in (0, 1) and top.names_column_groups(first - 1):
            first -= 1
        first = len([evidence for evidence in title_evidence(top, first) if policy.apply(evidence)])
    if count is None and policy.apply(_second_row_evidence(top, first)):
        count = 2
    elif count is None:
        count = 1 if policy.apply(_first_row_evidence(top, first)) else 0
    rows, body = top.rows[first : first + count], top.rows[first + count :]
    only_trailer = has_record and len(body) == 1 and len(top.options.names or top.known_names)
    cells = _header_cells(top, rows) if rows else [""] * (only_trailer or commonest_width(body or top.rows))
    if rows and body and all(RULED_LINE.fullmatch(cell) for cell in body[0].filled):
        rows, body = [*rows, body[0]], body[1:]
    return Header(rows, cells, body, has_record, top.is_double_spaced)


def _first_row_evidence(top: TopRows, first: int) -> Evidence:
    row, below = top.rows[first], top.rows_below(first)
    alike, unlike = top.match_types_below(first)
    if not below:
        alike = sum(guess_type(cell) != WORD and not YEAR.fullmatch(cell) for cell in row.filled)
    cause, facts = "it is not clear whether this row is a header or data", list[Fact]()
    if top.has_known_names(row.cells):
        facts = _CERTAIN
    elif len(row.cells) == 1 == commonest_width(top.rows) and _SENTENCE.search(row.cells[0]):
        return Evidence(row, "header", _DOUBTFUL, "the text starts with a sentence and has no columns", PROSE)
    elif unlike:
        facts = _CERTAIN if unlike > alike else _DOUBTFUL
    elif top.expects_no_header:
        facts = []
    elif not alike:
        facts = _without_types(row, below)
    elif len(headings := top.numbers_as_headings(first)) == alike:
        has_fractions_below = all(re.search(r"[.,]\d", other.cell(n)) for other in below for n in headings)
        facts = [Fact.STRONG, fact(weak=(has_fractions_below and len(below) > 1) or alike > 4)]
    return Evidence(row, "header", facts, cause, HEADER_OR_DATA)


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
    lower, more = below[0], len([*takewhile(lambda row: words_of(row) == row.filled, below[1:-1])])
    records = top.rows_below(first + 1 + more)
    if len(records) * len(guess_column_types(records)) < 2 or top.follows_blank(first + 2):
        more, records = 0, top.rows_below(first + 1)
    facts, has_values = list[Fact](), top.match_types_below(first + 1, guess_column_types(records))[0] > 0
    has_values |= any(guess_type(cell) in ("number", "date") and not YEAR.fullmatch(cell) for cell in lower.filled)
    if not has_values and len(upper.cells) == len(lower.cells) and upper.cells != lower.cells:
        facts = _subheading_facts(upper, lower, records, more)
        # The table's own names settle a doubt.
        if top.count_known(join_headings([upper.cells, lower.cells])) > top.count_known(upper.cells):
            facts = _CERTAIN
        elif top.has_known_names(upper.cells) and facts[-1] is not Fact.WEAK:
            facts = []
    return Evidence(lower, "header", facts, "it is not clear where the header ends", for_header_rows(2 + more))


def _subheading_facts(upper: TextRow, lower: TextRow, records: Sequence[TextRow], more: int) -> list[Fact]:
    """For a `lower` row that has no value of its columns' types."""
    cell_types = guess_column_types(records)
    words = {lower.cells[n] for n in cell_types if guess_type(lower.cell(n))}
    if not cell_types:
        return [fact(strong=1 < len(upper.filled) <= len(set(lower.filled)) / 2 == len(upper.cells) / 2)]
    are_units = all(map(UNIT.fullmatch, lower.filled)) and len(words_of(upper)) > 1 and bool(words - {"-"})
    # Merged cells leave the upper row with names that are missing or repeated.
    completes_upper = len(set(upper.cells[1 : lower.extent]) - {"", upper.cells[0]}) < lower.extent - 1
    is_exception = not any(match_types(row, cell_types).unlike for row in records)
    are_headings = len(words) > 1 or (is_exception and any(not _MISSING.fullmatch(word) for word in words))
    lacks_label = not lower.cells[0] and all(row.cell(0) for row in records) and (words or completes_upper)
    # `S,(none)` and `Ann,absent,ill` may be records. Subheadings leave a named column of words empty, or repeat it.
    labels = [cell for n, cell in enumerate(lower.cells) if n not in cell_types and upper.cells[n] not in ("", cell)]
    has_label = any(cell[:1] not in "([" for cell in labels)
    are_known_units = are_units and (len(words) > 1 or UNIT.fullmatch(min(words).strip("()[]")))
    are_subheadings = completes_upper and len(words) >= (2 if upper.cells[0] else 1)
    is_proven = (are_known_units or are_subheadings) and not (has_label or more)
    is_doubtful = are_units or are_headings or lacks_label or (words and (more or completes_upper))
    return [fact(strong=is_doubtful), fact(weak=is_proven)]


def _header_cells(top: TopRows, rows: list[TextRow]) -> list[str]:
    """Joins the header's rows, unless one row alone has the names that the table knows."""
    choices = [join_headings([row.cells for row in rows]), *(row.cells for row in rows)]
    return next((cells for cells in choices if top.known_names.issuperset(map(loose_name, cells))), choices[0])


def _shape(cell: str) -> str:
    """A code's pattern of letters and digits: `AB-123` gives `AA-9`."""
    return re.sub(r"[^\W\d]", "A", re.sub(r"\d+", "9", cell))
