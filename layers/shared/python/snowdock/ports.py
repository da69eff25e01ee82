"""What snowdock needs of S3, DynamoDB, SQS and EventBridge. `aws/` has the real ones; tests have fakes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

from snowdock.errors import SnowdockError, Transient
from snowdock.events import Event


class ObjectGone(SnowdockError):
    """The object was overwritten or deleted."""


class Conflict(Transient):
    """Someone else changed a record since it was read."""


@dataclass(frozen=True)
class S3Object:
    key: str
    etag: str
    size: int
    modified: datetime
    """In whole seconds, which is all that S3 keeps."""
    version: str | None = None
    mark: str = ""
    """Set on snowdock's archived copies. Only `head` gives it."""

    @property
    def signature(self) -> str:
        """Says whether to look again. It leaves out the version, which a listing does not give."""
        return f"{self.etag}:{self.size}:{self.modified.timestamp():.0f}"


class Bucket(Protocol):
    name: str

    def head(self, key: str) -> S3Object | None: ...

    def versions(self, key: str) -> Iterator[S3Object]:
        """Newest first."""

    def pages(self, prefix: str, after: str = "") -> Iterator[list[S3Object]]:
        """In key order."""

    def download(self, source: S3Object, path: Path) -> None:
        """Exactly that content, or ObjectGone."""

    def put(self, key: str, body: bytes) -> None: ...

    def upload(self, key: str, path: Path) -> None:
        """In one request, and so at most 5 GB."""

    def copy(self, source: S3Object, key: str, mark: str) -> bool:
        """Never overwrites. True if `key` now holds a copy with this mark, False if it holds something else."""

    def delete(self, source: S3Object) -> None:
        """Does nothing if the key holds a later upload."""


Address = tuple[str, str]
MOST_WRITES = 100


@dataclass(frozen=True)
class Item:
    address: Address
    body: bytes
    revision: str
    history: Address | None = None
    expires: datetime | None = None


@dataclass(frozen=True)
class Write:
    address: Address
    expected: str
    """The revision that was read, or "" for an item that must not exist."""
    item: Item | None
    """None deletes."""


class Store(Protocol):
    """Reads are strongly consistent, except `history`."""

    def get(self, addresses: Sequence[Address]) -> list[Item]: ...

    def query(self, partition: str, prefix: str) -> Iterator[Item]: ...

    def history(self, partition: str, since: str, until: str) -> Iterator[Item]:
        """Newest first."""

    def write(self, writes: Sequence[Write]) -> None:
        """All or none, up to MOST_WRITES. Raises Conflict."""


@dataclass(frozen=True)
class Message:
    body: Mapping[str, object]
    delay: float = 0
    """At most 900 seconds, and not on a FIFO queue."""
    group: str = ""
    once: str = ""
    """On a FIFO queue, messages with the same value within five minutes count as one."""


class Queues(Protocol):
    def send(self, queue: str, messages: Sequence[Message]) -> None: ...

    def postpone(self, queue: str, receipt: str, seconds: float) -> None: ...

    def revive(self, queue: str) -> int:
        """Moves some of the queue's dead letters back to it, and says how many."""

    def count_dead(self, queue: str) -> int: ...


class Bus(Protocol):
    def publish(self, events: Sequence[Event]) -> None: ...
