"""Finds where the data starts and ends, by putting its first row and its last rows to the policy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from snowdock.reading.alternatives import SKIP_TOTALS, Alternatives, to_load, to_skip_footer
from snowdock.reading.layout.cell_types import amounts_of
from snowdock.reading.layout.footnotes import footnote_evidence, may_be_footnote, wording_of
from snowdock.reading.layout.policy import Evidence, Fact, Policy, Verdict, verdict
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.subtotals import subtotal_evidence
from snowdock.reading.layout.table import TableLayout, TextGrid
from snowdock.reading.layout.totals import label_of, totals_evidence
from snowdock.reading.layout.trailers import early_trailers, trailer_evidence, trailer_label

_MAX_TOTALS, _MAX_FOOTER_ROWS = 12, 300


def find_data(grid: TextGrid, tail: Sequence[TextRow], start: int, end: int, policy: Policy) -> tuple[int, int]:
    """Narrows these offsets to those of the data. `tail` is the file's last rows, blank ones included."""
    options, layout = grid.context.options, grid.layout
    if options.skip_footer == 0 or not layout.header.body:
        return start, end
    first, footer = layout.header.body[0], _footer(grid, tail, start, policy)
    end = footer[0].row.start if footer else end
    if options.checks_totals and first.end < end:
        top = totals_evidence(first, grid, [(first.end, end)], below_total=False)
        start = first.end if policy.apply(_with_advice(top, SKIP_TOTALS, layout.footer_lines(end))) else start
        # A grand total does not add up above subtotals, so they are the cause to name.
        judge_inner_rows(grid, tail, range(start, end), policy, search=Verdict.REFUSE in map(verdict, footer))
    for n, evidence in enumerate(footer):
        # If this row is data, so are those below it that are like it, or that only their place spoke against.
        later = (one.row.start for one in footer[n + 1 :] if one.facts[0] is Fact.STRONG and one.kind != evidence.kind)
        skip, rest = to_skip_footer(layout.footer_lines(end)), next(later, footer[-1].row.end)
        policy.apply(_with_advice(evidence, skip, layout.footer_lines(rest)))
    return start, end


def judge_inner_rows(grid: TextGrid, tail: Sequence[TextRow], span: range, policy: Policy, *, search: bool) -> None:
    rows = [*{r.start: r for r in (*grid.layout.header.body, *tail) if r.filled and r.start in span}.values()]
    for evidence in (*subtotal_evidence(grid, rows, span, search=search), *early_trailers(rows, grid.layout)):
        if verdict(evidence) is Verdict.REFUSE:
            policy.apply(_with_advice(evidence, SKIP_TOTALS, grid.layout.footer_lines(span.stop)))


def _with_advice(evidence: Evidence, to_skip: Alternatives, footer_lines: int) -> Evidence:
    may_load = evidence.could_be_data or evidence.kind == "footnote" or evidence.facts[0] is Fact.WEAK
    return replace(evidence, alternatives=to_skip | (to_load(evidence.kind, footer_lines) if may_load else {}))


def _footer(grid: TextGrid, tail: Sequence[TextRow], start: int, policy: Policy) -> list[Evidence]:
    """The last rows that the policy would not keep. One that it keeps makes data of all those above it."""
    layout, options, footer = grid.layout, grid.context.options, list[Evidence]()
    # Start at the last row that looks like any other, since even that may be a total with an unknown label.
    records = (n for n in reversed(range(len(tail))) if tail[n].filled and not may_be_footnote(tail[n], layout))
    plain = (n for count, n in enumerate(records) if count == _MAX_TOTALS or not _has_label(tail[n], layout))
    first, rows, after_blank = layout.header.body[0], tail[next(plain, 0) :][-_MAX_FOOTER_ROWS:], False
    notes = [row for row in rows if row.filled and _is_note(row, layout)]
    for row in rows:
        if not row.filled:
            after_blank |= bool(row.cells) and not layout.header.is_double_spaced and row.start > first.start
            continue
        end = footer[0].row.start if footer else row.start
        ended_by = {evidence.kind for evidence in footer if verdict(evidence) is Verdict.SKIP}
        if row in notes or (may_be_footnote(row, layout) and not _has_label(row, layout)):
            among_notes = bool(notes) or any(one.kind == "footnote" for one in footer)
            evidence = footnote_evidence(row, layout, set_apart=after_blank or bool(footer), among_notes=among_notes)
        elif trailer_label(row, layout) and "trailer" not in ended_by and options.skip_footer is None:
            evidence = trailer_evidence(row, grid, start, end, is_last=row is rows[-1])
        else:
            has_total_on_top = first.end <= end and (label_of(first, layout) or amounts_of(first) == amounts_of(row))
            spans = [(start, end), (first.end, end)] if has_total_on_top else [(start, end)]
            evidence = totals_evidence(row, grid, spans, below_total=bool(ended_by - {"footnote"}))
        applies = options.checks_totals if evidence.kind == "totals" else options.skip_footer is None
        if applies and (verdict(evidence) is not Verdict.KEEP or policy.apply(evidence)):
            footer.append(evidence)
        else:
            footer, after_blank = [], False
    return footer


def _has_label(row: TextRow, layout: TableLayout) -> bool:
    return bool(trailer_label(row, layout) or label_of(row, layout))


def _is_note(row: TextRow, layout: TableLayout) -> bool:
    is_worded_as_one = may_be_footnote(row, layout) and wording_of(row, layout) is Fact.STRONG
    return is_worded_as_one and Fact.STRONG not in (trailer_label(row, layout), label_of(row, layout))
