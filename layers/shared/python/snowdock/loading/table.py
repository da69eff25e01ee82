"""A table as the warehouse describes it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from snowdock.columns import LINEAGE, LOAD_ID, Column, ColumnType, Kind
from snowdock.loading.model import TableName
from snowdock.reading.types.notation import WORDS, hint_keys_for, option_for

# STORED FORMAT: never reword these column comments, or the WORDS in them. They are in users' tables.
# - The first, followed by an id, is on `_load_id`. It identifies a table that snowdock created. Any other table counts
#   as user-made, and is never altered.
# - The second marks a column that has held only nulls, so that the first value can still choose its type.
# - The third, after any comment of the user's, binds a column to the notation that its stored text was converted with.
# They are column comments because those are set atomically with the DDL, and are returned by DESCRIBE TABLE.
TABLE_ID_COMMENT = "Made by snowdock, which knows the table by this comment. Table id: "
UNTYPED_COMMENT = "snowdock has seen no value here yet, and will give this column a type."
CONVERTED_COMMENT = "snowdock converted this column from text with {}."


def converted_comment(comment: str, notation: str) -> str:
    for words in WORDS.values():
        comment = comment.replace(CONVERTED_COMMENT.format(words), "").rstrip()
    return f"{comment} {CONVERTED_COMMENT.format(WORDS[notation])}".lstrip() if notation else comment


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
    def converted_with(self) -> str:
        """The notation that its stored text was converted with, if any."""
        if not self.comment or self.type.kind is Kind.TEXT:
            return ""
        return next((value for value, words in WORDS.items() if CONVERTED_COMMENT.format(words) in self.comment), "")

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

    @property
    def converted_notations(self) -> dict[str, str]:
        """As learned hints. The audit has them too, unless the load that converted a column never committed."""
        notations = ((name, column.converted_with) for name, column in self.columns.items())
        return {hint_keys_for(option_for(value), name)[0]: value for name, value in notations if value}

    def with_columns(self, columns: Iterable[StoredColumn]) -> Table:
        return replace(self, columns=self.columns | {column.name: column for column in columns})
