"""Hands each file to the reader of its format, which is imported only then."""

from __future__ import annotations

import re

from snowdock.errors import Refused
from snowdock.reading.context import Job
from snowdock.reading.encoding.detect import Text, decode
from snowdock.reading.grid import Grid
from snowdock.reading.options import option
from snowdock.reading.unpack import SEND_DATA, Member

_JSON = re.compile(rb'\s*\x1e?(\{\s*["}]|\[\s*(\{|\]\s*\Z|\[|[-\d"][^\]]*,[^\]]*\]\s*\Z))')
_JSON_NAME = re.compile(r"\.(nd)?jsonl?(\.\w+)?\Z", re.IGNORECASE)
_MARKUP = {
    "an HTML page, such as a server's error page": re.compile(
        rb"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body|table|meta|title|h1|div)[\s>]",
        re.I | re.S,
    ),
    "a server's error message": re.compile(
        rb"\s*([45]\d\d\W+)?(access denied|not found|forbidden|unauthori[sz]ed|bad (request|gateway)"
        rb"|internal server error|service unavailable|gateway time-?out|too many requests)\W*\Z",
        re.I,
    ),
    "XML": re.compile(rb"\s*(<\?xml\s|<(\w+)[^<>]*>\s*<\w)"),
}


def find_tables(member: Member, name: str, job: Job) -> list[Grid]:
    """One grid; or several, for a workbook whose sheets are to be loaded together."""
    wanted = job.options.format
    grids: list[Grid]
    facts: dict[str, object]
    if member.format and wanted not in (None, member.format):
        raise Refused(f"the file's format is {member.format}, not {wanted}", fix=f"Check {option('format')}.")
    if member.format == "workbook":
        from snowdock.reading.formats.excel import workbook_grids

        grids, facts = workbook_grids(member.path, job), {"format": "workbook"}
    elif member.format == "parquet":
        from snowdock.reading.formats.parquet import ParquetGrid

        grids, facts = [ParquetGrid(member.path, job)], {"format": "parquet"}
    elif wanted in ("workbook", "parquet"):
        raise Refused(f"the file's format is not {wanted}", fix=f"Ask the sender, or remove {option('format')}.")
    else:
        text = decode(member.path, job)
        found = _text_format(text, member.name or name, job)
        grids = [_text_grid(found, text, job)]
        facts = {"format": found, "encoding": text.encoding, "encoding_why": text.why}
    for grid in grids:
        grid.member = member.name
        grid.decisions = {"containers": list(member.containers), **facts, **grid.decisions}
    return grids


def _text_format(text: Text, name: str, job: Job) -> str:
    with text.path.open("rb") as file:
        file.seek(text.start)
        head = file.read(4096)
    for what, pattern in _MARKUP.items():
        if pattern.match(head) and not job.options.format:
            raise Refused(
                f"the file is {what}, not a table", fix=f"{SEND_DATA} {option('format', 'text')} loads it whole."
            )
    if head.startswith(b"```") and not job.options.format and job.options.skip_rows is None:
        raise Refused("the text is inside a code fence", fix="Remove the first and last lines.", line=1)
    if job.options.format or job.options.widths:
        return job.options.format or "fixed-width"
    hinted = (_JSON_NAME.search(name) or job.options.records) and re.match(rb"\s*([\[{/]|null\s*\Z)", head)
    return "json" if _JSON.match(head) or hinted else "delimited"


def _text_grid(found: str, text: Text, job: Job) -> Grid:
    if found == "json":
        from snowdock.reading.formats.json.reader import json_grid

        return json_grid(text, job)
    if found == "text":
        from snowdock.reading.formats.text import prose_grid

        return prose_grid(text, job)
    if found == "fixed-width":
        from snowdock.reading.formats.fixed_width import fixed_width_grid

        return fixed_width_grid(text, job)
    from snowdock.reading.formats.csv.reader import DelimitedGrid

    return DelimitedGrid(text, job)
