"""Reads delimited text as a grid: finds its header and its data, and samples its rows."""

from __future__ import annotations

import re
from itertools import pairwise

from snowdock.errors import Refused
from snowdock.reading import hint_keys
from snowdock.reading.advice import DoubtfulLayout
from snowdock.reading.context import ReadContext
from snowdock.reading.encoding.decode import Utf8Text
from snowdock.reading.formats.csv.accounting import count_skipped, describe_skipped
from snowdock.reading.formats.csv.dialect import NO_SEPARATOR, CsvDialect
from snowdock.reading.formats.csv.head_and_tail import HeadAndTail, parse_head_and_tail
from snowdock.reading.formats.csv.likely_options import for_head
from snowdock.reading.formats.csv.scan import ScannedGrid
from snowdock.reading.formats.csv.stray_quotes import stray_quote_evidence
from snowdock.reading.formats.csv.web_logs import refuse_changed_fields
from snowdock.reading.formats.lines import line_at, map_file
from snowdock.reading.grid import Grid, GridField
from snowdock.reading.layout.cell_types import WORD, guess_type
from snowdock.reading.layout.edges import find_data, judge_inner_rows
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.second_tables import second_table_evidence, starts_table_among_data
from snowdock.reading.layout.subtotals import USUAL_LABELS
from snowdock.reading.options import option
from snowdock.reading.promises import refuse_if_promised_a_trailer


def read_grids(text: Utf8Text, context: ReadContext) -> list[Grid]:
    try:
        return [CsvGrid(text, context)]
    except DoubtfulLayout as doubt:
        doubt.alternatives = for_head(map_file(text.path)[:32_000]) | doubt.alternatives
        raise


class CsvGrid(ScannedGrid):
    def __init__(self, text: Utf8Text, context: ReadContext, dialect: CsvDialect | None = None) -> None:
        found = self._found = parse_head_and_tail(map_file(text.path), text.start, text.encoding, context, dialect)
        body, self._policy, self._text = found.body, found.policy, text
        super().__init__(text, body, context)
        self.comma_may_be_decimal = body.dialect.separator == ";"
        start, end = find_data(self, found.tail, body.start, body.end, self._policy)
        skipped = {evidence.row.start for evidence in self._policy.skipped}
        self.select(start, end, tuple(sorted(offset for offset in skipped if start <= offset < end)))
        self._check_promises()
        self._record_layout(found)
        seen = {row.start: row for row in (*body.header.body, *found.tail) if row.filled and start <= row.start < end}
        sample = [row for row in seen.values() if self._is_regular(row) and row.start not in skipped]
        # A blank row or a row of words may start a second table. DuckDB would notice neither, but cleaning does.
        gaps = sum(above.end < below.start for above, below in pairwise(sample))
        expected_gaps = 1 if found.has_unread_middle else 0
        if (
            len(sample) < len(seen)
            or gaps > expected_gaps
            or any({guess_type(row.cell(n)) for n in body.cell_types} - {None} == {WORD} for row in sample)
        ):
            self.clean()
        if context.options.skip_footer != 0 and not context.options.max_bad_rows:
            for row in sample[2:-2]:
                if starts_table_among_data(row, body):
                    self._policy.apply(second_table_evidence(row, self._policy.line_of(row), body))
        self.row_bytes = max(1, sum(row.end - row.start for row in sample) // max(1, len(sample)))
        columns = zip(*(row.cells for row in sample), strict=True) if sample else [()] * self._column_count
        self.fields = [
            GridField(header, list(dict.fromkeys(cells)))
            for header, cells in zip(self._headers(), columns, strict=False)
        ]

    def check_after_scan(self) -> None:
        body, options = self._body, self.context.options
        self._check_promises()
        if options.comment == "#" and options.names:
            refuse_changed_fields(body, options)
        if options.quote is None and body.dialect.quote and self.may_contain(body.dialect.quote):
            for evidence in stray_quote_evidence(body):
                self._policy.apply(evidence)
        is_searched = options.totals == "skip" or not self._found.has_unread_middle
        if options.checks_totals and not is_searched and any(map(self.may_contain, USUAL_LABELS)):
            # Another grid does the summing, because this one must keep its bad rows.
            grid = ScannedGrid(self._text, body, self.context)
            judge_inner_rows(grid, self._found.tail, range(body.start, body.end), self._policy, search=True)

    def _check_promises(self) -> None:
        if not any(evidence.kind == "trailer" for evidence in self._policy.skipped):
            refuse_if_promised_a_trailer(self.context)

    def _headers(self) -> list[str]:
        names = self.context.options.names
        headers = self._body.header.cells[: self._column_count]
        if names and not (len(names) == self._column_count or len(names) == len(list(filter(None, headers)))):
            fix = f"Give {option('names')} one name for each column."
            raise Refused(f"the file has {self._column_count} columns, but {len(names)} names are configured", fix=fix)
        if not names and not self._body.header.rows:
            if self._body.start >= self._body.end:
                return []  # A header record and a trailer, with no row between them, show no columns.
            key, count = hint_keys.HEADERLESS_WIDTH, str(self._column_count)
            usual = self.context.learned_hints.setdefault(key, self.context.table_schema.learned_hints.get(key, count))
            if usual != count:
                fix = f"Without a header, the columns cannot be matched. Name them with {option('names')}."
                cause = f"the file has no header, and has {count} columns where earlier files had {usual}"
                raise Refused(cause, fix=fix)
            names = tuple(f"column_{n + 1}" for n in range(max(row.extent for row in self._body.header.body)))
        return [*names, *headers[len(names) :]][: self._column_count]

    def _is_regular(self, row: TextRow) -> bool:
        """Whether the row is well formed and is not a repeated header."""
        body = self._body
        if len(row.cells) != body.width or row.extent > self._column_count or row.badly_quoted:
            return False
        if (last := self._column_count - 1) > 0:
            for heading in body.header.rows:
                same_last_cell = row.cells[last] and row.cells[last].lower() == heading.cell(last).lower()
                if same_last_cell or row.cells == heading.cells:
                    return False
        return not re.search("[\0\udc80-\udcff]", "".join(row.cells))

    def _record_layout(self, found: HeadAndTail) -> None:
        body, options, skipped = self._body, self.context.options, self._policy.skipped
        self.decisions["separator"] = None if body.dialect.separator == NO_SEPARATOR else body.dialect.separator
        self.decisions["header_lines"] = [line_at(body.data, row.start) for row in body.header.rows]
        self.decisions["skipped_lines"], self.skipped_rows = describe_skipped(body, skipped)
        self.record_skipped(found.left_out + count_skipped(body, skipped, found.start, found.end))
        if not (body.header.rows or options.names or options.header_rows == 0 or self.context.table_schema.columns):
            self.context.notices.append(
                f"The first row holds values, so the columns are numbered. To name them, set {option('names')}. "
                f"If that row is the header, set {option('header_rows', 1)}."
            )
