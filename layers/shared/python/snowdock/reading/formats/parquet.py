"""Parquet. A column keeps its type, and goes through text only if the table has another type for it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import duckdb

from snowdock.columns import MAX_DIGITS, ColumnType, Kind
from snowdock.errors import Refused, is_disk_full
from snowdock.reading import duckdb_errors, limits
from snowdock.reading.context import ReadContext
from snowdock.reading.engine import exact_path, identifier, single_threaded
from snowdock.reading.formats.parquet_faults import explain_failure
from snowdock.reading.grid import Grid, GridField, RowLocation, ValueKind, check_width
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
    r"TIMESTAMP WITH TIME ZONE": ColumnType(Kind.TIMESTAMP_TZ, scale=6),
    r"TIMESTAMPTZ_NS": ColumnType(Kind.TIMESTAMP_TZ, scale=9),
    r"BLOB": ColumnType(Kind.BINARY),
    r'"?NULL"?': ColumnType(Kind.UNTYPED),
}
_MAX_ROW_GROUP_CELLS = 15_000_000  # one thread reads a row group, so larger ones are read single-threaded
_NOT_THE_FILES_FAULT = (duckdb.OutOfMemoryException, duckdb.InterruptException)
_NESTED = re.compile(r"(STRUCT|MAP|UNION|TUPLE)\(.*|.*\]|JSON|VARIANT", re.DOTALL)


def read_grids(path: Path, context: ReadContext) -> list[Grid]:
    return [ParquetGrid(path, context)]


class ParquetGrid(Grid):
    def __init__(self, path: Path, context: ReadContext) -> None:
        super().__init__(context)
        self._reader = f"read_parquet({exact_path(path)}, hive_partitioning = false)"
        self._columns: list[str] = []
        self._path, self._has_read_schema = path, False
        described = self._run(f"DESCRIBE FROM {self._reader}")
        self._has_read_schema = True
        check_width(len(described))
        ((rows, groups),) = self._run(f"SELECT num_rows, num_row_groups FROM parquet_file_metadata({exact_path(path)})")
        self._has_large_groups = rows * len(described) > groups * _MAX_ROW_GROUP_CELLS
        if rows * len(described) > limits.MAX_UNPACKED_BYTES:
            raise too_large("unpacked, the file", limits.MAX_UNPACKED_BYTES)
        # DuckDB would read such wide decimals as floats, and lose digits.
        if wide := self._run(f"SELECT name FROM parquet_schema({exact_path(path)}) WHERE precision > {MAX_DIGITS}"):
            fix = "Ask the sender for a narrower decimal, or for text."
            raise Refused(f"a decimal has more than {MAX_DIGITS} digits", fix=fix, column=column_name(wide[0][0]))
        short = self._short_integers([name for name, duckdb_type, *_ in described if duckdb_type == "BIGINT"])
        for index, (name, duckdb_type, *_) in enumerate(described):
            self._add_field(index, name, "INTEGER" if name in short else duckdb_type)
        texts = ", ".join(f"left(c{n}, 100)" for n in range(len(self.fields)))
        sample = self.query(lambda rows: f"SELECT {texts} FROM {rows} LIMIT 50")
        for field, values in zip(self.fields, zip(*sample, strict=True), strict=False):
            field.samples = [value for value in values if value is not None]
        self.row_bytes = 10 * len(self.fields)

    def _short_integers(self, names: list[str]) -> set[str]:
        """The BIGINT columns whose values fit in 18 digits. A 19-digit decimal is several times slower to load."""
        tests = [f"min({name}) > -1e18 AND max({name}) < 1e18" for name in map(identifier, names)]
        (fits,) = self._run(f"SELECT {', '.join(tests)} FROM {self._reader}") if names else [()]
        return {name for name, short in zip(names, fits, strict=True) if short is not False}

    def _add_field(self, index: int, name: str, duckdb_type: str) -> None:
        value = identifier(name)
        column_type = next(
            (column_type for pattern, column_type in _TYPES.items() if re.fullmatch(pattern, duckdb_type)), None
        )
        if decimal := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", duckdb_type):
            column_type = ColumnType(Kind.NUMBER, int(decimal[1]), int(decimal[2]))
        if _NESTED.fullmatch(duckdb_type):
            field, text = GridField(name, value_kind=ValueKind.NESTED), f"nullif({value}::JSON::VARCHAR, 'null')"
        else:
            field, text = (
                GridField(name, value_kind=ValueKind.TYPED if column_type else ValueKind.TEXT, stored_type=column_type),
                f"{value}::VARCHAR",
            )
        self._columns.append(f"{text} AS c{index}")
        if column_type and field.stored_type:
            # Cast a 32-bit float through text, so that 0.1 does not become 0.10000000149.
            self._columns.append(f"{text if duckdb_type == 'FLOAT' else value}::{sql_type(column_type)} AS n{index}")
        self.fields.append(field)

    def rows_sql(self) -> str:
        return f"(SELECT {', '.join(self._columns)} FROM {self._reader})"

    def query(self, statement: Callable[[str], str]) -> list[tuple[Any, ...]]:
        with single_threaded(self.context.db) if self._has_large_groups else nullcontext():
            return self._run(statement(self.rows_sql()))

    def _run(self, statement: str) -> list[tuple[Any, ...]]:
        try:
            return self.context.db.execute(statement).fetchall()
        except (duckdb.Error, UnicodeError) as error:
            if duckdb_errors.is_cast_failure(error) or is_disk_full(error) or isinstance(error, _NOT_THE_FILES_FAULT):
                raise
            raise explain_failure(self._path, error, has_read_schema=self._has_read_schema) from error

    def locate(self, positions: Sequence[int], rows: int) -> list[RowLocation]:
        return [(position + 1, "") for position in positions]
