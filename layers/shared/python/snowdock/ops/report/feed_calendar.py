"""A feed's calendar in the report, which gives each day one state, such as on time, late or missing."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum

from snowdock.ledger.deadlines import DueDay, MissedDeadline
from snowdock.ledger.deliveries import open_deliveries
from snowdock.pipeline.deadlines import Deadlines
from snowdock.runtime.services import Services


class DayState(StrEnum):
    """In order of priority: if several apply to a day, it gets the first."""

    REFUSED = "refused"
    MISSING = "missing"
    LATE = "late"
    PENDING = "pending"
    ON_TIME = "on time"
    ARRIVED = "arrived"
    """Files came, and the day had no deadline."""
    QUIET = "quiet"


@dataclass
class CalendarDay:
    day: date
    state: DayState = DayState.QUIET
    files: Counter[str] = field(default_factory=Counter)
    """How many files have each status."""

    def mark(self, state: DayState) -> None:
        self.state = min(self.state, state, key=list(DayState).index)


class FeedCalendar:
    def __init__(self, services: Services, name: str, days: list[date]) -> None:
        self._services, self._name, self._feed = services, name, services.config.feeds[name]
        self._deadlines = Deadlines.of(self._feed)
        self._days = {day: CalendarDay(day) for day in days}

    def count(self, status: str, path_day: date | None, sent_at: datetime, arrived_at: datetime) -> None:
        """A file counts for the day whose deadline it meets or, with no deadline, for the day that it came."""
        day = self._deadlines.day_for(path_day, sent_at) if self._deadlines else self._day_of(arrived_at)
        if day in self._days:
            self._days[day].files[status] += 1

    def days_with_states(self, misses: list[MissedDeadline]) -> list[CalendarDay]:
        for cell in self._days.values():
            if cell.files:
                cell.mark(DayState.ARRIVED)
            if cell.files.keys() & {"refused", "failed"}:
                cell.mark(DayState.REFUSED)
            if cell.files.keys() & {"reading", "held", "staged", "waiting"}:
                cell.mark(DayState.PENDING)
        if self._deadlines:
            self._mark_daily_deadlines()
        elif misses:
            self._mark_within_deadlines(misses)
        return list(self._days.values())

    def _mark_daily_deadlines(self) -> None:
        addresses = [DueDay(feed=self._name, day=day).address() for day in self._days]
        for record in self._services.ledger.get_many(DueDay, addresses).values():
            if record.missed:
                self._days[record.day].mark(DayState.LATE if record.arrived_at else DayState.MISSING)
            elif record.arrived_at:
                self._days[record.day].mark(DayState.ON_TIME)

    def _mark_within_deadlines(self, misses: list[MissedDeadline]) -> None:
        """With `within`, deadlines belong to deliveries and not to days, so a miss marks the day of the miss."""
        incomplete = {found.id for found in open_deliveries(self._services.ledger, self._name) if found.missing}
        for miss in misses:
            if cell := self._days.get(self._day_of(miss.at)):
                cell.mark(DayState.MISSING if miss.subject in incomplete else DayState.LATE)

    def _day_of(self, moment: datetime) -> date:
        return moment.astimezone(self._feed.zone).date()
