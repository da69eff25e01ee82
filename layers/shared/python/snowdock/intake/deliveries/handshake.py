"""One turn of a feed's handshake: read the ledger, move each delivery on, and say when to look again."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from snowdock.digest import digest
from snowdock.intake.deliveries.calendar import Deadlines, report_empty_days
from snowdock.intake.deliveries.turn import Turn
from snowdock.intake.nudges import FeedLease, nudge_launcher
from snowdock.ports import Message
from snowdock.runtime.leases import holding
from snowdock.services import HANDSHAKE, Services

TICK_SECONDS = 60


def tick(services: Services, _event: Mapping[str, Any] | None = None) -> None:
    """Each minute, sets a timer for every feed with something due before the next. It reads only the ledger."""
    blanks = {
        name: FeedLease.blank(name) for name, feed in services.config.feeds.items() if feed.wait_for or feed.expect
    }
    leases = services.ledger.get_many(FeedLease, (blank.address() for blank in blanks.values()))
    for name, blank in blanks.items():
        _set_timer(services, name, leases.get(blank.address(), blank).wake_at)


def shake_hands(services: Services, message: Mapping[str, Any]) -> None:
    name = message["feed"]
    feed, lease = services.config.feeds.get(name), services.ledger.current(FeedLease.blank(name))
    if feed is None or lease.finished_turn > message.get("after_turn", lease.finished_turn):
        return  # a turn that began after this nudge has seen what it is about
    with holding(services, lease):
        wakes = Turn(services, name, feed.wait_for, lease).run() if feed.wait_for else []
        if deadlines := Deadlines.of(feed):
            if lease.calendar != digest(deadlines) or lease.calendar_since is None:
                lease.calendar, lease.calendar_since = digest(deadlines), services.now()
            report_empty_days(services, name, deadlines, lease.calendar_since)
            wakes.append(deadlines.next_after(services.now()))
        wake_at = min(wakes, default=None)
        if wake_at != lease.wake_at or "after_turn" not in message or services.tries > 1:
            _set_timer(services, name, wake_at)
        lease.wake_at = wake_at
        if services.tries > 1:  # an earlier try may have died between a handover and its nudge
            nudge_launcher(services, services.config.jobs_after(name))


def _set_timer(services: Services, feed: str, wake_at: datetime | None) -> None:
    if wake_at and (delay := (wake_at - services.now()).total_seconds()) <= TICK_SECONDS:
        services.queues.send(HANDSHAKE, [Message({"feed": feed}, delay=delay)])
