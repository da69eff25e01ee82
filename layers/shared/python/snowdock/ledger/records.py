"""Records, and the ledger that keeps them. Each kind of record is defined beside the code that owns it."""

from __future__ import annotations

import json
import secrets
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field

from snowdock.errors import SetupFault
from snowdock.ports import MOST_WRITES, Address, Item, Store, Write

FORMAT_VERSION = 1


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)

    revision: str = Field(default="", exclude=True, repr=False)
    """Empty until the record is first saved."""

    def address(self) -> Address:
        raise NotImplementedError

    def history_address(self) -> Address | None:
        """Where the record is listed by time, if it is."""
        return None

    def expires(self) -> datetime | None:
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
    """Each write raises Conflict if the record has changed since it was read, or exists though it was new."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, kind: type[R], address: Address) -> R | None:
        return self.get_many(kind, [address]).get(address)

    def get_many(self, kind: type[R], addresses: Iterable[Address]) -> dict[Address, R]:
        wanted = list(dict.fromkeys(addresses))
        return {item.address: _decode(kind, item) for item in (self._store.get(wanted) if wanted else ())}

    def current(self, blank: R) -> R:
        """The stored record at this one's address, or else this one."""
        return self.get(type(blank), blank.address()) or blank

    def all(self, kind: type[R], partition: str, prefix: str = "") -> list[R]:
        return [_decode(kind, item) for item in self._store.query(partition, prefix)]

    def history(self, kind: type[R], partition: str, since: str = "0", until: str = "9") -> Iterator[R]:
        """Newest first. It can lag by a moment, so it is for people, never for decisions."""
        return (_decode(kind, item) for item in self._store.history(partition, since, until))

    def save(self, *records: Record) -> None:
        self.apply([Change(save=records)])

    def delete(self, *records: Record) -> None:
        self.apply(Change(delete=[record]) for record in records)

    def apply(self, changes: Iterable[Change]) -> None:
        """Each change is atomic. They go in order, in as few requests as will hold them."""
        group: list[Change] = []
        for change in changes:
            if sum(map(len, group)) + len(change) > MOST_WRITES:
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
    # Compressed, because a file of a thousand columns would crowd DynamoDB's 400 KB.
    body = f'{{"format":{FORMAT_VERSION},"record":{record.model_dump_json(exclude_defaults=True)}}}'
    revision = secrets.token_hex(8)
    return Item(record.address(), zlib.compress(body.encode()), revision, record.history_address(), record.expires())


def _decode(kind: type[R], item: Item) -> R:
    body = json.loads(zlib.decompress(item.body))
    if body["format"] > FORMAT_VERSION:
        raise SetupFault(f"The ledger has format {body['format']}, from a later snowdock. Upgrade this one.")
    return kind.model_validate(body["record"] | {"revision": item.revision})
