"""A table as the warehouse describes it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from snowdock.columns import LINEAGE, LOAD_ID, Column, ColumnType, Kind
from snowdock.loading.model import TableName

# STORED FORMAT: never reword these two column comments. They are in users' tables, and are compared exactly.
# - The first, followed by an id, is on `_load_id`. It identifies a table that snowdock created. Any other table counts
#   as user-made, and is never altered.
# - The second marks a column that has held only nulls, so that the first value can still choose its type.
# They are column comments because those are set atomically with the DDL, and are returned by DESCRIBE TABLE.
TABLE_ID_COMMENT = "Made by snowdock, which knows the table by this comment. Table id: "
UNTYPED_COMMENT = "snowdock has seen no value here yet, and will give this column a type."


@dataclass(frozen=True)
class StoredColumn:
    stored_name: str
    sql_type: str
    type: ColumnType
    not_null: bool = False
    default: str | None = None
    comment: str = ""
    computed: bool = False
    is_key: bool = False
    """Part of a primary or unique key that the warehouse enforces."""

    @property
    def name(self) -> str:
        return self.stored_name.lower()

    @property
    def reader_column(self) -> Column:
        """The column as it is described to the reader."""
        untyped = self.comment == UNTYPED_COMMENT and self.type.kind is Kind.TEXT
        required = self.not_null and self.default is None
        return Column(self.name, ColumnType(Kind.UNTYPED) if untyped else self.type, required)


@dataclass(frozen=True)
class Table:
    name: TableName
    columns: dict[str, StoredColumn] = field(default_factory=dict)
    """By lower-case name, in the table's order. Empty while the table does not exist."""

    @property
    def id(self) -> str:
        """Distinguishes this table from a dropped one of the same name. Empty unless snowdock created the table."""
        comment = self.columns[LOAD_ID].comment if LOAD_ID in self.columns else ""
        return comment.removeprefix(TABLE_ID_COMMENT) if comment.startswith(TABLE_ID_COMMENT) else ""

    @property
    def user_made(self) -> bool:
        return bool(self.columns) and not self.id

    @cached_property
    def data_columns(self) -> tuple[Column, ...]:
        """The columns that files can fill: all but the lineage and computed columns.

        Empty until some value has been loaded. Otherwise a first file with one line, such as `No data today`, would be
        taken for a header that every later file had to match.
        """
        columns = tuple(c.reader_column for name, c in self.columns.items() if name not in LINEAGE and not c.computed)
        return columns if any(column.type.kind is not Kind.UNTYPED for column in columns) else ()

    def with_columns(self, columns: Iterable[StoredColumn]) -> Table:
        return replace(self, columns=self.columns | {column.name: column for column in columns})
