"""`snowdock dev`: the local stack with the user's own configuration, and a folder as the bucket."""

from __future__ import annotations

import signal
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import click

from snowdock.errors import UsageError


@click.command("dev", short_help="Run the stack on this machine, with a folder as the bucket.")
@click.argument("folder", default="bucket", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--config",
    "config_file",
    default="snowdock.yaml",
    envvar="SNOWDOCK_CONFIG",
    show_default=True,
    show_envvar=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The configuration to deploy. Saving it deploys it again.",
)
def command(folder: Path, config_file: Path) -> None:
    """Run snowdock on this machine, with FOLDER (by default ./bucket) as the bucket.

    The real stacks are deployed to stand-ins for AWS, Snowflake and Slack, so no account is needed or touched.
    Each file saved under FOLDER is uploaded, and what becomes of it is printed. Ctrl-C stops everything and discards
    the loaded rows; FOLDER is never changed.
    """
    if missing := [package for package in ("aws_cdk", "fakesnow", "uv", "uvicorn") if not find_spec(package)]:
        raise UsageError(
            f"`snowdock dev` needs {', '.join(missing)}, from snowdock's `local` extra."
            " In a project that `snowdock init` wrote, run: pip install -r requirements.txt"
        )
    from snowdock.localstack.dev import develop

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        develop(config_file, folder, show=click.echo)
    click.echo("Stopped.")
