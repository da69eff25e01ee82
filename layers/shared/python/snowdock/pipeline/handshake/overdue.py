"""When a delivery is due, and what is reported when it is still incomplete then, or when a day passes with no files."""

from __future__ import annotations

import shlex
from contextlib import suppress
from datetime import date, datetime, timedelta

from snowdock.config.feeds import Feed
from snowdock.config.waiting import WaitFor
from snowdock.digest import digest
from snowdock.events import Event, EventType
from snowdock.ledger.deadlines import DueDay, MissedDeadline, due_day
from snowdock.ledger.deliveries import Delivery
from snowdock.ledger.store import Conflict
from snowdock.pipeline.deadlines import Deadlines, format_moment
from snowdock.runtime.incidents import report
from snowdock.runtime.services import Services

NAMES_SHOWN = 20
DAYS_CHECKED = 7  # how far back the handshake looks after it has been down


def due_at(feed: Feed, wait_for: WaitFor, day: date | None, since: datetime) -> datetime:
    """The earlier of `within` after `since`, and the daily deadline."""
    moments = [since + wait_for.effective_within] if wait_for.effective_within else []
    if deadlines := Deadlines.of(feed):
        # A delivery that begins after its own day's deadline gets until the next one.
        own = deadlines.on(deadlines.day_for(day, since))
        moments.append(max(own, deadlines.next_after(since)))
    return min(moments)


def due_day_of(services: Services, delivery: Delivery, moment: datetime) -> DueDay | None:
    """The day that the delivery counts for, if its feed has a daily deadline."""
    deadlines = Deadlines.of(services.config.feeds[delivery.feed])
    return due_day(services.ledger, delivery.feed, deadlines.day_for(delivery.day, moment)) if deadlines else None


def shortened(missing: list[str]) -> tuple[str, ...]:
    if len(missing) <= NAMES_SHOWN:
        return tuple(missing)
    return (*missing[:NAMES_SHOWN], f"and {len(missing) - NAMES_SHOWN:,} more")


def report_overdue(services: Services, delivery: Delivery, due: datetime) -> None:
    deadline = format_moment(due, services.config.feeds[delivery.feed].zone)
    message = f"It was due by {deadline}. Missing: {'; '.join(delivery.missing)}."
    command = f"snowdock release {delivery.feed} {shlex.quote(delivery.id)}" if delivery.files else ""
    event_id = digest(delivery.feed, delivery.id, delivery.round, due)
    _report_missed(services, delivery.feed, event_id, delivery.id, message, command)
    delivery.missed, delivery.reported_at = True, services.now()
    if (day := due_day_of(services, delivery, due)) and not (day.arrived_at or day.missed):
        day.missed = True  # so that report_empty_days does not report the same day again
        services.ledger.save(day)


def report_empty_days(services: Services, name: str, deadlines: Deadlines, since: datetime) -> None:
    """Days that began before `since` are not checked, because their files may have come before anyone counted them."""
    feed, now = services.config.feeds[name], services.now()
    for due in deadlines.due_days(now, range(-DAYS_CHECKED, 1)):
        if deadlines.on(due) > now or deadlines.opens(due) < since:
            continue
        day = due_day(services.ledger, name, due)
        if day.arrived_at or day.missed:
            continue
        dated = f" dated {due - timedelta(deadlines.calendar.lag_days)}" if feed.pattern.dated else ""
        wanted = ", ".join(expected.name for expected in feed.wait_for.files) if feed.wait_for else ""
        message = f"Nothing{dated} had come by {deadlines.format(due)}. Missing: {wanted or feed.path}."
        _report_missed(services, name, digest(name, due), str(due), message)
        day.missed = True
        with suppress(Conflict):  # a file came at this very moment
            services.ledger.save(day)


def _report_missed(services: Services, feed: str, event_id: str, subject: str, message: str, command: str = "") -> None:
    fix = "Ask the sender. Files that come late still load."
    event = Event(
        kind=EventType.DEADLINE_MISSED,
        id=event_id,
        feed=feed,
        subject=subject,
        message=message,
        fix=fix,
        command=command,
    )
    report(services, event, "handshake")
    with suppress(Conflict):
        services.ledger.save(
            MissedDeadline(feed=feed, id=event_id, subject=subject, message=message, at=services.now())
        )
    services.add_metric("DeadlinesMissed", 1)
