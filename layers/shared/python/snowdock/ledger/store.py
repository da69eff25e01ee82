"""What the ledger needs of DynamoDB. `runtime/aws/store.py` is the real store; tests have one in memory."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from snowdock.errors import Transient

Address = tuple[str, str]
"""An item's partition key and sort key."""
MAX_WRITES = 100  # DynamoDB's limit for one transaction
PARTITION_UNITS = 1000  # the write units that one partition takes in a second
UNIT_BYTES = 1024
ATTRIBUTE_BYTES = 64  # an item's attribute names, revision and expiry


class Conflict(Transient):
    """Someone else changed a record since it was read."""


class Throttled(Transient):
    """A partition is taking too many writes. Nothing was written, so the same request can be made again."""

    def __init__(self) -> None:
        super().__init__("DynamoDB is throttling writes to the ledger.")


@dataclass(frozen=True)
class Item:
    address: Address
    body: bytes
    revision: str
    history: Address | None = None
    """Its keys in the history index, which lists items by time."""
    expires: datetime | None = None

    @property
    def units(self) -> int:
        """The write units that it costs to write, overwrite or delete. A transaction costs double."""
        keys = "".join(self.address + (self.history or ()))
        return math.ceil((len(self.body) + len(keys.encode()) + ATTRIBUTE_BYTES) / UNIT_BYTES)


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
        """Makes all of the writes or none, up to MAX_WRITES of them. Raises Conflict or Throttled."""

    def sleep(self, seconds: float) -> None:
        """Waits on the clock by which the store throttles."""
