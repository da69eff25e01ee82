"""What is stored about a delivery: its state, the marker that announces it, and a person's request to release it."""

from __future__ import annotations

from datetime import date, datetime, timedelta
from enum import StrEnum

from pydantic import BaseModel, Field

from snowdock.digest import digest
from snowdock.ledger.files import Arrival, delivery_members, round_members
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
    # It goes back if a file that it needs is refused during the load, or waits while its sender sends more.
    DeliveryState.RELEASED: {DeliveryState.CLOSED, DeliveryState.COLLECTING},
    # A late file, or a new marker, opens it for another round.
    DeliveryState.CLOSED: {DeliveryState.COLLECTING},
}


class Override(StrEnum):
    """What to do with a delivery without waiting for it to be complete."""

    RELEASE = "release"
    DISCARD = "discard"


class Answer(StrEnum):
    """Whether later files are to load together with earlier ones, in their place, or not at all."""

    ADD = "add"
    REPLACE = "replace"
    DISCARD = "discard"


class Question(BaseModel):
    id: str
    text: str
    meanings: dict[Answer, str]
    """What each answer takes the sender to have meant."""
    asked: bool = False
    """It is all that the delivery waits for. Until then, an answer also says not to wait for the rest."""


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
    """The id is a date, a folder or a table, so a file's key shows whether it belongs. Otherwise the id is a time, and
    each delivery takes the files that came after the one before."""
    day: date | None = None
    opened_at: datetime
    round: int = 1
    """Goes up each time that it closes. Each round after the first loads what has changed since."""
    unkeyed_rounds: int = 0
    """How many of its rounds began in format 1, which did not key a delivery's members by round."""
    releases: int = 0
    was_complete: bool = False
    """An earlier round had all of the feed's `files`."""
    recent_keys: tuple[str, ...] = ()
    """A few of the keys that it has loaded. If one of them is gone, the sender may be writing the folder again."""
    closed_at: datetime | None = None

    marker: Marker | None = None
    marker_is_new: bool = False
    """The marker came for this round, and not for an earlier one."""
    earlier_cutoffs: tuple[datetime, ...] = ()
    """Those of this round's earlier triggers."""

    # What the bucket held. It is stored so that a later clean-up changes nothing.
    listed_for: str = ""
    """A digest of the marker and the held files at the last listing."""
    files_in_bucket: int = 0
    deleted: tuple[str, ...] = ()
    """The short ids of its files, held or loaded, that were no longer there."""
    deleted_unsure: str = ""
    """The key of one of those that may have been deleted only after the trigger."""
    older_files: int = 0
    """How many files in its folder are older than the feed, and have not been backfilled."""

    # What a person was asked, and what they decided.
    question: Question | None = None
    answers: dict[str, Answer] = Field(default_factory=dict)
    """By the id of their question, or under "" for an answer that was given before one was asked."""
    override: Override | None = None
    override_at: datetime | None = None
    """Files that were uploaded after this are not covered by the override."""

    # What it waits for.
    files: int = 0
    """How many files it holds."""
    held_keys: tuple[str, ...] = ()
    """Those of the latest few."""
    missing: tuple[str, ...] = ()
    """In words for a person."""
    due_at: datetime | None = None
    missed: bool = False
    """It missed its deadline."""
    reported_at: datetime | None = None
    """When Slack last heard that it is overdue, or has a question."""
    wake_at: datetime | None = None
    countdown: int = 0
    """How many more files can be read before it has to be looked at again."""
    counted: tuple[str, ...] = ()
    """If not empty, only files that match one of these entries of `files` count."""
    quiet: timedelta | None = None
    """Each file that counts puts off `wake_at` by this long."""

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
        """Names its latest release or, while it collects, its next. A file that carries it may load once released."""
        return f"{self.id} #{self.releases if self.is_released else self.releases + 1}"

    def closed_members(self, ledger: Ledger) -> list[Arrival]:
        return delivery_members(ledger, self.feed, self.id) if self.releases else []

    def members_of_round(self, ledger: Ledger, number: int) -> list[Arrival]:
        return round_members(ledger, self.feed, self.id, number, self.unkeyed_rounds) if self.releases else []

    def closed(self, now: datetime) -> Delivery:
        """The record that takes this one's place when it closes. It keeps only what the next round needs."""
        kept = {"feed", "id", "state", "scoped", "day", "opened_at", "unkeyed_rounds", "releases", "was_complete"}
        kept |= {"recent_keys", "marker", "answers", "override"}
        closed = Delivery(**{name: getattr(self, name) for name in kept}, round=self.round + 1, closed_at=now)
        closed.move_to(DeliveryState.CLOSED)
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
    answer: Answer | None = None
    question: str = ""
    """The id of the question that the answer is for."""
    keeps_waiting: bool = False
    """It only answers the question, and does not release the delivery."""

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
