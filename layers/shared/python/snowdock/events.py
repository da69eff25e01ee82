"""What snowdock publishes on its bus. The notifier tells Slack of those with `notify`."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

SOURCE = "snowdock"


class EventType(StrEnum):
    """An event's detail-type."""

    FILE_LOADED = "File Loaded"
    FILE_SKIPPED = "File Skipped"
    FILE_WAITING = "File Waiting"
    FILE_REFUSED = "File Refused"
    FILE_FAILED = "File Failed"
    FILE_INSPECTED = "File Inspected"
    DELIVERY_LOADED = "Delivery Loaded"
    DELIVERY_LATE = "Delivery Late"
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
    """The same for each repeat of one happening: events are published at least once."""
    feed: str = ""
    job: str = ""
    subject: str = ""
    """The file, delivery or run."""
    message: str = ""
    fix: str = ""
    command: str = ""
    """The command that mends it."""
    channel: str = ""
    """A Slack channel other than the feed's or job's own."""
    notify: bool = True
    data: dict[str, object] = field(default_factory=dict)
