"""Publishes an event, a log line and metrics for what became of a file."""

from __future__ import annotations

import logging
import shlex

from snowdock.digest import digest
from snowdock.events import Event, EventType
from snowdock.ledger.files import Arrival
from snowdock.loading.model import FileStatus, Outcome, ReasonCode
from snowdock.pipeline.messages import is_in_delivery
from snowdock.runtime.services import Services
from snowdock.words import counted

log = logging.getLogger(__name__)

EVENT_TYPES = {
    FileStatus.LOADED: EventType.FILE_LOADED,
    FileStatus.WAITING: EventType.FILE_WAITING,
    FileStatus.REFUSED: EventType.FILE_REFUSED,
    FileStatus.FAILED: EventType.FILE_FAILED,
}
PASSED_OVER_FIX = "Do nothing if the dates are right. If one is wrong, this file can be made the table."
METRICS = {FileStatus.LOADED: "FilesLoaded", FileStatus.REFUSED: "FilesRefused", FileStatus.FAILED: "FilesFailed"}


def announce(services: Services, outcomes: list[tuple[Arrival, Outcome]]) -> None:
    """Call this before saving the outcomes. A crash between the two then repeats an event, and never loses one."""
    services.bus.publish([file_event(services, arrival, outcome) for arrival, outcome in outcomes])
    for arrival, outcome in outcomes:
        # The cause is not logged, because it can quote a cell.
        keys = {"load_id": arrival.load_id, "feed": arrival.feed, "file": arrival.file, "rows": outcome.rows}
        log.info("File %s", outcome.status.value, extra=keys)
        if outcome.status in METRICS:
            services.add_metric(METRICS[outcome.status], 1)
            services.add_metric("RowsLoaded", outcome.rows)


def file_event(services: Services, arrival: Arrival, outcome: Outcome) -> Event:
    if outcome.status is FileStatus.LOADED:
        summary = f"Loaded {counted(outcome.rows, 'row')} into {arrival.table}."
        if arrival.withdraws:
            summary = f"Removed the rows of what the sender has deleted from {arrival.table}."
        # A delivery's success is posted once, for all of its files.
        wanted = not is_in_delivery(services, arrival) and services.config.slack_of(arrival.feed).successes
    else:
        summary, wanted = outcome.cause or outcome.status.value, outcome.status.needs_a_person
    return Event(
        kind=EVENT_TYPES.get(outcome.status, EventType.FILE_SKIPPED),
        id=digest(arrival.load_id, outcome.status, outcome.cause),
        feed=arrival.feed,
        subject=arrival.file,
        message="\n".join([summary, *outcome.notices]),
        fix=PASSED_OVER_FIX if outcome.reason is ReasonCode.NEWER_FILE and outcome.notices else outcome.fix,
        command=_command(arrival, outcome),
        notify=bool(wanted or outcome.notices),
        data={
            "load_id": arrival.load_id,
            "bucket": services.bucket.name,
            "key": arrival.moved_to or arrival.key,
            "table": str(arrival.table),
            "status": outcome.status.value,
            "rows": outcome.rows,
            "rejected_rows": outcome.rejected_rows,
        },
    )


def _command(arrival: Arrival, outcome: Outcome) -> str:
    if outcome.status.is_bad:
        return f"snowdock replay --file {shlex.quote(arrival.key)}"
    if outcome.reason is ReasonCode.NEWER_FILE and outcome.notices:
        return f"snowdock replay --force --file {shlex.quote(arrival.key)}"
    return ""
