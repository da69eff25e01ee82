"""The first snowdock.yaml."""

from __future__ import annotations

import json
import textwrap
from dataclasses import asdict, dataclass, field
from pathlib import Path

from snowdock.errors import Refused
from snowdock.ops.init.naming import Naming, propose_naming
from snowdock.reading.inspection import inspect
from snowdock.reading.options import ReadOptions

SCHEMA_FILE = "snowdock.schema.json"
HEAD = f"""\
# yaml-language-server: $schema={SCHEMA_FILE}
environment: dev         # names the stacks, and the secrets dev/snowflake and dev/slack_url
# bucket: my-bucket      # an existing bucket; without it, one is made
snowflake: {{database: RAW, schema: LND, warehouse: LOAD_XS}}

feeds:
"""
SAME_NAME = "If a name comes again with other content, that file waits until you choose a mode:"
MODES = ("mode: replace    # each file is the whole table", "mode: append     # each file holds only new rows")
EXAMPLE = Naming("prices", "prices/*.csv", may_repeat=False)


@dataclass(frozen=True)
class Proposal:
    naming: Naming
    options: dict[str, object] = field(default_factory=dict)
    """Only those that were asked for. What the reader detects is detected again for each file, so it is not pinned."""
    found: str = ""
    notices: tuple[str, ...] = ()

    def to_yaml(self) -> str:
        settings = {"path": self.naming.path, **self.options}
        lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]  # JSON is YAML
        remarks = [line for notice in self.notices for line in textwrap.wrap(_printable(notice), 110)]
        remarks += [SAME_NAME, *MODES] if self.naming.may_repeat else []
        body = textwrap.indent("\n".join([*lines, *(f"# {remark}" for remark in remarks)]), "    ")
        return f"{HEAD}  {self.naming.feed}:    # loads into the table {self.naming.feed.upper()}\n{body}\n"


def propose(sample: Path | None, options: ReadOptions) -> Proposal:
    """Raises Refused if a feed with these options would refuse the sample."""
    defaults = asdict(ReadOptions())
    given = {name: value for name, value in asdict(options).items() if value != defaults[name]}
    if sample is None:
        return Proposal(EXAMPLE, given)
    if not sample.name.isprintable():
        raise Refused("its name has characters that cannot be shown", fix="Rename the sample.")
    naming = propose_naming(sample.name)
    reading = inspect(sample, **given).reading
    encoding = f", read as {reading.encoding}" if reading.encoding else ""
    found = f"{sample.name}: {reading.rows:,} rows of {len(reading.columns):,} columns{encoding}."
    return Proposal(naming, given, found, reading.notices)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
