"""snowdock init"""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from snowdock.cli.output import print_line, print_table, printable
from snowdock.cli.read_flags import read_flags
from snowdock.errors import Refused
from snowdock.reading.options import ReadOptions

NEXT_STEPS = (
    ("  pip install -r requirements.txt && npm install", "in an active virtual environment"),
    ("  snowdock dev", "try it on this machine, with ./bucket as the bucket"),
    ("  snowdock setup", "print the SQL for Snowflake, and the secret to store"),
    ("  snowdock doctor", "see what is still missing"),
    ("  npx cdk bootstrap && npx cdk deploy --all", "deploy to AWS"),
)


@click.command("init", short_help="Write a new project, with a feed for a sample file.")
@click.argument("sample_file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--directory",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="Where to write the project. By default, here.",
)
@click.option("--json-schema", "only_schema", is_flag=True, help="Only print the JSON Schema of snowdock.yaml.")
@read_flags
def command(sample_file: Path | None, directory: Path, only_schema: bool, options: ReadOptions) -> None:
    """Write a CDK project that deploys snowdock, with a feed for files like SAMPLE_FILE.

    Nothing is overwritten. If the sample needs one of the flags for reading, such as --sheet, that becomes an option
    of the feed.
    """
    from snowdock.config.json_schema import json_schema
    from snowdock.ops.init.config_proposal import propose_config
    from snowdock.ops.init.project import write_project

    if only_schema:
        click.echo(json_schema(), nl=False)
        return
    try:
        proposal = propose_config(sample_file, options)
    except Refused as refusal:
        raise click.ClickException(printable(f"{sample_file}: {refusal} Nothing was written.")) from refusal
    written = write_project(directory, proposal, sample_file)

    for line in filter(None, (proposal.sample_summary, *proposal.notices)):
        print_line(line)
    print_line(f"The feed {proposal.feed.name} loads {proposal.feed.path} into the table {proposal.feed.name.upper()}.")
    print_line(f"Wrote {', '.join(written)}.\n")
    if ".gitignore" not in written:
        print_line("Your .gitignore was left as it is. Add bucket/, cdk.out/, node_modules/ and *.pem to it.\n")
    enter = [] if directory == Path() else [(f"  cd {shlex.quote(str(directory))}", "")]
    print_table(("Look over snowdock.yaml, and then:", ""), [*enter, *NEXT_STEPS])
