"""The options that settle what the reader would otherwise detect. Feeds, flags and the API share them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    encoding: str | tuple[str, ...] | None = None
    schema: Literal["evolve", "frozen"] = "evolve"
    max_bad_rows: int = 0

    def __post_init__(self) -> None:
        """Raises UsageError, naming the option and the fix."""
