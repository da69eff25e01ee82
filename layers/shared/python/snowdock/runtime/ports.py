"""What snowdock needs of S3, SQS, EventBridge and Secrets Manager. `aws/` has the real adapters; tests have fakes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from snowdock.errors import SetupFault, SnowdockError
from snowdock.events import Event
from snowdock.s3_object import S3Object


class ObjectGone(SnowdockError):
    """The object was overwritten or deleted."""


class ObjectUnreadable(SetupFault):
    """The object is there, but S3 does not let this role read it."""

    def __init__(self, key: str) -> None:
        self.key = key
        super().__init__(
            f"S3 does not let snowdock read {key}. If another account uploaded it, set the bucket's Object Ownership to"
            ' "Bucket owner enforced". If it is encrypted with a KMS key, enable that key and allow snowdock\'s roles'
            " kms:Decrypt on it. If it is encrypted with the sender's own key (SSE-C), have it sent again without."
            " Otherwise, look for a policy that denies s3:GetObject."
        )


class Bucket(Protocol):
    name: str

    def head(self, key: str) -> S3Object | None:
        """Describes an object that cannot be read too, though without `archived_by`."""

    def versions(self, key: str) -> Iterator[S3Object]:
        """Newest first."""

    def pages(self, prefix: str, after: str = "") -> Iterator[list[S3Object]]:
        """Lists the objects under a prefix, in key order."""

    def download(self, source: S3Object, path: Path) -> None:
        """Downloads exactly that upload, or raises ObjectGone or ObjectUnreadable."""

    def put(self, key: str, body: bytes) -> None: ...

    def upload(self, key: str, path: Path) -> None:
        """Uses one request, so the file can have at most 5 GB."""

    def copy(self, source: S3Object, key: str, load_id: str) -> bool:
        """Never overwrites. True if `key` now holds the copy for this load id, False if it holds something else.

        Raises ObjectGone or ObjectUnreadable for the source.
        """

    def delete(self, source: S3Object) -> None:
        """Does nothing if the key holds a later upload, or one that cannot be read."""


REDRIVEN = "redriven"
"""Marks a message that was a dead letter. SQS counts its tries from one again."""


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
        """Moves some of the queue's dead letters back to it, marked as REDRIVEN, and says how many."""

    def count_dead(self, queue: str) -> int: ...


class Bus(Protocol):
    def publish(self, events: Sequence[Event]) -> None: ...


class Secrets(Protocol):
    def __call__(self, name: str, *, fresh: bool = False) -> dict[str, Any]:
        """The JSON of the secret `{environment}/{name}`. It may come from a cache, unless `fresh`."""
