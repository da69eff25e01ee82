"""DuckDB's SQL."""

from __future__ import annotations

import glob
import json
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from snowdock.columns import MAX_DIGITS, SINGLE_DIGITS, Column, ColumnType, Kind
from snowdock.loading.dialect import Dialect, Value, format_value, keys_equal
from snowdock.loading.model import TableName
from snowdock.loading.table import StoredColumn, Table

FAST_DIGITS = 18  # what 64 bits hold; wider decimals are several times slower
NAME_PART_MACRO = "CREATE OR REPLACE TEMP MACRO name_part(name, mark, n) AS string_split(name, mark)[n]"
"""A faster SPLIT_PART. DuckDB evaluates this once for each part, but SPLIT_PART for each row: a tenth of a load."""

TYPES = {
    "VARCHAR": ColumnType(Kind.TEXT),
    "BOOLEAN": ColumnType(Kind.BOOLEAN),
    "DOUBLE": ColumnType(Kind.FLOAT),
    "FLOAT": ColumnType(Kind.FLOAT, SINGLE_DIGITS),
    "DATE": ColumnType(Kind.DATE),
    "TIME": ColumnType(Kind.TIME, scale=6),
    "TIME_NS": ColumnType(Kind.TIME, scale=9),
    "TIMESTAMP": ColumnType(Kind.TIMESTAMP, scale=6),
    "TIMESTAMP_NS": ColumnType(Kind.TIMESTAMP, scale=9),
    "TIMESTAMP_MS": ColumnType(Kind.TIMESTAMP, scale=3),
    "TIMESTAMP_S": ColumnType(Kind.TIMESTAMP),
    "TIMESTAMP WITH TIME ZONE": ColumnType(Kind.TIMESTAMP_TZ, scale=6),
    "TIMESTAMPTZ_NS": ColumnType(Kind.TIMESTAMP_TZ, scale=9),
    "BLOB": ColumnType(Kind.BINARY),
    "JSON": ColumnType(Kind.VARIANT),
    "VARIANT": ColumnType(Kind.VARIANT),
}
"""To store a value, snowdock uses the first of these types that can hold it."""
INTEGER_DIGITS = {"TINYINT": 3, "SMALLINT": 5, "INTEGER": 10, "BIGINT": FAST_DIGITS, "HUGEINT": MAX_DIGITS}


class DuckDBDialect(Dialect):
    row_in_part = "part.file_row_number + 1"
    part_name = "part._staged_part"

    def fold(self, name: str) -> str:
        return name.lower()

    def storage_type(self, needed: ColumnType, *, exact: bool) -> str:
        if needed.kind is Kind.NUMBER:
            widened = FAST_DIGITS if needed.precision <= FAST_DIGITS else MAX_DIGITS
            digits = needed.precision if exact else widened
            return "BIGINT" if (digits, needed.scale) == (FAST_DIGITS, 0) else f"DECIMAL({digits},{needed.scale})"
        candidates = (name for name, held in TYPES.items() if held.kind is needed.kind and held.scale >= needed.scale)
        return next(candidates, "VARCHAR")

    def parse_type(self, sql_type: str) -> ColumnType:
        if decimal := re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", sql_type):
            return ColumnType(Kind.NUMBER, int(decimal[1]), int(decimal[2]))
        if digits := INTEGER_DIGITS.get(sql_type.removeprefix("U")):
            return ColumnType(Kind.NUMBER, digits)
        nested = sql_type.endswith("]") or sql_type.startswith(("STRUCT", "MAP"))
        return TYPES.get(sql_type, ColumnType(Kind.VARIANT if nested else Kind.TEXT))

    def staged_value(self, name: str, target: StoredColumn) -> str:
        parsed = "::JSON" if target.type.kind is Kind.VARIANT else ""
        return f"part.{self.quote(name)}{parsed}::{target.sql_type}"

    def try_cast(self, text: str, target: StoredColumn) -> str:
        return f"TRY_CAST({text} AS {target.sql_type})"

    def copy_group(self, columns: Sequence[Column]) -> Hashable:
        # read_parquet casts every file to the first one's types, and would round.
        return frozenset((column.name, column.type) for column in columns)

    def create_table(self, table: Table) -> str:
        definitions = ", ".join(map(self.definition, table.columns.values()))
        statements = [
            f"CREATE SCHEMA IF NOT EXISTS {self.qualified(table.name.schema)}",
            f"CREATE TABLE {self.table(table.name)} ({definitions})",
        ]
        return self._with_comments(statements, table.name, table.columns.values())

    def add_columns(self, table: TableName, columns: Sequence[StoredColumn]) -> str:
        statements = [f"ALTER TABLE {self.table(table)} ADD COLUMN {self.definition(column)}" for column in columns]
        return self._with_comments(statements, table, columns)

    def retype(self, table: TableName, columns: Sequence[StoredColumn], values: Mapping[str, str]) -> str:
        return "; ".join(
            f"{self.alter_type(table, c)} USING {values[c.name]}; {self.comment(table, c)}" for c in columns
        )

    def constant_rows(self, rows: Sequence[Sequence[Value]]) -> Iterator[str]:
        # DuckDB parses one text of JSON far faster than a literal for each value.
        if rows:
            listed = json.dumps([[None if value is None else format_value(value) for value in row] for row in rows])
            values = ", ".join(f"cells[{n + 1}]" for n in range(len(rows[0])))
            yield f"SELECT {values} FROM unnest({self.text(listed)}::JSON::VARCHAR[][]) AS given(cells)"

    def upsert(self, table: Table, winners: str, columns: Sequence[str], keys: Sequence[str]) -> str:
        """Uses DELETE and INSERT where it can, because after an UPDATE DuckDB rewrites each updated column in full."""
        stored = {self.quote(column.stored_name): column for column in table.columns.values()}
        others = [name for name in stored if name not in columns]
        # Only MERGE respects what a user may have added: defaults, computed columns, or a key that others refer to.
        if (
            table.user_made
            or any(stored[name].default or stored[name].computed for name in others)
            or any(c.is_key for c in stored.values())
        ):
            return super().upsert(table, winners, columns, keys)
        name, values = self.table(table.name), [*(f"winner.{c}" for c in columns), *(f"gone.{c}" for c in others)]
        kept = ", ".join(f"target.{column}" for column in (*keys, *others))
        return (
            f"WITH winner AS MATERIALIZED ({winners}), gone AS (DELETE FROM {name} AS target USING winner"
            f" WHERE {keys_equal('target', 'winner', keys)} RETURNING {kept})"
            f" INSERT INTO {name} ({', '.join((*columns, *others))}) SELECT {', '.join(values)}"
            f" FROM winner LEFT JOIN gone ON {keys_equal('gone', 'winner', keys)}"
        )

    def temporary(self, name: str) -> str:
        return f"temp.main.{self.quote(name)}"

    def describe(self, table: TableName) -> str:
        return (
            "SELECT column_name, data_type, is_nullable, column_default, comment, is_generated, column_name IN"
            f" (SELECT unnest(constraint_column_names) FROM duckdb_constraints() WHERE {self._is_table(table)}"
            " AND constraint_type IN ('PRIMARY KEY', 'UNIQUE')) AS is_key FROM duckdb_columns()"
            f" WHERE {self._is_table(table)} ORDER BY column_index"
        )

    def row_counts(self, table: TableName) -> str:
        """A query for the number of `live` rows, and the number `stored`, which includes deleted rows."""
        live = f"(SELECT count(*) FROM {self.table(table)})"
        return f"SELECT {live} AS live, estimated_size AS stored FROM duckdb_tables() WHERE {self._is_table(table)}"

    def _is_table(self, table: TableName) -> str:
        return (
            f"database_name = {self.text(self.database)} AND lower(schema_name) = lower({self.text(table.schema)})"
            f" AND lower(table_name) = lower({self.text(table.name)})"
        )

    def copy(self, target: str, values: Mapping[str, str], paths: Iterable[Path]) -> str:
        files = ", ".join(self.text(glob.escape(str(path))) for path in paths)
        parts = f"read_parquet([{files}], filename = '_staged_part', hive_partitioning = false)"
        if self.quote("file_row_number") in values:
            # The file has its own column `file_row_number`, which hides DuckDB's row number of the same name.
            numbered = "row_number() OVER (PARTITION BY _staged_part ORDER BY ordinality) AS _staged_row"
            parts = f"(SELECT *, {numbered} FROM {parts} WITH ORDINALITY)"
            values = {name: value.replace(self.row_in_part, "part._staged_row") for name, value in values.items()}
        selected = ", ".join(values.values()).replace(
            f"SPLIT_PART(SPLIT_PART({self.part_name}", f"name_part(name_part({self.part_name}"
        )
        return f"INSERT INTO {target} ({', '.join(values)}) SELECT {selected} FROM {parts} AS part"

    def _with_comments(self, statements: list[str], table: TableName, columns: Iterable[StoredColumn]) -> str:
        return "; ".join(statements + [self.comment(table, column) for column in columns if column.comment])
