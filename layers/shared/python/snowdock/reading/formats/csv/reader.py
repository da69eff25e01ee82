"""Reads delimited text as a grid: finds its header, cuts off its footer, and samples its rows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from snowdock.errors import Refused
from snowdock.reading import hint_keys
from snowdock.reading.context import ReadContext
from snowdock.reading.encoding.decode import Utf8Text
from snowdock.reading.engine import printable
from snowdock.reading.formats.csv.dialect import NO_SEPARATOR, CsvDialect
from snowdock.reading.formats.csv.head_and_tail import parse_head_and_tail
from snowdock.reading.formats.csv.scan import ScannedGrid
from snowdock.reading.formats.lines import as_text, line_at, map_file
from snowdock.reading.grid import Grid, GridField
from snowdock.reading.layout.cell_types import is_words_in_typed_columns
from snowdock.reading.layout.footers import cut_off_footer
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.second_tables import refuse_header_among_data
from snowdock.reading.layout.totals import refuse_doubtful_totals
from snowdock.reading.options import option

_MAX_RECORDED_LINES = 8


def read_grids(text: Utf8Text, context: ReadContext) -> list[Grid]:
    return [CsvGrid(text, context)]


class CsvGrid(ScannedGrid):
    def __init__(self, text: Utf8Text, context: ReadContext, dialect: CsvDialect | None = None) -> None:
        found = parse_head_and_tail(map_file(text.path), text.start, text.encoding, context, dialect)
        body = found.body
        super().__init__(text, body, context)
        self.comma_may_be_decimal = body.dialect.separator == ";"
        self._record_header()
        if context.options.skip_footer is None:
            for kind, rows in cut_off_footer(found.tail, self).items():
                self._record_skipped(kind, rows)
        seen = {row.start: row for row in (*body.header.body, *found.tail) if row.filled and row.start < self.end}
        sample = list(filter(self._is_regular, seen.values()))
        if context.options.skip_footer is None:
            refuse_doubtful_totals(sample, self)
        # A blank row or a row of words may start a second table. DuckDB would notice neither, but cleaning does.
        gaps = sum(above.end < below.start for above, below in pairwise(sample))
        expected_gaps = 1 if found.has_unread_middle else 0
        if (
            len(sample) < len(seen)
            or gaps > expected_gaps
            or any(is_words_in_typed_columns(row, body.cell_types) for row in sample)
        ):
            self.clean()
        if context.options.header_rows is None and not context.options.max_bad_rows:
            refuse_header_among_data(sample, self)
        self.row_bytes = max(1, sum(row.end - row.start for row in sample) // max(1, len(sample)))
        columns = zip(*(row.cells for row in sample), strict=True) if sample else [()] * self._column_count
        self.fields = [
            GridField(header, list(dict.fromkeys(cells)))
            for header, cells in zip(self._headers(), columns, strict=False)
        ]

    def _headers(self) -> list[str]:
        names = self.context.options.names
        headers = self._body.header.cells[: self._column_count]
        if names and not (len(names) == self._column_count or len(names) == len(list(filter(None, headers)))):
            fix = f"Give {option('names')} one name for each column."
            raise Refused(f"the file has {self._column_count} columns, but {len(names)} names are configured", fix=fix)
        if not names and not self._body.header.rows:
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

    def _record_header(self) -> None:
        header, separator = self._body.header, self._body.dialect.separator
        self.decisions["separator"] = None if separator == NO_SEPARATOR else separator
        self.decisions["header_lines"] = [line_at(self._body.data, row.start) for row in header.rows]
        self._record_skipped("title", header.titles)
        if not header.rows and self.context.options.header_rows is None and not self.context.table_schema.columns:
            self.context.notices.append(
                f"The first row holds values, so the columns are numbered. To name them, set {option('names')}. "
                f"If that row is the header, set {option('header_rows', 1)}."
            )

    def _record_skipped(self, kind: str, rows: Sequence[TextRow]) -> None:
        """Adds the rows to the decisions, so that the audit row shows what was skipped."""
        skipped = self.decisions.setdefault("skipped_lines", [])
        assert isinstance(skipped, list)
        data = self._body.data
        position, line = 0, 1
        for row in rows[:_MAX_RECORDED_LINES]:
            line += line_at(data, row.start, position) - 1
            position = row.start
            text = printable(as_text(data[row.start : row.end][:400]).strip()[:100]).replace("\x1f", " ").strip()
            skipped.append({"line": line, "kind": kind, "text": text})
