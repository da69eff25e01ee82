"""When a feed's files are due, and which day a file counts for."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from snowdock.config.feeds import Feed
from snowdock.config.waiting import WEEK, Calendar, WaitFor
from snowdock.digest import digest
from snowdock.ledger.deadlines import DueDay, due_day
from snowdock.runtime.services import Services

EARLY = timedelta(hours=12)


@dataclass(frozen=True)
class Deadlines:
    calendar: Calendar
    by: time
    zone: ZoneInfo

    @classmethod
    def of(cls, feed: Feed) -> Deadlines | None:
        calendar = feed.calendar
        if calendar is None or calendar.by is None:
            return None
        return cls(calendar, calendar.by, ZoneInfo(calendar.timezone) if calendar.timezone else feed.zone)

    @property
    def settings_digest(self) -> str:
        """The feed's lease stores this. If an upgrade changes it, that day's deadline is not checked."""
        return digest(self)

    def on(self, day: date) -> datetime:
        """When the clocks go forward over the time, it falls an hour later. When they repeat it, the first counts."""
        return datetime.combine(day, self.by, self.zone).astimezone(UTC)

    def opens(self, day: date) -> datetime:
        """An undated file counts for a day if it comes on that day, or in the 12 hours before its deadline."""
        return min(datetime.combine(day, time(), self.zone).astimezone(UTC), self.on(day) - EARLY)

    def due_days(self, around: datetime, offsets: range) -> list[date]:
        """Of the days at these offsets from a moment, those that have a deadline."""
        days = (around.astimezone(self.zone).date() + timedelta(offset) for offset in offsets)
        return [day for day in days if WEEK[day.weekday()] in self.calendar.days]

    def next_after(self, moment: datetime) -> datetime:
        return next(due for day in self.due_days(moment, range(9)) if (due := self.on(day)) > moment)

    def day_for(self, path_day: date | None, moment: datetime) -> date:
        """The day that a file counts for, given the date in its path and the time of its upload."""
        if path_day:
            # The cap keeps a date such as 9999-12-31 from overflowing when the lag is added.
            return min(path_day, date.max - timedelta(400)) + timedelta(self.calendar.lag_days)
        return max(day for day in self.due_days(moment, range(-8, 2)) if self.opens(day) <= moment)

    def format(self, day: date) -> str:
        return format_moment(self.on(day), self.zone)


def format_moment(moment: datetime, zone: ZoneInfo) -> str:
    return f"{moment.astimezone(zone):%H:%M on %a %Y-%m-%d} ({zone.key})"


def due_at(feed: Feed, wait_for: WaitFor, day: date | None, since: datetime) -> datetime:
    """The earlier of `within` after `since`, and the daily deadline."""
    moments = [since + wait_for.effective_within] if wait_for.effective_within else []
    if deadlines := Deadlines.of(feed):
        # A delivery that begins after its own day's deadline gets until the next one.
        own = deadlines.on(deadlines.day_for(day, since))
        moments.append(max(own, deadlines.next_after(since)))
    return min(moments)


def due_day_of(services: Services, feed: str, day: date | None, moment: datetime) -> DueDay | None:
    """The day that a delivery of this date counts for, if its feed has a daily deadline."""
    deadlines = Deadlines.of(services.config.feeds[feed])
    return due_day(services.ledger, feed, deadlines.day_for(day, moment)) if deadlines else None


def record_day_arrived(services: Services, day: DueDay) -> None:
    if not day.arrived_at:
        day.arrived_at = services.now()
        services.ledger.save(day)
