"""snowdock history"""

from __future__ import annotations

from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING

import click

from snowdock.cli.options import DAY, json_option, reading_deployed_stack
from snowdock.cli.output import print_json, print_line, print_table
from snowdock.words import counted

if TYPE_CHECKING:
    from snowdock.ops.history import FileEntry
    from snowdock.runtime.services import Services

STATUSES = "reading held staged waiting loaded unchanged duplicate superseded refused failed"


@click.command("history")
@click.option("--feed", help="Only this feed.")
@click.option("--file", help="Show the timeline of each upload of this key or s3:// URL.")
@click.option("--status", type=click.Choice(STATUSES.split(), case_sensitive=False), help="Only files in this state.")
@click.option("--date", "day", type=DAY, help="Only files that arrived on this day (UTC).")
@click.option("--since", type=DAY, help="From this day.")
@click.option("--until", type=DAY, help="Up to and including this day.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="Show at most this many files.")
@json_option
@reading_deployed_stack
def command(
    services: Services,
    feed: str | None,
    file: str | None,
    status: str | None,
    day: datetime | None,
    since: datetime | None,
    until: datetime | None,
    limit: int,
    as_json: bool,
) -> None:
    """List what became of each file, newest first.

    It reads the ledger, so it never wakes the warehouse.
    """
    from snowdock.ops.history import history

    first, last = (moment.date() if (moment := day or given) else None for given in (since, until))
    entries = list(islice(history(services, feed=feed, since=first, until=last, status=status, file=file), limit))
    if as_json:
        print_json(entries)
    elif not entries:
        print_line(_why_unknown(services, file) if file else "No file matches.")
    elif file:
        for entry in reversed(entries):
            _print_timeline(entry)
    else:
        rows = (
            (f"{e.arrived_at:%Y-%m-%d %H:%M:%S}", e.feed, e.status, f"{e.rows:,}", e.key, e.cause[:100])
            for e in entries
        )
        print_table(("Arrived (UTC)", "Feed", "Status", "Rows", "File", "Cause"), rows)


def _why_unknown(services: Services, file: str) -> str:
    from snowdock.ops.history import key_of
    from snowdock.pipeline.routing import route

    key = key_of(services, file)
    if route(services.config, key) is None:
        return f"{key} matches no feed. The paths: {', '.join(feed.path for feed in services.config.feeds.values())}."
    if services.bucket.head(key) is None:
        return f"{key} has never arrived, and is not in the bucket."
    return (
        f"No arrival of {key} matches. If it was uploaded before its feed existed, load it with"
        " `snowdock replay --file` or `snowdock backfill`."
    )


def _print_timeline(entry: FileEntry) -> None:
    print_line(f"{entry.key}, load {entry.load_id}", bold=True)
    ending = f"loaded {counted(entry.rows, 'row')} into {entry.table}" if entry.status == "loaded" else entry.status
    if entry.delivery:
        ending += f", with the delivery {entry.delivery}"
    steps = [
        (entry.sent_at, f"uploaded, {entry.bytes:,} bytes"),
        (entry.arrived_at, f"seen by the feed {entry.feed}"),
        (entry.read_at, f"read as {entry.encoding}" if entry.encoding else "read"),
        (entry.ended_at, ending),
    ]
    for moment, step in steps:
        if moment:
            print_line(f"  {moment:%Y-%m-%d %H:%M:%S} UTC  {step}")
    if not entry.ended_at:
        print_line(f"  It is {entry.status}.")
    for line in filter(None, (entry.cause, entry.fix, *entry.notices)):
        print_line(f"  {line}")
    if entry.moved_to:
        print_line(f"  Now at {entry.moved_to}")
