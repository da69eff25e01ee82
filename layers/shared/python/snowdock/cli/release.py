"""snowdock release"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from snowdock.cli.options import changing_deployed_stack, json_option
from snowdock.cli.output import print_json, print_line
from snowdock.errors import UsageError
from snowdock.words import counted

if TYPE_CHECKING:
    from snowdock.runtime.services import Services


@click.command("release", short_help="Answer a question, or load a held delivery as it stands.")
@click.argument("feed")
@click.argument("held", metavar="DELIVERY")
@click.option("--add", is_flag=True, help="The later files load together with the earlier ones.")
@click.option("--replace", is_flag=True, help="The later files take the place of the earlier ones.")
@click.option("--discard", is_flag=True, help="Load none of its files.")
@click.option("--question", metavar="ID", default="", help="Answer only if this question is still the open one.")
@json_option
@changing_deployed_stack
def command(
    services: Services, feed: str, held: str, add: bool, replace: bool, discard: bool, question: str, as_json: bool
) -> None:
    """Answer Slack's question about a DELIVERY of FEED, or load it as it stands, without waiting for what it lacks.

    For a question about a file, give its key as DELIVERY. `snowdock status` lists what is held, with the commands.
    """
    from snowdock.ledger.deliveries import Answer
    from snowdock.ops.release import release

    if add and replace:
        raise UsageError("Give either --add or --replace.")
    answer = Answer.ADD if add else Answer.REPLACE if replace else None
    released = release(services, feed, held, discard=discard, answer=answer, question=question)
    if as_json:
        print_json(released)
    elif discard:
        print_line(f"Discarding {counted(released.files, 'file')}.")
    elif answer and not released.missing:
        print_line(f"Answered with --{answer}. `snowdock status --feed {feed}` shows if there is a further question.")
    elif released.missing:
        print_line(f"Releasing {counted(released.files, 'file')} without: {'; '.join(released.missing)}.")
    else:
        print_line(f"Releasing {counted(released.files, 'file')}.")
