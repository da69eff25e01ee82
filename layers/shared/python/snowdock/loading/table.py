"""A table as the warehouse describes it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from snowdock.columns import LINEAGE, LOAD_ID, Column, ColumnType, Kind
from snowdock.loading.model import TableName

# Both facts live in column comments, so they are atomic with the DDL and come with the table's description.
MADE_HERE = "Made by snowdock, which knows the table by this comment. Table id: "
NO_TYPE_YET = "snowdock has seen no value here yet, and will give this column a type."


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
    def as_read(self) -> Column:
        """What the reader is told of it."""
        untyped = self.comment == NO_TYPE_YET and self.type.kind is Kind.TEXT
        required = self.not_null and self.default is None
        return Column(self.name, ColumnType(Kind.UNTYPED) if untyped else self.type, required)


@dataclass(frozen=True)
class Table:
    name: TableName
    columns: dict[str, StoredColumn] = field(default_factory=dict)
    """By lower-case name, in the table's order. Empty while the table does not exist."""

    @property
    def id(self) -> str:
        """Tells this table from an earlier one of its name. Empty unless snowdock made it."""
        comment = self.columns[LOAD_ID].comment if LOAD_ID in self.columns else ""
        return comment.removeprefix(MADE_HERE) if comment.startswith(MADE_HERE) else ""

    @property
    def user_made(self) -> bool:
        return bool(self.columns) and not self.id

    @cached_property
    def data_columns(self) -> tuple[Column, ...]:
        """Empty until a value has been loaded: a lone first line, such as `No data today`, must bind no later file."""
        columns = tuple(c.as_read for name, c in self.columns.items() if name not in LINEAGE and not c.computed)
        return columns if any(column.type.kind is not Kind.UNTYPED for column in columns) else ()

    def with_columns(self, columns: Iterable[StoredColumn]) -> Table:
        return replace(self, columns=self.columns | {column.name: column for column in columns})
