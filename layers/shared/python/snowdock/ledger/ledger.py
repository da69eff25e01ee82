"""Reads and writes typed records. A record is saved only if nobody else has changed it since it was read."""

from __future__ import annotations

import json
import secrets
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field

from snowdock.ledger.migrations import FORMAT_VERSION, migrate
from snowdock.ledger.store import MAX_WRITES, Address, Item, Store, Write


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")

    revision: str = Field(default="", exclude=True, repr=False)
    """Changes with each save. It is empty until the record is first saved."""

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

    def __len__(self) -> int:
        return len(self.save) + len(self.delete)


class Ledger:
    """A write raises Conflict if the record has changed since it was read, or if a new record exists already."""

    def __init__(self, store: Store) -> None:
        self._store = store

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
        group: list[Change] = []
        for change in changes:
            if sum(map(len, group)) + len(change) > MAX_WRITES:
                self._write(group)
                group = []
            group.append(change)
        self._write(group)

    def _write(self, changes: list[Change]) -> None:
        saved = [(record, _encode(record)) for change in changes for record in change.save]
        writes = [Write(item.address, record.revision, item) for record, item in saved]
        writes += [Write(record.address(), record.revision, None) for change in changes for record in change.delete]
        if writes:
            self._store.write(writes)
        for record, item in saved:
            record.revision = item.revision


def _encode(record: Record) -> Item:
    # Every field is written, even at its default, so that changing a default never changes a stored record.
    body = f'{{"format":{FORMAT_VERSION},"record":{record.model_dump_json()}}}'
    # Uncompressed, a staged file with a thousand columns would come close to DynamoDB's 400 KB.
    compressed = zlib.compress(body.encode())
    return Item(record.address(), compressed, secrets.token_hex(8), record.history_address(), record.expires())


def _decode(kind: type[R], item: Item) -> R:
    body = json.loads(zlib.decompress(item.body))
    return kind.model_validate(migrate(item.address, body["format"], body["record"]) | {"revision": item.revision})
