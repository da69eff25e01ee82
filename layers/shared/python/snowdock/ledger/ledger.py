"""Reads and writes typed records. A record is saved only if nobody else has changed it since it was read."""

from __future__ import annotations

import json
import random
import secrets
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from snowdock.ledger.migrations import FORMAT_VERSION, migrate
from snowdock.ledger.store import MAX_WRITES, PARTITION_UNITS, Address, Item, Store, Throttled, Write

# Half of a partition's second, so that a transaction gets through while others write too. That is far below 4 MB.
TRANSACTION_UNITS = PARTITION_UNITS // 2
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 2.0
THROTTLED_SECONDS = 30
"""How long one request may be throttled before it counts as an outage."""


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")

    revision: str = Field(default="", exclude=True, repr=False)
    """Changes with each save. It is empty until the record is first saved."""
    stored_units: int = Field(default=0, exclude=True, repr=False)
    """The size of the stored item, which is what deleting or overwriting it costs."""

    @property
    def is_saved(self) -> bool:
        return bool(self.revision)

    def address(self) -> Address:
        raise NotImplementedError

    def history_address(self) -> Address | None:
        """The record's keys in the history index, if it is listed there."""
        return None

    def expires(self) -> datetime | None:
        """When DynamoDB may delete the record, if ever."""
        return None


R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Change:
    """Records that are saved and deleted together or not at all."""

    save: Sequence[Record] = ()
    delete: Sequence[Record] = ()


class _Pending(NamedTuple):
    record: Record
    item: Item | None
    """None deletes the record."""

    @property
    def units_in_transaction(self) -> int:
        return 2 * max(self.item.units if self.item else 1, self.record.stored_units)


class Ledger:
    """A write raises Conflict if the record has changed since it was read, or if a new record exists already.

    A throttled write is repeated, so a long series of writes slows down instead of failing.
    """

    def __init__(
        self,
        store: Store,
        sleep: Callable[[float], None] | None = None,
        jitter: Callable[[float, float], float] = random.uniform,
    ) -> None:
        self._store, self._sleep, self._jitter = store, sleep or store.sleep, jitter

    def get(self, kind: type[R], address: Address) -> R | None:
        return self.get_many(kind, [address]).get(address)

    def get_many(self, kind: type[R], addresses: Iterable[Address]) -> dict[Address, R]:
        wanted = list(dict.fromkeys(addresses))
        return {item.address: _decode(kind, item) for item in (self._store.get(wanted) if wanted else ())}

    def stored_or(self, default: R) -> R:
        """The record that is stored at `default`'s address, or `default` if there is none."""
        return self.get(type(default), default.address()) or default

    def all(self, kind: type[R], partition: str, prefix: str = "") -> list[R]:
        return [_decode(kind, item) for item in self._store.query(partition, prefix)]

    def history(self, kind: type[R], partition: str, since: str = "0", until: str = "9") -> Iterator[R]:
        """Newest first. The index can lag by a moment, so use this to show things to people, never to decide."""
        return (_decode(kind, item) for item in self._store.history(partition, since, until))

    def save(self, *records: Record) -> None:
        """Saves all of them or none."""
        self.apply([Change(save=records)])

    def save_each(self, records: Iterable[Record]) -> None:
        """Saves any number of records, in order. A failure can leave the first ones saved."""
        self.apply(Change(save=[record]) for record in records)

    def delete(self, *records: Record) -> None:
        self.apply(Change(delete=[record]) for record in records)

    def apply(self, changes: Iterable[Change]) -> None:
        """Each change is atomic. They are applied in order, in as few requests as will hold them."""
        group: list[_Pending] = []
        group_units = 0
        for change in changes:
            pending = [_Pending(record, _encode(record)) for record in change.save]
            pending += [_Pending(record, None) for record in change.delete]
            units = sum(each.units_in_transaction for each in pending)
            if len(group) + len(pending) > MAX_WRITES or group_units + units > TRANSACTION_UNITS:
                self._write(group)
                group, group_units = [], 0
            group += pending
            group_units += units
        self._write(group)

    def _write(self, group: list[_Pending]) -> None:
        if not group:
            return
        self._write_with_backoff(
            [Write(item.address if item else record.address(), record.revision, item) for record, item in group]
        )
        for record, item in group:
            if item:
                record.revision, record.stored_units = item.revision, item.units

    def _write_with_backoff(self, writes: list[Write]) -> None:
        waited, longest = 0.0, FIRST_PAUSE_SECONDS
        while True:
            started = time.monotonic()
            try:
                return self._store.write(writes)
            except Throttled:
                # boto3 repeats a single write by itself, which can take seconds. It never repeats a cancelled
                # transaction.
                waited += time.monotonic() - started
                if waited >= THROTTLED_SECONDS:
                    raise
            self._sleep(pause := self._jitter(longest / 2, longest))
            waited, longest = waited + pause, min(2 * longest, LONGEST_PAUSE_SECONDS)


def _encode(record: Record) -> Item:
    # Every field is written, even at its default, so that changing a default never changes a stored record.
    body = f'{{"format":{FORMAT_VERSION},"record":{record.model_dump_json()}}}'
    # Uncompressed, a staged file with a thousand columns would come close to DynamoDB's 400 KB.
    compressed = zlib.compress(body.encode())
    return Item(record.address(), compressed, secrets.token_hex(8), record.history_address(), record.expires())


def _decode(kind: type[R], item: Item) -> R:
    body = json.loads(zlib.decompress(item.body))
    stored = {"revision": item.revision, "stored_units": item.units}
    return kind.model_validate(migrate(item.address, body["format"], body["record"]) | stored)
