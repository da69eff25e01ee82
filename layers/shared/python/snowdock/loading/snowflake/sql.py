"""Snowflake's SQL."""

from __future__ import annotations

import glob
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from snowdock.columns import MAX_DIGITS, Column, ColumnType, Kind
from snowdock.loading.dialect import Dialect
from snowdock.loading.model import OWN_SCHEMA, TableName
from snowdock.loading.table import StoredColumn, Table

STAGE = "parts"
UNLIMITED_TEXT = 16_777_216
SCALES = (0, 6, 12, 18)  # a change of scale rebuilds the table, so a scale is rounded up to one of these

KINDS = {
    "VARCHAR": Kind.TEXT,
    "BOOLEAN": Kind.BOOLEAN,
    "NUMBER": Kind.NUMBER,
    "FLOAT": Kind.FLOAT,
    "DATE": Kind.DATE,
    "TIME": Kind.TIME,
    "TIMESTAMP_NTZ": Kind.TIMESTAMP,
    "TIMESTAMP_TZ": Kind.TIMESTAMP_TZ,
    "TIMESTAMP_LTZ": Kind.TIMESTAMP_TZ,
    "BINARY": Kind.BINARY,
    "VARIANT": Kind.VARIANT,
    "OBJECT": Kind.VARIANT,
    "ARRAY": Kind.VARIANT,
    "MAP": Kind.VARIANT,
}
"""To store a kind, snowdock uses the first type that is listed for it."""
TIMES = (Kind.TIME, Kind.TIMESTAMP, Kind.TIMESTAMP_TZ)

# Without USE_LOGICAL_TYPE, Snowflake confuses timestamps that have a time zone with those that have none.
PARQUET = "(TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE)"


@dataclass(frozen=True)
class SnowflakeDialect(Dialect):
    stage_folder: str = ""

    row_in_part = "METADATA$FILE_ROW_NUMBER"
    part_name = "METADATA$FILENAME"

    def fold(self, name: str) -> str:
        # Keep the name as it is if upper case would lose information: ß becomes SS, which comes back as ss.
        return name.upper() if name.upper().lower() == name.lower() else name

    def text(self, value: str) -> str:
        return super().text(value).replace("\\", "\\\\")

    def storage_type(self, needed: ColumnType, *, exact: bool) -> str:
        if needed.kind is Kind.NUMBER:
            room = MAX_DIGITS - (needed.precision - needed.scale)
            scale = next((scale for scale in SCALES if needed.scale <= scale <= room), needed.scale)
            return f"NUMBER({needed.precision},{needed.scale})" if exact else f"NUMBER({MAX_DIGITS},{scale})"
        name = next((name for name, kind in KINDS.items() if kind is needed.kind), "VARCHAR")
        return f"{name}(9)" if needed.kind in TIMES else name

    def parse_type(self, sql_type: str) -> ColumnType:
        name, *sizes = re.findall(r"^\w+|(?<=[(,])\d+", sql_type)
        kind, size = KINDS.get(name, Kind.TEXT), int(sizes[0]) if sizes else 0
        if kind is Kind.NUMBER:
            return ColumnType(kind, size, int(sizes[1]))
        if kind in TIMES:
            return ColumnType(kind, scale=size)
        return ColumnType(kind, size if name == "VARCHAR" and size < UNLIMITED_TEXT else 0)

    def staged_value(self, name: str, target: StoredColumn) -> str:
        value = f"GET($1, {self.text(name)})"
        if target.type.kind is Kind.VARIANT:
            return f"PARSE_JSON({value}::VARCHAR)::{target.sql_type}"
        return f"{value}::{'VARCHAR' if target.type.kind is Kind.TEXT else target.sql_type}"

    def try_cast(self, text: str, target: StoredColumn) -> str:
        if target.type.kind is Kind.VARIANT:
            return f"TRY_PARSE_JSON({text})"
        return f"TRY_CAST({text} AS {target.sql_type})"

    def copy_group(self, columns: Sequence[Column]) -> Hashable:
        return frozenset(column.name for column in columns)

    def definition(self, column: StoredColumn) -> str:
        comment = f" COMMENT {self.text(column.comment)}" if column.comment else ""
        return f"{super().definition(column)}{' NOT NULL' if column.not_null else ''}{comment}"

    def create_table(self, table: Table) -> str:
        return f"CREATE TABLE {self.table(table.name)} ({', '.join(map(self.definition, table.columns.values()))})"

    def add_columns(self, table: TableName, columns: Sequence[StoredColumn]) -> str:
        return f"ALTER TABLE {self.table(table)} ADD COLUMN {', '.join(map(self.definition, columns))}"

    def temporary(self, name: str) -> str:
        return self.qualified(OWN_SCHEMA, name)

    def show_table(self, table: TableName) -> str:
        return f"SHOW TABLES IN SCHEMA {self.qualified(table.schema)} STARTS WITH {self.text(self.fold(table.name))}"

    def rebuild(self, table: Table, values: Mapping[str, str], *, kind: str, retention: int, comment: str) -> str:
        """One atomic statement that keeps the rows, the order of the columns and the grants.

        `table` has the new types, and `values` the SQL for the columns that change, by name.
        """
        rebuilt = table.columns.values()
        selected = (values.get(column.name) or self.quote(column.stored_name) for column in rebuilt)
        return (
            f"CREATE OR REPLACE {'TRANSIENT ' if kind == 'TRANSIENT' else ''}TABLE {self.table(table.name)}"
            f" ({', '.join(map(self.definition, rebuilt))}) DATA_RETENTION_TIME_IN_DAYS = {retention} COPY GRANTS"
            f" COMMENT = {self.text(comment)} AS SELECT {', '.join(selected)} FROM {self.table(table.name)}"
        )

    def manual_retype(self, table: TableName, column: StoredColumn, value: str) -> str:
        """SQL for a person to run instead of a rebuild.

        It keeps the table, and so its streams and policies. But it is not atomic, and it moves the column to the end.
        """
        target, old, new = self.table(table), self.quote(column.stored_name), self.quote(f"{column.stored_name}__NEW")
        return (
            f"ALTER TABLE {target} ADD COLUMN {new} {column.sql_type}; "
            f"UPDATE {target} SET {new} = {value}; "
            f"ALTER TABLE {target} DROP COLUMN {old}; "
            f"ALTER TABLE {target} RENAME COLUMN {new} TO {old};"
        )

    @property
    def folder(self) -> str:
        return self.text(f"@{self.qualified(OWN_SCHEMA, STAGE)}/{self.stage_folder}/")

    def put(self, path: Path) -> str:
        source = self.text(f"file://{glob.escape(path.absolute().as_posix())}")
        # Names are unique, so OVERWRITE only saves the LIST that PUT would otherwise make.
        return f"PUT {source} {self.folder} AUTO_COMPRESS = FALSE OVERWRITE = TRUE"

    def remove(self, parts: Sequence[str]) -> str:
        return f"REMOVE {self.folder} PATTERN = {self.text('.*(' + '|'.join(map(re.escape, parts)) + ')')}"

    def copy(self, target: str, values: Mapping[str, str], parts: Sequence[str]) -> str:
        # FORCE, because the audit table decides what is loaded, so Snowflake's load history must not skip a part.
        return (
            f"COPY INTO {target} ({', '.join(values)}) FROM (SELECT {', '.join(values.values())} FROM {self.folder})"
            f" FILES = ({', '.join(map(self.text, parts))}) FILE_FORMAT = {PARQUET}"
            " ON_ERROR = ABORT_STATEMENT FORCE = TRUE"
        )
