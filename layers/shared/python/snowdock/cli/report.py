"""snowdock report"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from snowdock.cli.options import json_option, reading_deployed_stack
from snowdock.cli.output import print_json, print_line
from snowdock.errors import UsageError

if TYPE_CHECKING:
    from snowdock.runtime.services import Services


@click.command("report", short_help="Write one HTML page of the last weeks.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="snowdock-report.html",
    show_default=True,
    help="The page to write.",
)
@click.option("--days", type=click.IntRange(1, 366), default=28, show_default=True, help="How many days, up to today.")
@click.option("--feed", help="Only this feed, and the jobs that it starts.")
@json_option
@reading_deployed_stack
def command(services: Services, output: Path, days: int, feed: str | None, as_json: bool) -> None:
    """Write one HTML page of arrivals, rows, delays, refusals, column changes and job runs.

    It reads the ledger, so it never wakes the warehouse. The page needs no network. It holds file names, and the
    causes of refusals, which can quote a cell.
    """
    from snowdock.ops.report.page import render
    from snowdock.ops.report.summary import summarise

    click.echo(f"Reading {days} days of the ledger...", err=True)
    report = summarise(services, days=days, feed=feed)
    if as_json:
        print_json(report)
        return
    try:
        output.write_text(render(report), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"{output} cannot be written: {error.strerror}. Choose another with --output.") from error
    print_line(f"Wrote {output}.")
