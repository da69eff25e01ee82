"""The events that snowdock publishes on its EventBridge bus.

The field names of `Event` and the values of `EventType` must not change: users' rules match on them, and the ledger
stores them.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

SOURCE = "snowdock"


class EventType(StrEnum):
    """An event's detail-type."""

    FILE_LOADED = "File Loaded"
    FILE_SKIPPED = "File Skipped"
    FILE_WAITING = "File Waiting"
    FILE_HELD = "File Held"
    FILE_REFUSED = "File Refused"
    FILE_FAILED = "File Failed"
    FILE_INSPECTED = "File Inspected"
    DELIVERY_LOADED = "Delivery Loaded"
    DELIVERY_LATE = "Delivery Late"
    DELIVERY_WAITING = "Delivery Waiting"
    DEADLINE_MISSED = "Deadline Missed"
    JOB_SUCCEEDED = "Job Succeeded"
    JOB_FAILED = "Job Failed"
    JOB_MESSAGE = "Job Message"
    SETUP_FAULT = "Setup Fault"
    STACK_FAILING = "Stack Failing"


@dataclass(frozen=True, kw_only=True)
class Event:
    kind: EventType
    id: str
    """Events are published at least once. Repeats of an event have the same id, so a consumer can drop them."""
    feed: str = ""
    job: str = ""
    subject: str = ""
    """The file, delivery or job run that the event is about."""
    message: str = ""
    fix: str = ""
    command: str = ""
    """The command that fixes the problem."""
    answers: dict[str, str] = field(default_factory=dict)
    """For a question: what the sender may have meant, and the command for each."""
    channel: str = ""
    """A Slack channel other than the feed's or job's own."""
    notify: bool = True
    """Whether the notifier posts it to Slack."""
    data: dict[str, object] = field(default_factory=dict)
