"""snowdock doctor"""

from __future__ import annotations

import textwrap
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from snowdock.cli.options import aws_options, config_option, environment_option, json_option
from snowdock.cli.output import print_json, print_line, printable

if TYPE_CHECKING:
    from snowdock.ops.doctor.findings import Finding

COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
MARGIN = 9


@click.command("doctor", short_help="Check the secrets, grants and services, and print each fix.")
@json_option
@config_option
@environment_option
@aws_options
def command(as_json: bool, config: Path, environment: str | None, profile: str | None, region: str | None) -> None:
    """Check the stack, the bucket, each secret, Snowflake, Slack and each job's service, and print each fix.

    It launches nothing, posts nothing and never wakes the warehouse, and it works before the first deploy too. It
    exits with 1 if a check fails.
    """
    from snowdock.config.file import path_for, read_config
    from snowdock.ops.doctor.findings import FAILED
    from snowdock.ops.doctor.fix_commands import add_target_flags
    from snowdock.ops.doctor.run_checks import run_checks

    config, findings = path_for(environment, config), []
    for found in run_checks(read_config(config), profile, region):
        finding = replace(found, fix=add_target_flags(found.fix, config, profile, region))
        findings.append(finding)
        if not as_json:
            _show(finding)
    counts = Counter(finding.status for finding in findings)
    if as_json:
        print_json({"ok": not counts[FAILED], "checks": findings})
    else:
        print_line("\n" + ", ".join(f"{count} {status}" for status, count in counts.items()) + ".", bold=True)
    if counts[FAILED]:
        raise click.exceptions.Exit(1)


def _show(finding: Finding) -> None:
    status = click.style(finding.status.ljust(MARGIN), fg=COLOURS.get(finding.status))
    click.echo(f"{status}{click.style(printable(finding.check), bold=True)}: {printable(finding.detail)}")
    if finding.fix:
        print_line(textwrap.indent(finding.fix, " " * MARGIN))
