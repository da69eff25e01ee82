"""A flag for each of the reader's options."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import click

from snowdock.reading.options import CHOICES, ReadOptions


def _comma_separated(_context: click.Context, _flag: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(item.strip() for item in text.split(","))


def _widths(context: click.Context, flag: click.Parameter, text: str | None) -> tuple[int, ...]:
    try:
        return tuple(map(int, _comma_separated(context, flag, text) or ()))
    except ValueError as error:
        raise click.BadParameter("give whole numbers, such as 8,20,6.") from error


def _declarations(_context: click.Context, _flag: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write it as NAME=TYPE, such as zip=text or 'due=date DD/MM/YYYY'.")
    return dict(pair.rsplit("=", 1) for pair in pairs)


def _choice(name: str, text: str) -> Any:
    return click.option("--" + name.replace("_", "-"), type=click.Choice(CHOICES[name]), help=text)


_FLAGS = (
    _choice("format", "The file's format; text loads the whole file as one row."),
    click.option("--members", metavar="PATTERN", help="The members of an archive to read."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook to read, or a pattern."),
    click.option("--records", metavar="KEY", help="The key that holds a JSON document's records."),
    click.option(
        "--encoding", metavar="NAME,...", callback=_comma_separated, help="The encoding, or candidates in order."
    ),
    click.option("--separator", metavar="TEXT", help="The field separator; also tab or none."),
    click.option("--quote", metavar="CHAR", help='The quote character, or none.  [default: "]'),
    click.option("--escape", metavar="CHAR", help="The character that escapes a quote in a quoted field."),
    click.option("--comment", metavar="TEXT", help="Skip lines that start with this."),
    click.option("--widths", metavar="N,...", callback=_widths, help="The field widths of fixed-width text."),
    click.option("--skip-rows", type=int, metavar="N", help="Lines above the header."),
    click.option("--header-rows", type=int, metavar="N", help="Rows in the header; 0 for none."),
    click.option("--skip-footer", type=int, metavar="N", help="Lines after the last row."),
    _choice("totals", "Refuse subtotals and doubtful totals, skip them, or load every total as data."),
    _choice("short_rows", "Refuse a row that stops short, or pad it with nulls."),
    click.option("--names", metavar="NAME,...", callback=_comma_separated, help="The columns' names, in order."),
    _choice("types", "Infer types, or load everything as text."),
    click.option(
        "--column", "columns", metavar="NAME=TYPE", multiple=True, callback=_declarations, help="Declare a type."
    ),
    _choice("date_order", "Day first or month first."),
    _choice("decimal_mark", "The decimal separator."),
    click.option(
        "--null-values", metavar="TEXT,...", callback=_comma_separated, help="Values that mean null in any column."
    ),
    _choice("schema", "Whether a file may add columns to its table."),
    click.option("--max-bad-rows", type=int, metavar="N", help="Set aside up to N bad rows.  [default: 0]"),
)


def read_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, and passes their values to the command as one argument, `options`."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {field.name: arguments.pop(field.name) for field in dataclasses.fields(ReadOptions)}
        command(options=ReadOptions(**{name: value for name, value in given.items() if value is not None}), **arguments)

    decorated: Callable[..., None] = with_options
    for flag in reversed(_FLAGS):
        decorated = flag(decorated)
    return decorated
