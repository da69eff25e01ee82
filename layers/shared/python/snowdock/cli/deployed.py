"""What the commands that talk to a deployed stack share."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
Command = Callable[..., None]
DAY = click.DateTime(["%Y-%m-%d"])

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    default="snowdock.yaml",
    envvar="SNOWDOCK_CONFIG",
    show_default=True,
    show_envvar=True,
    help="The configuration that was deployed.",
)
environment_option = click.option(
    "--environment", metavar="NAME", help="Act on this environment, whose file is --config or lies beside it."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")


def aws_options(command: Command) -> Command:
    command = click.option("--region", help="The AWS region. By default AWS_REGION, or the profile's.")(command)
    return click.option("--profile", help="The AWS profile. By default AWS_PROFILE.")(command)


def deployed(command: Command) -> Command:
    """Adds --config, --environment, --profile and --region, and passes `services`."""

    @config_option
    @environment_option
    @aws_options
    @wraps(command)
    def connected(
        config: Path, environment: str | None, profile: str | None, region: str | None, **arguments: Any
    ) -> None:
        from snowdock.config.file import path_for, read_config
        from snowdock.runtime.aws.clients import Aws  # not needed for --help
        from snowdock.runtime.wiring import wire_deployed

        command(services=wire_deployed(read_config(path_for(environment, config)), Aws(profile, region)), **arguments)

    return connected


def say(text: str = "", **style: Any) -> None:
    """File names and causes come from senders, so their control characters never reach the terminal."""
    click.secho(printable(text), **style)


def printable(text: str) -> str:
    return CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    click.echo(json.dumps(to_jsonable_python(value), indent=2))


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[printable(str(cell)).replace("\n", " ") for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for place, row in enumerate(cells):
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip(), bold=place == 0)
