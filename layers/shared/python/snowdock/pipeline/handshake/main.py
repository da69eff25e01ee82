"""Handles the handshake's messages and its schedule: advances a feed's deliveries, and sets a timer for later."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from snowdock.ledger.leases import feed_lease, feed_leases
from snowdock.pipeline.deadlines import Deadlines
from snowdock.pipeline.handshake.overdue import report_empty_days
from snowdock.pipeline.handshake.reconciler import Reconciler
from snowdock.pipeline.messages import SENT_IN_GENERATION, enqueue_launcher
from snowdock.runtime.leases import holding
from snowdock.runtime.ports import Message
from snowdock.runtime.services import HANDSHAKE, Services

TICK_SECONDS = 60


def tick(services: Services, _event: Mapping[str, Any] | None = None) -> None:
    """Runs each minute, and sets a timer for every feed that has something due before the next."""
    names = [name for name, feed in services.config.feeds.items() if feed.wait_for or feed.expect]
    for name, lease in feed_leases(services.ledger, names).items():
        _set_timer(services, name, lease.wake_at)


def handle_message(services: Services, message: Mapping[str, Any]) -> None:
    name, is_timer = message["feed"], SENT_IN_GENERATION not in message
    feed, lease = services.config.feeds.get(name), feed_lease(services.ledger, name)
    if feed is None or (not is_timer and lease.finished_generation > message[SENT_IN_GENERATION]):
        return
    with holding(services, lease):
        wake_times = Reconciler(services, name, feed.wait_for, lease).run() if feed.wait_for else []
        if deadlines := Deadlines.of(feed):
            if lease.calendar != deadlines.settings_digest or lease.calendar_since is None:
                lease.calendar, lease.calendar_since = deadlines.settings_digest, services.now()
            report_empty_days(services, name, deadlines, lease.calendar_since)
            wake_times.append(deadlines.next_after(services.now()))
        wake_at = min(wake_times, default=None)
        if wake_at != lease.wake_at or is_timer or services.tries > 1:
            _set_timer(services, name, wake_at)
        lease.wake_at = wake_at
        if services.tries > 1:  # an earlier try may have closed a delivery, and died before telling the launcher
            enqueue_launcher(services, services.config.jobs_after(name))


def _set_timer(services: Services, feed: str, wake_at: datetime | None) -> None:
    """A timer is a delayed message. One that is more than a minute away is left to a later tick."""
    if wake_at and (delay := (wake_at - services.now()).total_seconds()) <= TICK_SECONDS:
        services.queues.send(HANDSHAKE, [Message({"feed": feed}, delay=delay)])
