"""A feed's `wait_for` and `expect`: what makes a delivery complete, and when it is due."""

from __future__ import annotations

import re
from datetime import time, timedelta
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from snowdock.config.paths import pattern
from snowdock.config.values import Duration, KeyPattern, Section, Zone, as_list

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEK: tuple[Weekday, ...] = get_args(Weekday)
DEFAULT_WITHIN = timedelta(minutes=30)
DEFAULT_GRACE = timedelta(seconds=10)


def _time_of_day(value: object) -> object:
    if isinstance(value, time):
        return value
    if not re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?", str(value)):
        raise ValueError(f'"{value}" is not a time of day. Use the 24-hour clock, as in "06:00"')
    return time.fromisoformat(re.sub(r"^(\d):", r"0\1:", str(value)))


def _weekday(value: object) -> str:
    return str(value).lower()[:3]


# A digest of these sections' str() is stored in the ledger, so their class and field names are part of its format.
class Calendar(Section):
    by: Annotated[time, BeforeValidator(_time_of_day)] | None = None
    """The time of day by which a day's files are due."""
    days: Annotated[
        tuple[Annotated[Weekday, BeforeValidator(_weekday)], ...], BeforeValidator(as_list), Field(min_length=1)
    ] = WEEK
    """The days on which files are due."""
    timezone: Zone | None = None
    """The time zone of `by`, if it is not the feed's."""
    lag_days: int = Field(default=0, ge=0, le=366)
    """How many days the date in the path is behind the day on which the files are due."""

    @model_validator(mode="after")
    def _days_need_a_time(self) -> Self:
        if self.by is None and self.days != WEEK:
            raise ValueError('days has no effect without a time of day. Add one, as in by: "06:00"')
        return self


class Expected(Section):
    name: KeyPattern
    """A file's name, or a wildcard."""
    count: int = Field(default=1, ge=1)
    """How many files must match."""
    quiet: Duration | None = None
    """Also wait until no matching file has come for this long."""

    def matches(self, key: str) -> bool:
        tail = "/".join(key.split("/")[-1 - self.name.count("/") :])
        return pattern(self.name).match(tail) is not None


def _named(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


class WaitFor(Calendar):
    trigger: KeyPattern | None = None
    """Hold the files until this trigger file arrives."""
    files: Annotated[tuple[Annotated[Expected, BeforeValidator(_named)], ...], BeforeValidator(as_list)] = ()
    """Hold the files until each of these has arrived."""
    manifest: KeyPattern | None = None
    """Hold the files until this manifest has arrived, and every file that it lists has arrived and matches it."""
    grace: Duration = DEFAULT_GRACE
    """Files that arrive this soon after the trigger still belong to its delivery."""
    within: Duration | None = None
    """How long after its first file or marker a delivery is due. 30m unless `by` is set."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(bool(kind) for kind in (self.trigger, self.files, self.manifest)) != 1:
            raise ValueError("give exactly one of trigger, files and manifest")
        return self

    @property
    def marker(self) -> str | None:
        return self.trigger or self.manifest

    @property
    def effective_within(self) -> timedelta | None:
        """`within`, with its default applied."""
        return self.within or (None if self.by else DEFAULT_WITHIN)
