"""Delimited text as a grid. DuckDB reads a large file as it is; at the first irregular row, it gets a tidied copy."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from threading import Event
from typing import Any

import duckdb

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.decode import Text
from snowdock.reading.engine import exact_path, literal, printable
from snowdock.reading.job import Job
from snowdock.reading.options import option
from snowdock.reading.tables.claims import first_subtotal, holds, unknown_total
from snowdock.reading.tables.evidence import WORD, Looks, look
from snowdock.reading.tables.footer import could_be_data, find_footer, looks_like_note
from snowdock.reading.tables.grid import Field, Grid, Place
from snowdock.reading.tables.outline import outline
from snowdock.reading.tables.records import (
    NO_SEPARATOR,
    SMALL,
    Dialect,
    Record,
    as_text,
    blocks,
    line_at,
    lines_at,
    mapped,
)
from snowdock.reading.tables.tidy import Tidied, locate, second_table, tidy

_MOST_RECORDED = 8
_IRREGULAR = "an irregular row"
_KEPT_TOTAL = (
    "The last row is labelled like a total or a trailer, but does not match the rows above, so it was loaded as data. "
    f"{option('skip_footer')} settles it."
)
_SKIPPED_NOTE = (
    f"A row at the end reads like a footnote, and was skipped. If it is data, set {option('skip_footer', 0)}."
)
_LINE_ENDS = {b"\n": r"\n", b"\r\n": r"\r\n", b"\r": r"\r"}


class DelimitedGrid(Grid):
    trims = has_row_text = True

    def __init__(self, text: Text, job: Job, dialect: Dialect | None = None) -> None:
        super().__init__(job)
        self._source = text.path
        found = outline(mapped(text.path), text.start, text.encoding, job, dialect)
        self._body = body = found.body
        self._path: Path | None = None
        self._tidied: Tidied | None = None
        self._skip = 0
        self._vetted = False
        self._parallel = True
        # The longest row that is expected sets the size of DuckDB's buffers.
        self._longest = 2 * limits.MB
        self._used = min(len(body.header.cells), body.width)
        self._header_end = text.start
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
            self.job.memory.setdefault("fields", self.job.shape.memory.get("fields", str(self._used)))
            if (usual := self.job.memory["fields"]) != str(self._used):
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
        if not header.rows and self.job.options.header_rows is None and not self.job.shape.columns:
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
            self._body = replace(whole, end=footer[0].start) if footer else whole
            self._forget_copy()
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
            fix = f"Ask the sender to leave subtotals out. To load them as data, set {option('skip_footer', 0)}."
            raise Refused("the row is a subtotal of those above it", fix=fix, line=line_at(whole.data, row.start))
        if rows and (claim := unknown_total(rows[-1], rows[:-1])):
            self._body = replace(whole, end=claim.row.start)
            self._forget_copy()
            if holds(claim, self)[0]:
                fix = f"If it is a totals row, set {setting} to the number of lines to skip; if it is data, to 0."
                line = line_at(whole.data, claim.row.start)
                raise Refused("the last row's numbers are the sums of the rows above", fix=fix, line=line)
            self._body = whole
            self._forget_copy()

    def _forget_copy(self) -> None:
        if self._path and self._path != self._source:
            self.job.discard(self._path)
        self._path, self._tidied, self._skip, self._vetted, self.bad_rows = None, None, 0, False, []

    @property
    def _is_tidy(self) -> bool:
        """Whether the grammar has passed every row. If not, each query must look out for irregular ones."""
        return self._tidied is not None and not self._tidied.skimmed

    def tidy(self, *, skim: bool = False) -> bool:
        if self._is_tidy:
            return False
        self._forget_copy()
        self._tidied = tidy(self._body, self.job, skim=skim)
        self._path, self._vetted, self.bad_rows = self._tidied.path, self._is_tidy, self._tidied.bad_rows
        self.decisions["skipped_rows"] = dict(self._tidied.skipped)
        return True

    def _prepare(self) -> Path:
        """The file that DuckDB is to read: the text itself if the table is all of it, else a copy of the body."""
        body = self._body
        data, dialect, first = body.data, body.dialect, body.header.rows[:1]
        padded_quotes = dialect.quote and f"  {dialect.quote}".encode() in data[body.start : body.start + SMALL]
        if self._path is None and (len(data) <= SMALL or dialect.escape or dialect.comment or padded_quotes):
            self.tidy()
        if self._path is None:
            one_line = re.compile(dialect.regular_record(body.width, body.width) + re.escape(body.line_end))
            alone = len(body.header.rows) == 1 and first[0].start <= self._header_end
            if alone and one_line.fullmatch(data, first[0].start, body.start) and body.end == len(data):
                self._path, self._skip = self._source, 1
            else:
                self._path = self.job.new_file()
                with self._path.open("wb") as file:
                    file.writelines(blocks(data, body.start, body.end))
        return self._path

    def rows_sql(self) -> str:
        path, body = self._prepare(), self._body
        columns = ", ".join(f"c{n}: 'VARCHAR'" for n in range(body.width))
        if not path.stat().st_size:
            return f"(SELECT {', '.join(f'NULL::VARCHAR AS c{n}' for n in range(body.width))} WHERE false)"
        quote = literal(body.dialect.quote)
        # With '' as its null, DuckDB would let a row have extra empty fields, which hides a value pushed one along.
        # Strict mode is the default, and must not be named: that makes DuckDB 2.0 lose the rows of a CRLF file.
        reader = (
            f"read_csv({exact_path(path)}, columns = {{{columns}}}, auto_detect = false, header = false, "
            f"skip = {self._skip}, delim = {literal(body.dialect.separator)}, quote = {quote}, escape = {quote}, "
            f"new_line = '{_LINE_ENDS[body.line_end]}', nullstr = '\n', allow_quoted_nulls = false, "
            f"compression = 'none', hive_partitioning = false, parallel = {self._parallel}, "
            f"max_line_size = {self._longest}, buffer_size = {4 * self._longest})"
        )
        if self._is_tidy:
            return f"(FROM {reader})"
        return f"(FROM {reader} WHERE CASE WHEN {self._irregular()} THEN error('{_IRREGULAR}') ELSE true END)"

    def _irregular(self) -> str:
        """Rows that DuckDB takes but that are no data: blank, a header again, or longer than the header."""
        body = self._body
        cells = ", ".join(f"c{n}" for n in range(body.width))
        tests = [f"CASE WHEN c0 < '!' THEN regexp_full_match(concat({cells}), '\\s*') ELSE false END"]
        tests += [f"c{n} <> ''" for n in range(self._used, body.width)]
        for row in body.header.rows if self._used > 1 else ():
            # The last word, since files that were joined end to end have a byte-order mark before the first.
            last = min(row.extent, self._used) - 1
            tests += [f"c{last} = {literal(pad + row.cells[last])}" for pad in ("", " ")[: 1 + self._padded(row)]]
        if self._used > 1 and body.header.rows:
            # A header in another order or case. In a column of digits, one comparison rules it out.
            digits = (n for n, seen in body.looks.items() if seen in ("number", "date") and n < self._used)
            cell = f"c{max(digits, default=self._used - 1)}"
            words = ", ".join(literal(word.lower()) for row in body.header.rows for word in row.filled)
            tests += [f"CASE WHEN {cell} >= 'A' THEN list_contains([{words}], lower({cell})) ELSE false END"]
        return " OR ".join(tests)

    def _padded(self, row: Record) -> bool:
        return f"{self._body.dialect.separator} ".encode() in self._body.data[row.start : row.end]

    def query(self, statement: Callable[[str], str]) -> list[tuple[Any, ...]]:
        while True:
            skim = False
            try:
                if (rows := self._vetted_query(statement(self.rows_sql()))) is not None:
                    return rows
            except (duckdb.InvalidInputException, duckdb.NotImplementedException) as error:
                # Line ends inside quotes can mislead DuckDB's threads as to where rows start.
                if self._parallel and isinstance(error, duckdb.NotImplementedException):
                    self._parallel = False
                    continue
                if self._is_tidy and self._longest > limits.MAX_ROW_BYTES:
                    raise Refused("the rows cannot be parsed", fix=f"Check {option('separator')}.") from error
                skim = bool(self.job.options.max_bad_rows) and not self._tidied and _IRREGULAR not in str(error)[:80]
            if not self.tidy(skim=skim):
                self._parallel, self._longest = False, 2 * limits.MAX_ROW_BYTES

    def _vetted_query(self, statement: str) -> list[tuple[Any, ...]] | None:
        """The result; or None if the bytes, which are searched meanwhile, have something that DuckDB lets pass."""
        if self._vetted:
            return self.job.db.execute(statement).fetchall()
        failed = Event()
        with ThreadPoolExecutor(1) as pool:
            suspect = pool.submit(self._has_suspect_bytes, failed)
            try:
                rows = self.job.db.execute(statement).fetchall()
            except BaseException:
                failed.set()
                raise
        self._vetted = not suspect.result()
        return rows if self._vetted else None

    def _has_suspect_bytes(self, stop: Event) -> bool:
        """A NUL; or a quote that opens again after closing, as in `"a" "b"`, which DuckDB reads as `a b`.

        In a table of words, also an empty line, since no value would fail to fit if a second table followed it.
        """
        gap = None if self._body.looks else self._body.line_end * 2
        quote = self._body.dialect.quote.encode()
        reopened = re.compile(b"%s  *+%s" % (re.escape(quote), re.escape(quote)))
        before = b""
        for block in blocks(self._body.data, self._body.start, self._body.end):
            if stop.is_set() or b"\0" in block or (gap and gap in before + block):
                return True
            if quote and quote in block and (reopened.search(block) or reopened.search(before + block[:64])):
                return True
            before = block[-64:]
        return False

    def locate(self, positions: Sequence[int], rows: int) -> list[Place] | None:
        if self._tidied and self._is_tidy:
            return locate(self._body, self._tidied, mapped(self._tidied.path), positions)
        # Where each line is a row, counting line ends finds one, which is far quicker than tidying.
        found = list(lines_at(self._body.data, self._body.start, self._body.end, [*positions, rows]))
        if len(found) == len(positions):
            return found
        self.tidy()
        return None


def _is_words(row: Record, looks: Looks) -> bool:
    seen = filter(None, (look(row.cell(index)) for index in looks))
    return next(seen, None) == WORD and all(other == WORD for other in seen)
