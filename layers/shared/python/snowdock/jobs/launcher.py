"""The launcher's two entry points: a queue message, and a direct invocation.

The launcher never sleeps while a remote run is going. It sends itself a delayed message instead.
"""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from snowdock.digest import digest
from snowdock.errors import Postponed, UsageError
from snowdock.events import Event, EventType
from snowdock.jobs.audit import enqueue_audit, write_audit
from snowdock.jobs.runner import advance
from snowdock.jobs.triggers import find_run, has_files_to_start_for, start_for_files, start_on_schedule, start_run
from snowdock.ledger.job_runs import Cause, Run, open_runs
from snowdock.ledger.leases import JobLease, job_lease
from snowdock.runtime.incidents import report
from snowdock.runtime.leases import holding
from snowdock.runtime.ports import Message
from snowdock.runtime.services import LAUNCHER, Services

MAX_DELAY = timedelta(minutes=15)
MAX_POSTPONEMENTS = 5


class Request(BaseModel):
    """What an outside caller sends."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    job: str
    variables: dict[str, Any] = Field(default_factory=dict)
    id: str = ""
    """Requests with the same id start one run."""


def handle_message(services: Services, message: Mapping[str, Any]) -> None:
    if "detail" in message:
        _handle_start_event(services, message)
        return
    job = message["job"]
    if "scheduled" in message and job in services.config.jobs:
        start_on_schedule(services, job, datetime.fromisoformat(message["scheduled"]))
    try:
        if message.get("audit"):
            write_audit(services, job)
        else:
            _advance_job(services, job, message.get("wake_at"))
    except Postponed:
        if services.tries < MAX_POSTPONEMENTS:
            raise
        # One long step after another can hold the lease for hours, which would use up this message's receives.
        again = {name: value for name, value in message.items() if name != "scheduled"}
        services.queues.send(LAUNCHER, [Message(again, delay=60)])


def handle_invocation(services: Services, event: Mapping[str, Any]) -> dict[str, Any]:
    """Starts a run, or for {"run": ID} gives that run's status. A bad request raises, so the caller's task fails."""
    if isinstance(event, Mapping) and list(event) == ["run"]:
        return find_run(services, str(event["run"])).summary()
    return _start(services, event, Cause.INVOCATION, services.request_id or secrets.token_hex()).summary()


def _handle_start_event(services: Services, event: Mapping[str, Any]) -> None:
    with suppress(UsageError):
        _start(services, event["detail"], Cause.EVENT, event["id"])


def _start(services: Services, sent: object, cause: Cause, delivery_id: str) -> Run:
    try:
        try:
            request = Request.model_validate(sent)
        except ValidationError:
            raise UsageError(
                'A request must be {"job": NAME}, and may also have "variables": {...} and "id".'
            ) from None
        return start_run(services, request.job, request.variables, cause, request.id or delivery_id)
    except UsageError as error:
        # Report it too, because the sender of an event or of an asynchronous call never sees the exception.
        event = Event(kind=EventType.JOB_FAILED, id=digest(delivery_id), message=f"No run was started. {error}")
        report(services, event, LAUNCHER)
        raise


def _advance_job(services: Services, job: str, woken_for: str | None) -> None:
    if not open_runs(services.ledger, job) and not has_files_to_start_for(services, job):
        enqueue_audit(services, job)
        return
    lease = job_lease(services.ledger, job)
    with holding(services, lease):
        if lease.wake_at and (lease.wake_at.isoformat() == woken_for or lease.wake_at <= services.now()):
            lease.wake_at = None
        start_for_files(services, job)
        runs = open_runs(services.ledger, job)
        if runs and (poll_at := advance(services, runs[0])):
            _schedule_poll(services, lease, job, poll_at)
            return
        enqueue_audit(services, job)
        if len(runs) > 1:
            _schedule_poll(services, lease, job, services.now())


def _schedule_poll(services: Services, lease: JobLease, job: str, poll_at: datetime) -> None:
    """Sends the launcher a delayed message, unless one is already due by then."""
    now = services.now()
    wake_at = min(max(poll_at, now + timedelta(seconds=1)), now + MAX_DELAY)
    if not lease.wake_at or not now < lease.wake_at <= wake_at:
        message = Message({"job": job, "wake_at": wake_at.isoformat()}, delay=(wake_at - now).total_seconds())
        services.queues.send(LAUNCHER, [message])
        lease.wake_at = wake_at
