"""A feed: which files, how to read them, and how to load them."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field

from snowdock.config.paths import Pattern, pattern
from snowdock.config.values import STRICT, Duration, Identifier, KeyPattern, Name, Slack, Table, Zone, as_list
from snowdock.config.waiting import Calendar, WaitFor
from snowdock.errors import UsageError
from snowdock.loading.rules import LoadRules
from snowdock.reading.options import ReadOptions

OWN_FOLDER = "snowdock/"
CAUSE_NOTE = ".cause.txt"
ARCHIVE_FOLDERS = PROCESSED, REJECTED = ("processed", "rejected")


@dataclass(frozen=True, kw_only=True)
class Feed(ReadOptions, LoadRules):
    __pydantic_config__ = STRICT

    path: KeyPattern
    """The keys of the feed's files, with *, ?, **/, {date}, {date:%Y/%m/%d} or {table}."""
    table: Table | None = None
    """TABLE or SCHEMA.TABLE. By default the feed's name."""
    tables: Annotated[tuple[Identifier, ...], BeforeValidator(as_list)] = ()
    """Tables that exist already, and that {table} may write to."""
    timezone: Zone | None = None
    """The time zone of the dates in the path. UTC by default."""
    load_every: Duration | None = None
    """Load in batches at this interval, aligned to the clock, so that the warehouse resumes once for all tables."""
    wait_for: WaitFor | None = None
    """Hold files until their delivery is complete."""
    extra_files: Literal["add", "replace"] | None = None
    """Whether files that could be more of a delivery, or its replacement, are added or replace it. By default, ask."""
    expect: Calendar | None = None
    """Report a missed deadline if no file has arrived by a given time of day."""
    lookback_days: Annotated[int, Field(ge=0, le=366)] = 3
    """How many days of dated folders are listed, to find files whose event was lost. 0 turns the lookback off."""
    archive: bool = False
    """Move each finished file to processed/ or rejected/, under its own folder."""
    then: Annotated[tuple[Name, ...], BeforeValidator(as_list)] = ()
    """The jobs that start after each load or delivery."""
    slack: Slack | None = None
    """The Slack channel for this feed, and whether successful loads are posted too."""

    def __post_init__(self) -> None:
        ReadOptions.__post_init__(self)
        LoadRules.__post_init__(self)
        if self.path.startswith(OWN_FOLDER):
            raise UsageError(f"path: {OWN_FOLDER} holds snowdock's own output. Choose another folder")
        if self.pattern.fixed and self.mode is None:
            raise UsageError(
                "mode: the path is one fixed name, so each new version could be new rows or a correction."
                " Set mode to append, replace or merge"
            )
        if self.table and self.pattern.names_table:
            raise UsageError("table: the path has {table}, which names the table. Remove one of the two")
        if self.tables and not self.pattern.names_table:
            raise UsageError("tables: this goes with {table} in the path. For one table, use table")
        if self.load_every is not None and (not self.load_every or timedelta(days=1) % self.load_every):
            raise UsageError("load_every: it must divide a day evenly, as 5m, 15m, 1h and 6h do")
        if self.expect and self.wait_for:
            raise UsageError("expect: this is for a feed without wait_for. Put by and days under wait_for")
        if self.expect and self.expect.by is None:
            raise UsageError('expect: say when the files are due, as in by: "06:00"')

    @property
    def pattern(self) -> Pattern:
        return pattern(self.path)

    @property
    def marker(self) -> Pattern | None:
        return pattern(self.wait_for.marker) if self.wait_for and self.wait_for.marker else None

    @property
    def holds_files(self) -> bool:
        """Whether its files go through the handshake. Without `wait_for` they do if two could be parts of one table."""
        several_names = any(wildcard in self.path for wildcard in "*?")
        return bool(self.wait_for) or (self.mode == "replace" and several_names and self.extra_files != "replace")

    @property
    def is_all_or_nothing(self) -> bool:
        """Only behind a trigger, and in a mode other than `replace`, do the other files load without a stuck one."""
        return self.mode == "replace" or not (self.wait_for and self.wait_for.trigger)

    @property
    def calendar(self) -> Calendar | None:
        calendar = self.wait_for or self.expect
        return calendar if calendar and calendar.by else None

    @property
    def zone(self) -> ZoneInfo:
        calendar = self.wait_for or self.expect
        calendar_zone = calendar.timezone if calendar else None
        return ZoneInfo(self.timezone or calendar_zone or "UTC")

    @property
    def archive_patterns(self) -> list[Pattern]:
        if not self.archive:
            return []
        folder = self.path[: self.path.rfind("/") + 1]
        return [pattern(f"{folder}{name}/*") for name in ARCHIVE_FOLDERS]
