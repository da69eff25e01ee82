"""Fixed-width text, cut into fields line for line, so that it is read as any delimited text is."""

from __future__ import annotations

import io
import re
from dataclasses import replace
from itertools import accumulate, pairwise
from operator import itemgetter

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import Job
from snowdock.reading.encoding.detect import Text
from snowdock.reading.formats.csv.dialect import Dialect, as_text, mapped
from snowdock.reading.formats.csv.reader import DelimitedGrid
from snowdock.reading.grid import Grid, row_too_long
from snowdock.reading.options import option

_SEPARATOR = "\x1f"
_TRAILER = re.compile(r"(?<=\n)(TRAILER|TRLR?|TLR|FTR|EOF) *(\d+) *(?=[\r\n\x1a]*\Z)")


def fixed_width_grid(text: Text, job: Job) -> Grid:
    edges = [0, *accumulate(job.options.widths)]
    slices = [slice(start, stop) for start, stop in pairwise(edges)]
    cut = itemgetter(*slices, slice(0))
    target, trimmed = job.new_file(), None
    trailer = _TRAILER.search(as_text(mapped(text.path)[-2 * edges[-1] - 100 :]))
    with text.path.open("rb") as source, target.open("w", encoding="utf-8", errors="surrogateescape") as file:
        source.seek(text.start)
        reader = io.TextIOWrapper(source, encoding="utf-8", errors="surrogateescape")
        for number, whole in enumerate(iter(lambda: reader.readline(limits.MAX_ROW_BYTES), ""), 1):
            if len(whole) == limits.MAX_ROW_BYTES:
                raise row_too_long(number)
            line = whole.rstrip("\n\x1a")
            fields = cut(line)[:-1]
            if trailer and line == trailer[0]:
                fields = trailer.groups()
            elif len(line) != edges[-1]:
                unended = not whole.endswith("\n")
                if unended and number == 1 and len(line.rstrip()) > edges[-1]:
                    fix = f"Check {option('widths')}, or ask the sender to end each record with a line end."
                    raise Refused("the text has no line ends, and is longer than one record", fix=fix, line=1)
                if unended and trimmed is None and number > 1:
                    trimmed = False  # every line before it was whole
                trimmed = _trims_lines(text, edges[-1]) if trimmed is None else trimmed
                if line[edges[-1] :].strip():
                    fields = (*fields, line[edges[-1] :])
                elif not trimmed and len(line) < edges[-1] and line.strip():
                    fields = tuple(filter(None, fields))[: max(1, len(slices) - 1)]
            file.write(_SEPARATOR.join(fields) + "\n")
    job.discard(text.path)
    grid = DelimitedGrid(
        replace(text, path=target, start=0), job, Dialect(_SEPARATOR, "", "", job.options.comment or "")
    )
    del grid.decisions["separator"]
    return grid


def _trims_lines(text: Text, length: int) -> bool:
    """Whether the sender leaves off the spaces that end a line. If not, a short line has been cut."""
    with text.path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        lines = file.read(100_000).split("\n")[:-1]
    return not any(line.endswith(" ") and len(line) >= length for line in lines) or (
        sum(0 < len(line) < length for line in lines[1:]) * 5 > len(lines)
    )
