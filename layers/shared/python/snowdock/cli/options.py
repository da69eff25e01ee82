"""The options that the commands for a deployed stack share."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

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
    "--environment", metavar="NAME", help="Act on this environment. Its file is --config, or in the same folder."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")


def aws_options(command: Command) -> Command:
    command = click.option("--region", help="The AWS region. By default AWS_REGION, or the profile's.")(command)
    return click.option("--profile", help="The AWS profile. By default AWS_PROFILE.")(command)


def _with_deployed_stack(command: Command, *, read_only: bool) -> Command:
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

        services = wire_deployed(read_config(path_for(environment, config)), Aws(profile, region), read_only=read_only)
        command(services=services, **arguments)

    return connected


reading_deployed_stack = partial(_with_deployed_stack, read_only=True)
changing_deployed_stack = partial(_with_deployed_stack, read_only=False)
