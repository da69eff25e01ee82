"""A feed's calendar: the one word for each day."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum

from snowdock.ledger.deadlines import DueDay, MissedDeadline
from snowdock.ledger.deliveries import open_deliveries
from snowdock.pipeline.deadlines import Deadlines
from snowdock.runtime.services import Services


class State(StrEnum):
    """Where several fit a day, the first counts."""

    REFUSED = "refused"
    MISSING = "missing"
    LATE = "late"
    PENDING = "pending"
    ON_TIME = "on time"
    ARRIVED = "arrived"
    """With no deadline to be on time for."""
    QUIET = "quiet"


@dataclass
class CalendarDay:
    day: date
    state: State = State.QUIET
    files: Counter[str] = field(default_factory=Counter)
    """By status."""

    def mark(self, state: State) -> None:
        self.state = min(self.state, state, key=list(State).index)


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

    def judged(self, misses: list[MissedDeadline]) -> list[CalendarDay]:
        for cell in self._days.values():
            if cell.files:
                cell.mark(State.ARRIVED)
            if cell.files.keys() & {"refused", "failed"}:
                cell.mark(State.REFUSED)
            if cell.files.keys() & {"reading", "held", "staged", "waiting"}:
                cell.mark(State.PENDING)
        if self._deadlines:
            self._judge_by_the_clock()
        elif misses:
            self._judge_by_patience(misses)
        return list(self._days.values())

    def _judge_by_the_clock(self) -> None:
        addresses = [DueDay(feed=self._name, day=day).address() for day in self._days]
        for record in self._services.ledger.get_many(DueDay, addresses).values():
            if record.missed:
                self._days[record.day].mark(State.LATE if record.arrived_at else State.MISSING)
            elif record.arrived_at:
                self._days[record.day].mark(State.ON_TIME)

    def _judge_by_patience(self, misses: list[MissedDeadline]) -> None:
        """Under `within`, a delivery's deadline follows from its first file."""
        incomplete = {found.id for found in open_deliveries(self._services.ledger, self._name) if found.missing}
        for miss in misses:
            if cell := self._days.get(self._day_of(miss.at)):
                cell.mark(State.MISSING if miss.subject in incomplete else State.LATE)

    def _day_of(self, moment: datetime) -> date:
        return moment.astimezone(self._feed.zone).date()
