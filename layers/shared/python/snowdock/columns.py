"""Column types and table schemas, which reading and loading share.

These are stored format, so changing one needs a migration: the values of `Kind`, the text of `str(ColumnType)`, and
the field names of `Column` and `ColumnType`. The ledger also keeps a digest of `str(TableSchema)` for each blocked
file, so renaming that class or its fields causes one extra attempt to load every blocked file.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

SOURCE_FILE, SOURCE_ROW, LOAD_ID, LOADED_AT = LINEAGE = ("_source_file", "_source_row", "_load_id", "_loaded_at")
MAX_DIGITS = 38
SINGLE_DIGITS, DOUBLE_DIGITS = 6, 15
"""How many significant digits a float of 32 or 64 bits always keeps."""

LearnedHints = Mapping[str, str]
"""What the reader learned from a table's earlier files, such as a column's date order.

Other code only stores these and passes them back. The keys are in `reading/hint_keys.py`.
"""


class Kind(StrEnum):
    UNTYPED = "untyped"  # no value seen yet; stored as text
    BOOLEAN = "boolean"
    NUMBER = "number"
    FLOAT = "float"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    TIMESTAMP_TZ = "timestamp_tz"
    TEXT = "text"
    BINARY = "binary"
    VARIANT = "variant"  # staged as JSON text


@dataclass(frozen=True)
class ColumnType:
    kind: Kind
    precision: int = 0
    """For NUMBER, the total number of digits. For TEXT, the maximum length in characters, or 0 for no limit.

    For FLOAT, it is SINGLE_DIGITS if the float has 32 bits, and otherwise 0.
    """
    scale: int = 0
    """For NUMBER, the digits after the decimal point. For times and timestamps, the digits of fractional seconds."""

    def __str__(self) -> str:
        if self.kind is Kind.NUMBER:
            return f"number({self.precision},{self.scale})"
        return f"text({self.precision})" if self.kind is Kind.TEXT and self.precision else self.kind.value


@dataclass(frozen=True)
class Column:
    name: str
    """Always in lower case, even if the warehouse stores the name in upper case."""
    type: ColumnType
    required: bool = False
    """NOT NULL: a row without a value is a bad row."""
    declared: bool = False
    """The type was set in the `columns:` option, so the table's column is changed to it even if inference would not."""


@dataclass(frozen=True)
class TableSchema:
    """The table that a file is loaded into, as the reader sees it. It has no columns if the table does not exist."""

    columns: tuple[Column, ...] = ()
    """Without the lineage columns."""
    user_made: bool = False
    """The user created the table, so no column is added or widened, and names match ignoring case and underscores."""
    learned_hints: LearnedHints = field(default_factory=dict)
    load_follows: bool = field(default=False, repr=False, compare=False)
    """A load will compare the file's notations with those of the table and of the other files, and may refuse it."""
