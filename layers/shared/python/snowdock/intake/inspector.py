"""Reads one arrival and stages its rows. It uses no warehouse time."""

from __future__ import annotations

import hashlib
import logging
from contextlib import suppress
from pathlib import Path

from snowdock.columns import TableSchema
from snowdock.errors import Postponed, Refused, SetupFault, SnowdockError, Transient
from snowdock.intake.arrivals import Arrival, Head
from snowdock.intake.litter import note_litter
from snowdock.intake.nudges import TableLease
from snowdock.intake.outcomes import announce
from snowdock.intake.register import GONE
from snowdock.intake.routing import route
from snowdock.intake.scratch import scratch_folder
from snowdock.intake.table_owners import check_may_write
from snowdock.loading.model import Outcome, Status
from snowdock.loading.shapes import describe_schema
from snowdock.loading.staging import prepare
from snowdock.loading.warehouse import Warehouse
from snowdock.ports import ObjectGone, S3Object
from snowdock.reading.limits import MAX_FILE_BYTES
from snowdock.runtime.leases import wait_out
from snowdock.runtime.retries import describe
from snowdock.services import Services

log = logging.getLogger(__name__)
MOST_UNFINISHED_READS = 4
MOST_READS = 25


def inspect(services: Services, arrival: Arrival) -> None:
    """Leaves the arrival staged or settled, or raises."""
    wait_out(services, arrival.claimed_until)
    if arrival.feed not in services.config.feeds:
        return  # the loader ends it
    if arrival.unfinished_reads >= MOST_UNFINISHED_READS or arrival.reads >= MOST_READS:
        note_litter(services)
        arrival.outcome = _given_up(arrival)
    else:
        # Logging in comes before the claim, so that an outage is never counted against the file.
        with services.kept_connection() as warehouse:
            table_schema = describe_schema(warehouse, arrival.table, TableLease.of(services, arrival.table).memory)
            _claim_and_read(services, warehouse, arrival, table_schema)
    if arrival.bad and arrival.outcome:
        announce(services, [(arrival, arrival.outcome)])
    arrival.claimed_until, arrival.unfinished_reads, arrival.read_at = None, 0, services.now()
    services.ledger.save(arrival, *(_forget_upload(services, arrival) if arrival.outcome == GONE else []))


def fetch(services: Services, content: S3Object, folder: Path) -> Path:
    if content.size > MAX_FILE_BYTES:
        raise Refused(
            f"it has {content.size:,} bytes, and one run of the inspector takes at most {MAX_FILE_BYTES:,}",
            fix="Have the sender split it into several files.",
        )
    services.bucket.download(content, path := folder / "download")
    return path


def _claim_and_read(services: Services, warehouse: Warehouse, arrival: Arrival, table_schema: TableSchema) -> None:
    if arrival.claimed_until or arrival.last_fault:
        note_litter(services)
    arrival.claimed_until = services.surely_dead_at
    arrival.unfinished_reads += 1
    services.ledger.save(arrival)
    log.info("Reading", extra={"load_id": arrival.load_id, "file": arrival.file, "bytes": arrival.content.size})
    try:
        _read(services, warehouse, arrival, table_schema)
        arrival.reads, arrival.last_fault = arrival.reads + 1, ""
    except Refused as refusal:
        arrival.outcome = Outcome(Status.REFUSED, cause=refusal.located_cause, fix=refusal.fix, component="inspector")
    except ObjectGone:
        arrival.outcome = GONE
    except Exception as error:
        if isinstance(error, Transient | SetupFault | Postponed):
            arrival.unfinished_reads -= 1
        arrival.claimed_until, arrival.last_fault = None, describe(error)
        with suppress(SnowdockError):  # the claim runs out by itself
            services.ledger.save(arrival)
        raise


def _read(services: Services, warehouse: Warehouse, arrival: Arrival, table_schema: TableSchema) -> None:
    feed = services.config.feeds[arrival.feed]
    if (where := route(services.config, arrival.key)) and where.problem:
        raise Refused(where.problem, fix="Send it under another name.")
    with scratch_folder() as folder:
        path = fetch(services, arrival.content, folder)
        arrival.sha256 = _checksum(path, "sha256")
        arrival.md5 = _checksum(path, "md5") if feed.wait_for and feed.wait_for.manifest else ""
        check_may_write(services, arrival.feed, arrival.table, table_schema)
        (parts := folder / "parts").mkdir()
        arrival.staged = prepare(warehouse, arrival.source, path, parts, feed, feed, table_schema)
        arrival.encoding = arrival.staged.encoding


def _checksum(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def _forget_upload(services: Services, arrival: Arrival) -> list[Head]:
    """The same bytes may come back within the same second, and must then count as new."""
    head = services.ledger.current(Head(file=arrival.file))
    if head.seen != arrival.content or arrival.content.version:
        return []
    head.seen = S3Object(arrival.key, "", 0, arrival.sent_at)
    return [head]


def _given_up(arrival: Arrival) -> Outcome:
    if arrival.reads >= MOST_READS:
        cause, fix = f"The table changed each of the {arrival.reads} times that the file was read.", "Replay it."
    elif arrival.claimed_until:
        cause = f"The inspector was killed {arrival.unfinished_reads} times while reading it, for time or memory."
        fix = "Have the sender split the file, or raise tuning.inspector_memory_mb."
    else:
        cause, fix = (
            f"Reading it failed {arrival.unfinished_reads} times. {arrival.last_fault}",
            "Run `snowdock inspect` on it.",
        )
    return Outcome(Status.FAILED, cause=cause, fix=fix, component="inspector")
