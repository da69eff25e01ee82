"""What snowdock needs of S3, SQS, EventBridge and Secrets Manager. `aws/` has the real adapters; tests have fakes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from snowdock.errors import SnowdockError
from snowdock.events import Event
from snowdock.s3_object import S3Object


class ObjectGone(SnowdockError):
    """The object was overwritten or deleted."""


class Bucket(Protocol):
    name: str

    def head(self, key: str) -> S3Object | None: ...

    def versions(self, key: str) -> Iterator[S3Object]:
        """Newest first."""

    def pages(self, prefix: str, after: str = "") -> Iterator[list[S3Object]]:
        """Lists the objects under a prefix, in key order."""

    def download(self, source: S3Object, path: Path) -> None:
        """Downloads exactly that upload, or raises ObjectGone."""

    def put(self, key: str, body: bytes) -> None: ...

    def upload(self, key: str, path: Path) -> None:
        """Uses one request, so the file can have at most 5 GB."""

    def copy(self, source: S3Object, key: str, load_id: str) -> bool:
        """Never overwrites. True if `key` now holds the copy for this load id, False if it holds something else."""

    def delete(self, source: S3Object) -> None:
        """Does nothing if the key holds a later upload."""


@dataclass(frozen=True)
class Message:
    body: Mapping[str, object]
    delay: float = 0
    """In seconds, at most 900. A FIFO queue allows none."""
    group: str = ""
    """On a FIFO queue, the messages of one group are delivered one at a time, in order."""
    deduplication_id: str = ""
    """On a FIFO queue, messages with the same id within five minutes count as one."""


class Queues(Protocol):
    def send(self, queue: str, messages: Sequence[Message]) -> None: ...

    def postpone(self, queue: str, receipt: str, seconds: float) -> None:
        """Hides a message that has been received, so that it comes again after this long."""

    def redrive(self, queue: str) -> int:
        """Moves some of the queue's dead letters back to it, and says how many."""

    def count_dead(self, queue: str) -> int: ...


class Bus(Protocol):
    def publish(self, events: Sequence[Event]) -> None: ...


class Secrets(Protocol):
    def __call__(self, name: str, *, fresh: bool = False) -> dict[str, Any]:
        """The JSON of the secret `{environment}/{name}`. It may come from a cache, unless `fresh`."""
