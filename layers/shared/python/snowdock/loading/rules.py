"""The options that say how a file's rows are combined with the rows that a table already has."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from snowdock.errors import UsageError

Mode = Literal["append", "replace", "replace-file", "merge"]
MODES = get_args(Mode)


@dataclass(frozen=True, kw_only=True)
class LoadRules:
    """The loading options of a feed, a copy_table step or `snowdock load`.

    The ledger keeps a digest of `str(LoadRules)` for each blocked file, so renaming this class or its fields causes
    one extra attempt to load every blocked file.
    """

    mode: Mode | None = None
    key: str | tuple[str, ...] = ()
    order_by: str | None = None
    duplicates: Literal["load", "skip"] | None = None
    """For known content under a new name. By default it is skipped with a notice, or waits if it has another date."""
    allow_empty: bool = False
    days_ahead: int = 4
    """Under replace and merge, a file that is dated more days than this after its upload waits for a person."""

    def __post_init__(self) -> None:
        """Raises UsageError, naming the option and the fix."""
        if self.mode is not None and self.mode not in MODES:
            raise UsageError(f"mode: {self.mode!r} is not one of {', '.join(MODES)}.")
        if self.duplicates not in (None, "load", "skip"):
            raise UsageError(f"duplicates: {self.duplicates!r} is neither load nor skip.")
        if type(self.days_ahead) is not int or self.days_ahead < 0:
            raise UsageError(f"days_ahead: {self.days_ahead!r} is not a whole number of days, 0 or more.")
        if self.mode == "merge" and not (self.key_columns and all(self.key_columns)):
            raise UsageError("key: mode merge needs the column, or columns, that identify a row.")
        for option, given, modes in (
            ("key", self.key, ["merge"]),
            ("order_by", self.order_by, ["merge"]),
            ("allow_empty", self.allow_empty, ["replace", "replace-file"]),
            ("duplicates", self.duplicates == "skip", ["append", "replace-file", "replace", None]),
        ):
            if given and self.mode not in modes:
                listed = " or ".join(filter(None, modes))
                raise UsageError(f"{option}: applies only to mode {listed}. Set that mode, or leave {option} out.")

    @property
    def key_columns(self) -> tuple[str, ...]:
        return (self.key,) if isinstance(self.key, str) else tuple(self.key or ())

    @property
    def appends(self) -> bool:
        return self.mode in (None, "append")
