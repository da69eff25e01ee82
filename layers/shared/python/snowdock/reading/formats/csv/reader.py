"""Delimited text as a grid: its header, the lines around its table, and a sample of its rows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from snowdock.errors import Refused
from snowdock.reading.context import Job
from snowdock.reading.encoding.detect import Text
from snowdock.reading.engine import printable
from snowdock.reading.formats.csv.clean_copy import second_table
from snowdock.reading.formats.csv.dialect import (
    NO_SEPARATOR,
    Dialect,
    Record,
    as_text,
    line_at,
    mapped,
)
from snowdock.reading.formats.csv.head_and_tail import outline
from snowdock.reading.formats.csv.scan import BodyGrid
from snowdock.reading.grid import Field
from snowdock.reading.layout.cell_types import WORD, Looks, look
from snowdock.reading.layout.footers import could_be_data, find_footer, looks_like_note
from snowdock.reading.layout.totals import first_subtotal, holds, unknown_total
from snowdock.reading.options import option

_MOST_RECORDED = 8
_KEPT_TOTAL = (
    "The last row is labelled like a total or a trailer, but does not match the rows above, so it was loaded as data. "
    f"{option('skip_footer')} settles it."
)
_SKIPPED_NOTE = (
    f"A row at the end reads like a footnote, and was skipped. If it is data, set {option('skip_footer', 0)}."
)


class DelimitedGrid(BodyGrid):
    def __init__(self, text: Text, job: Job, dialect: Dialect | None = None) -> None:
        found = outline(mapped(text.path), text.start, text.encoding, job, dialect)
        body = found.body
        super().__init__(text, body, job)
        self.comma_may_be_decimal = body.dialect.separator == ";"
        self._describe_head()
        self._take_off_footer(found.tail)
        seen = {row.start: row for row in (*body.header.body, *found.tail) if row.filled and row.start < self._body.end}
        sample = list(filter(self._is_ordinary, seen.values()))
        if job.options.skip_footer is None:
            self._refuse_doubtful_sums(sample)
        # A gap or a row of words may be where a second table starts, and DuckDB would notice neither.
        gaps = sum(above.end < below.start for above, below in pairwise(sample))
        if len(sample) < len(seen) or gaps > found.unread_gaps or any(_is_words(row, body.looks) for row in sample):
            self.tidy()
        if job.options.header_rows is None and not job.options.max_bad_rows and len(body.looks) > 1:
            for row in sample[2:-2]:
                if _is_words(row, body.looks) and len(set(row.filled)) == self._used and all(map(look, row.filled)):
                    raise second_table(line_at(body.data, row.start))
        self.row_bytes = max(1, sum(row.end - row.start for row in sample) // max(1, len(sample)))
        columns = zip(*(row.cells for row in sample), strict=True) if sample else [()] * self._used
        self.fields = [Field(head, list(dict.fromkeys(cells))) for head, cells in zip(self._headers(), columns)]  # noqa: B905

    def _headers(self) -> list[str]:
        names = self.job.options.names
        headers = self._body.header.cells[: self._used]
        if names and not (len(names) == self._used or len(names) == len(list(filter(None, headers)))):
            fix = f"Give {option('names')} one name for each column."
            raise Refused(f"the file has {self._used} columns, but {len(names)} names are configured", fix=fix)
        if not names and not self._body.header.rows:
            self.job.learned_hints.setdefault(
                "fields", self.job.table_schema.learned_hints.get("fields", str(self._used))
            )
            if (usual := self.job.learned_hints["fields"]) != str(self._used):
                fix = f"Nothing shows which column is which. Name them with {option('names')}."
                raise Refused(f"the file has no header, and {self._used} columns where others had {usual}", fix=fix)
            names = tuple(f"column_{n + 1}" for n in range(max(row.extent for row in self._body.header.body)))
        return [*names, *headers[len(names) :]][: self._used]

    def _is_ordinary(self, row: Record) -> bool:
        body = self._body
        if len(row.cells) != body.width or row.extent > self._used or row.badly_quoted:
            return False
        headings = (heading.cell(self._used - 1).lower() for heading in body.header.rows if self._used > 1)
        repeats = row.cells[self._used - 1].lower() in filter(None, headings)
        repeats = repeats or (self._used > 1 and any(row.cells == heading.cells for heading in body.header.rows))
        return not repeats and not re.search("[\0\udc80-\udcff]", "".join(row.cells))

    def _describe_head(self) -> None:
        header, separator = self._body.header, self._body.dialect.separator
        self.decisions["separator"] = None if separator == NO_SEPARATOR else separator
        self.decisions["header_lines"] = [line_at(self._body.data, row.start) for row in header.rows]
        self._record("title", header.titles)
        if not header.rows and self.job.options.header_rows is None and not self.job.table_schema.columns:
            self.job.notices.append(
                f"The first row holds values, so the columns are numbered. {option('names')} names them; "
                f"{option('header_rows', 1)} takes that row as the header."
            )

    def _record(self, kind: str, rows: Sequence[Record]) -> None:
        skipped = self.decisions.setdefault("skipped_lines", [])
        assert isinstance(skipped, list)
        data = self._body.data
        position, line = 0, 1
        for row in rows[:_MOST_RECORDED]:
            line += line_at(data, row.start, position) - 1
            position = row.start
            text = printable(as_text(data[row.start : row.end][:400]).strip()[:100]).replace("\x1f", " ").strip()
            skipped.append({"line": line, "kind": kind, "text": text})

    def _take_off_footer(self, tail: list[Record]) -> None:
        whole = self._body
        data_rows: frozenset[int] = frozenset()
        while self.job.options.skip_footer is None:
            footer, claims = find_footer(tail, whole, data_rows)
            self._end_at(footer[0].start if footer else whole.end)
            for claim in claims:
                true, rows = holds(claim, self)
                if true:
                    continue
                if claim.could_be_data:
                    data_rows |= {claim.row.start}
                    self.job.notices += [_KEPT_TOTAL] * claim.labelled
                    break
                cause = "the totals row does not add up" if claim.sums else f"the trailer does not count {rows} rows"
                fix = f"Rows may be missing: ask the sender. To skip the line unchecked, set {option('skip_footer')}."
                raise Refused(cause, fix=fix, line=line_at(whole.data, claim.row.start))
            else:
                last = tail[: len(tail) - len(footer)][-1:]
                if last and looks_like_note(last[0], whole):
                    fix = f"Set {option('skip_footer')} to the number of lines to skip, or to 0 if it is data."
                    line = line_at(whole.data, last[0].start)
                    raise Refused("the row looks like a footnote, but no blank row sets it apart", fix=fix, line=line)
                kinds = {claim.row.start: claim.kind for claim in claims}
                notes = [row for row in footer if row.filled and row.start not in kinds]
                self.job.notices += [_SKIPPED_NOTE] * any(could_be_data(row, whole) for row in notes)
                for kind in ("totals", "trailer", "footnote"):
                    self._record(
                        kind, [row for row in footer if row.filled and kinds.get(row.start, "footnote") == kind]
                    )
                return

    def _refuse_doubtful_sums(self, rows: Sequence[Record]) -> None:
        """Loaded as data they would be counted twice, but some tables are meant to have such rows."""
        whole, setting = self._body, option("skip_footer")
        if row := first_subtotal(rows):
            fix = (
                f"Ask the sender to leave subtotals out. To load every row, totals too, set {option('skip_footer', 0)}."
            )
            raise Refused("the row is a subtotal of those above it", fix=fix, line=line_at(whole.data, row.start))
        if rows and (claim := unknown_total(rows[-1], rows[:-1])):
            self._end_at(claim.row.start)
            if holds(claim, self)[0]:
                fix = f"If it is a totals row, set {setting} to the number of lines to skip; if it is data, to 0."
                line = line_at(whole.data, claim.row.start)
                raise Refused("the last row's numbers are the sums of the rows above", fix=fix, line=line)
            self._end_at(whole.end)


def _is_words(row: Record, looks: Looks) -> bool:
    seen = filter(None, (look(row.cell(index)) for index in looks))
    return next(seen, None) == WORD and all(other == WORD for other in seen)
