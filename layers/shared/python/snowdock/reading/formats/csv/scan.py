"""Has DuckDB scan the data rows of delimited text.

A large file is scanned directly, while watching for irregular rows. At the first of those, the scan starts again on a
clean copy. A small file is always cleaned first.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import Any

import duckdb

from snowdock.errors import Refused
from snowdock.reading import duckdb_errors, limits
from snowdock.reading.context import ReadContext
from snowdock.reading.encoding.decode import Utf8Text
from snowdock.reading.engine import exact_path, literal, single_threaded
from snowdock.reading.formats.csv.body import CsvBody
from snowdock.reading.formats.csv.clean_copy import CleanCopy, locate_in_copy, make_clean_copy
from snowdock.reading.formats.lines import SMALL_FILE_BYTES, blocks, lines_at, map_file, read_blocks
from snowdock.reading.grid import RowLocation
from snowdock.reading.layout.cell_types import DATE, NUMBER
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.subtotals import USUAL_LABELS
from snowdock.reading.layout.table import TextGrid
from snowdock.reading.options import option

_MAX_BYTES_WITH_EMPTY_LINES_COUNTED = 20 * limits.MB
_LINE_ENDS = {b"\n": r"\n", b"\r\n": r"\r\n", b"\r": r"\r"}


class ScannedGrid(TextGrid):
    trims_values = has_row_text = True

    def __init__(self, text: Utf8Text, body: CsvBody, context: ReadContext) -> None:
        super().__init__(context)
        self._source, self._text_start, self._body = text.path, text.start, body
        self._path: Path | None = None
        self._clean_copy: CleanCopy | None = None
        self._skip_lines = 0
        self._bytes_checked = self._unchecked = False
        self._parallel = not body.dialect.padded_to  # DuckDB cannot pad in parallel around quoted line ends.
        # This sets the size of DuckDB's buffers, so it starts small and is raised only if a row needs it.
        self._max_line_bytes = 2 * limits.MB
        self._column_count, self.layout = body.column_count, body
        self._skipped_outside: Counter[str] = Counter()
        self._absent: set[bytes] = set()

    def count_and_sum(self, start: int, end: int, columns: Sequence[tuple[int, str]]) -> tuple[int, list[Decimal]]:
        self.select(start, end)
        sums_sql = "".join(f", coalesce(sum({_amount_sql(f'c{n}', mark)}), 0)" for n, mark in columns)
        ((count, *sums),) = self.query(lambda source: f"SELECT count(*){sums_sql} FROM {source}")
        return count + len(self.bad_rows), sums

    def select(self, start: int, end: int, subtotals: tuple[int, ...] = ()) -> None:
        """Makes the rows between these byte offsets the ones that queries read, except for the subtotals."""
        if (start, end, subtotals) != (self._body.start, self._body.end, self._body.subtotals):
            self._body = replace(self._body, start=start, end=end, subtotals=subtotals)
            self._forget_copy()

    def may_contain(self, text: str) -> bool:
        """False if a scan has watched for this text and not seen it."""
        return text.encode() not in self._absent

    def record_skipped(self, outside: Counter[str]) -> None:
        """`outside` counts the lines skipped above and below the data. Cleaning adds those within it."""
        self._skipped_outside = outside
        self.decisions["skipped_rows"] = dict(outside + (self._clean_copy.skipped if self._clean_copy else Counter()))

    def _forget_copy(self) -> None:
        if self._path and self._path != self._source:
            self.context.discard(self._path)
        self._path = self._clean_copy = None
        self._skip_lines, self._bytes_checked, self.bad_rows, self._absent = 0, False, [], set()

    @property
    def _is_clean(self) -> bool:
        """Whether every row has been checked in Python. If not, each query must check for irregular rows."""
        return self._clean_copy is not None and not self._clean_copy.skimmed

    def clean(self, *, skim: bool = False) -> bool:
        if self._is_clean:
            return False
        self._forget_copy()
        self._clean_copy = make_clean_copy(self._body, self.context, skim=skim)
        self._path, self.bad_rows = self._clean_copy.path, self._clean_copy.bad_rows
        self._bytes_checked = self._is_clean
        self.record_skipped(self._skipped_outside)
        return True

    def _file_to_scan(self) -> Path:
        """The file itself if it has only a one-line header and data. Otherwise a copy of its data rows."""
        body = self._body
        data, dialect, first = body.data, body.dialect, body.header.rows[:1]
        needs_python = dialect.escape or dialect.comment or dialect.padded_to or body.subtotals
        if self._path is None and (len(data) <= SMALL_FILE_BYTES or needs_python):
            self.clean()
        if self._path is None:
            one_line = re.compile(dialect.regular_row_pattern(body.width, body.width) + re.escape(body.line_end))
            alone = len(body.header.rows) == 1 and first[0].start <= self._text_start
            if alone and one_line.fullmatch(data, first[0].start, body.start) and body.end == len(data):
                self._path, self._skip_lines = self._source, 1
            else:
                self._path = self.context.new_file()
                with self._path.open("wb") as file:
                    file.writelines(blocks(data, body.start, body.end))
        return self._path

    def rows_sql(self) -> str:
        path, body = self._file_to_scan(), self._body
        columns = ", ".join(f"c{n}: 'VARCHAR'" for n in range(body.width))
        if not path.stat().st_size:
            return f"(SELECT {', '.join(f'NULL::VARCHAR AS c{n}' for n in range(body.width))} WHERE false)"
        quote = literal(body.dialect.quote)
        # nullstr is not '': DuckDB would then allow extra empty fields, which hides a row whose values have shifted.
        # Strict mode is the default, and must not be set explicitly: that makes DuckDB 2.0 lose a CRLF file's rows.
        reader = (
            f"read_csv({exact_path(path)}, columns = {{{columns}}}, auto_detect = false, header = false, "
            f"skip = {self._skip_lines}, delim = {literal(body.dialect.separator)}, quote = {quote}, escape = {quote}, "
            f"new_line = '{_LINE_ENDS[body.line_end]}', nullstr = '\n', allow_quoted_nulls = false, "
            f"compression = 'none', hive_partitioning = false, parallel = {self._parallel}, "
            f"null_padding = {bool(body.dialect.padded_to)}, "
            f"max_line_size = {self._max_line_bytes}, buffer_size = {4 * self._max_line_bytes})"
        )
        if self._is_clean or self._unchecked:
            return f"(FROM {reader})"
        check = f"CASE WHEN {self._irregular_row_sql()} THEN {duckdb_errors.STOP_AT_IRREGULAR_ROW} ELSE true END"
        return f"(FROM {reader} WHERE {check})"

    def _irregular_row_sql(self) -> str:
        """A test for rows that DuckDB accepts but that are blank, a repeated header, too wide, or like a subtotal."""
        body = self._body
        cells = ", ".join(f"c{n}" for n in range(body.width))
        tests = [f"CASE WHEN c0 < '!' THEN regexp_full_match(concat({cells}), '\\s*') ELSE false END"]
        tests += [f"c{n} <> ''" for n in range(self._column_count, body.width)]
        if self._record_labels:
            tests.append(" + ".join(f"(c{n} = '')::UTINYINT" for n in self._record_labels) + " > 1")
        for row in body.header.rows if self._column_count > 1 else ():
            # Compare the last heading, because concatenated files have a byte-order mark before the first.
            last = min(row.extent, self._column_count) - 1
            tests.append(f"c{last} = {literal(row.cells[last])}")
            if self._has_space_after_separator(row):
                tests.append(f"c{last} = {literal(' ' + row.cells[last])}")
        if self._column_count > 1 and body.header.rows:
            # Catch a header in another order or case. Test a column of digits if there is one, because a single
            # comparison then shows that a row is not a header.
            digits = (n for n, seen in body.cell_types.items() if seen in (NUMBER, DATE) and n < self._column_count)
            cell = f"c{max(digits, default=self._column_count - 1)}"
            starts_with_letter = f"{cell} >= 'A' OR {cell} BETWEEN ' A' AND '!'"
            words = ", ".join(literal(word.lower()) for row in body.header.rows for word in row.filled)
            tests += [
                f"CASE WHEN {starts_with_letter} THEN list_contains([{words}], lower(trim({cell}))) ELSE false END"
            ]
        return " OR ".join(tests)

    @cached_property
    def _record_labels(self) -> list[int]:
        """Four columns that every record fills and that a subtotal would not, if the table has so many.

        Watching for rows that leave them empty costs a tenth as much as searching the text for a subtotal's label.
        """
        filled = [n for n in self.layout.label_columns if all(row.cell(n) for row in self.layout.header.body)]
        return filled[:2] + filled[-2:] if len(filled) > 3 else []

    def _has_space_after_separator(self, row: TextRow) -> bool:
        return f"{self._body.dialect.separator} ".encode() in self._body.data[row.start : row.end]

    def query(self, statement: Callable[[str], str]) -> list[tuple[Any, ...]]:
        while True:
            skim = False
            try:
                with nullcontext() if self._parallel else single_threaded(self.context.db):
                    if (rows := self._query_and_check_bytes(statement(self.rows_sql()))) is not None:
                        return rows
            except (duckdb.InvalidInputException, duckdb.NotImplementedException) as error:
                if duckdb_errors.is_cast_failure(error):
                    raise
                # Line ends inside quotes can make DuckDB's parallel reader lose track of where rows start.
                if self._parallel and isinstance(error, duckdb.NotImplementedException):
                    self._parallel = False
                    continue
                if self._is_clean and self._max_line_bytes > limits.MAX_ROW_BYTES:
                    raise Refused("the rows cannot be parsed", fix=f"Check {option('separator')}.") from error
                # Skimming finds only malformed rows, so it is no use for an irregular row that DuckDB could parse.
                if self.context.options.max_bad_rows and not self._clean_copy:
                    skim = not duckdb_errors.is_irregular_row(error)
            if not self.clean(skim=skim):
                # Even the clean copy failed, so a row must be longer than DuckDB's buffer.
                self._parallel, self._max_line_bytes = False, 2 * limits.MAX_ROW_BYTES

    def query_unchecked(self, statement: Callable[[str], str]) -> list[tuple[Any, ...]]:
        # Checking for irregular rows makes DuckDB parse every column, although the statement may need only one.
        self._unchecked = True
        try:
            return self.query(statement)
        finally:
            self._unchecked = False

    def _query_and_check_bytes(self, statement: str) -> list[tuple[Any, ...]] | None:
        """Runs the statement while a second thread checks the bytes. Returns None if it finds suspect ones."""
        if self._bytes_checked:
            return self.context.db.execute(statement).fetchall()
        failed = Event()
        with ThreadPoolExecutor(1) as pool:
            suspect = pool.submit(self._has_suspect_bytes, failed)
            try:
                rows = self.context.db.execute(statement).fetchall()
            except BaseException:
                failed.set()
                raise
        self._bytes_checked = not suspect.result()
        return rows if self._bytes_checked else None

    def _has_suspect_bytes(self, stop: Event) -> bool:
        """Looks for what DuckDB accepts but should not: a NUL, or a quote that it misreads.

        It misreads a quote that reopens, as in `"a" "b"`, or that opens after two spaces. It also skips an empty line
        without a word. In a large table with typed columns that is left alone: the search would slow the scan by a
        twentieth, and a second table after such a line causes a cast failure anyway.
        """
        is_large = self._body.end - self._body.start > _MAX_BYTES_WITH_EMPTY_LINES_COUNTED
        empty_line = None if is_large and self._body.cell_types else self._body.line_end * 2
        quote = self._body.dialect.quote.encode()
        before = self._body.line_end
        leads = (quote + b" ", self._body.dialect.separator.encode() + b"  ", before + b"  ")
        misread = [re.compile(re.escape(lead) + b" *+" + re.escape(quote)) for lead in leads]
        signs = (quote + b" " + quote, b"  " + quote)
        labels = {label.encode() for label in USUAL_LABELS}
        absent = {quote} if self._record_labels else {quote, *labels}
        for block in read_blocks(self._source, self._body.start, self._body.end):
            absent = {text for text in absent if not _contains(block, text) and text not in before + block[:64]}
            if stop.is_set() or b"\0" in block or (empty_line and empty_line in before + block):
                return True
            for text in (before + block[:64], block) if quote and quote in block else ():
                # For a few bytes, rfind is the quickest search that Python has.
                if any(text.rfind(sign) >= 0 for sign in signs) and any(one.search(text) for one in misread):
                    return True
            before = block[-64:]
        self._absent = absent | labels if self._record_labels else absent
        return False

    def locate(self, positions: Sequence[int], rows: int) -> list[RowLocation] | None:
        if self._clean_copy and self._is_clean:
            return locate_in_copy(self._body, self._clean_copy, map_file(self._clean_copy.path), positions)
        # If each row is one line, counting line ends locates it far faster than cleaning does. Asking for one line past
        # the last row tests that: it exists only if some row has several lines.
        found = list(lines_at(self._body.data, self._body.start, self._body.end, [*positions, rows]))
        if len(found) == len(positions):
            return found
        self.clean()
        return None


def _contains(block: bytes, text: bytes) -> bool:
    """Searching for one byte is ten times as fast, so first see whether the block has each of them."""
    return all(byte in block for byte in text) and block.rfind(text) >= 0


def _amount_sql(cell: str, mark: str) -> str:
    """Reads a cell as `layout.sums.parse_amount` does."""
    if mark == ":":
        parts = (f"TRY_CAST(split_part({cell}, ':', {-1 - n}) AS DECIMAL(18, 6))" for n in range(3))
        return " + ".join(f"coalesce({part}, 0)::DECIMAL(28, 6) * {60**n}" for n, part in enumerate(parts))
    digits = f"replace(regexp_replace({cell}, '[^0-9{mark}]', '', 'g'), ',', '.')"
    sign = f"CASE WHEN regexp_matches({cell}, '[-−(]') THEN -1 ELSE 1 END"
    plain = cell if mark == "." else f"CASE WHEN NOT contains({cell}, '.') THEN {cell} END"
    return f"coalesce(TRY_CAST({plain} AS DECIMAL(28, 6)), TRY_CAST({digits} AS DECIMAL(28, 6)) * {sign})"
