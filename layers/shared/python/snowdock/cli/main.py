"""The command group. A command's module is imported only when it runs, so that start-up stays quick."""

from __future__ import annotations

import atexit
import gc
from importlib import import_module

import click

from snowdock.errors import SnowdockError, UsageError

COMMANDS = (
    *("load", "inspect"),
    *("init", "dev", "setup", "doctor"),
    *("status", "history", "report", "replay", "backfill", "release", "run"),
)
"""Each is the `command` of the module of that name in this package."""


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"snowdock.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        # The garbage collector scans every imported module repeatedly, and again at exit, which slows a short command.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except UsageError as error:
            raise click.UsageError(str(error)) from error
        except SnowdockError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="snowdock")
def main() -> None:
    """Load files into Snowflake: every row once, every value as sent.

    Exit codes: 0 done, 1 refused or failed, 2 wrong usage, 130 interrupted.
    """
