"""The scheduled sweep: restarts work that is stuck or dead-lettered, and starts each feed's lookback.

Lambda's loop detection can drop messages that functions keep passing on to each other. The sweep starts from a
schedule, not from such a message, so it can restart that work.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from snowdock.events import Event, EventType
from snowdock.ledger.files import open_arrivals
from snowdock.ledger.incidents import pending_errors
from snowdock.ledger.store import Conflict
from snowdock.pipeline.activation import record_activations, watched_paths
from snowdock.pipeline.messages import (
    enqueue_handshake,
    enqueue_launcher,
    enqueue_loads,
    enqueue_next_step,
    enqueue_read,
)
from snowdock.pipeline.stage_cleanup import remove_orphaned_parts
from snowdock.runtime.incidents import enqueue_error_rows, recent_incidents, report_once
from snowdock.runtime.ports import Message, Queues
from snowdock.runtime.retries import EXPENDABLE, OUTAGE, try_message
from snowdock.runtime.services import LOOKBACK, NOTIFIER, Services
from snowdock.words import counted


class ExpendableQueues:
    """Marks each message as one that the next sweep will send again."""

    def __init__(self, queues: Queues) -> None:
        self._send = queues.send
        self.postpone, self.redrive, self.count_dead = queues.postpone, queues.redrive, queues.count_dead

    def send(self, queue: str, messages: Sequence[Message]) -> None:
        self._send(queue, [replace(message, body={**message.body, EXPENDABLE: True}) for message in messages])


def with_expendable_messages(services: Services) -> Services:
    return replace(services, queues=ExpendableQueues(services.queues))


def sweep(services: Services, _event: Mapping[str, Any] | None = None) -> None:
    services = with_expendable_messages(services)
    for removed in record_activations(services):
        if still_open := open_arrivals(services.ledger, removed.owner):
            enqueue_loads(services, still_open, deduplicate=False)
        else:
            with suppress(Conflict):  # another sweep got there first
                services.ledger.delete(removed)
    services.queues.send(LOOKBACK, [Message({"owner": owner}) for owner in watched_paths(services.config)])
    services.queues.send(NOTIFIER, [Message({"digests": True})])
    enqueue_launcher(services, services.config.jobs)
    if pending_errors(services.ledger):
        enqueue_error_rows(services)
    _redrive_dead_letters(services)
    # This needs Snowflake. If that is down, the failure is reported, and the sweep still counts as done.
    try_message(services, LOOKBACK, lambda services, _: remove_orphaned_parts(services), {})
    services.add_metric("Sweeps", 1)


def restart_stuck(services: Services, name: str) -> None:
    """Sends the next message for each of a feed's open arrivals, in case the first one was lost."""
    arrivals, feed = open_arrivals(services.ledger, name), services.config.feeds[name]
    stuck_before = services.now() - services.config.tuning.longest_retry
    enqueue_read(services, [a for a in arrivals if a.is_unread and (a.claimed_until or a.arrived_at) <= stuck_before])
    enqueue_next_step(services, [arrival for arrival in arrivals if not arrival.is_unread], deduplicate=False)
    if feed.holds_files or feed.expect:
        enqueue_handshake(services, name)


def _redrive_dead_letters(services: Services) -> None:
    for queue in services.queue_names:
        # Each queue gets at most a fifth of the time that is left.
        moved, dead, stop_at = 0, services.queues.count_dead(queue), services.seconds_left * 0.8
        while moved < dead and services.seconds_left > stop_at and (count := services.queues.redrive(queue)):
            moved += count
        if not moved:
            continue
        services.add_metric("DeadLetters", moved)
        if not recent_incidents(services):  # during an incident, Slack has already heard of the cause
            message = f"{counted(moved, 'message')} failed on every try, and will now be tried again."
            event = Event(
                kind=EventType.STACK_FAILING, id="", subject=queue, message=message, command="snowdock status"
            )
            report_once(services, OUTAGE, event, queue)
