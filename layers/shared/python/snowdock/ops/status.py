"""The current state of a deployed stack. The field names of these classes are the keys of `snowdock status --json`."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from snowdock.ledger.deadlines import MissedDeadline, missed_deadlines
from snowdock.ledger.deliveries import open_deliveries
from snowdock.ledger.job_runs import open_runs
from snowdock.ledger.tables import LoadTime, load_times
from snowdock.ops.history import FileEntry, file_entry, recent_arrivals, select_feeds
from snowdock.ops.run_progress import describe_progress
from snowdock.pipeline.activation import active_since
from snowdock.pipeline.handshake.reports import answers_to
from snowdock.pipeline.registration import unknown_to_ledger
from snowdock.pipeline.routing import marker_owners, route
from snowdock.runtime.incidents import ongoing_incidents
from snowdock.runtime.services import Services

RECENT = timedelta(days=3)
MAX_ARRIVALS = 20_000
MAX_LISTING_PAGES = 5
MAX_TEMPORARY_FILES = 20
LONGEST_UPLOAD = timedelta(hours=1)
AUTO_SUSPEND = timedelta(seconds=60)


@dataclass(frozen=True)
class HeldDelivery:
    id: str
    files: int
    missing: tuple[str, ...]
    due_at: datetime | None
    late: bool
    keys: list[str]
    """Those of the latest few files that it holds."""
    question: str
    answers: dict[str, str]
    """The command for each answer to the question."""


@dataclass(frozen=True)
class FeedStatus:
    feed: str
    last_load: FileEntry | None
    under_way: dict[str, int]
    """How many files are still in progress, by status."""
    waiting: list[FileEntry]
    behind: list[FileEntry]
    """Those that cannot load until one that is waiting has."""
    failed: list[FileEntry]
    """Refused or failed in the last three days, and not loaded since."""
    deliveries: list[HeldDelivery]
    missed: list[MissedDeadline]
    older_files: int
    """How many files were in the bucket before the feed was activated, and have never been loaded."""
    older_files_is_lower_bound: bool
    temporary_files: list[str]
    """The first few keys that the path would match if their names were not temporary, and that have stayed so."""


@dataclass(frozen=True)
class OpenJob:
    run: str
    job: str
    status: str
    since: datetime
    doing: str


@dataclass(frozen=True)
class StackStatus:
    environment: str
    feeds: list[FeedStatus]
    jobs: list[OpenJob]
    faults: list[str]
    dead_letters: dict[str, int]
    loads_today: int
    warehouse_seconds_today: int
    """An estimate for the UTC day: the time of each load, plus the 60 idle seconds until the warehouse suspends."""


def status(services: Services, feed: str | None = None) -> StackStatus:
    loads = load_times(services.ledger, services.now().date())
    return StackStatus(
        environment=services.config.environment,
        feeds=list(services.parallel_map(lambda name: _feed_status(services, name), select_feeds(services, feed))),
        jobs=[
            OpenJob(
                run.id,
                run.job,
                run.status.value,
                run.started_at or run.created_at,
                describe_progress(services.ledger, run),
            )
            for run in open_runs(services.ledger)
        ],
        faults=[
            f"Since {incident.since:%Y-%m-%d %H:%M} UTC: {incident.message}" for incident in ongoing_incidents(services)
        ],
        dead_letters={queue: count for queue in services.queue_names if (count := services.queues.count_dead(queue))},
        loads_today=len(loads),
        warehouse_seconds_today=round(_warehouse_awake_time(loads).total_seconds()),
    )


def _feed_status(services: Services, name: str) -> FeedStatus:
    since = services.now() - RECENT
    last_load, still_open = None, []
    latest: dict[str, FileEntry] = {}
    for arrival in islice(recent_arrivals(services, [name]), MAX_ARRIVALS):
        entry = file_entry(services, arrival)
        if entry.ended_at is None:
            still_open.append(entry)
        elif entry.arrived_at < since and last_load:
            break
        if entry.status == "loaded" and last_load is None:
            last_load = entry
        if entry.arrived_at >= since or entry.ended_at is None:
            latest.setdefault(entry.key, entry)
    older, temporary, is_lower_bound = _count_ignored_files(services, name)
    return FeedStatus(
        feed=name,
        last_load=last_load,
        under_way=dict(Counter(entry.status for entry in still_open)),
        waiting=[entry for entry in still_open if entry.status == "waiting"],
        behind=[entry for entry in still_open if entry.status == "held" and entry.cause],
        failed=[entry for entry in latest.values() if entry.status in ("refused", "failed")],
        deliveries=_held_deliveries(services, name),
        missed=missed_deadlines(services.ledger, name, since),
        older_files=older,
        older_files_is_lower_bound=is_lower_bound,
        temporary_files=temporary[:MAX_TEMPORARY_FILES],
    )


def _held_deliveries(services: Services, name: str) -> list[HeldDelivery]:
    deliveries = open_deliveries(services.ledger, name) if services.config.feeds[name].holds_files else []
    held = []
    for delivery in deliveries:
        question = delivery.question
        if delivery.missing or question:
            held.append(
                HeldDelivery(
                    delivery.id,
                    delivery.files,
                    delivery.missing,
                    delivery.due_at,
                    delivery.missed,
                    keys=list(delivery.held_keys),
                    question=question.text if question else "",
                    answers=answers_to(delivery, question) if question else {},
                )
            )
    return held


def _count_ignored_files(services: Services, name: str) -> tuple[int, list[str], bool]:
    """Gives the number of older files, the keys with temporary names, and whether the listing was cut short."""
    pattern, activated_at = services.config.feeds[name].pattern, active_since(services, name)
    older, temporary = 0, list[str]()
    for number, page in enumerate(services.bucket.pages(pattern.prefix)):
        if number == MAX_LISTING_PAGES:
            return older, temporary, True
        old = [found for found in page if found.modified < activated_at]
        of_feed = [found for found in old if (where := route(services.config, found.key)) and where.feed == name]
        older += len(unknown_to_ledger(services, of_feed))
        finished = (found.key for found in page if activated_at <= found.modified < services.now() - LONGEST_UPLOAD)
        temporary += [key for key in finished if pattern.ignores(key) and not marker_owners(services.config, key)]
    return older, temporary, False


def _warehouse_awake_time(loads: list[LoadTime]) -> timedelta:
    total, asleep_at = timedelta(), None
    for load in sorted(loads, key=lambda load: load.started_at):
        start = max(load.started_at, asleep_at or load.started_at)
        asleep_at = max(start, load.ended_at + AUTO_SUSPEND)
        total += asleep_at - start
    return total
