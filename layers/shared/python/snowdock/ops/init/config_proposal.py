"""Proposes a new project's snowdock.yaml."""

from __future__ import annotations

import json
import textwrap
from dataclasses import asdict, dataclass, field
from pathlib import Path

from snowdock.errors import Refused
from snowdock.ops.init.feed_from_name import ProposedFeed, propose_feed
from snowdock.reading.inspection import inspect
from snowdock.reading.options import ReadOptions

SCHEMA_FILE = "snowdock.schema.json"
YAML_HEAD = f"""\
# yaml-language-server: $schema={SCHEMA_FILE}
environment: dev         # names the stacks, and the secrets dev/snowflake and dev/slack_url
# bucket: my-bucket      # an existing bucket; without it, one is made
snowflake: {{database: RAW, schema: LND, warehouse: LOAD_XS}}

feeds:
"""
SAME_NAME = "If a name comes again with other content, that file waits until you choose a mode:"
MODES = ("mode: replace    # each file is the whole table", "mode: append     # each file holds only new rows")
EXAMPLE = ProposedFeed("prices", "prices/*.csv", may_repeat=False)


@dataclass(frozen=True)
class ConfigProposal:
    feed: ProposedFeed
    options: dict[str, object] = field(default_factory=dict)
    """Only the options that were given as flags. Detected ones are left out, so that each file is detected anew."""
    sample_summary: str = ""
    notices: tuple[str, ...] = ()

    def to_yaml(self) -> str:
        settings = {"path": self.feed.path, **self.options}
        lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]  # JSON is YAML
        remarks = [line for notice in self.notices for line in textwrap.wrap(_printable(notice), 110)]
        if self.feed.may_repeat:
            remarks += [SAME_NAME, *MODES]
        body = textwrap.indent("\n".join([*lines, *(f"# {remark}" for remark in remarks)]), "    ")
        return f"{YAML_HEAD}  {self.feed.name}:    # loads into the table {self.feed.name.upper()}\n{body}\n"


def propose_config(sample: Path | None, options: ReadOptions) -> ConfigProposal:
    """Raises Refused if a feed with these options would refuse the sample."""
    defaults = asdict(ReadOptions())
    given = {name: value for name, value in asdict(options).items() if value != defaults[name]}
    if sample is None:
        return ConfigProposal(EXAMPLE, given)
    if not sample.name.isprintable():
        raise Refused("its name has characters that cannot be shown", fix="Rename the sample.")
    feed = propose_feed(sample.name)
    reading = inspect(sample, **given).reading
    encoding = f", read as {reading.encoding}" if reading.encoding else ""
    summary = f"{sample.name}: {reading.rows:,} rows of {len(reading.columns):,} columns{encoding}."
    return ConfigProposal(feed, given, summary, reading.notices)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
