"""Recognises text whose columns have fixed widths, and proposes the widths."""

from __future__ import annotations

import re
from itertools import pairwise

from snowdock.reading.advice import DoubtfulLayout
from snowdock.reading.alternatives import ONE_COLUMN, Alternatives
from snowdock.reading.layout.cell_types import WORD, guess_type
from snowdock.reading.options import option

_RULED_COLUMNS = re.compile(r" *[-=]{2,}( +[-=]+)+ *")


def refuse_fixed_width(head: str) -> None:
    """For text with no separator. Padded columns and mainframe records must not load as one column."""
    # The table is the longest block of lines. A title or a count of rows may stand apart from it.
    lines = max((block.splitlines()[:200] for block in re.split(r"\n\s*\n", head.strip("\r\n"))), key=len)
    is_padded = sum("  " in line.strip() for line in lines) > 0.6 * len(lines)
    if len(lines) < 2 or not (is_padded or any(map(_RULED_COLUMNS.fullmatch, lines[:5])) or _are_records(lines[:-1])):
        return
    widths = _widths(lines)
    alternatives: Alternatives = {
        "To read those columns": {"widths": widths} if len(widths) > 1 else {},
        **ONE_COLUMN,
    }
    cause = "the text has no separator, and its columns seem to have fixed widths"
    raise DoubtfulLayout(cause, alternatives, fix="" if len(widths) > 1 else f"Give them with {option('widths')}.")


def _are_records(lines: list[str]) -> bool:
    """Long lines of one length, with numbers padded with zeros. Hexadecimal ids and timestamps are single values."""
    are_packed = all("000" in line and re.search("[G-Zg-z]", line) and guess_type(line) == WORD for line in lines)
    return are_packed and len(lines) > 1 and len(set(map(len, lines))) == 1 and len(lines[0]) >= 20


def _widths(lines: list[str]) -> tuple[int, ...]:
    """From the line of dashes under the header, or else from the gaps that run through every line."""
    length = max(map(len, lines))
    if ruled := next(filter(_RULED_COLUMNS.fullmatch, lines[:5]), None):
        starts = [dashes.start() for dashes in re.finditer(r"\S+", ruled)][1:]
    else:
        used = "".join("x" if any(line[n : n + 1].strip() for line in lines) else " " for n in range(length))
        gaps = [gap.span() for gap in re.finditer("(?<=x) +(?=x)", used)]
        # A single space may be part of a name, unless it stands beside a number.
        starts = [end for start, end in gaps if end - start > 1 or re.search(r"\d", lines[-1][start - 1 : end + 1])]
    return tuple(right - left for left, right in pairwise([0, *starts, length]))
