"""Reports failures that belong to no one file, to Slack and to the errors table."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from snowdock.digest import digest
from snowdock.events import Event
from snowdock.ledger.incidents import Incident, PendingError, all_incidents
from snowdock.ledger.store import Conflict
from snowdock.runtime.ports import Message
from snowdock.runtime.services import LOADER, Services

WRITE_ERROR_ROWS = "problems"
"""The key of the message that asks the loader to write the pending error rows."""
UPDATE_INCIDENT_EVERY = timedelta(minutes=1)


def report(services: Services, event: Event, component: str) -> None:
    """Safe to repeat. The error row waits in the ledger for the loader, so reporting needs no warehouse."""
    services.bus.publish([event])
    with suppress(Conflict):
        services.ledger.save(PendingError(event=event, component=component, at=services.now()))
    enqueue_error_rows(services)


def enqueue_error_rows(services: Services) -> None:
    services.queues.send(LOADER, [Message({WRITE_ERROR_ROWS: True}, group=WRITE_ERROR_ROWS)])


def ongoing_incidents(services: Services) -> list[Incident]:
    # Work that still fails is tried at least once in each sweep, so a longer silence means that the fault has ended.
    ended_before = services.now() - 2 * services.config.tuning.lookback_every - services.config.tuning.longest_retry
    return [incident for incident in all_incidents(services.ledger) if incident.last_seen > ended_before]


def report_once(services: Services, topic: str, event: Event, component: str) -> None:
    """Reports the start of an incident. Further failures with the same topic only show that it is still going on."""
    now = services.now()
    incident = services.ledger.stored_or(Incident(topic=topic, message=event.message, since=now, last_seen=now))
    if not any(other.topic == topic for other in ongoing_incidents(services)):
        # Invocations that race to report it have read the same revision. So their events get one id, and count as one.
        event_id = digest(topic, incident.revision or now.date())
        report(services, replace(event, id=event_id), component)
        incident.since, incident.message = now, event.message
    elif now - incident.last_seen < UPDATE_INCIDENT_EVERY:
        return
    incident.last_seen = now
    with suppress(Conflict):
        services.ledger.save(incident)
