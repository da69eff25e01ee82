"""What the ledger needs of DynamoDB. `runtime/aws/store.py` is the real store; tests have one in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from snowdock.errors import Transient

Address = tuple[str, str]
"""An item's partition key and sort key."""
MAX_WRITES = 100  # DynamoDB's limit for one transaction


class Conflict(Transient):
    """Someone else changed a record since it was read."""


@dataclass(frozen=True)
class Item:
    address: Address
    body: bytes
    revision: str
    history: Address | None = None
    """Its keys in the history index, which lists items by time."""
    expires: datetime | None = None


@dataclass(frozen=True)
class Write:
    address: Address
    expected: str
    """The revision that was read, or "" for an item that must not exist yet."""
    item: Item | None
    """None deletes the item."""


class Store(Protocol):
    """Reads are strongly consistent, except `history`."""

    def get(self, addresses: Sequence[Address]) -> list[Item]: ...

    def query(self, partition: str, prefix: str) -> Iterator[Item]: ...

    def history(self, partition: str, since: str, until: str) -> Iterator[Item]:
        """Newest first."""

    def write(self, writes: Sequence[Write]) -> None:
        """Makes all of the writes or none, up to MAX_WRITES of them. Raises Conflict."""
