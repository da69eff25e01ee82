"""Loads any range of a feed's files, those from before the feed existed included."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta

from snowdock.chunks import chunks
from snowdock.errors import UsageError
from snowdock.ops.history import feeds_named
from snowdock.ops.release import request_release
from snowdock.pipeline.activation import active_since
from snowdock.pipeline.handshake.grouping import scope_of
from snowdock.pipeline.inspector.record_marker import record_marker
from snowdock.pipeline.listing import prefixes_of
from snowdock.pipeline.messages import enqueue_keys
from snowdock.pipeline.registration import register_uploads, unknown_to_ledger
from snowdock.pipeline.routing import Route, marker_owners, route
from snowdock.runtime.services import Services
from snowdock.s3_object import S3Object

MAX_DAYS_LISTED_APART = 400


@dataclass
class Backfill:
    feed: str
    files: list[S3Object] = field(default_factory=list)
    """Those that the ledger has not seen, oldest first."""
    known: int = 0
    markers: list[str] = field(default_factory=list)
    deliveries: dict[str, str] = field(default_factory=dict)
    """By key, for files whose own trigger or manifest can no longer be told."""

    @property
    def bytes(self) -> int:
        return sum(file.size for file in self.files)


def plan_backfill(services: Services, name: str, first: date, last: date) -> Backfill:
    """A file's date is that in its path, or else that of its upload, in the feed's time zone."""
    feed, plan = services.config.feeds[feeds_named(services, name)[0]], Backfill(name)
    if first > last:
        raise UsageError(f"--from {first} is after --to {last}.")
    days: dict[str, date] = {}
    scopes, live = set(), active_since(services, name)
    markers = []
    for page in _pages(services, name, first, last):
        ours = []
        for found in page:
            if name in marker_owners(services.config, found.key):
                markers.append(found.key)
            elif (where := route(services.config, found.key)) and where.feed == name:
                days[found.key] = where.day or found.modified.astimezone(feed.zone).date()
                ours += [found] * (first <= days[found.key] <= last)
        unseen = unknown_to_ledger(services, ours)
        plan.files += unseen
        plan.known += len(ours) - len(unseen)
    plan.files.sort(key=lambda file: (days[file.key], file.modified, file.key))
    for file in plan.files if feed.wait_for else ():
        scopes.add(scope := scope_of(feed, file.key, days[file.key] if feed.pattern.dated else None))
        if not scope and file.modified < live:
            plan.deliveries[file.key] = f"backfill of {days[file.key]} at {services.now():%Y-%m-%dT%H:%M:%SZ}"
    if plan.deliveries and feed.mode == "replace" and not feed.pattern.dated:
        raise UsageError(f"Nothing tells which old files of {name} make one export. Have the sender deliver it again.")
    for key in markers:
        match = feed.marker and feed.marker.match(key)
        plan.markers += [key] * (scope_of(feed, key, match.day if match else None) in scopes - {""})
    return plan


def backfill(services: Services, plan: Backfill, progress: Callable[[int], None] = lambda files: None) -> None:
    def open_arrival(where: Route | None) -> None:
        if where:
            register_uploads(services, where, delivery=plan.deliveries.get(where.key, ""))

    for chunk in chunks(plan.files, 50):
        list(services.parallel_map(open_arrival, [route(services.config, file.key) for file in chunk]))
        enqueue_keys(services, [file.key for file in chunk])
        progress(len(chunk))
    # Last, so that no delivery goes without some of its files.
    for key in plan.markers:
        record_marker(services, plan.feed, key, even_if_known=True)
    for delivery in dict.fromkeys(plan.deliveries.values()):
        request_release(services, plan.feed, delivery)


def _pages(services: Services, name: str, first: date, last: date) -> Iterator[list[S3Object]]:
    feed, count = services.config.feeds[name], (last - first).days + 1
    patterns = [pattern for pattern in (feed.pattern, feed.marker) if pattern]
    days = [first + timedelta(offset) for offset in range(count)] if count <= MAX_DAYS_LISTED_APART else []
    for prefix in prefixes_of(patterns, days):
        yield from services.bucket.pages(prefix)
