"""In-memory S3, DynamoDB, SQS and EventBridge, behind the ports that the real adapters implement."""

import hashlib
import heapq
import itertools
import json
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from tests.world.capacity import Capacity

from snowdock.ledger.store import MAX_WRITES, Conflict
from snowdock.runtime.ports import REDRIVEN, ObjectGone, ObjectUnreadable
from snowdock.s3_object import S3Object

MAX_RECEIVES = 12


@dataclass
class Stored:
    about: S3Object
    body: bytes


class MemoryBucket:
    name = "landing"

    def __init__(self, now, on_upload, versioned=False):
        self._now, self._on_upload, self.versioned = now, on_upload, versioned
        self.objects = {}
        self.unreadable = set()
        self._history = defaultdict(list)
        self._version_numbers = itertools.count(1)

    def store(self, key, body, *, archived_by="", event=True, started=None, readable=True):
        (self.unreadable.discard if readable else self.unreadable.add)(key)
        version = f"v{next(self._version_numbers)}" if self.versioned else None
        modified = (started or self._now()).replace(microsecond=0)
        about = S3Object(key, hashlib.md5(body).hexdigest(), len(body), modified, version, archived_by)
        self.objects[key] = Stored(about, body)
        self._history[key].append(self.objects[key])
        found = {"key": key, "size": about.size, "etag": about.etag} | ({"version-id": version} if version else {})
        message = {"time": self._now().isoformat(), "detail": {"bucket": {"name": self.name}, "object": found}}
        if event:
            self._on_upload(message)
        return message

    def remove(self, key):
        """The sender deletes it. snowdock gets no event, and a versioned bucket keeps its versions."""
        self.objects.pop(key, None)

    def head(self, key):
        if key not in self.objects:
            return None
        about = self.objects[key].about
        return replace(about, archived_by="") if key in self.unreadable else about

    def versions(self, key):
        return [stored.about for stored in reversed(self._history[key])]

    def page(self, prefix, after):
        keys = heapq.nsmallest(1000, (key for key in self.objects if key > after and key.startswith(prefix)))
        return [replace(self.objects[key].about, version=None, archived_by="") for key in keys]

    def download(self, source, path):
        needs_no_request = not source.size and source.key in self.unreadable
        path.write_bytes(b"" if needs_no_request else self._exactly(source).body)

    def put(self, key, body):
        self.store(key, body)

    def upload(self, key, path):
        self.store(key, path.read_bytes())

    def copy(self, source, key, load_id):
        if key not in self.objects:
            self.store(key, self._exactly(source).body, archived_by=load_id)
        return self.head(key).archived_by == load_id

    def delete(self, source):
        current = self.head(source.key)
        if current and current.signature == source.signature and source.key not in self.unreadable:
            del self.objects[source.key]

    def _exactly(self, source):
        if source.version:
            found = next(stored for stored in self._history[source.key] if stored.about.version == source.version)
        else:
            found = self.objects.get(source.key)
        if found and source.key in self.unreadable:  # S3 checks access before the ETag
            raise ObjectUnreadable(source.key)
        if not found or found.about.etag != source.etag:
            raise ObjectGone(f"{source.key} was overwritten or deleted.")
        return found


class MemoryStore:
    def __init__(self, now=lambda: datetime.now(UTC), sleep=time.sleep):
        self.partitions = defaultdict(dict)
        self.items_read = self.write_units = 0
        self._capacity, self.sleep = Capacity(now), sleep

    def get(self, addresses):
        assert len(set(addresses)) == len(addresses)
        self.items_read += len(addresses)  # a key that is absent costs a read too
        return [item for pk, sk in addresses if (item := self.partitions[pk].get(sk))]

    def query(self, partition, prefix):
        items = self.partitions[partition]
        found = [items[sk] for sk in sorted(sk for sk in items if sk.startswith(prefix))]
        self.items_read += len(found)
        return found

    def history(self, partition, since, until):
        items = (item for items in self.partitions.values() for item in items.values() if item.history)
        listed = [item for item in items if item.history[0] == partition and since <= item.history[1] <= until]
        self.items_read += len(listed)
        return sorted(listed, key=lambda item: item.history, reverse=True)

    def write(self, writes):
        assert len({write.address for write in writes}) == len(writes) <= MAX_WRITES
        changes, conditions_hold = [], True
        for write in writes:
            pk, sk = write.address
            assert 0 < len(pk.encode()) <= 2048 and 0 < len(sk.encode()) <= 1024
            assert write.item is None or len(write.item.body) < 400_000
            there = self.partitions[pk].get(sk)
            if (there.revision if there else "") != write.expected and (there or write.item):
                conditions_hold = False
            changes.append((pk, there, write.item))
        self.write_units += self._capacity.spend(changes, conditions_hold=conditions_hold)
        if not conditions_hold:
            raise Conflict("Another invocation changed the ledger first.")
        for write in writes:
            pk, sk = write.address
            if write.item:
                self.partitions[pk][sk] = write.item
            else:
                self.partitions[pk].pop(sk, None)


@dataclass(eq=False)
class Letter:
    queue: str
    body: dict
    visible_at: datetime
    group: str = ""
    receives: int = 0


class MemoryQueues:
    def __init__(self, now):
        self._now = now
        self.letters, self.dead = [], []
        self._recent = {}

    def send(self, queue, messages):
        for message in messages:
            fifo = queue.endswith(".fifo")
            assert bool(message.group) == fifo and not (fifo and message.delay)
            if message.deduplication_id and self._recent.get(message.deduplication_id, self._now()) > self._now():
                continue
            self._recent[message.deduplication_id] = self._now() + timedelta(minutes=5)
            visible_at = self._now() + timedelta(seconds=min(max(message.delay, 0), 900))
            self.letters.append(Letter(queue, json.loads(json.dumps(message.body)), visible_at, message.group))

    def postpone(self, queue, letter, seconds):
        letter.visible_at = self._now() + timedelta(seconds=max(seconds, 0.001))

    def redrive(self, queue):
        letters = [letter for letter in self.dead if letter.queue == queue]
        self.dead = [letter for letter in self.dead if letter.queue != queue]
        self.letters += [Letter(queue, letter.body | {REDRIVEN: True}, self._now(), letter.group) for letter in letters]
        return len(letters)

    def count_dead(self, queue):
        return sum(letter.queue == queue for letter in self.dead)

    def unblocked(self):
        """On a FIFO queue, only the first letter of each group."""
        groups = set()
        for letter in self.letters:
            if letter.group not in groups:
                yield letter
            if letter.group:
                groups.add(letter.group)

    def receive(self, letter, invisible_for):
        """False if the letter has gone to the dead-letter queue instead."""
        letter.receives += 1
        letter.visible_at = self._now() + invisible_for
        if letter.receives > MAX_RECEIVES:
            self.letters.remove(letter)
            self.dead.append(letter)
        return letter.receives <= MAX_RECEIVES


class MemoryBus:
    def __init__(self, on_event):
        self.events, self._on_event = [], on_event

    def publish(self, events):
        for event in events:
            self.events.append(event)
            self._on_event(event)
