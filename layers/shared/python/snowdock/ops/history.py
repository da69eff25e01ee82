"""What became of each file."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime

from snowdock.errors import UsageError
from snowdock.ledger.files import Arrival, arrival_history, closed_arrivals, file_url, open_arrivals
from snowdock.pipeline.loader.waiting import answers_for
from snowdock.pipeline.messages import needs_handshake
from snowdock.pipeline.routing import route
from snowdock.runtime.services import Services


@dataclass(frozen=True)
class FileEntry:
    """One arrival of a file, as `snowdock history` shows it. The field names are the keys of `--json`."""

    load_id: str
    feed: str
    key: str
    table: str
    status: str
    """reading, staged, held or waiting while it is open; then its outcome."""
    day: date | None
    sent_at: datetime
    arrived_at: datetime
    read_at: datetime | None
    ended_at: datetime | None
    bytes: int
    sha256: str
    encoding: str | None
    rows: int
    rejected_rows: int
    cause: str
    fix: str
    answers: dict[str, str]
    """If a person is asked whether it is to load: the command for each answer."""
    notices: tuple[str, ...]
    column_changes: tuple[str, ...]
    """The notices that report a new or changed column."""
    delivery: str
    moved_to: str


def history(
    services: Services,
    *,
    feed: str | None = None,
    since: date | None = None,
    until: date | None = None,
    status: str | None = None,
    file: str | None = None,
) -> Iterator[FileEntry]:
    """Newest first. `since` and `until` are arrival dates in UTC, and are both inclusive."""
    feeds = select_feeds(services, feed)
    arrivals = reversed(arrivals_of_file(services, file)) if file else recent_arrivals(services, feeds, since, until)
    for entry in (file_entry(services, arrival) for arrival in arrivals):
        in_range = (since or date.min) <= entry.arrived_at.date() <= (until or date.max)
        if in_range and status in (None, entry.status) and feed in (None, entry.feed):
            yield entry


def select_feeds(services: Services, feed: str | None) -> list[str]:
    """The named feed, or all feeds if none is named. Raises UsageError for an unknown name."""
    if feed and feed not in services.config.feeds:
        raise UsageError(f"There is no feed {feed}. The feeds: {', '.join(services.config.feeds)}.")
    return [feed] if feed else list(services.config.feeds)


def key_of(services: Services, file: str) -> str:
    """A file may be given as its key or as its s3:// URL."""
    return file.removeprefix(file_url(services.bucket.name, ""))


def arrivals_of_file(services: Services, file: str) -> list[Arrival]:
    """Every arrival of one key, oldest first."""
    key = key_of(services, file)
    name, where = file_url(services.bucket.name, key), route(services.config, key)
    still_open = open_arrivals(services.ledger, where.feed, where.table, name) if where else []
    by_number = {arrival.number: arrival for arrival in (*still_open, *closed_arrivals(services.ledger, name))}
    return [by_number[number] for number in sorted(by_number)]


def recent_arrivals(
    services: Services, feeds: list[str], since: date | None = None, until: date | None = None
) -> Iterator[Arrival]:
    """Newest first. Closed arrivals are fetched from the ledger only as the caller iterates."""
    # The ledger sorts by ISO time, as in 2031-01-06T10:00. "U" sorts after that "T", so the last day is included.
    span = str(since or "0"), f"{until}U" if until else "9"
    if span[0] > span[1]:
        raise UsageError(f"The days run backwards, from {since} to {until}. Swap --since and --until.")
    closed = [arrival_history(services.ledger, feed, *span) for feed in feeds]
    still_open = [arrival for feed in feeds for arrival in open_arrivals(services.ledger, feed)]
    still_open.sort(key=lambda arrival: arrival.arrived_at, reverse=True)
    return heapq.merge(still_open, *closed, key=lambda arrival: arrival.arrived_at, reverse=True)


def file_entry(services: Services, arrival: Arrival) -> FileEntry:
    outcome = arrival.outcome or arrival.blocked_by
    if outcome:
        status = outcome.status.value
    elif arrival.is_unread:
        status = "waiting" if arrival.unreadable else "reading"
    else:
        status = "held" if needs_handshake(services, arrival) and not arrival.release_token else "staged"
    return FileEntry(
        load_id=arrival.load_id,
        feed=arrival.feed,
        key=arrival.key,
        table=str(arrival.table),
        status=status,
        day=arrival.day,
        sent_at=arrival.sent_at,
        arrived_at=arrival.arrived_at,
        read_at=arrival.read_at,
        ended_at=arrival.closed_at,
        bytes=arrival.content.size,
        sha256=arrival.sha256,
        encoding=arrival.encoding,
        rows=outcome.rows if outcome else 0,
        rejected_rows=outcome.rejected_rows if outcome else 0,
        cause=outcome.cause if outcome else arrival.last_error,
        fix=outcome.fix if outcome else "",
        answers=answers_for(arrival),
        notices=outcome.notices if outcome else (),
        column_changes=outcome.column_changes if outcome else (),
        delivery=arrival.delivery,
        moved_to=arrival.moved_to,
    )
