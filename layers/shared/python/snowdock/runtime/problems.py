"""Failures that belong to no file. They wait in the ledger until the loader has written their error rows."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from snowdock.digest import digest
from snowdock.events import Event
from snowdock.ledger.records import Record
from snowdock.ports import Address, Conflict, Message
from snowdock.services import LOADER, Services

PROBLEMS, EPISODES = "problems", "episodes"
NOTE_EVERY = timedelta(minutes=1)


class Problem(Record):
    event: Event
    component: str
    at: datetime

    def address(self) -> Address:
        return PROBLEMS, digest(self.event.id)


class Episode(Record):
    """A fault that goes on, of which Slack hears once."""

    topic: str
    message: str
    since: datetime
    last_seen: datetime

    def address(self) -> Address:
        return EPISODES, self.topic

    def expires(self) -> datetime:
        return self.last_seen + timedelta(days=7)


def report(services: Services, event: Event, component: str) -> None:
    """Tells Slack and the error table. Safe to repeat."""
    services.bus.publish([event])
    with suppress(Conflict):
        services.ledger.save(Problem(event=event, component=component, at=services.now()))
    nudge_error_writer(services)


def nudge_error_writer(services: Services) -> None:
    services.queues.send(LOADER, [Message({"problems": True}, group=PROBLEMS)])


def going_on(services: Services) -> list[Episode]:
    # Work that still fails is tried at least once a sweep, so a longer silence means that the fault has ended.
    ended_before = services.now() - 2 * services.config.tuning.lookback_every - services.config.tuning.longest_retry
    return [episode for episode in services.ledger.all(Episode, EPISODES) if episode.last_seen > ended_before]


def report_once(services: Services, topic: str, event: Event, component: str) -> None:
    """Reports the first sign of a fault, however many files, tables and tries it goes on to hit."""
    now = services.now()
    episode = services.ledger.current(Episode(topic=topic, message=event.message, since=now, last_seen=now))
    if not any(other.topic == topic for other in going_on(services)):
        # Those who race to be first share the id, since they read the same revision of the last episode.
        first = digest(topic, episode.revision or now.date())
        report(services, replace(event, id=first), component)
        episode.since, episode.message = now, event.message
    elif now - episode.last_seen < NOTE_EVERY:
        return
    episode.last_seen = now
    with suppress(Conflict):
        services.ledger.save(episode)
