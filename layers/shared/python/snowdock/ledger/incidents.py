"""What is stored about failures that belong to no one file, such as an outage or a missing grant."""

from __future__ import annotations

from datetime import datetime, timedelta

from pydantic import Field

from snowdock.digest import digest
from snowdock.events import Event
from snowdock.ledger.ledger import Ledger, Record
from snowdock.ledger.store import Address

PENDING_ERRORS, INCIDENTS = "problems", "episodes"


class PendingError(Record):
    """A row for the errors table, until the loader has written it."""

    event: Event
    component: str
    at: datetime

    def address(self) -> Address:
        return PENDING_ERRORS, digest(self.event.id)


class Incident(Record):
    """A fault that lasts. Slack hears of it once, however many files and retries it hits."""

    topic: str
    message: str
    since: datetime
    last_seen: datetime
    failing: dict[str, str] = Field(default_factory=dict)
    """Some of the work that it holds up, by id, each with the service that failed it."""
    mended: bool = False
    returns: int = 0
    """How many times in a row it has come back soon after it was mended."""

    def address(self) -> Address:
        return INCIDENTS, self.topic

    def expires(self) -> datetime:
        return self.last_seen + timedelta(days=7)


def pending_errors(ledger: Ledger) -> list[PendingError]:
    return ledger.all(PendingError, PENDING_ERRORS)


def all_incidents(ledger: Ledger) -> list[Incident]:
    return ledger.all(Incident, INCIDENTS)
