"""snowdock status"""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from snowdock.cli.options import json_option, reading_deployed_stack
from snowdock.cli.output import print_json, print_line
from snowdock.words import counted, in_environment, listed

if TYPE_CHECKING:
    from snowdock.ops.status import FeedStatus
    from snowdock.runtime.services import Services

MAX_FILES_SHOWN = 5


@click.command("status", short_help="Show what has loaded, is waiting or has failed.")
@click.option("--feed", help="Only this feed.")
@json_option
@reading_deployed_stack
def command(services: Services, feed: str | None, as_json: bool) -> None:
    """Show what has loaded, what is waiting and for what, and what has failed.

    It reads the ledger, so it never wakes the warehouse.
    """
    from snowdock.ops.status import status

    found = status(services, feed)
    if as_json:
        print_json(found)
        return
    print_line(f"Environment {found.environment}")
    for fault in found.faults:
        print_line(fault, fg="red")
    for each in found.feeds:
        print_line(each.feed, bold=True)
        for line, colour in _lines(each, found.environment):
            print_line(f"  {line}", fg=colour)
    for run in found.jobs:
        print_line(
            f"Job {run.job} is {run.status} since {run.since:%Y-%m-%d %H:%M} UTC, as run {run.run}. {run.doing}".strip()
        )
    dead = ", ".join(f"{count:,} of {queue}" for queue, count in found.dead_letters.items())
    print_line(
        f"Dead letters: {dead}. The next sweep or `snowdock replay` sends them again." if dead else "No dead letters."
    )
    minutes = found.warehouse_seconds_today / 60
    print_line(f"Loads today (UTC): {found.loads_today:,}. They kept the warehouse awake for about {minutes:,.0f} min.")


def _lines(feed: FeedStatus, environment: str) -> Iterator[tuple[str, str | None]]:
    if (last := feed.last_load) and last.ended_at:
        yield (
            f"Last load: {last.ended_at:%Y-%m-%d %H:%M} UTC, {last.key}, {counted(last.rows, 'row')} into {last.table}",
            None,
        )
    else:
        yield "Nothing has loaded yet.", None
    if feed.under_way:
        yield "Under way: " + ", ".join(f"{count:,} {state}" for state, count in feed.under_way.items()), None
    for delivery in feed.deliveries:
        line = f"Delivery {delivery.id} holds {counted(delivery.files, 'file')}"
        if delivery.due_at:
            line += f", {'late since' if delivery.late else 'due'} {delivery.due_at:%Y-%m-%d %H:%M} UTC"
        if delivery.missing:
            line += f". Missing: {'; '.join(delivery.missing)}"
        yield f"{line}. {delivery.question}".rstrip(), "red" if delivery.late or delivery.question else "yellow"
        if delivery.keys:
            yield f"  {'Latest held' if delivery.files > len(delivery.keys) else 'Held'}: {listed(delivery.keys)}", None
        yield from _answers(delivery.answers, environment)
    for miss in feed.missed:
        yield f"Missed deadline ({miss.subject}): {miss.message}", "yellow"
    stopped = [*feed.waiting, *feed.failed]
    for file in stopped[:MAX_FILES_SHOWN]:
        yield f"{file.status.capitalize()}: {file.key}: {file.cause}", "red"
        if file.status == "waiting":  # it loads by itself after the fix
            yield from _answers(file.answers, environment)
            if file.fix:
                yield f"  {file.fix}", None
        else:
            replay = in_environment(f"snowdock replay --file {shlex.quote(file.key)}", environment)
            yield f"  {file.fix} Then: {replay}", None
    if len(stopped) > MAX_FILES_SHOWN:
        rest = stopped[MAX_FILES_SHOWN:]
        yield f"And {len(rest):,} more: snowdock history --feed {feed.feed} --status {rest[0].status}", "red"
    if feed.behind:
        yield f"Held behind what is waiting: {listed([file.key for file in feed.behind])}", "yellow"
    if feed.temporary_files:
        yield f"Ignored, because their names are temporary: {listed(feed.temporary_files)}", None
    if feed.older_files:
        count = counted(feed.older_files, "file")
        if feed.older_files_is_lower_bound:
            count = f"at least {count}"
        yield f"Older than the feed, and not loaded: {count}. See snowdock backfill {feed.feed} --help", None


def _answers(answers: dict[str, str], environment: str) -> Iterator[tuple[str, None]]:
    return ((f"  {meaning}: {in_environment(command, environment)}", None) for meaning, command in answers.items())
