"""Fixed-width text. Each line is rewritten with separators between its fields, and then read as delimited text."""

from __future__ import annotations

import io
import re
from dataclasses import replace
from itertools import accumulate, pairwise
from operator import itemgetter

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import ReadContext
from snowdock.reading.encoding.decode import Utf8Text
from snowdock.reading.formats.csv.dialect import CsvDialect
from snowdock.reading.formats.csv.reader import CsvGrid
from snowdock.reading.formats.lines import as_text, map_file
from snowdock.reading.grid import Grid, row_too_long
from snowdock.reading.layout.policy import Fact
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.layout.tags import trailer_tag
from snowdock.reading.options import option

_SEPARATOR = "\x1f"


def read_grids(text: Utf8Text, context: ReadContext) -> list[Grid]:
    edges = [0, *accumulate(context.options.widths)]
    slices = [slice(start, stop) for start, stop in pairwise(edges)]
    cut = itemgetter(*slices, slice(0))
    target, sender_trims = context.new_file(), None
    whole = _lines_that_are_not_records(text, context.options.widths)
    with text.path.open("rb") as source, target.open("w", encoding="utf-8", errors="surrogateescape") as file:
        source.seek(text.start)
        reader = io.TextIOWrapper(source, encoding="utf-8", errors="surrogateescape")
        for number, raw_line in enumerate(iter(lambda: reader.readline(limits.MAX_ROW_BYTES), ""), 1):
            if len(raw_line) == limits.MAX_ROW_BYTES:
                raise row_too_long(number)
            line = raw_line.rstrip("\n\x1a")
            fields = cut(line)[:-1]
            if line in whole:
                fields = (line.strip(),)
            elif len(line) != edges[-1]:
                has_no_line_end = not raw_line.endswith("\n")
                if has_no_line_end and number == 1 and len(line.rstrip()) > edges[-1]:
                    fix = f"Check {option('widths')}, or ask the sender to end each record with a line end."
                    raise Refused("the text has no line ends, and is longer than one record", fix=fix, line=1)
                if has_no_line_end and sender_trims is None and number > 1:
                    sender_trims = False  # Every earlier line had the full length.
                sender_trims = _trims_lines(text, edges[-1]) if sender_trims is None else sender_trims
                # A line that is too long gets an extra field, and a cut one loses a field. Both become bad rows.
                if line[edges[-1] :].strip():
                    fields = (*fields, line[edges[-1] :])
                elif not sender_trims and len(line) < edges[-1] and line.strip():
                    fields = tuple(filter(None, fields))[: max(1, len(slices) - 1)]
            file.write(_SEPARATOR.join(fields) + "\n")
    context.discard(text.path)
    grid = CsvGrid(
        replace(text, path=target, start=0), context, CsvDialect(_SEPARATOR, "", "", context.options.comment or "")
    )
    del grid.decisions["separator"]
    return [grid]


def _lines_that_are_not_records(text: Utf8Text, widths: tuple[int, ...]) -> set[str]:
    """A trailer, and a header record with it. They have a layout of their own, so the widths must not cut them."""
    data, size = map_file(text.path), 8 * sum(widths) + 1000
    lines = as_text(data[max(text.start, len(data) - size) :]).strip("\x1a\r\n").splitlines()
    if len(lines) < 2 or not lines[-1].strip():
        return set()
    first, last, records = as_text(data[text.start : size]).splitlines()[0], lines[-1], lines[1:-1] or lines[:1]
    tags = {line[: widths[0]].strip() for line in records}
    has_tag_field = len(tags) == 1 and len(min(tags)) < 4 and not last.startswith(min(tags))
    # A record may start with T too, unless all start with one other tag or with a digit, or its length is wrong.
    is_unlike_records = (
        has_tag_field
        or (last[0].isalpha() and all(tag[:1].isdigit() for tag in tags))
        or not (sum(widths[:-1]) < len(last) and len(last.rstrip()) <= sum(widths))
    )
    tag = trailer_tag(TextRow(0, 0, [last.strip()]))
    if tag is Fact.STRONG or (tag and is_unlike_records):
        has_header_record = re.match("H" if has_tag_field else r"(H|HDR|HEADER)\W*(\w+ +)?\d{4}", first)
        return {first, last} if has_header_record else {last}
    return set()


def _trims_lines(text: Utf8Text, length: int) -> bool:
    """Whether the sender trims trailing spaces from lines. If not, a short line must have been cut off."""
    with text.path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        lines = file.read(100_000).split("\n")[:-1]
    return not any(line.endswith(" ") and len(line) >= length for line in lines) or (
        sum(0 < len(line) < length for line in lines[1:]) * 5 > len(lines)
    )
