"""Finds the separator: the one that cuts the first rows into the same number of fields."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from snowdock.errors import Refused
from snowdock.reading.formats.csv.dialect import NO_SEPARATOR, Data, Dialect, Record, as_text
from snowdock.reading.layout.cell_types import WORD, column_looks, compare, look, usual_length
from snowdock.reading.options import option

_USUAL = ("\t", "|", ";", ",", "\x01", "\x1f")
_RARE = ("~", "^", "¦", "§", "þ", "，", "；", ":", " ")
_RUN = re.compile(r"[|;~^:#*!@$,\t]{2,4}")
_ROWS = 80
_TITLED_HEADER = 4
"""The most rows in a file that may be only titles and a header."""


def find_separator(data: Data, start: int, end: int, base: Dialect) -> str:
    text = as_text(data[start : min(end, start + 32_000)])
    runs = [run for run, _ in Counter(_RUN.findall(text)).most_common(3) if run.strip(",\t")]
    scores: dict[str, tuple[float, int, int, int]] = {}
    for separator in (*_USUAL, *runs, *_RARE):
        if separator in _RARE and any(score[0] > 0.9 for score in scores.values()):
            break
        if separator in text and not {base.quote, base.escape} & set(separator):
            records = replace(base, separator=separator).records(data, start, end)
            rows = _sample(records, start)
            if rows and (score := _score(separator, rows)):
                scores[separator] = score
    if scores:
        return max(scores, key=scores.__getitem__)
    _refuse_aligned(text)
    return NO_SEPARATOR


def _sample(records: Iterator[Record], start: int) -> list[Record]:
    """A few rows will do if they agree."""
    rows: list[Record] = []
    for row in islice(records, _ROWS):
        rows += [row] * bool(row.filled)
        agreed = len(rows) == 16 and len({len(other.cells) for other in rows}) == 1 and len(rows[0].cells) > 2
        if agreed or (len(rows) > 2 and row.end > start + 64_000):
            break
    return rows


def _score(separator: str, rows: list[Record]) -> tuple[float, int, int, int] | None:
    split = [row for row in rows if len(row.cells) > 1]
    if not split:
        return None
    width = usual_length(split[::-1])
    table = [row for row in split if len(row.cells) == width]
    share = sum(not row.badly_quoted for row in table) / len(rows)
    looks = column_looks(table[1:20])
    alike, unlike = compare(table[0], looks)
    headed = unlike > 0 and not alike
    if separator in (":", " "):
        # These are everywhere in ordinary values, so only a header over typed columns shows that they separate.
        convincing = share == 1 and headed and (width > 2 or len(looks) == width)
        convincing &= not all(look(separator.join(row.cells)) == "date" for row in table[1:])
    elif separator in _USUAL:
        convincing = len(rows[0].cells) > 1 or headed or (len(table) > 1 and share > 0.5)
        convincing |= width > 2 and table == rows[-1:] and len(rows) > 1 and rows[-2].end < rows[-1].start
        convincing |= table == split == rows[-1:] and len(rows) <= _TITLED_HEADER and _ends_in_names(separator, rows)
        convincing &= not _is_prose(separator, rows, headed)
    else:
        convincing = share > 0.6 and (headed or share == 1) and all(table[0].cells[1:-1])
    stray_quotes = sum(cell.count('"') for row in table for cell in row.cells)
    return (share, len(separator), -stray_quotes, len(looks) + headed) if convincing else None


def _padding(separator: str, row: Record) -> int:
    """The bytes that a row's spaces, quotes and line end take."""
    return row.end - row.start - len(separator.join(row.cells).encode(errors="replace"))


def _ends_in_names(separator: str, rows: list[Record]) -> bool:
    """Whether the last row is distinct words with no space after their separators, unlike `Lee, Ann`."""
    words = {cell for cell in rows[-1].cells if look(cell) == WORD}
    spaces = _padding(separator, rows[-1]) - _padding(separator, rows[0])
    return len(words) == len(rows[-1].cells) and not 0 < spaces < len(words)


def _is_prose(separator: str, rows: list[Record], headed: bool) -> bool:
    """One heading over values such as `Lee, Ann`: each mark has a space after it, and nothing shows a table."""
    if len(rows[0].cells) > 1 or headed or separator not in ",;" or len(rows) < 2 or rows[1].start > rows[0].end:
        return False
    padding = [_padding(separator, row) for row in rows]
    line_end = padding[0]
    return all(pad > line_end for row, pad in zip(rows[1:-1], padding[1:], strict=False) if len(row.cells) > 1) and (
        len(rows) > 2
    )


def _refuse_aligned(text: str) -> None:
    lines = [line.strip() for line in text.splitlines()[:_ROWS] if line.strip()]
    if len(lines) > 1 and sum("  " in line for line in lines) > 0.6 * len(lines):
        raise Refused(
            "the text has no separator, and its columns seem to be lined up with spaces",
            fix=f"Give their widths with {option('widths')}, or set {option('separator', 'none')} for one column.",
        )
