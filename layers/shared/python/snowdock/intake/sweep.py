"""The scheduled sweep: restarts whatever is stuck or dead-lettered, and starts each feed's lookback.

It runs from a schedule, so all that it sends starts a new chain, clear of Lambda's loop detection.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from snowdock.events import Event, Happened
from snowdock.intake.arrivals import open_arrivals
from snowdock.intake.go_live import paths, record_new_paths
from snowdock.intake.litter import clear_litter
from snowdock.intake.nudges import nudge_handshake, nudge_inspector, nudge_launcher, nudge_loader, send_on
from snowdock.ports import Message, Queues
from snowdock.runtime.problems import PROBLEMS, Problem, going_on, nudge_error_writer, report_once
from snowdock.runtime.retries import EXPENDABLE, OUTAGE, attempt
from snowdock.services import LOOKBACK, NOTIFIER, Services


class ExpendableQueues:
    def __init__(self, queues: Queues) -> None:
        self._send = queues.send
        self.postpone, self.revive, self.count_dead = queues.postpone, queues.revive, queues.count_dead

    def send(self, queue: str, messages: Sequence[Message]) -> None:
        self._send(queue, [replace(message, body={**message.body, EXPENDABLE: True}) for message in messages])


def as_backstop(services: Services) -> Services:
    return replace(services, queues=ExpendableQueues(services.queues))


def sweep(services: Services, _event: Mapping[str, Any] | None = None) -> None:
    services = as_backstop(services)
    for removed in record_new_paths(services):
        left = open_arrivals(services.ledger, removed.owner)
        for table in {arrival.table for arrival in left}:
            nudge_loader(services, removed.owner, table, surely=True)
        if not left:
            services.ledger.delete(removed)
    services.queues.send(LOOKBACK, [Message({"owner": owner}) for owner in paths(services.config)])
    services.queues.send(NOTIFIER, [Message({"digests": True})])
    nudge_launcher(services, services.config.jobs)
    if services.ledger.all(Problem, PROBLEMS):
        nudge_error_writer(services)
    _revive_dead_letters(services)
    attempt(services, LOOKBACK, lambda services, _: clear_litter(services), {})
    services.count("Sweeps", 1)


def restart_stuck(services: Services, name: str) -> None:
    arrivals, feed = open_arrivals(services.ledger, name), services.config.feeds[name]
    due = services.now() - services.config.tuning.longest_retry
    nudge_inspector(services, [a for a in arrivals if a.unread and (a.claimed_until or a.arrived_at) <= due])
    send_on(services, [arrival for arrival in arrivals if not arrival.unread], surely=True)
    if feed.wait_for or feed.expect:
        nudge_handshake(services, name)


def _revive_dead_letters(services: Services) -> None:
    for queue in services.queue_names:
        revived, dead, until = 0, services.queues.count_dead(queue), services.seconds_left * 0.8
        while revived < dead and services.seconds_left > until and (count := services.queues.revive(queue)):
            revived += count
        if not revived:
            continue
        services.count("DeadLetters", revived)
        if not going_on(services):  # or else Slack has heard of the cause
            message = f"{revived:,} messages failed every try, and have been sent round again."
            event = Event(kind=Happened.STACK_FAILING, id="", subject=queue, message=message, command="snowdock status")
            report_once(services, OUTAGE, event, queue)
