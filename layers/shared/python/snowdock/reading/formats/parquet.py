"""Parquet as a grid. Its types are kept; a column is spelt as text only where the table wants another type."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import duckdb

from snowdock.columns import MAX_DIGITS, ColumnType, Kind
from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import Job
from snowdock.reading.engine import exact_path, identifier, single_threaded
from snowdock.reading.grid import MISFIT, Cells, Field, Grid, Place, check_width
from snowdock.reading.names import column_name
from snowdock.reading.types.cast_plan import sql_type
from snowdock.reading.unpack import too_large

_TYPES = {
    r"BOOLEAN": ColumnType(Kind.BOOLEAN),
    r"U?(TINY|SMALL)INT|U?INTEGER": ColumnType(Kind.NUMBER, 18),
    r"BIGINT": ColumnType(Kind.NUMBER, 19),
    r"UBIGINT": ColumnType(Kind.NUMBER, 20),
    r"FLOAT|DOUBLE": ColumnType(Kind.FLOAT),
    r"DATE": ColumnType(Kind.DATE),
    r"TIME": ColumnType(Kind.TIME, scale=6),
    r"TIME_NS": ColumnType(Kind.TIME, scale=9),
    r"TIMESTAMP(_S|_MS)?": ColumnType(Kind.TIMESTAMP, scale=6),
    r"TIMESTAMP_NS": ColumnType(Kind.TIMESTAMP, scale=9),
    r"TIMESTAMP WITH TIME ZONE": ColumnType(Kind.INSTANT, scale=6),
    r"TIMESTAMPTZ_NS": ColumnType(Kind.INSTANT, scale=9),
    r"BLOB": ColumnType(Kind.BINARY),
    r'"?NULL"?': ColumnType(Kind.UNTYPED),
}
_MOST_GROUP_CELLS = 15_000_000  # only one thread can read a row group
_NESTED = re.compile(r"(STRUCT|MAP|UNION|TUPLE)\(.*|.*\]|JSON|VARIANT", re.DOTALL)


class ParquetGrid(Grid):
    def __init__(self, path: Path, job: Job) -> None:
        super().__init__(job)
        self._reader = f"read_parquet({exact_path(path)}, hive_partitioning = false)"
        self._columns: list[str] = []
        described = self._run(f"DESCRIBE FROM {self._reader}")
        check_width(len(described))
        ((rows, groups),) = self._run(f"SELECT num_rows, num_row_groups FROM parquet_file_metadata({exact_path(path)})")
        self._has_large_groups = rows * len(described) > groups * _MOST_GROUP_CELLS
        if rows * len(described) > limits.MAX_UNPACKED_BYTES:
            raise too_large("unpacked, the file", limits.MAX_UNPACKED_BYTES)
        # DuckDB would read these as floats.
        if wide := self._run(f"SELECT name FROM parquet_schema({exact_path(path)}) WHERE precision > {MAX_DIGITS}"):
            fix = "Ask the sender for a narrower decimal, or for text."
            raise Refused(f"a decimal has more than {MAX_DIGITS} digits", fix=fix, column=column_name(wide[0][0]))
        short = self._short_integers([name for name, stored, *_ in described if stored == "BIGINT"])
        for index, (name, stored, *_) in enumerate(described):
            self._add(index, name, "INTEGER" if name in short else stored)
        texts = ", ".join(f"left(c{n}, 100)" for n in range(len(self.fields)))
        sample = self.query(lambda rows: f"SELECT {texts} FROM {rows} LIMIT 50")
        for field, values in zip(self.fields, zip(*sample, strict=True), strict=False):
            field.samples = [value for value in values if value is not None]
        self.row_bytes = 10 * len(self.fields)

    def _short_integers(self, names: list[str]) -> set[str]:
        """Those that do not need the 19th digit, which would make them several times slower to load."""
        tests = [f"min({name}) > -1e18 AND max({name}) < 1e18" for name in map(identifier, names)]
        (fits,) = self._run(f"SELECT {', '.join(tests)} FROM {self._reader}") if names else [()]
        return {name for name, short in zip(names, fits, strict=True) if short is not False}

    def _add(self, index: int, name: str, stored: str) -> None:
        value = identifier(name)
        kept = next((kept for pattern, kept in _TYPES.items() if re.fullmatch(pattern, stored)), None)
        if decimal := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", stored):
            kept = ColumnType(Kind.NUMBER, int(decimal[1]), int(decimal[2]))
        if _NESTED.fullmatch(stored):
            field, text = Field(name, cells=Cells.NESTED), f"nullif({value}::JSON::VARCHAR, 'null')"
        else:
            field, text = Field(name, cells=Cells.TYPED if kept else Cells.TEXT, stored=kept), f"{value}::VARCHAR"
        self._columns.append(f"{text} AS c{index}")
        if kept and field.stored:
            # By way of its text, a 32-bit 0.1 stays 0.1.
            self._columns.append(f"{text if stored == 'FLOAT' else value}::{sql_type(kept)} AS n{index}")
        self.fields.append(field)

    def rows_sql(self) -> str:
        return f"(SELECT {', '.join(self._columns)} FROM {self._reader})"

    def query(self, statement: Callable[[str], str]) -> list[tuple[Any, ...]]:
        with single_threaded(self.job.db) if self._has_large_groups else nullcontext():
            return self._run(statement(self.rows_sql()))

    def _run(self, statement: str) -> list[tuple[Any, ...]]:
        try:
            return self.job.db.execute(statement).fetchall()
        except (duckdb.Error, UnicodeError) as error:
            if MISFIT in str(error)[:80] or "No space left" in str(error):
                raise
            cause = "the Parquet file is cut short, corrupt or encrypted"
            raise Refused(cause, fix="Ask the sender for it again.") from error

    def locate(self, positions: Sequence[int], rows: int) -> list[Place]:
        return [(position + 1, "") for position in positions]
