"""snowdock release"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from snowdock.cli.options import changing_deployed_stack, json_option
from snowdock.cli.output import print_json, print_line
from snowdock.words import counted

if TYPE_CHECKING:
    from snowdock.runtime.services import Services


@click.command("release", short_help="Load or discard a held delivery as it stands.")
@click.argument("feed")
@click.argument("delivery")
@click.option("--discard", is_flag=True, help="Load none of its files. They stay in the bucket.")
@json_option
@changing_deployed_stack
def command(services: Services, feed: str, delivery: str, discard: bool, as_json: bool) -> None:
    """Load a held DELIVERY of FEED as it stands, without waiting for its missing files.

    `snowdock status` lists the held deliveries. Under `mode: replace`, the table then holds only the files that came.
    """
    from snowdock.ops.release import release

    released = release(services, feed, delivery, discard=discard)
    if as_json:
        print_json({"delivery": released.id, "files": released.files, "missing": released.missing})
    elif discard:
        print_line(f"Discarding {counted(released.files, 'file')}.")
    elif released.missing:
        print_line(f"Releasing {counted(released.files, 'file')} without: {'; '.join(released.missing)}.")
    else:
        print_line(f"Releasing {counted(released.files, 'file')}.")
