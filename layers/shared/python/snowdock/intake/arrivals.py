"""The ledger's record of each arrival of a file, from its first sighting to its end.

An arrival is open while it is unread, staged or settled, and is then closed: it moves to its file's own partition.
"""

from __future__ import annotations

from datetime import date, datetime

from snowdock.digest import digest
from snowdock.ledger.records import Change, Ledger, Record
from snowdock.loading.model import Outcome, Source, Staged, Status, TableName
from snowdock.ports import Address, S3Object

BAD = (Status.REFUSED, Status.FAILED)


class Head(Record):
    """What was last seen at a key. It numbers the key's arrivals."""

    file: str
    count: int = 0
    seen: S3Object | None = None
    etags: tuple[str, ...] = ()
    """Recent ones, which tell a repeated event from news of an upload that was never seen."""

    def address(self) -> Address:
        return file_partition(self.file), "head"

    def knows(self, found: S3Object) -> bool:
        return self.seen is not None and self.seen.signature == found.signature


class Arrival(Record):
    load_id: str
    feed: str
    table: TableName
    key: str
    file: str
    number: int
    content: S3Object
    """Where the bytes are: the key itself, or its archived copy when a file is loaded again."""
    day: date | None = None
    sent_at: datetime
    """Its time in S3, but never before that of the key's previous upload."""
    arrived_at: datetime
    force: bool = False
    again: bool = False
    """It is no new upload, but an earlier one that is read once more."""
    direct: bool = False
    """There is nothing to load, so it does not wait for the feed's handshake."""

    unfinished_reads: int = 0
    reads: int = 0
    claimed_until: datetime | None = None
    last_fault: str = ""
    sha256: str = ""
    md5: str = ""
    staged: Staged | None = None
    read_at: datetime | None = None

    delivery: str = ""
    round: int = 0
    release: str = ""
    """Counts only while the delivery has the same value, so that thousands of files are released by one write."""
    released_at: datetime | None = None
    needed: bool = False
    """The delivery must not load without it."""

    waiting: Outcome | None = None
    waiting_on: str = ""
    """A digest of the rules and the table. Until one of them changes, trying again would only wake the warehouse."""
    outcome: Outcome | None = None
    audited: bool = False
    encoding: str | None = None
    moved_to: str = ""
    closed_at: datetime | None = None

    def address(self) -> Address:
        if self.closed_at:
            return closed_address(self.file, self.number)
        return f"open#{self.feed}", f"{_open_prefix(self.table, self.file)}{self.number:08}"

    def history_address(self) -> Address | None:
        return (f"feed#{self.feed}", f"{self.arrived_at.isoformat()}#{self.load_id}") if self.closed_at else None

    @property
    def unread(self) -> bool:
        return self.staged is None and self.outcome is None

    @property
    def bad(self) -> bool:
        return self.outcome is not None and self.outcome.status in BAD

    @property
    def spoils_delivery(self) -> bool:
        """It went bad after its release. It stays open, so that its mates wait until the handshake takes them back."""
        return self.needed and self.bad

    @property
    def order(self) -> str:
        return f"{self.day or self.sent_at.date()} {self.sent_at:%Y-%m-%dT%H:%M:%S} {self.key} {self.number:08}"

    @property
    def source(self) -> Source:
        # Two days that one trigger releases are still two exports, so `replace` keeps only the later.
        delivery = f"{self.release} {self.day or ''}".strip() if self.needed else ""
        return Source(
            self.load_id, self.feed, self.file, self.sha256, self.order, self.arrived_at, delivery, self.force
        )

    def closing(self, now: datetime) -> Change:
        closed = self.model_copy(update={"closed_at": now, "staged": None, "waiting": None, "revision": ""})
        return Change(save=[closed, *([Member(**dict(closed))] if self.delivery else [])], delete=[self])


class Member(Arrival):
    """A closed arrival, listed under its delivery."""

    def address(self) -> Address:
        return members_partition(self.feed, self.delivery), self.load_id

    def history_address(self) -> None:
        return None


def file_name(bucket: str, key: str) -> str:
    return f"s3://{bucket}/{key}"


def file_partition(file: str) -> str:
    return f"file#{digest(file)}"


def closed_address(file: str, number: int) -> Address:
    return file_partition(file), f"arrival#{number:08}"


def members_partition(feed: str, delivery: str) -> str:
    return f"members#{feed}#{digest(delivery)}"


def open_arrivals(ledger: Ledger, feed: str, table: TableName | None = None, file: str | None = None) -> list[Arrival]:
    """Oldest first."""
    found = ledger.all(Arrival, f"open#{feed}", _open_prefix(table, file) if table else "")
    return sorted(found, key=lambda arrival: arrival.order)


def closed_arrivals(ledger: Ledger, file: str) -> list[Arrival]:
    return ledger.all(Arrival, file_partition(file), "arrival#")


def _open_prefix(table: TableName, file: str | None) -> str:
    return f"{table}#{digest(file)}#" if file else f"{table}#"
