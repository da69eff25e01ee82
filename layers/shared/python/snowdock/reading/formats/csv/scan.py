"""A table's body as DuckDB reads it: as it is, if it is large; at the first irregular row, from a tidied copy."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

import duckdb

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import Job
from snowdock.reading.encoding.detect import Text
from snowdock.reading.engine import exact_path, literal, single_threaded
from snowdock.reading.formats.csv.clean_copy import Body, Tidied, locate, tidy
from snowdock.reading.formats.csv.dialect import (
    SMALL,
    Record,
    blocks,
    lines_at,
    mapped,
)
from snowdock.reading.grid import MISFIT, Grid, Place
from snowdock.reading.options import option

_IRREGULAR = "an irregular row"
_LINE_ENDS = {b"\n": r"\n", b"\r\n": r"\r\n", b"\r": r"\r"}


class BodyGrid(Grid):
    trims = has_row_text = True

    def __init__(self, text: Text, body: Body, job: Job) -> None:
        super().__init__(job)
        self._source, self._header_end, self._body = text.path, text.start, body
        self._path: Path | None = None
        self._tidied: Tidied | None = None
        self._skip = 0
        self._vetted = self._glancing = False
        self._parallel = True
        # The longest row that is expected sets the size of DuckDB's buffers.
        self._longest = 2 * limits.MB
        self._used = min(len(body.header.cells), body.width)

    def _end_at(self, end: int) -> None:
        self._body = replace(self._body, end=end)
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
        if self._path is None and (len(data) <= SMALL or dialect.escape or dialect.comment):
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
        if self._is_tidy or self._glancing:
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
            worded = f"{cell} >= 'A' OR {cell} BETWEEN ' A' AND '!'"
            words = ", ".join(literal(word.lower()) for row in body.header.rows for word in row.filled)
            tests += [f"CASE WHEN {worded} THEN list_contains([{words}], lower(trim({cell}))) ELSE false END"]
        return " OR ".join(tests)

    def _padded(self, row: Record) -> bool:
        return f"{self._body.dialect.separator} ".encode() in self._body.data[row.start : row.end]

    def query(self, statement: Callable[[str], str]) -> list[tuple[Any, ...]]:
        while True:
            skim = False
            try:
                with nullcontext() if self._parallel else single_threaded(self.job.db):
                    if (rows := self._vetted_query(statement(self.rows_sql()))) is not None:
                        return rows
            except (duckdb.InvalidInputException, duckdb.NotImplementedException) as error:
                if MISFIT in str(error)[:80]:
                    raise
                # Line ends inside quotes can mislead DuckDB's threads as to where rows start.
                if self._parallel and isinstance(error, duckdb.NotImplementedException):
                    self._parallel = False
                    continue
                if self._is_tidy and self._longest > limits.MAX_ROW_BYTES:
                    raise Refused("the rows cannot be parsed", fix=f"Check {option('separator')}.") from error
                skim = bool(self.job.options.max_bad_rows) and not self._tidied and _IRREGULAR not in str(error)[:80]
            if not self.tidy(skim=skim):
                self._parallel, self._longest = False, 2 * limits.MAX_ROW_BYTES

    def glance(self, statement: Callable[[str], str]) -> list[tuple[Any, ...]]:
        # The look for irregular rows needs every column, where the statement may need only one.
        self._glancing = True
        try:
            return self.query(statement)
        finally:
            self._glancing = False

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
        """A NUL; or a quote that DuckDB misreads: one that opens again, as in `"a" "b"`, or opens after two spaces.

        In a table of words, also an empty line, since no value would fail to fit if a second table followed it.
        """
        gap = None if self._body.looks else self._body.line_end * 2
        quote = self._body.dialect.quote.encode()
        before = self._body.line_end
        leads = (quote + b" ", self._body.dialect.separator.encode() + b"  ", before + b"  ")
        misread = [re.compile(re.escape(lead) + b" *+" + re.escape(quote)) for lead in leads]
        signs = (quote + b" " + quote, b"  " + quote)
        for block in blocks(self._body.data, self._body.start, self._body.end):
            if stop.is_set() or b"\0" in block or (gap and gap in before + block):
                return True
            for text in (before + block[:64], block) if quote and quote in block else ():
                # For a few bytes, rfind is the quickest search that Python has.
                if any(text.rfind(sign) >= 0 for sign in signs) and any(one.search(text) for one in misread):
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
