"""What is stored about deadlines: whether each day's files came, and each deadline that was missed."""

from __future__ import annotations

from datetime import date, datetime

from snowdock.ledger.ledger import Ledger, Record
from snowdock.ledger.store import Address


class DueDay(Record):
    """One day of a feed that has a daily deadline."""

    feed: str
    day: date
    arrived_at: datetime | None = None
    missed: bool = False

    def address(self) -> Address:
        return f"days#{self.feed}", self.day.isoformat()


class MissedDeadline(Record):
    """Kept for `snowdock status` and the report."""

    feed: str
    id: str
    subject: str
    """The delivery's id, or the day."""
    message: str
    at: datetime

    def address(self) -> Address:
        return f"misses#{self.feed}", self.id

    def history_address(self) -> Address:
        return f"misses#{self.feed}", self.at.isoformat()


def due_day(ledger: Ledger, feed: str, day: date) -> DueDay:
    return ledger.stored_or(DueDay(feed=feed, day=day))


def missed_deadlines(ledger: Ledger, feed: str, since: datetime) -> list[MissedDeadline]:
    """Newest first."""
    return list(ledger.history(MissedDeadline, f"misses#{feed}", since.isoformat()))
