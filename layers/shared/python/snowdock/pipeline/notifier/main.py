"""Handles the notifier's messages: posts each event once, and turns a flood of them into a digest with a count.

Slack has no idempotency key. So a crash just after a post repeats that message, but none is ever lost.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from snowdock.digest import digest
from snowdock.events import Event
from snowdock.ledger.leases import digests_lease
from snowdock.ledger.ledger import Record
from snowdock.ledger.notifications import MessageWindow, PendingDigest, SeenEvent, pending_digests
from snowdock.pipeline.notifier.formatting import digest_for, message_for
from snowdock.pipeline.notifier.slack import post
from snowdock.runtime.leases import holding
from snowdock.runtime.ports import Message
from snowdock.runtime.services import NOTIFIER, Services

SINGLE_MESSAGES_PER_WINDOW = 3
EVENT = TypeAdapter(Event)


def handle_message(services: Services, message: Mapping[str, Any]) -> None:
    if message.get("digests"):
        _post_digests(services)
    else:
        _post_or_keep(services, EVENT.validate_python(message["detail"]))


def _post_or_keep(services: Services, event: Event) -> None:
    now = services.now()
    seen = services.ledger.stored_or(SeenEvent(id=event.id, at=now))
    if seen.is_saved:
        return
    topic = digest(event.kind, event.feed, event.job, event.channel)
    window = services.ledger.stored_or(MessageWindow(topic=topic, ends_at=now))
    if window.ends_at <= now:
        window.ends_at, window.posted, window.timer_set = now + services.config.tuning.slack_window, (), False
    if event.id not in window.posted and len(window.posted) < SINGLE_MESSAGES_PER_WINDOW:
        window.posted += (event.id,)
        services.ledger.save(window)
    if event.id in window.posted:
        post(services, _channel(services, event), message_for(services.config.environment, event))
        services.ledger.save(seen)
        return
    records: list[Record] = [seen, PendingDigest(topic=topic, event=event, due_at=window.ends_at)]
    if not window.timer_set:
        services.queues.send(NOTIFIER, [Message({"digests": True}, delay=(window.ends_at - now).total_seconds() + 1)])
        window.timer_set = True
        records.append(window)
    services.ledger.save(*records)


def _post_digests(services: Services) -> None:
    if not pending_digests(services.ledger):
        return
    with holding(services, digests_lease(services.ledger)):
        by_topic: dict[str, list[PendingDigest]] = {}
        for pending in pending_digests(services.ledger):
            if pending.due_at <= services.now():
                by_topic.setdefault(pending.topic, []).append(pending)
        for due in by_topic.values():
            events = [pending.event for pending in due]
            post(services, _channel(services, events[0]), digest_for(services.config.environment, events))
            services.ledger.delete(*due)


def _channel(services: Services, event: Event) -> str:
    return event.channel or services.config.slack_of(event.feed, event.job).channel or ""
