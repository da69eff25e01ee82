"""`snowdock load`."""

from __future__ import annotations

import dataclasses
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from snowdock.api import FileResult, NotLoaded, load
from snowdock.cli.read_flags import read_flags
from snowdock.loading.model import FileStatus
from snowdock.loading.rules import MODES
from snowdock.reading.options import ReadOptions


@click.command("load")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--table", required=True, metavar="[SCHEMA.]NAME", help="The table to load; created if missing.")
@click.option("--db", type=click.Path(path_type=Path), help="A DuckDB file; created if missing.")
@click.option("--connection", metavar="NAME", help="A connection in Snowflake's connections.toml.")
@click.option("--mode", type=click.Choice(MODES), help="By default, new files are appended; changed ones need a mode.")
@click.option("--key", metavar="COLUMN,...", multiple=True, help="For merge: what identifies a row.")
@click.option("--order-by", metavar="COLUMN", help="For merge: the row with the greatest value wins.")
@click.option(
    "--duplicates",
    type=click.Choice(["load", "skip"]),
    help="For content that has loaded under another name. By default it is skipped, with a notice.",
)
@click.option("--allow-empty", is_flag=True, help="For replace and replace-file: let an empty file remove rows.")
@click.option("--together", is_flag=True, help="Load all FILEs or none; for replace, they form the new table.")
@click.option("--force", is_flag=True, help="Load an unchanged file again, in place of its earlier rows.")
@click.option("--json", "as_json", is_flag=True, help="Print each file's result as JSON.")
@read_flags
def command(files: tuple[Path, ...], key: tuple[str, ...], as_json: bool, options: ReadOptions, **flags: Any) -> None:
    """Load files into a DuckDB or Snowflake table, each exactly once.

    The last FILE is the newest. One that is refused does not stop the others.

    \b
    snowdock load prices/*.csv --db shop.duckdb --table prices
    snowdock load orders.xlsx --connection dev --table orders --mode merge --key id
    """
    keys = tuple(name.strip() for names in key for name in names.split(","))
    reading = {field.name: getattr(options, field.name) for field in dataclasses.fields(options)}
    try:
        results = load(files, key=keys, progress=_show_progress, **flags, **reading)
    except NotLoaded as error:
        results = error.results
    finally:
        _show_status("")
    if as_json:
        click.echo(json.dumps([dataclasses.asdict(result) for result in results], indent=2))
    else:
        _report(results, replaces=flags["mode"] == "replace")
    sys.exit(0 if all(result.done for result in results) else 1)


def _show_progress(done: int, total: int) -> None:
    _show_status(f"Reading file {done + 1:,} of {total:,}" if done < total else "Loading")


def _show_status(text: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{text}", nl=False, err=True)


def _report(results: list[FileResult], *, replaces: bool) -> None:
    here = f"{Path.cwd()}/"
    for result in results:
        # A duplicate's notice says all that its summary would.
        has_summary = not (result.status is FileStatus.DUPLICATE and result.notices)
        for line in (_summary(result, replaces), *result.notices) if has_summary else result.notices:
            # A name or a cell could otherwise send commands to the terminal.
            text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in f"{result.file}: {line}")
            click.echo(text.replace(here, "") if here != "//" else text, err=not result.done)
    if len(results) > 1:
        counts = Counter(result.status for result in results)
        tally = ", ".join(f"{count:,} {status}" for status, count in counts.items())
        click.echo(f"{len(results):,} files: {tally}; {_rows(sum(result.rows for result in results))}.")


def _summary(result: FileResult, replaces: bool) -> str:
    if result.status is FileStatus.LOADED:
        rejected = f"; {_rows(result.rejected_rows)} went to SNOWDOCK.REJECTS" if result.rejected_rows else ""
        return f"loaded {_rows(result.rows)} into {result.table}{rejected}."
    if result.status is FileStatus.UNCHANGED:
        return "unchanged since it was loaded."
    if result.status is FileStatus.SUPERSEDED and replaces:
        return f"skipped: {result.message} With --together, all FILEs replace the table as one."
    return f"{'skipped' if result.done else 'refused'}: {result.message}"


def _rows(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"
