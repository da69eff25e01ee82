"""Handles the handshake's messages and its schedule: advances a feed's deliveries, and sets a timer for later."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from snowdock.ledger.deliveries import Delivery, open_deliveries
from snowdock.ledger.leases import FeedLease, feed_lease, feed_leases
from snowdock.pipeline.deadlines import Deadlines
from snowdock.pipeline.handshake.grouping import scope_of
from snowdock.pipeline.handshake.reconciler import Reconciler
from snowdock.pipeline.handshake.reports import report_empty_days
from snowdock.pipeline.messages import READ_KEY, SENT_IN_GENERATION, enqueue_handshake, enqueue_launcher
from snowdock.pipeline.routing import route
from snowdock.runtime.leases import holding
from snowdock.runtime.ports import Message
from snowdock.runtime.services import HANDSHAKE, Services

TICK_SECONDS = 60
MAX_LOOKS = 4


def tick(services: Services, _event: Mapping[str, Any] | None = None) -> None:
    """Runs each minute, and sets a timer for every feed that has something due before the next."""
    names = [name for name, feed in services.config.feeds.items() if feed.holds_files or feed.expect]
    for name, lease in feed_leases(services.ledger, names).items():
        _set_timer(services, name, lease.wake_at)


def handle_message(services: Services, message: Mapping[str, Any]) -> None:
    name, is_timer = message["feed"], SENT_IN_GENERATION not in message
    feed, lease = services.config.feeds.get(name), feed_lease(services.ledger, name)
    if feed is None or (not is_timer and lease.reconciled_generation > message[SENT_IN_GENERATION]):
        return
    with holding(services, lease):
        deliveries = open_deliveries(services.ledger, name) if feed.holds_files else []
        # A message that comes again may be one of a crowd, all of which a single look answers.
        is_early_timer = is_timer and lease.wake_at is not None and lease.wake_at > services.now()
        can_wait = services.tries == 1 and (
            is_early_timer or _count_file(services, name, deliveries, message.get(READ_KEY))
        )
        if feed.holds_files and not can_wait:
            deliveries = _reconcile(services, name, lease)
        wake_times = [delivery.wake_at for delivery in deliveries if delivery.wake_at]
        if deadlines := Deadlines.of(feed):
            if lease.calendar != deadlines.settings_digest or lease.calendar_since is None:
                lease.calendar, lease.calendar_since = deadlines.settings_digest, services.now()
            report_empty_days(services, name, deadlines, lease.calendar_since)
            wake_times.append(deadlines.next_after(services.now()))
        wake_at = min(wake_times, default=None)
        if wake_at != lease.wake_at or is_timer or services.tries > 1:
            _set_timer(services, name, wake_at)
        if services.tries > 1:  # an earlier try may have closed a delivery, and died before telling the launcher
            enqueue_launcher(services, services.config.jobs_after(name))
        lease.wake_at = wake_at
        if not can_wait:
            lease.reconciled_generation = lease.generation


def _reconcile(services: Services, name: str, lease: FeedLease) -> list[Delivery]:
    """Gives the deliveries that are still open."""
    reserve = services.seconds_left / 2
    for _ in range(MAX_LOOKS):
        reconciler = Reconciler(services, name, lease)
        reconciler.run()
        if not reconciler.look_again or services.seconds_left < reserve:
            break
    if reconciler.look_again:
        enqueue_handshake(services, name)
    return list(reconciler.deliveries.by_id.values())


def _count_file(services: Services, name: str, deliveries: list[Delivery], key: str | None) -> bool:
    """Counts a file that has been read towards its delivery. Gives True if that cannot have changed anything else."""
    feed, where = services.config.feeds[name], route(services.config, key) if key else None
    if where is None:
        return False
    scope = scope_of(feed, where.key, where.day, where.table)
    candidates = [delivery for delivery in deliveries if (delivery.id == scope if scope else not delivery.scoped)]
    matched = {wanted.name for wanted in (feed.wait_for.files if feed.wait_for else ()) if wanted.matches(where.key)}
    counting = [delivery for delivery in candidates if not delivery.counted or matched & set(delivery.counted)]
    if not candidates or any(delivery.countdown <= 1 for delivery in counting):
        return False
    for delivery in counting:
        delivery.countdown -= 1
        if delivery.quiet:
            delivery.wake_at = max(delivery.wake_at or services.now(), services.now() + delivery.quiet)
    services.ledger.save_each(counting)
    return True


def _set_timer(services: Services, feed: str, wake_at: datetime | None) -> None:
    """A timer is a delayed message. One that is more than a minute away is left to a later tick."""
    if wake_at and (delay := (wake_at - services.now()).total_seconds()) <= TICK_SECONDS:
        services.queues.send(HANDSHAKE, [Message({"feed": feed}, delay=delay)])
