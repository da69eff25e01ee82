"""Loads a feed's files for a range of days, including files that were uploaded before the feed existed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta

from snowdock.chunks import chunks
from snowdock.errors import UsageError
from snowdock.ledger.deliveries import ReleaseRequest
from snowdock.ops.history import select_feeds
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

MAX_DAYS_LISTED_BY_DATE = 400  # for a longer range, list the whole folder instead of one prefix for each day


@dataclass
class BackfillPlan:
    feed: str
    files: list[S3Object] = field(default_factory=list)
    """The files that are not in the ledger yet, oldest first."""
    known: int = 0
    """How many files in the range are in the ledger already."""
    markers: list[str] = field(default_factory=list)
    deliveries: dict[str, str] = field(default_factory=dict)
    """A delivery id for each key that cannot be matched to its original trigger or manifest."""

    @property
    def bytes(self) -> int:
        return sum(file.size for file in self.files)


def plan_backfill(services: Services, name: str, first: date, last: date) -> BackfillPlan:
    """Changes nothing. A file's day is the date in its path, or else its upload date in the feed's time zone."""
    feed, plan = services.config.feeds[select_feeds(services, name)[0]], BackfillPlan(name)
    if first > last:
        raise UsageError(f"--from {first} is after --to {last}.")
    days: dict[str, date] = {}
    scopes, activated_at = set(), active_since(services, name)
    markers = []
    for page in _pages(services, name, first, last):
        in_range = []
        for found in page:
            if name in marker_owners(services.config, found.key):
                markers.append(found.key)
            elif (where := route(services.config, found.key)) and where.feed == name:
                days[found.key] = where.day or found.modified.astimezone(feed.zone).date()
                if first <= days[found.key] <= last:
                    in_range.append(found)
        unseen = unknown_to_ledger(services, in_range)
        plan.files += unseen
        plan.known += len(in_range) - len(unseen)
    plan.files.sort(key=lambda file: (days[file.key], file.modified, file.key))
    if feed.wait_for:
        for file in plan.files:
            if scope := scope_of(feed, file.key, days[file.key] if feed.pattern.dated else None):
                scopes.add(scope)
            elif file.modified < activated_at:
                plan.deliveries[file.key] = f"backfill of {days[file.key]} at {services.now():%Y-%m-%dT%H:%M:%SZ}"
    if plan.deliveries and feed.mode == "replace" and not feed.pattern.dated:
        raise UsageError(
            f"{name} has mode: replace and no date in its path, so there is no way to know which of its old files"
            " make up one export. Have the sender deliver it again."
        )
    for key in markers:
        match = feed.marker and feed.marker.match(key)
        if scope_of(feed, key, match.day if match else None) in scopes:
            plan.markers.append(key)
    return plan


def backfill(services: Services, plan: BackfillPlan, progress: Callable[[int], None] = lambda files: None) -> None:
    def open_arrival(where: Route | None) -> None:
        if where:
            register_uploads(services, where, delivery=plan.deliveries.get(where.key, ""))

    for chunk in chunks(plan.files, 50):
        list(services.parallel_map(open_arrival, [route(services.config, file.key) for file in chunk]))
        enqueue_keys(services, [file.key for file in chunk])
        progress(len(chunk))
    # Markers come last, so that no delivery is released before all of its files are registered.
    for key in plan.markers:
        record_marker(services, plan.feed, key, even_if_known=True)
    for delivery in dict.fromkeys(plan.deliveries.values()):
        request_release(services, ReleaseRequest(feed=plan.feed, delivery=delivery))


def _pages(services: Services, name: str, first: date, last: date) -> Iterator[list[S3Object]]:
    feed, count = services.config.feeds[name], (last - first).days + 1
    patterns = [pattern for pattern in (feed.pattern, feed.marker) if pattern]
    days = [first + timedelta(offset) for offset in range(count)] if count <= MAX_DAYS_LISTED_BY_DATE else []
    for prefix in prefixes_of(patterns, days):
        yield from services.bucket.pages(prefix)
