"""What the notifier stores, so that Slack hears of each event once and is never flooded."""

from __future__ import annotations

from datetime import datetime, timedelta

from snowdock.digest import digest
from snowdock.events import Event
from snowdock.ledger.ledger import Ledger, Record
from snowdock.ledger.store import Address

PENDING_DIGESTS = "untold"


class SeenEvent(Record):
    """An event that has been posted or kept for a digest. A repeat of it is ignored."""

    id: str
    at: datetime

    def address(self) -> Address:
        return f"heard#{digest(self.id)}", "event"

    def expires(self) -> datetime:
        return self.at + timedelta(days=30)


class MessageWindow(Record):
    """Counts the messages of one kind, for one feed or job, during one `tuning.slack_window`."""

    topic: str
    ends_at: datetime
    posted: tuple[str, ...] = ()
    """The ids of the events that get a message of their own."""
    timer_set: bool = False
    """A delayed message is queued, which will post the digest when the window ends."""

    def address(self) -> Address:
        return f"window#{self.topic}", "window"


class PendingDigest(Record):
    """An event that waits to be posted in a digest, together with others of its topic."""

    topic: str
    event: Event
    due_at: datetime

    def address(self) -> Address:
        return PENDING_DIGESTS, f"{self.topic}#{digest(self.event.id)}"


class SlackPause(Record):
    """Slack's Retry-After, which applies to every message for the channel."""

    channel: str
    until: datetime

    def address(self) -> Address:
        return "slack-pauses", digest(self.channel)


def pending_digests(ledger: Ledger) -> list[PendingDigest]:
    return ledger.all(PendingDigest, PENDING_DIGESTS)
