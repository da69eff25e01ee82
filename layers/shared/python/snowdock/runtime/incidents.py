"""Reports failures that belong to no one file, to Slack and to the errors table."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from snowdock.digest import digest
from snowdock.errors import SnowdockError
from snowdock.events import Event
from snowdock.ledger.incidents import Incident, PendingError, all_incidents
from snowdock.ledger.store import Conflict
from snowdock.runtime.ports import Message
from snowdock.runtime.services import LOADER, Services

WRITE_ERROR_ROWS = "problems"
"""The key of the message that asks the loader to write the pending error rows."""
UPDATE_INCIDENT_EVERY = timedelta(minutes=1)
UPDATE_TRIES = 3
REMEMBERED_WORK = 20  # any one of them can show that its service is mended
REPORTED_RETURNS = 2
"""How often Slack hears that a fault is back soon after it was mended. After that it counts as flapping."""


def report(services: Services, event: Event, component: str) -> None:
    """Safe to repeat. The error row waits in the ledger for the loader, so reporting needs no warehouse."""
    services.bus.publish([event])
    with suppress(Conflict):
        services.ledger.save(PendingError(event=event, component=component, at=services.now()))
    enqueue_error_rows(services)


def enqueue_error_rows(services: Services) -> None:
    services.queues.send(LOADER, [Message({WRITE_ERROR_ROWS: True}, group=WRITE_ERROR_ROWS)])


def recent_incidents(services: Services) -> list[Incident]:
    """Includes those that have just been mended."""
    return [incident for incident in all_incidents(services.ledger) if _is_recent(services, incident)]


def ongoing_incidents(services: Services) -> list[Incident]:
    return [incident for incident in recent_incidents(services) if not incident.mended]


def report_once(
    services: Services, topic: str, event: Event, component: str, failing: Mapping[str, str] | None = None
) -> None:
    """Reports the start of an incident. Further failures with the same topic only show that it is still going on.

    `failing` has the id of the work that failed, and the service that failed it, for `note_success`.
    """
    now, failing = services.now(), failing or {}
    incident = services.ledger.stored_or(Incident(topic=topic, message=event.message, since=now, last_seen=now))
    recent = incident.is_saved and _is_recent(services, incident)
    if incident.mended or not recent:
        incident.returns = incident.returns + 1 if recent else 0
        _report_start(services, incident, event, component)
        incident.since, incident.message, incident.failing, incident.mended = now, event.message, {}, False
    elif now - incident.last_seen < UPDATE_INCIDENT_EVERY and (
        failing.items() <= incident.failing.items() or len(incident.failing) >= REMEMBERED_WORK
    ):
        return
    incident.failing = dict([*incident.failing.items(), *failing.items()][-REMEMBERED_WORK:])
    incident.last_seen = now
    with suppress(Conflict):
        services.ledger.save(incident)


def note_success(services: Services, work: str, used: Collection[str]) -> None:
    """Work that a service had failed, and that has now got through it, shows that this service is mended."""

    def mend(incident: Incident) -> bool:
        service = incident.failing.get(work)
        if service is None or (service and service not in used):
            return False
        incident.failing = {other: its for other, its in incident.failing.items() if its != service}
        incident.mended = not incident.failing
        return True

    _update_ongoing(services, mend)


def end_incident(services: Services, topic: str) -> None:
    """For a caller of `report_once` that sees for itself when its fault is mended."""

    def mend(incident: Incident) -> bool:
        incident.mended = incident.topic == topic
        return incident.mended

    _update_ongoing(services, mend)


def _update_ongoing(services: Services, change: Callable[[Incident], bool]) -> None:
    """Never fails the work that has succeeded. If nothing is saved, the incident ends by silence."""
    with suppress(SnowdockError):
        for _ in range(UPDATE_TRIES):
            with suppress(Conflict):
                services.ledger.save_each(incident for incident in ongoing_incidents(services) if change(incident))
                return


def _report_start(services: Services, incident: Incident, event: Event, component: str) -> None:
    if incident.returns > REPORTED_RETURNS:
        return
    if incident.returns == REPORTED_RETURNS:
        minutes = round(_silence(services) / timedelta(minutes=1))
        flapping = (
            f"It keeps coming back, so until it stays away for {minutes} minutes only `snowdock status` shows it."
        )
        event = replace(event, fix=f"{event.fix} {flapping}".strip())
    # Invocations that race to report it have read the same revision. So their events get one id, and count as one.
    event_id = digest(incident.topic, incident.revision or services.now().date())
    report(services, replace(event, id=event_id), component)


def _is_recent(services: Services, incident: Incident) -> bool:
    return services.now() - incident.last_seen < _silence(services)


def _silence(services: Services) -> timedelta:
    """Work that still fails is tried at least once in each sweep, so a longer silence means that the fault is over."""
    return 2 * services.config.tuning.lookback_every + services.config.tuning.longest_retry
