"""Decides what becomes of a message whose work did not finish."""

from __future__ import annotations

import logging
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from snowdock.digest import digest
from snowdock.errors import Postponed, SetupFault, SnowdockError, Transient
from snowdock.events import Event, Happened
from snowdock.ports import Conflict
from snowdock.runtime.problems import report_once
from snowdock.services import Services

log = logging.getLogger(__name__)
Work = Callable[[Services, Mapping[str, Any]], None]
OUTAGE = "outage"
EXPENDABLE = "expendable"
"""Marks a message that each sweep sends anew. It is given up early, or a long outage would pile them up."""
TRIES_BEFORE_ALERT = 7  # about two minutes of backing off


def attempt(services: Services, component: str, work: Work, message: Mapping[str, Any]) -> float | None:
    """None when the work is done, or else the seconds after which the message should come again."""
    longest = services.config.tuning.longest_retry.total_seconds()
    try:
        work(services, message)
    except Postponed as postponed:
        return postponed.seconds
    except Exception as error:  # an unknown fault counts as passing: retrying loses nothing, and it is reported
        log_failure(error)
        with suppress(SnowdockError):  # the fault may be in the ledger or the bus; the queue alarms cover those
            _alert(services, component, error)
        if message.get(EXPENDABLE) and services.tries >= TRIES_BEFORE_ALERT:
            return None
        return min(longest, 2.0**services.tries * (15 if isinstance(error, SetupFault) else 1))
    return None


def describe(error: Exception) -> str:
    """Only snowdock's own messages are known to be free of secrets and cell values."""
    return str(error) if isinstance(error, SnowdockError) else f"An unexpected {type(error).__name__}; see the log."


def log_failure(error: Exception, **keys: object) -> None:
    frames = None if isinstance(error, SnowdockError) else traceback.format_tb(error.__traceback__)
    log.warning(describe(error), extra={"error": type(error).__name__, "frames": frames, **keys})


def _alert(services: Services, component: str, error: Exception) -> None:
    if isinstance(error, SetupFault):
        topic, kind, fix = digest(error), Happened.SETUP_FAULT, "Work waits, and goes on by itself once this is mended."
    elif services.tries >= TRIES_BEFORE_ALERT and not isinstance(error, Conflict):
        # A bug gets a topic of its own, or it would hide every outage for as long as it lasts.
        topic = OUTAGE if isinstance(error, Transient) else digest(component, type(error))
        kind, fix = Happened.STACK_FAILING, "Nothing is lost: snowdock keeps trying."
    else:
        return
    event = Event(kind=kind, id="", subject=component, message=describe(error), fix=fix, command="snowdock doctor")
    report_once(services, topic, event, component)
