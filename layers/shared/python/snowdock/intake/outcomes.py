"""Tells of what became of a file."""

from __future__ import annotations

import logging
import shlex

from snowdock.digest import digest
from snowdock.events import Event, Happened
from snowdock.intake.arrivals import BAD, Arrival
from snowdock.loading.model import Outcome, Status
from snowdock.services import Services
from snowdock.words import counted

log = logging.getLogger(__name__)
KINDS = {
    Status.LOADED: Happened.FILE_LOADED,
    Status.WAITING: Happened.FILE_WAITING,
    Status.REFUSED: Happened.FILE_REFUSED,
    Status.FAILED: Happened.FILE_FAILED,
}
METRICS = {Status.LOADED: "FilesLoaded", Status.REFUSED: "FilesRefused", Status.FAILED: "FilesFailed"}


def announce(services: Services, outcomes: list[tuple[Arrival, Outcome]]) -> None:
    """Call it before saving the outcome: a crash between the two then repeats an event, and never loses one."""
    services.bus.publish([_event(services, arrival, outcome) for arrival, outcome in outcomes])
    for arrival, outcome in outcomes:
        keys = {"load_id": arrival.load_id, "feed": arrival.feed, "file": arrival.file, "rows": outcome.rows}
        log.info("File %s", outcome.status.value, extra=keys)  # not the cause, which can quote a cell
        if outcome.status in METRICS:
            services.count(METRICS[outcome.status], 1)
            services.count("RowsLoaded", outcome.rows)


def _event(services: Services, arrival: Arrival, outcome: Outcome) -> Event:
    needs_a_person = outcome.status in (*BAD, Status.WAITING)
    loaded = outcome.status is Status.LOADED
    wanted = loaded and not arrival.delivery and services.config.slack_of(arrival.feed).successes
    summary = (
        f"Loaded {counted(outcome.rows, 'row')} into {arrival.table}."
        if loaded
        else outcome.cause or outcome.status.value
    )
    return Event(
        kind=KINDS.get(outcome.status, Happened.FILE_SKIPPED),
        id=digest(arrival.load_id, outcome.status, outcome.cause),
        feed=arrival.feed,
        subject=arrival.file,
        message="\n".join([summary, *outcome.notices]),
        fix=outcome.fix,
        command=f"snowdock replay --file {shlex.quote(arrival.key)}" if outcome.status in BAD else "",
        notify=bool(needs_a_person or outcome.notices or wanted),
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
