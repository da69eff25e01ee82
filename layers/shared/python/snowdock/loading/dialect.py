"""The SQL that differs between warehouses. These functions only build text, and never run a statement."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import ClassVar

from snowdock.columns import Column, ColumnType, Kind
from snowdock.loading.model import TableName
from snowdock.loading.table import UNTYPED_COMMENT, StoredColumn, Table

Value = str | int | float | datetime | None

MAX_LIST_ITEMS = 1000  # COPY's limit on FILES
MAX_LIST_BYTES = 800_000  # leaves room for the rest of a statement under Snowflake's 1 MB


def statement_chunks(items: Iterable[str]) -> Iterator[list[str]]:
    """Splits pieces of SQL into lists that are each small enough for one statement."""
    chunk: list[str] = []
    size = 0
    for item in items:
        length = len(item.encode()) + 2
        if chunk and (len(chunk) == MAX_LIST_ITEMS or size + length > MAX_LIST_BYTES):
            yield chunk
            chunk, size = [], 0
        chunk.append(item)
        size += length
    if chunk:
        yield chunk


def format_value(value: str | int | float | datetime) -> str:
    """The value as text, without quotes."""
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(" ")
    # A file's name can hold a NUL or a lone surrogate, and neither can be sent in a statement.
    return str(value).replace("\0", "\ufffd").encode(errors="backslashreplace").decode()


def keys_equal(one: str, other: str, keys: Sequence[str]) -> str:
    return " AND ".join(f"{one}.{key} = {other}.{key}" for key in keys)


@dataclass(frozen=True)
class Dialect(ABC):
    database: str
    row_in_part: ClassVar[str]
    """A staged row's position in its part, from 1."""
    part_name: ClassVar[str]

    @abstractmethod
    def fold(self, name: str) -> str:
        """Converts a name to the letter case that this warehouse stores, so that users can write it without quotes."""

    @abstractmethod
    def storage_type(self, needed: ColumnType, *, exact: bool) -> str:
        """The SQL type to store such values in. Unless `exact`, it is wider than they need."""

    @abstractmethod
    def parse_type(self, sql_type: str) -> ColumnType:
        """The ColumnType of an SQL type. A type that snowdock has no Kind for is treated as text."""

    @abstractmethod
    def staged_value(self, name: str, target: StoredColumn) -> str:
        """SQL that reads a column of a staged part, and casts it to the target column's type."""

    @abstractmethod
    def try_cast(self, text: str, target: StoredColumn) -> str:
        """SQL that parses text as the target column's type, and gives null if it cannot."""

    @abstractmethod
    def copy_group(self, columns: Sequence[Column]) -> Hashable:
        """A grouping key for a file's columns. Files with equal keys can be copied by one statement."""

    @abstractmethod
    def create_table(self, table: Table) -> str: ...

    @abstractmethod
    def add_columns(self, table: TableName, columns: Sequence[StoredColumn]) -> str: ...

    @abstractmethod
    def temporary(self, name: str) -> str:
        """The full name for a table that only this session sees."""

    def quote(self, stored_name: str) -> str:
        return '"{}"'.format(stored_name.replace('"', '""'))

    def text(self, value: str) -> str:
        return "'{}'".format(format_value(value).replace("'", "''"))

    def literal(self, value: Value) -> str:
        if value is None:
            return "NULL"
        return self.text(format_value(value)) if isinstance(value, str | datetime) else str(value)

    def in_lists(self, values: Iterable[str]) -> Iterator[str]:
        """The values as `IN` lists, as few as will fit."""
        return (f"({', '.join(chunk)})" for chunk in statement_chunks(map(self.text, sorted(set(values)))))

    def qualified(self, *names: str) -> str:
        return ".".join(self.quote(self.fold(name)) for name in (self.database, *names))

    def table(self, table: TableName) -> str:
        return self.qualified(table.schema, table.name)

    def column(self, name: str, needed: ColumnType, *, exact: bool = False) -> StoredColumn:
        """The column that snowdock would create for such values."""
        sql_type = self.storage_type(needed, exact=exact)
        comment = UNTYPED_COMMENT if needed.kind is Kind.UNTYPED else ""
        return StoredColumn(self.fold(name), sql_type, self.parse_type(sql_type), comment=comment)

    def definition(self, column: StoredColumn) -> str:
        return f"{self.quote(column.stored_name)} {column.sql_type}"

    def comment(self, table: TableName, column: StoredColumn) -> str:
        return f"COMMENT ON COLUMN {self.table(table)}.{self.quote(column.stored_name)} IS {self.text(column.comment)}"

    def alter_type(self, table: TableName, column: StoredColumn) -> str:
        name = self.quote(column.stored_name)
        return f"ALTER TABLE {self.table(table)} ALTER COLUMN {name} SET DATA TYPE {column.sql_type}"

    def insert(self, table: Table, rows: Iterable[Mapping[str, Value]]) -> Iterator[str]:
        """Statements that add rows to one of snowdock's own tables."""
        names = ", ".join(self.quote(column.stored_name) for column in table.columns.values())
        values = [[row.get(name) for name in table.columns] for row in rows]
        return (f"INSERT INTO {self.table(table.name)} ({names}) {query}" for query in self.constant_rows(values))

    def constant_rows(self, rows: Sequence[Sequence[Value]]) -> Iterator[str]:
        """Queries that together return these rows. There are several if one would be too long."""
        tuples = (f"({', '.join(map(self.literal, row))})" for row in rows)
        return (f"VALUES {', '.join(chunk)}" for chunk in statement_chunks(tuples))

    def upsert(self, table: Table, winners: str, columns: Sequence[str], keys: Sequence[str]) -> str:
        """Updates or inserts these quoted columns from the query `winners`, which has one row for each key."""
        updates = ", ".join(f"{column} = winner.{column}" for column in columns if column not in keys)
        return (
            f"MERGE INTO {self.table(table.name)} AS target USING ({winners}) AS winner"
            f" ON {keys_equal('target', 'winner', keys)} WHEN MATCHED THEN UPDATE SET {updates}"
            f" WHEN NOT MATCHED THEN INSERT ({', '.join(columns)}) VALUES ({', '.join(f'winner.{c}' for c in columns)})"
        )
