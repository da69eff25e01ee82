"""snowdock replay"""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

import click

from snowdock.cli.options import DAY, changing_deployed_stack, json_option
from snowdock.cli.output import print_json, print_line
from snowdock.words import counted

if TYPE_CHECKING:
    from snowdock.runtime.services import Services


@click.command("replay", short_help="Retry refused or failed files.")
@click.option("--file", "files", multiple=True, help="A key or s3:// URL. Repeat it for several.")
@click.option("--feed", help="Only this feed's files.")
@click.option("--since", type=DAY, help="Files that arrived from this day on. By default the last 14 days.")
@click.option("--force", is_flag=True, help="Reload files that have loaded, in place of their earlier rows.")
@click.option("--dry-run", is_flag=True, help="Show what would be sent, and send nothing.")
@json_option
@changing_deployed_stack
def command(
    services: Services,
    files: tuple[str, ...],
    feed: str | None,
    since: datetime | None,
    force: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Retry refused, failed and waiting files, and dead letters.

    They are read with the configuration that is deployed, so deploy a fix first.
    """
    from snowdock.ops.replay import replay

    done = replay(services, feed=feed, files=files, since=since.date() if since else None, force=force, dry_run=dry_run)
    verb = "Would send" if dry_run else "Sent"
    if as_json:
        print_json(done)
    else:
        for key in done.sent:
            print_line(f"{verb} {key}")
        for key, reason in done.skipped.items():
            print_line(f"Skipped {key}: {reason}.", fg="yellow")
        sent = f"{counted(len(done.sent), 'file')} and {counted(done.dead_letters, 'dead letter')}"
        print_line(f"{verb} {sent} in {services.config.environment}.")
    if files and done.skipped:
        raise SystemExit(1)
