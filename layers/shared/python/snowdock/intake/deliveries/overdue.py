"""When an open delivery is due, and what Slack hears if it is still incomplete then."""

from __future__ import annotations

import shlex
from datetime import date, datetime

from snowdock.config.feeds import Feed
from snowdock.config.waiting import WaitFor
from snowdock.digest import digest
from snowdock.intake.deliveries.calendar import Day, Deadlines, day_record, report_missed, spell_moment
from snowdock.intake.deliveries.records import Delivery
from snowdock.services import Services

NAMES_SHOWN = 20


def due_at(feed: Feed, wait_for: WaitFor, day: date | None, since: datetime) -> datetime:
    moments = [since + wait_for.patience] if wait_for.patience else []
    if deadlines := Deadlines.of(feed):
        own = deadlines.on(deadlines.day_for(day, since))
        moments.append(max(own, deadlines.next_after(since)))
    return min(moments)


def day_of(services: Services, delivery: Delivery, moment: datetime) -> Day | None:
    deadlines = Deadlines.of(services.config.feeds[delivery.feed])
    return day_record(services, delivery.feed, deadlines.day_for(delivery.day, moment)) if deadlines else None


def summarise(missing: list[str]) -> tuple[str, ...]:
    more = len(missing) - NAMES_SHOWN
    return (*missing[:NAMES_SHOWN], *([f"and {more:,} more"] if more > 0 else []))


def report_overdue(services: Services, delivery: Delivery, due: datetime) -> None:
    deadline = spell_moment(due, services.config.feeds[delivery.feed].zone)
    message = f"It was due by {deadline}. Missing: {'; '.join(delivery.missing)}."
    command = f"snowdock release {delivery.feed} {shlex.quote(delivery.id)}" if delivery.files else ""
    name = digest(delivery.feed, delivery.id, delivery.round, due)
    report_missed(services, delivery.feed, name, delivery.id, message, command)
    delivery.missed, delivery.told_at = True, services.now()
    if (day := day_of(services, delivery, due)) and not (day.arrived_at or day.missed):
        day.missed = True  # or the calendar would tell of the same day again
        services.ledger.save(day)
