"""Decides when a message whose work failed comes again, and when Slack hears of it."""

from __future__ import annotations

import logging
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from snowdock.digest import digest
from snowdock.errors import Postponed, SetupFault, SnowdockError, Transient
from snowdock.events import Event, EventType
from snowdock.ledger.store import Conflict
from snowdock.runtime.incidents import note_success, report_once
from snowdock.runtime.ports import REDRIVEN
from snowdock.runtime.services import Services
from snowdock.runtime.work import Work

log = logging.getLogger(__name__)

MessageHandler = Callable[[Services, Mapping[str, Any]], None]

OUTAGE = "outage"
EXPENDABLE = "expendable"
"""Marks a message that every sweep sends again. It gets fewer retries, or a long outage would pile up copies of it."""
TRIES_BEFORE_ALERT = 7  # about two minutes of backing off
SETUP_FAULT_SLOWDOWN = 15  # a person must act, so quick retries would be wasted


def try_message(services: Services, component: str, handle: MessageHandler, message: Mapping[str, Any]) -> float | None:
    """Gives None if the message is done with, or else the seconds after which it should come again."""
    work = Work(component, message)
    try:
        handle(work.watching(services), message)
    except Postponed as postponed:
        return postponed.seconds
    except Exception as error:  # an unknown error counts as transient: retrying loses nothing, and it is reported
        log_failure(error)
        with suppress(SnowdockError):  # the ledger or the bus may be what is down; the queues' alarms cover that
            _alert(services, component, work, error)
        if message.get(EXPENDABLE) and services.tries >= TRIES_BEFORE_ALERT:
            return None
        delay = 2.0**services.tries
        if isinstance(error, SetupFault):
            delay *= SETUP_FAULT_SLOWDOWN
        return min(delay, services.config.tuning.longest_retry.total_seconds())
    # New work cannot have failed before, so it costs no read. An empty message is the sweep's own work.
    is_repeat = services.tries > 1 or message.get(EXPENDABLE) or message.get(REDRIVEN) or not message
    if work.follows_a_failure or (is_repeat and work.used):
        note_success(services, work.id, work.used)
    return None


def drop_foreign_message(services: Services, component: str, message_id: str) -> None:
    """For a message that is not a JSON object, which snowdock never sends. No retry could make it readable.

    Its text is neither logged nor posted, because it could hold anything.
    """
    message = f"A message on the {component}'s queue is not a JSON object, so it was dropped. Its id is {message_id}."
    log.warning(message)
    fix = "Find what sends it. Only snowdock and its EventBridge rules should send to this queue."
    event = Event(kind=EventType.STACK_FAILING, id="", subject=component, message=message, fix=fix)
    report_once(services, digest(component, "foreign message"), event, component)


def safe_message(error: Exception) -> str:
    """Only snowdock's own messages are known to be free of secrets and cell values."""
    return str(error) if isinstance(error, SnowdockError) else f"An unexpected {type(error).__name__}; see the log."


def log_failure(error: Exception, **keys: object) -> None:
    frames = None if isinstance(error, SnowdockError) else traceback.format_tb(error.__traceback__)
    log.warning(safe_message(error), extra={"error": type(error).__name__, "frames": frames, **keys})


def _alert(services: Services, component: str, work: Work, error: Exception) -> None:
    if isinstance(error, SetupFault):
        topic, kind = digest(error), EventType.SETUP_FAULT
        fix = "The work waits, and continues by itself once this is fixed."
    elif services.tries >= TRIES_BEFORE_ALERT and not isinstance(error, Conflict):
        # A bug gets a topic of its own. If it shared the outage's, no outage would be reported while the bug lasted.
        topic = OUTAGE if isinstance(error, Transient) else digest(component, type(error))
        kind, fix = EventType.STACK_FAILING, "Nothing is lost: snowdock keeps trying."
    else:
        return
    event = Event(kind=kind, id="", subject=component, message=safe_message(error), fix=fix, command="snowdock doctor")
    report_once(services, topic, event, component, {work.id: work.service_behind(error)})
