"""The result of reading a file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from snowdock.columns import Column, LearnedHints

SKIPPED_TO_REJECTS = "skipped_to_rejects"
"""STORED FORMAT. The decision that counts the rejects which are not bad rows, but totals and the like."""


def count_bad_rows(rejects: int, decisions: Mapping[str, object]) -> int:
    skipped = decisions.get(SKIPPED_TO_REJECTS)
    return rejects - skipped if isinstance(skipped, int) else rejects


@dataclass(frozen=True)
class Part:
    """One Parquet file. A reading's parts hold the file's rows in order."""

    path: Path
    rows: int


@dataclass(frozen=True)
class TypeReason:
    """Why a column has its type."""

    header: str
    why: str
    example: str | None
    """The value that decided the type."""


@dataclass(frozen=True)
class ReadResult:
    columns: tuple[Column, ...]
    """The names and types of the columns in the parts. Every part has all of them."""
    parts: tuple[Part, ...]
    """Empty for a file with no rows."""
    rejects: Part | None = None
    """Bad rows, and skipped ones that could be data, as line, column_name, cause, row_text and the constants."""
    encoding: str | None = None
    decisions: dict[str, object] = field(default_factory=dict)
    """What was detected, skipped or renamed: plain JSON of a few kilobytes at most, for the audit row."""
    notices: tuple[str, ...] = ()
    """Warnings for a person to read. They do not stop the file from loading."""
    learned_hints: LearnedHints = field(default_factory=dict)
    """To merge into the table's once the file has loaded: new and changed hints, and the promises that it has kept."""
    reasons: dict[str, TypeReason] = field(default_factory=dict, repr=False)
    """By column name. These contain cell values, so show them to a person who inspects the file, but never log them."""
    unpacked_sha256: str = ""
    """For a compressed file or an archive, the checksum of what it holds."""

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def bad_rows(self) -> int:
        return count_bad_rows(self.rejects.rows, self.decisions) if self.rejects else 0
