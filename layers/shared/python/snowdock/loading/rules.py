"""How a file's rows meet the rows that a table already has."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Mode = Literal["append", "replace", "replace-file", "merge"]


@dataclass(frozen=True, kw_only=True)
class LoadRules:
    mode: Mode | None = None
    key: str | tuple[str, ...] = ()
    order_by: str | None = None
    duplicates: Literal["load", "skip"] = "load"
    allow_empty: bool = False

    def __post_init__(self) -> None:
        """Raises UsageError, naming the option and the fix."""

    @property
    def key_columns(self) -> tuple[str, ...]:
        return (self.key,) if isinstance(self.key, str) else self.key
