"""Downloads one arrival, reads it, and stages its rows. It uses no warehouse time."""

from __future__ import annotations

import hashlib
import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from snowdock.columns import TableSchema
from snowdock.errors import Postponed, Refused, SetupFault, SnowdockError, Transient
from snowdock.ledger.files import Arrival, LatestUpload
from snowdock.ledger.leases import table_lease
from snowdock.loading.cycle import PutPart, read_and_stage
from snowdock.loading.file_reader import read_for_table
from snowdock.loading.model import FileStatus, Outcome, ReasonCode
from snowdock.loading.table_schema import describe_schema
from snowdock.loading.warehouse import Warehouse
from snowdock.pipeline.announcements import announce, file_event
from snowdock.pipeline.registration import UPLOAD_GONE
from snowdock.pipeline.rereading import read_options_digest
from snowdock.pipeline.routing import route
from snowdock.pipeline.stage_cleanup import note_orphaned_parts
from snowdock.pipeline.table_owners import check_may_write
from snowdock.reading.limits import MAX_FILE_BYTES
from snowdock.reading.result import ReadResult
from snowdock.runtime.incidents import report
from snowdock.runtime.leases import postpone_while_held
from snowdock.runtime.ports import ObjectGone, ObjectUnreadable
from snowdock.runtime.retries import safe_message
from snowdock.runtime.scratch import scratch_folder
from snowdock.runtime.services import Services
from snowdock.s3_object import S3Object

log = logging.getLogger(__name__)

MAX_UNFINISHED_READS = 4
MAX_READS = 25
UNREADABLE_FIX = (
    "It loads by itself once it can be read, or is sent again. Its delivery may wait for it; nothing else does."
)


def read_file(services: Services, arrival: Arrival) -> None:
    """Takes an unread arrival to STAGED or DECIDED, unless S3 refuses it. Raises if its message must come again."""
    postpone_while_held(services, arrival.claimed_until)
    if arrival.feed not in services.config.feeds:
        return  # the loader ends the arrivals of a removed feed
    if arrival.unfinished_reads >= MAX_UNFINISHED_READS or arrival.reads >= MAX_READS:
        note_orphaned_parts(services)
        arrival.mark_decided(_given_up(arrival))
    else:
        # The login comes before the read is counted, so that a Snowflake outage never makes snowdock give up a file.
        with services.kept_connection() as warehouse:
            learned_hints = table_lease(services.ledger, arrival.table).learned_hints
            _claim_and_read(services, warehouse, arrival, describe_schema(warehouse, arrival.table, learned_hints))
    if arrival.outcome:
        announce(services, [(arrival, arrival.outcome)])
    arrival.claimed_until, arrival.unfinished_reads, arrival.read_at = None, 0, services.now()
    services.ledger.save(arrival, *_forget_if_gone(services, arrival))


def download(services: Services, content: S3Object, folder: Path) -> Path:
    if content.size > MAX_FILE_BYTES:
        raise Refused(
            f"it has {content.size:,} bytes, and one run of the inspector takes at most {MAX_FILE_BYTES:,}",
            fix="Have the sender split it into several files.",
        )
    services.bucket.download(content, path := folder / "download")
    return path


def _claim_and_read(services: Services, warehouse: Warehouse, arrival: Arrival, table_schema: TableSchema) -> None:
    if arrival.claimed_until or (
        arrival.last_error and not arrival.unreadable
    ):  # the last read was cut off, perhaps after it had staged parts
        note_orphaned_parts(services)
    arrival.claimed_until = services.surely_dead_at
    arrival.unfinished_reads += 1
    services.ledger.save(arrival)
    log.info("Reading", extra={"load_id": arrival.load_id, "file": arrival.file, "bytes": arrival.content.size})
    try:
        _read(services, warehouse, arrival, table_schema)
    except ObjectGone:
        arrival.mark_decided(UPLOAD_GONE)
    except ObjectUnreadable as error:
        _leave_unread(services, arrival, error)
    except Exception as error:
        if isinstance(error, Transient | SetupFault | Postponed):  # these are not the file's fault
            arrival.unfinished_reads -= 1
        arrival.claimed_until, arrival.last_error = None, safe_message(error)
        with suppress(SnowdockError):  # if this fails too, the claim runs out by itself
            services.ledger.save(arrival)
        raise
    if arrival.staged:
        arrival.reads, arrival.last_error, arrival.encoding = arrival.reads + 1, "", arrival.staged.encoding
        arrival.unreadable, arrival.read_options = False, read_options_digest(services.config.feeds[arrival.feed])


def _leave_unread(services: Services, arrival: Arrival, error: ObjectUnreadable) -> None:
    """Its message is not retried, which would only fill the queue. Each sweep tries the file again."""
    outcome = Outcome(FileStatus.WAITING, reason=ReasonCode.READ_FAILED, cause=str(error), component="inspector")
    if services.ledger.stored_or(LatestUpload(file=arrival.file)).upload != arrival.content and not arrival.is_reload:
        arrival.mark_decided(replace(outcome, status=FileStatus.FAILED, fix="A later upload has taken its place."))
    elif not arrival.unreadable:
        event = file_event(services, arrival, replace(outcome, fix=UNREADABLE_FIX))
        report(services, replace(event, command="snowdock doctor"), "inspector")
    arrival.unreadable, arrival.last_error = True, str(error)


def _read(services: Services, warehouse: Warehouse, arrival: Arrival, table_schema: TableSchema) -> None:
    feed = services.config.feeds[arrival.feed]
    with scratch_folder() as folder:

        def read(_put: PutPart) -> ReadResult:
            if arrival.withdraws:
                return ReadResult(columns=(), parts=())
            if (where := route(services.config, arrival.key)) and where.problem:
                raise Refused(where.problem, fix="Send it under another name.")
            path = download(services, arrival.content, folder)
            arrival.sha256 = _checksum(path, "sha256")
            arrival.md5 = _checksum(path, "md5") if feed.wait_for and feed.wait_for.manifest else ""
            check_may_write(services, arrival.feed, arrival.table, table_schema)
            (parts := folder / "parts").mkdir()
            return read_for_table(arrival.source, path, parts, feed, feed, table_schema)

        read_and_stage(arrival, warehouse, table_schema, read, frozen=feed.schema == "frozen")


def _checksum(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def _forget_if_gone(services: Services, arrival: Arrival) -> list[LatestUpload]:
    """Gives the record to save so that an upload which vanished no longer counts as known.

    The same bytes can be uploaded again within the same second. They would look like that upload, and never load.
    """
    if not (arrival.outcome and arrival.outcome.reason is ReasonCode.UPLOAD_GONE):
        return []
    latest = services.ledger.stored_or(LatestUpload(file=arrival.file))
    if latest.upload != arrival.content or arrival.content.version:
        return []
    latest.upload = S3Object(arrival.key, "", 0, arrival.sent_at)
    return [latest]


def _given_up(arrival: Arrival) -> Outcome:
    if arrival.reads >= MAX_READS:
        reason, fix = ReasonCode.TOO_MANY_READS, "Replay it."
        cause = f"The table changed each of the {arrival.reads} times that the file was read."
    elif arrival.claimed_until:
        reason, fix = (
            ReasonCode.INSPECTOR_KILLED,
            "Have the sender split the file, or raise tuning.inspector_memory_mb.",
        )
        cause = (
            f"The inspector was killed {arrival.unfinished_reads} times while reading it: it ran out of time or memory."
        )
    else:
        reason, fix = ReasonCode.READ_FAILED, "Run `snowdock inspect` on it."
        cause = f"Reading it failed {arrival.unfinished_reads} times. {arrival.last_error}"
    return Outcome(FileStatus.FAILED, reason=reason, cause=cause, fix=fix, component="inspector")
