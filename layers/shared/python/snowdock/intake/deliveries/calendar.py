"""Deadlines by the clock: which day an arrival counts for, and which days went by with nothing."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from snowdock.config.feeds import Feed
from snowdock.config.waiting import WEEK, Calendar
from snowdock.digest import digest
from snowdock.events import Event, Happened
from snowdock.intake.arrivals import Arrival
from snowdock.ledger.records import Record
from snowdock.ports import Address, Conflict
from snowdock.runtime.problems import report
from snowdock.services import Services

EARLY = timedelta(hours=12)
DAYS_CHECKED = 7  # how far a handshake that was down looks back


class Day(Record):
    feed: str
    day: date
    arrived_at: datetime | None = None
    missed: bool = False

    def address(self) -> Address:
        return f"days#{self.feed}", self.day.isoformat()


class Miss(Record):
    """A missed deadline, kept for people to look back on."""

    feed: str
    id: str
    subject: str
    message: str
    at: datetime

    def address(self) -> Address:
        return f"misses#{self.feed}", self.id

    def history_address(self) -> Address:
        return f"misses#{self.feed}", self.at.isoformat()


def misses(services: Services, feed: str, since: datetime) -> list[Miss]:
    """Newest first."""
    return list(services.ledger.history(Miss, f"misses#{feed}", since.isoformat()))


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

    def on(self, day: date) -> datetime:
        """A time that spring skips falls an hour later, and one that autumn repeats counts the first time."""
        return datetime.combine(day, self.by, self.zone).astimezone(UTC)

    def opens(self, day: date) -> datetime:
        """An undated file counts for a day if it comes on that day, or in the 12 hours before its deadline."""
        return min(datetime.combine(day, time(), self.zone).astimezone(UTC), self.on(day) - EARLY)

    def due_days(self, around: datetime, offsets: range) -> list[date]:
        days = (around.astimezone(self.zone).date() + timedelta(offset) for offset in offsets)
        return [day for day in days if WEEK[day.weekday()] in self.calendar.days]

    def next_after(self, moment: datetime) -> datetime:
        return next(due for day in self.due_days(moment, range(9)) if (due := self.on(day)) > moment)

    def day_for(self, path_day: date | None, moment: datetime) -> date:
        if path_day:
            return min(path_day, date.max - timedelta(400)) + timedelta(self.calendar.lag_days)
        return max(day for day in self.due_days(moment, range(-8, 2)) if self.opens(day) <= moment)

    def spell(self, day: date) -> str:
        return spell_moment(self.on(day), self.zone)


def spell_moment(moment: datetime, zone: ZoneInfo) -> str:
    return f"{moment.astimezone(zone):%H:%M on %a %Y-%m-%d} ({zone.key})"


def note_expected(services: Services, arrival: Arrival) -> None:
    """For a feed with `expect`, where any file will do."""
    feed = services.config.feeds.get(arrival.feed)
    if not (feed and feed.expect and (deadlines := Deadlines.of(feed))):
        return
    day = day_record(services, arrival.feed, deadlines.day_for(arrival.day, arrival.sent_at))
    if day.missed and not day.arrived_at:
        message = f"The files that were due by {deadlines.spell(day.day)} have come, and are loading."
        name = digest(day.feed, day.day, "late")
        services.bus.publish(
            [Event(kind=Happened.DELIVERY_LATE, id=name, feed=day.feed, subject=arrival.file, message=message)]
        )
    note_arrived(services, day)


def day_record(services: Services, feed: str, day: date) -> Day:
    return services.ledger.current(Day(feed=feed, day=day))


def note_arrived(services: Services, day: Day) -> None:
    if not day.arrived_at:
        day.arrived_at = services.now()
        services.ledger.save(day)


def report_empty_days(services: Services, name: str, deadlines: Deadlines, since: datetime) -> None:
    """Days that began before `since` are left alone: their files may have come unnoticed."""
    feed, now = services.config.feeds[name], services.now()
    for due in deadlines.due_days(now, range(-DAYS_CHECKED, 1)):
        if deadlines.on(due) > now or deadlines.opens(due) < since:
            continue
        day = day_record(services, name, due)
        if day.arrived_at or day.missed:
            continue
        dated = f" dated {due - timedelta(deadlines.calendar.lag_days)}" if feed.pattern.dated else ""
        wanted = ", ".join(expected.name for expected in feed.wait_for.files) if feed.wait_for else ""
        message = f"Nothing{dated} had come by {deadlines.spell(due)}. Missing: {wanted or feed.path}."
        report_missed(services, name, digest(name, due), str(due), message)
        day.missed = True
        with suppress(Conflict):  # a file came at this very moment
            services.ledger.save(day)


def report_missed(services: Services, feed: str, name: str, subject: str, message: str, command: str = "") -> None:
    fix = "Ask the sender. What comes late still loads."
    event = Event(
        kind=Happened.DEADLINE_MISSED, id=name, feed=feed, subject=subject, message=message, fix=fix, command=command
    )
    report(services, event, "handshake")
    with suppress(Conflict):
        services.ledger.save(Miss(feed=feed, id=name, subject=subject, message=message, at=services.now()))
    services.count("DeadlinesMissed", 1)
