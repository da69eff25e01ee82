"""Recognises text whose columns have fixed widths, and proposes the widths."""

from __future__ import annotations

import re
from itertools import pairwise

from snowdock.reading.advice import Alternatives, Doubt
from snowdock.reading.layout.cell_types import WORD, guess_type
from snowdock.reading.options import option


def refuse_fixed_width(head: str) -> None:
    """For text with no separator. Padded columns and mainframe records must not load as one column."""
    lines = [line for line in head.splitlines()[:80] if line.strip()]
    padded = sum("  " in line.strip() for line in lines) > 0.6 * len(lines)
    records = [
        line for line in lines[:-1] if "000" in line and re.search("[G-Zg-z]", line) and guess_type(line) == WORD
    ]
    if len(lines) > 1 and (
        padded
        or (len(records) == len(lines) - 1 > 1 and {*map(len, records)} == {len(lines[0])} and len(lines[0]) > 19)
    ):
        alternatives: Alternatives = {"If each line is one value": {"separator": "none"}}
        if len(widths := _widths(head)) > 1:
            alternatives = {"To read those columns": {"widths": widths}, **alternatives}
        fix = "" if len(widths) > 1 else f"Give their widths with {option('widths')}."
        cause = "the text has no separator, and its columns seem to have fixed widths"
        raise Doubt(cause, alternatives, fix=fix, last_resort=f"Give their widths with {option('widths')}.")


def _widths(head: str) -> tuple[int, ...]:
    """From the line of dashes under the header, or else from the gaps that run through the longest block of lines."""
    lines = max((block.splitlines()[:200] for block in re.split(r"\n\s*\n", head)), key=len)
    length = max(map(len, lines))
    if ruled := next((line for line in lines[:5] if re.fullmatch(r" *[-=]+( +[-=]+)+ *", line)), None):
        starts = [dashes.start() for dashes in re.finditer(r"\S+", ruled)]
    else:
        used = "".join("x" if any(line[n : n + 1].strip() for line in lines) else " " for n in range(length))
        last = lines[-1].ljust(length)
        # A single space may be part of a name, unless it stands beside a column of numbers.
        gaps = [
            gap
            for gap in re.finditer("(?<=x) +(?=x)", used)
            if len(gap[0]) > 1 or re.search(r"\d", last[gap.start() - 1 : gap.end() + 1])
        ]
        starts = [0, *(gap.end() for gap in gaps)]
    return tuple(right - left for left, right in pairwise([0, *starts[1:], length]))
