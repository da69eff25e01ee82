"""The ledger's records of deliveries and of the markers that announce them."""

from __future__ import annotations

from datetime import date, datetime

from snowdock.digest import digest
from snowdock.intake.arrivals import Arrival, Member, members_partition
from snowdock.ledger.records import Ledger, Record
from snowdock.ports import Address


class Marker(Record):
    """One upload of a trigger or manifest that its owner has yet to act on."""

    owner: str
    id: str
    key: str
    at: datetime
    day: date | None = None
    problem: str = ""
    """Why a manifest cannot be read."""

    def address(self) -> Address:
        return f"markers#{self.owner}", f"{self.at.isoformat()}#{self.id}"


class Delivery(Record):
    feed: str
    id: str
    scoped: bool = False
    """The id is a date or a folder, which says what belongs. Otherwise deliveries follow one another in time."""
    day: date | None = None
    opened_at: datetime
    marker: Marker | None = None
    listed: bool = False
    """S3 has been listed since the marker came."""
    earlier_cutoff: datetime | None = None
    """That of a trigger whose files are still here, because one of them was refused."""
    older_files: int = 0
    """In its folder from before the feed went live, and not backfilled."""
    forced: bool = False
    discarded: bool = False

    round: int = 1
    """Each round after the first loads files that came late."""
    releases: int = 0
    release: str = ""
    """Set while files are loading."""

    missing: tuple[str, ...] = ()
    due_at: datetime | None = None
    missed: bool = False
    told_at: datetime | None = None
    files: int = 0
    closed_at: datetime | None = None

    def address(self) -> Address:
        return closed_address(self.feed, self.id) if self.closed_at else (f"deliveries#{self.feed}", digest(self.id))

    def closed_members(self, ledger: Ledger) -> list[Arrival]:
        return list(ledger.all(Member, members_partition(self.feed, self.id))) if self.releases else []


class ReleaseRequest(Record):
    """A person wants a delivery loaded as it stands, or not at all."""

    feed: str
    delivery: str
    discard: bool = False

    def address(self) -> Address:
        return f"release-requests#{self.feed}", digest(self.delivery)


def closed_address(feed: str, delivery: str) -> Address:
    return f"delivered#{feed}", digest(delivery)


def open_deliveries(ledger: Ledger, feed: str) -> list[Delivery]:
    """Oldest first."""
    return sorted(ledger.all(Delivery, f"deliveries#{feed}"), key=lambda delivery: (delivery.opened_at, delivery.id))


def pending_markers(ledger: Ledger, owner: str) -> list[Marker]:
    """Oldest first."""
    return ledger.all(Marker, f"markers#{owner}")


def release_requests(ledger: Ledger, feed: str) -> list[ReleaseRequest]:
    return ledger.all(ReleaseRequest, f"release-requests#{feed}")
