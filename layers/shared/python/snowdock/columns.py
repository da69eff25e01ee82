"""Column types and table shapes: the vocabulary that reading and loading share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

SOURCE_FILE, SOURCE_ROW, LOAD_ID, LOADED_AT = LINEAGE = ("_source_file", "_source_row", "_load_id", "_loaded_at")
MAX_DIGITS = 38

LearnedHints = Mapping[str, str]
"""What the reader learnt from a table's earlier files, such as a column's date order. Only it knows the keys."""


class Kind(StrEnum):
    UNTYPED = "untyped"  # no value seen yet; stored as text
    BOOLEAN = "boolean"
    NUMBER = "number"
    FLOAT = "float"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    INSTANT = "timestamp_tz"
    TEXT = "text"
    BINARY = "binary"
    VARIANT = "variant"  # staged as JSON text


@dataclass(frozen=True)
class ColumnType:
    kind: Kind
    precision: int = 0
    """NUMBER: all of its digits. TEXT: the most characters, or 0 for no limit."""
    scale: int = 0
    """NUMBER: digits after the point. Times and timestamps: digits of a second."""

    def __str__(self) -> str:
        if self.kind is Kind.NUMBER:
            return f"number({self.precision},{self.scale})"
        return f"text({self.precision})" if self.kind is Kind.TEXT and self.precision else self.kind.value


@dataclass(frozen=True)
class Column:
    name: str
    """In lower case, whatever the warehouse stores."""
    type: ColumnType
    required: bool = False
    """NOT NULL: a row without a value is a bad row."""
    declared: bool = False
    """The type came from `columns:`, so the table changes to it even where inference would not."""


@dataclass(frozen=True)
class TableSchema:
    """What the reader is told of the table that a file goes to. With no columns, there is no table yet."""

    columns: tuple[Column, ...] = ()
    """Without the lineage columns."""
    contract: bool = False
    """The user made the table: names match ignoring case and underscores, and nothing is added or widened."""
    learned_hints: LearnedHints = field(default_factory=dict)
