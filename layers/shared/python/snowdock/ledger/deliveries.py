"""What is stored about a delivery: its state, the marker that announces it, and a person's request to release it."""

from __future__ import annotations

from datetime import date, datetime
from enum import StrEnum

from snowdock.digest import digest
from snowdock.ledger.files import Arrival, delivery_members
from snowdock.ledger.ledger import Ledger, Record
from snowdock.ledger.store import Address
from snowdock.states import checked_move


class DeliveryState(StrEnum):
    COLLECTING = "collecting"
    """Its files are held until it is complete."""
    RELEASED = "released"
    """The loaders may load its files."""
    CLOSED = "closed"
    """All of its files have ended, and its jobs have been told."""


DELIVERY_MOVES = {
    # It closes without a release if it has no files, as when a trigger comes alone.
    DeliveryState.COLLECTING: {DeliveryState.RELEASED, DeliveryState.CLOSED},
    # It goes back if a file that it cannot do without is refused during the load.
    DeliveryState.RELEASED: {DeliveryState.CLOSED, DeliveryState.COLLECTING},
    # A late file, or a new marker, opens it for another round.
    DeliveryState.CLOSED: {DeliveryState.COLLECTING},
}


class Override(StrEnum):
    """What to do with a delivery without waiting for it to be complete."""

    RELEASE = "release"
    DISCARD = "discard"


class Marker(Record):
    """One upload of a trigger or manifest, until its owner acts on it."""

    owner: str
    """A feed's name, or `job:` and a job's name."""
    id: str
    key: str
    at: datetime
    day: date | None = None
    problem: str = ""
    """Why a manifest cannot be read."""

    def address(self) -> Address:
        return f"markers#{self.owner}", f"{self.at.isoformat()}#{self.id}"


class Delivery(Record):
    """The files of a feed that are meant to load together."""

    feed: str
    id: str
    state: DeliveryState = DeliveryState.COLLECTING
    scoped: bool = False
    """The id is a date or a folder, so a file's key shows whether it belongs. Otherwise the id is a time, and each
    delivery takes the files that came after the one before."""
    day: date | None = None
    opened_at: datetime
    round: int = 1
    """Goes up each time that it closes. Each round after the first loads files that came late."""
    releases: int = 0
    """How many releases have been started."""
    override: Override | None = None

    marker: Marker | None = None
    listed: bool = False
    """The bucket has been listed since the marker came."""
    earlier_cutoff: datetime | None = None
    """The cutoff of an earlier trigger, whose files are still held here because one of them was refused."""
    older_files: int = 0
    """How many files in its folder are older than the feed, and have not been backfilled."""

    files: int = 0
    """How many files it holds."""
    missing: tuple[str, ...] = ()
    """What it waits for, in words for a person."""
    due_at: datetime | None = None
    missed: bool = False
    """It missed its deadline."""
    reported_at: datetime | None = None
    """When Slack last heard that it is overdue."""
    closed_at: datetime | None = None

    def address(self) -> Address:
        if self.state is DeliveryState.CLOSED:
            return _closed_address(self.feed, self.id)
        return f"deliveries#{self.feed}", digest(self.id)

    def move_to(self, state: DeliveryState) -> None:
        self.state = checked_move(DELIVERY_MOVES, self.state, state)

    @property
    def is_released(self) -> bool:
        return self.state is DeliveryState.RELEASED

    @property
    def release_token(self) -> str:
        """Names its latest release. Files that carry this token may load while the delivery is released."""
        return f"{self.id} #{self.releases}"

    def closed_members(self, ledger: Ledger) -> list[Arrival]:
        return delivery_members(ledger, self.feed, self.id) if self.releases else []

    def closed(self, now: datetime) -> Delivery:
        """The record that takes this one's place when it closes, ready for the next round."""
        closed = self.model_copy(update={"closed_at": now, "revision": "", "round": self.round + 1})
        closed.move_to(DeliveryState.CLOSED)
        closed.missing, closed.due_at, closed.missed, closed.earlier_cutoff = (), None, False, None
        # Once a person has released it, its late files need not wait either. A discard covers only this round.
        if closed.override is Override.DISCARD:
            closed.override = None
        return closed

    def reopened(self, now: datetime) -> Delivery:
        """The record that takes this closed one's place for another round."""
        reopened = self.model_copy(update={"closed_at": None, "revision": "", "opened_at": now})
        reopened.move_to(DeliveryState.COLLECTING)
        return reopened


class ReleaseRequest(Record):
    """A person wants a delivery loaded as it stands, or discarded. The handshake acts on it and deletes it."""

    feed: str
    delivery: str
    discard: bool = False

    def address(self) -> Address:
        return f"release-requests#{self.feed}", digest(self.delivery)


def open_deliveries(ledger: Ledger, feed: str) -> list[Delivery]:
    """Oldest first."""
    return sorted(ledger.all(Delivery, f"deliveries#{feed}"), key=lambda delivery: (delivery.opened_at, delivery.id))


def closed_delivery(ledger: Ledger, feed: str, delivery: str) -> Delivery | None:
    return ledger.get(Delivery, _closed_address(feed, delivery))


def pending_markers(ledger: Ledger, owner: str) -> list[Marker]:
    """Oldest first."""
    return ledger.all(Marker, f"markers#{owner}")


def release_requests(ledger: Ledger, feed: str) -> list[ReleaseRequest]:
    return ledger.all(ReleaseRequest, f"release-requests#{feed}")


def _closed_address(feed: str, delivery: str) -> Address:
    return f"delivered#{feed}", digest(delivery)
