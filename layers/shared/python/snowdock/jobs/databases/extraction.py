"""Streams a query's rows into typed Parquet parts. One piece is converted while the next is fetched."""

from __future__ import annotations

import glob
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import count, islice
from pathlib import Path
from typing import Any

import duckdb

from snowdock.columns import Column
from snowdock.errors import Refused, SnowdockError
from snowdock.jobs.databases import cast_sql
from snowdock.jobs.databases.column_mapping import ColumnMapping
from snowdock.jobs.databases.database import MAX_LINE_BYTES, Database, OutOfTime
from snowdock.jobs.databases.statements import BoundStatement
from snowdock.loading.duckdb.sql import DuckDBDialect
from snowdock.reading.result import Part

PIECE_BYTES = 32 * 2**20
BATCH_BYTES, MAX_BATCH_ROWS = 2**20, 2000
SQL = DuckDBDialect("")


def extract(
    database: Database,
    query: BoundStatement,
    mappings: Sequence[ColumnMapping],
    folder: Path,
    constants: Mapping[str, str],
    put_part: Callable[[Part], None],
    piece_bytes: int = PIECE_BYTES,
) -> tuple[Column, ...]:
    """Calls `put_part` with each part, in order, on another thread. Gives the columns. Raises Refused or OutOfTime."""
    rows = database.rows(query, [mapping.source for mapping in mappings])
    with closing(Converter(database, mappings, folder, constants)) as converter, ThreadPoolExecutor(1) as thread:
        converting: Future[None] | None = None
        with database.classifying_errors(), closing(rows):
            for piece in _pieces(database, rows, folder, piece_bytes):
                if converting:
                    converting.result()
                converting = thread.submit(lambda piece: put_part(converter.convert(piece)), piece)
        if converting:
            converting.result()
        return converter.columns()


def _pieces(database: Database, rows: Iterator[Any], folder: Path, piece_bytes: int) -> Iterator[Part]:
    batch_rows = 1
    for number in count():
        path, total = folder / f"{number}.rows", 0
        with path.open("wb") as file:
            while file.tell() < piece_bytes and (batch := list(islice(rows, batch_rows))):
                size = file.write(database.encode(batch))
                if size > MAX_LINE_BYTES and max(len(database.encode([row])) for row in batch) > MAX_LINE_BYTES:
                    raise Refused(f"a row has more than {MAX_LINE_BYTES:,} bytes", fix="Leave its largest column out.")
                if database.seconds_left() <= 0:
                    raise OutOfTime("The time ran out before all rows were fetched.")
                total += len(batch)
                # Larger rows make smaller batches, so that a table of documents takes no more memory than any other.
                batch_rows = min(len(batch) * BATCH_BYTES // size + 1, 2 * batch_rows, MAX_BATCH_ROWS)
        if not total:
            return
        yield Part(path, total)


class Converter:
    def __init__(
        self, database: Database, mappings: Sequence[ColumnMapping], folder: Path, constants: Mapping[str, str]
    ) -> None:
        self._mappings, self._scan = mappings, database.scan(len(mappings))
        named = dict(
            zip((mapping.column.name for mapping in mappings), cast_sql.cast_expressions(mappings), strict=True)
        )
        named |= {name: SQL.text(value) for name, value in constants.items()}
        self._select = ", ".join(f"{value} AS {SQL.quote(name)}" for name, value in named.items())
        self._digits = {n: (0, 0) for n, mapping in enumerate(mappings) if mapping.is_unsized_number}
        self._duckdb = duckdb.connect(
            config={"autoinstall_known_extensions": False, "threads": 1, "temp_directory": str(folder / "spill")}
        )
        self._duckdb.execute("SET enable_progress_bar = false")

    def convert(self, piece: Part) -> Part:
        path, file = piece.path.with_suffix(".parquet"), {"file": glob.escape(str(piece.path))}
        try:
            copy = f"COPY (SELECT {self._select} FROM ({self._scan})) TO {SQL.text(str(path))} (FORMAT parquet)"
            [(rows,)] = self._duckdb.execute(copy, file).fetchall()
            if self._digits:
                self._measure(file)
        except duckdb.Error as error:
            # DuckDB's own message is left out, because it would quote the row.
            unknown = SnowdockError(f"The rows could not be converted ({type(error).__name__}).")
            raise cast_sql.explain_failed_check(str(error), self._mappings) or unknown from None
        if rows != piece.rows:
            raise SnowdockError(f"{piece.rows:,} rows were fetched, but {rows:,} were converted.")
        piece.path.unlink()
        return Part(path, rows)

    def columns(self) -> tuple[Column, ...]:
        return tuple(
            m.sized(*self._digits[n]) if m.is_unsized_number else m.column for n, m in enumerate(self._mappings)
        )

    def close(self) -> None:
        self._duckdb.close()

    def _measure(self, file: dict[str, str]) -> None:
        measures = ", ".join(f"[{cast_sql.digit_counts(n)}]" for n in self._digits)
        [seen] = self._duckdb.execute(f"SELECT {measures} FROM ({self._scan})", file).fetchall()
        for (n, (whole, decimals)), (new_whole, new_decimals) in zip(list(self._digits.items()), seen, strict=True):
            self._digits[n] = max(whole, new_whole or 0), max(decimals, new_decimals or 0)
        self.columns()  # refuses too many digits now, instead of after the last row
