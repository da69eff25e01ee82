"""What reading a file gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from snowdock.columns import Column, LearnedHints


@dataclass(frozen=True)
class Part:
    """One Parquet file. A reading's parts hold the file's rows in order."""

    path: Path
    rows: int


@dataclass(frozen=True)
class Reason:
    """Why a column has its type."""

    header: str
    why: str
    example: str | None
    """The cell that decided it."""


@dataclass(frozen=True)
class Reading:
    columns: tuple[Column, ...]
    """The parts' columns under these names, with the types that they are stored as. Every part has them all."""
    parts: tuple[Part, ...]
    """Empty for a file with no rows."""
    rejects: Part | None = None
    """Bad rows set aside: line, column_name, cause, row_text, and the constants."""
    encoding: str | None = None
    decisions: dict[str, object] = field(default_factory=dict)
    """What was detected, skipped or renamed: plain JSON of a few kilobytes at most, for the audit row."""
    notices: tuple[str, ...] = ()
    """What a person should hear although the file loads."""
    learned_hints: LearnedHints = field(default_factory=dict)
    """Entries to lay over the table's memory once the file has loaded."""
    reasons: dict[str, Reason] = field(default_factory=dict, repr=False)
    """By column. These hold cell values, so they are for a person who inspects the file and never for a log."""

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)
