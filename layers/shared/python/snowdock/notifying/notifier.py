"""Tells Slack of each event once, and of a flood in a few messages with a count.

Slack has no idempotency key, so a crash just after a post repeats that message; none is ever lost.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from pydantic import TypeAdapter

from snowdock.digest import digest
from snowdock.events import Event
from snowdock.ledger.records import Change, Record
from snowdock.notifying.messages import digest_for, message_for
from snowdock.notifying.slack import post
from snowdock.ports import Address, Message
from snowdock.runtime.leases import Lease, holding
from snowdock.services import NOTIFIER, Services

SINGLE_MESSAGES = 3
UNTOLD = "untold"
EVENT = TypeAdapter(Event)


class Heard(Record):
    id: str
    at: datetime

    def address(self) -> Address:
        return f"heard#{digest(self.id)}", "event"

    def expires(self) -> datetime:
        return self.at + timedelta(days=30)


class Window(Record):
    """The messages of one kind, for one feed or job, since a quiet time."""

    topic: str
    ends_at: datetime
    posted: tuple[str, ...] = ()
    timer_set: bool = False

    def address(self) -> Address:
        return f"window#{self.topic}", "window"


class Untold(Record):
    topic: str
    event: Event
    due_at: datetime

    def address(self) -> Address:
        return UNTOLD, f"{self.topic}#{digest(self.event.id)}"


def notify(services: Services, message: Mapping[str, Any]) -> None:
    if message.get("digests"):
        _post_digests(services)
    else:
        _take(services, EVENT.validate_python(message["detail"]))


def _take(services: Services, event: Event) -> None:
    now = services.now()
    heard = services.ledger.current(Heard(id=event.id, at=now))
    if heard.revision:
        return
    topic = digest(event.kind, event.feed, event.job, event.channel)
    window = services.ledger.current(Window(topic=topic, ends_at=now))
    if window.ends_at <= now:
        window.ends_at, window.posted, window.timer_set = now + services.config.tuning.slack_window, (), False
    if event.id not in window.posted and len(window.posted) < SINGLE_MESSAGES:
        window.posted += (event.id,)
        services.ledger.save(window)
    if event.id in window.posted:
        post(services, _channel(services, event), message_for(services.config.environment, event))
        services.ledger.save(heard)
        return
    if not window.timer_set:
        services.queues.send(NOTIFIER, [Message({"digests": True}, delay=(window.ends_at - now).total_seconds() + 1)])
    changed, window.timer_set = [] if window.timer_set else [window], True
    services.ledger.save(heard, Untold(topic=topic, event=event, due_at=window.ends_at), *changed)


def _post_digests(services: Services) -> None:
    if not services.ledger.all(Untold, UNTOLD):
        return
    with holding(services, services.ledger.current(Lease(name="digests"))):
        topics: dict[str, list[Untold]] = {}
        for untold in services.ledger.all(Untold, UNTOLD):
            if untold.due_at <= services.now():
                topics.setdefault(untold.topic, []).append(untold)
        for waiting in topics.values():
            events = [untold.event for untold in waiting]
            post(services, _channel(services, events[0]), digest_for(services.config.environment, events))
            services.ledger.apply(Change(delete=[untold]) for untold in waiting)


def _channel(services: Services, event: Event) -> str:
    return event.channel or services.config.slack_of(event.feed, event.job).channel or ""
