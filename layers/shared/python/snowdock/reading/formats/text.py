"""`format: text`: loads a whole file, such as a call transcript, as one row."""

from __future__ import annotations

import re

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import ReadContext
from snowdock.reading.encoding.decode import Utf8Text
from snowdock.reading.formats.lines import as_text
from snowdock.reading.grid import Grid, GridField, ValueKind, empty_file, row_too_long
from snowdock.reading.options import option
from snowdock.reading.spool import SpooledGrid


def read_grids(text: Utf8Text, context: ReadContext) -> list[Grid]:
    if text.path.stat().st_size > limits.MAX_ROW_BYTES:
        raise row_too_long(None, "With `format: text` the whole file is one row. Ask the sender to split it.")
    content = as_text(text.path.read_bytes()[text.start :]).removesuffix("\x1a")
    if not content:
        raise empty_file()
    if invalid := re.search("[\0\udc80-\udcff]", content):
        raise Refused(
            f"the text has a NUL, or a byte that is not valid {text.encoding}",
            fix=f"Correct the file, or set {option('encoding')}.",
            line=content.count("\n", 0, invalid.start()) + 1,
        )
    grid = SpooledGrid(context)
    grid.fields = [GridField("content", value_kind=ValueKind.TEXT)]
    grid.spool.add({"c0": [content]})
    grid.lines.append(1)
    return [grid]
