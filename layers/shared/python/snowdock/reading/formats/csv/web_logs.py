"""Web server logs, such as those of CloudFront and IIS, name their columns in a comment: `#Fields: date time`."""

from __future__ import annotations

import re

from snowdock.errors import Refused
from snowdock.reading.advice import DoubtfulLayout
from snowdock.reading.formats.csv.body import CsvBody
from snowdock.reading.formats.lines import LINE, as_text, line_at, lines_containing
from snowdock.reading.names import column_name
from snowdock.reading.options import ReadOptions, option

_FIELDS = r"#[Ff]ields:?[ \t]+(.+)"


def refuse_unconfigured_log(head: str, options: ReadOptions) -> None:
    """`#` is data until an option says otherwise, so the refusal gives the options that read the log."""
    found = re.match(rf"(?:#.*\n)*?{_FIELDS}\n(?:#.*\n)*(.*)", re.sub(r"\r\n?", "\n", head))
    if found and options.comment is None and options.skip_rows is None and options.header_rows is None:
        settings = {"comment": "#", "names": _names(found[1]), "header_rows": 0}
        if "\t" not in found[2]:
            settings["separator"] = "space"
        cause = "the columns are named in a `#Fields` comment, and not in a header"
        raise DoubtfulLayout(cause, {"To skip the lines that start with #": settings})


def refuse_changed_fields(body: CsvBody, options: ReadOptions) -> None:
    """A server that is told to log other fields says so in a new comment, and its values would change columns."""
    configured = tuple(map(column_name, options.names))
    for start in lines_containing(body.data, 0, body.end, [b"#Fields", b"#fields"]):
        line = LINE.match(body.data, start)
        names = _names(found[1]) if line and (found := re.match(_FIELDS, as_text(line[1]))) else ()
        if names != configured and 2 * len(set(names) & set(configured)) > len(configured):
            fix = f"Ask the sender to log the same fields throughout, or change {option('names')}."
            raise Refused(
                "a `#Fields` line names other columns than are configured", fix=fix, line=line_at(body.data, start)
            )


def _names(fields: str) -> tuple[str, ...]:
    return tuple(map(column_name, fields.split()))
