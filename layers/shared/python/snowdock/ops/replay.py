"""Retries refused, failed and waiting files, and messages in the dead-letter queues."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import Enum
from typing import Any

from snowdock.errors import UsageError
from snowdock.ledger.files import Arrival
from snowdock.ledger.leases import feed_lease
from snowdock.loading.model import FileStatus, ReasonCode
from snowdock.ops.history import arrivals_of_file, key_of, recent_arrivals, select_feeds
from snowdock.pipeline.messages import enqueue_keys, enqueue_next_step, enqueue_read
from snowdock.pipeline.registration import register_reload
from snowdock.pipeline.routing import route
from snowdock.runtime.services import Services

DEFAULT_DAYS = 14


class SkipReason(Enum):
    NO_FEED = "it matches no feed"
    LOADED = "it has loaded. Add --force to load it again, in place of its earlier rows"
    LEFT_OUT = "its delivery left it out, or another has replaced it. Name it with --file and --force to load it"
    NOT_IN_BUCKET = "it is no longer in the bucket"


@dataclass
class ReplayResult:
    sent: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason why each of these keys was not sent."""
    dead_letters: int = 0


def replay(
    services: Services,
    *,
    feed: str | None = None,
    files: tuple[str, ...] = (),
    since: date | None = None,
    force: bool = False,
    dry_run: bool = False,
) -> ReplayResult:
    """With `force`, a file that has loaded is loaded again, in place of its earlier rows."""
    if force and not (files or (feed and since)):
        raise UsageError("--force reloads files that have loaded. Name them with --file, or with --feed and --since.")
    keys = [key_of(services, file) for file in files]
    if not files:
        since = since or services.now().date() - timedelta(DEFAULT_DAYS)
        arrivals = recent_arrivals(services, select_feeds(services, feed), since)
        keys = [arrival.key for arrival in arrivals if force or arrival.is_bad or arrival.blocked_by][::-1]
    result = ReplayResult()
    chosen = _newest_of_each_table(services, keys) if files and force else set()
    for key in dict.fromkeys(keys):
        if not (
            reason := _replay_key(services, key, force=force, named=bool(files), chosen=key in chosen, dry_run=dry_run)
        ):
            result.sent.append(key)
        elif files or reason not in (SkipReason.LOADED, SkipReason.LEFT_OUT):
            result.skipped[key] = reason.value
    if not (files or feed):
        result.dead_letters = sum(_redrive(services, queue, dry_run=dry_run) for queue in services.queue_names)
    return result


def _redrive(services: Services, queue: str, *, dry_run: bool) -> int:
    """Moves a queue's dead letters back to it, and gives how many there were."""
    count = left = services.queues.count_dead(queue)
    while left > 0 and not dry_run:
        moved = services.queues.redrive(queue)
        if not moved:  # SQS's count is approximate
            break
        left -= moved
    return count


def last_readable(arrivals: list[Arrival]) -> Arrival | None:
    """The latest arrival, ignoring uploads that were overwritten or deleted before they could be read."""
    readable = (a for a in reversed(arrivals) if not (a.outcome and a.outcome.reason is ReasonCode.UPLOAD_GONE))
    return next(readable, None)


def _newest_of_each_table(services: Services, keys: list[str]) -> set[str]:
    """Of several files that are forced by name, only one can take a table under `replace`."""
    arrivals = filter(None, (last_readable(arrivals_of_file(services, key)) for key in keys))
    return set({arrival.table: arrival.key for arrival in sorted(arrivals, key=lambda arrival: arrival.order)}.values())


def _replay_key(
    services: Services, key: str, *, force: bool, named: bool, chosen: bool, dry_run: bool
) -> SkipReason | None:
    """Gives the reason why the file cannot be replayed, or None once it is queued."""
    if route(services.config, key) is None:
        return SkipReason.NO_FEED
    arrivals = arrivals_of_file(services, key)
    last = last_readable(arrivals)
    if last and not last.outcome:
        if not dry_run:
            _requeue_open(services, [arrival for arrival in arrivals if not arrival.outcome], force=force)
        return None
    if last and (last.was_left_out or last.withdraws) and not (named and force):
        return SkipReason.LEFT_OUT
    if last and not (last.is_bad or force):
        return SkipReason.LOADED
    current = services.bucket.head(last.moved_to if last and last.moved_to else key)
    # The same bytes can be read again if the bucket is versioned, or the file was archived or is unchanged.
    if last and (last.content.version or (current and (last.moved_to or current.etag == last.content.etag))):
        part = _as_part_of_export(arrivals, last)
        if not (named or last.is_bad) and _is_displaced(services, part):
            return SkipReason.LEFT_OUT
        if not dry_run:
            place: dict[str, Any] = {
                "delivery": part.delivery,
                "round": part.round,
                "skips_handshake": last.skips_handshake,
            }
            enqueue_read(services, [register_reload(services, last, force=force, chosen=chosen, **place)])
    elif not services.bucket.head(key):
        return SkipReason.NOT_IN_BUCKET
    elif not dry_run:
        enqueue_keys(services, [key])
    return None


def _as_part_of_export(arrivals: list[Arrival], last: Arrival) -> Arrival:
    """If a file was last sent again unchanged, the rest of its export is with an arrival before that."""
    if not (last.outcome and last.outcome.status is FileStatus.UNCHANGED):
        return last
    return next((arrival for arrival in reversed(arrivals) if arrival.required and arrival.sha256 == last.sha256), last)


def _is_displaced(services: Services, part: Arrival) -> bool:
    """Under `replace`, whether another delivery has filled its table since."""
    feed, export = (
        services.config.feeds.get(part.feed),
        feed_lease(services.ledger, part.feed).exports.get(str(part.table)),
    )
    return bool(feed and feed.mode == "replace" and feed.holds_files and export and export.delivery != part.delivery)


def _requeue_open(services: Services, still_open: list[Arrival], *, force: bool) -> None:
    for arrival in still_open:
        if arrival.blocked_by:
            arrival.blocked_settings_digest, arrival.force = "", arrival.force or force
            services.ledger.save(arrival)
    enqueue_read(services, [arrival for arrival in still_open if arrival.is_unread])
    enqueue_next_step(services, still_open, deduplicate=False)
