"""snowdock backfill"""

from __future__ import annotations

import sys
from datetime import datetime
from typing import TYPE_CHECKING

import click

from snowdock.cli.options import DAY, changing_deployed_stack, json_option
from snowdock.cli.output import print_json, print_line
from snowdock.words import counted

if TYPE_CHECKING:
    from snowdock.runtime.services import Services


@click.command("backfill", short_help="Load a range of older files.")
@click.argument("feed")
@click.option("--from", "first", type=DAY, required=True, help="The first day.")
@click.option("--to", "last", type=DAY, required=True, help="The last day.")
@click.option("--dry-run", is_flag=True, help="Show the count and size, and load nothing.")
@json_option
@changing_deployed_stack
def command(services: Services, feed: str, first: datetime, last: datetime, dry_run: bool, as_json: bool) -> None:
    """Load a range of FEED's files, including those uploaded before the feed existed.

    A file's day is the date in its path, or else that of its upload. Files that snowdock has seen are left alone, so
    it is safe to run again.
    """
    from snowdock.ops.backfill import backfill, plan_backfill

    plan = plan_backfill(services, feed, first.date(), last.date())
    if not as_json:
        size = f"{plan.bytes / 1e6:,.1f} MB"
        print_line(f"{counted(len(plan.files), 'file')} to load, {size}. {plan.known:,} more are known already.")
    if plan.files and not dry_run:
        with click.progressbar(length=len(plan.files), label="Sending", show_pos=True, file=sys.stderr) as bar:
            backfill(services, plan, bar.update)
        if not as_json:
            print_line(f"They are loading. `snowdock status --feed {feed}` follows them.")
    if as_json:
        print_json(
            {"files": [file.key for file in plan.files], "bytes": plan.bytes, "known": plan.known, "sent": not dry_run}
        )
