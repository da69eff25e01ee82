"""Detects the separator: the candidate that splits the most of the first rows into the same number of fields."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from snowdock.reading.formats.csv.aligned_columns import refuse_fixed_width
from snowdock.reading.formats.csv.dialect import NO_SEPARATOR, CsvDialect
from snowdock.reading.formats.csv.row_names import with_row_names
from snowdock.reading.formats.lines import FileBytes, as_text
from snowdock.reading.layout.cell_types import DATE, WORD, guess_column_types, guess_type, match_types
from snowdock.reading.layout.rows import TextRow, commonest_width

_USUAL = ("\t", "|", ";", ",", "\x01", "\x1f")
_RARE = ("~", "^", "¦", "§", "þ", "，", "；", ":", " ")
_MULTI_CHARACTER = re.compile(r"[|;~^:#*!@$,\t]{2,4}")
_SAMPLE_ROWS = 80
_MAX_TITLE_AND_HEADER_ROWS = 4
"""A file with no more rows than this may be only titles and a header, with no data."""


def find_separator(data: FileBytes, start: int, end: int, base: CsvDialect) -> str:
    text = as_text(data[start : min(end, start + 32_000)])
    runs = [run for run, _ in Counter(_MULTI_CHARACTER.findall(text)).most_common(3) if run.strip(",\t")]
    scores: dict[str, tuple[float, int, int, int]] = {}
    for separator in (*_USUAL, *runs, *_RARE):
        if separator in _RARE and any(score[0] > 0.9 for score in scores.values()):
            break
        if separator in text and not {base.quote, base.escape} & set(separator):
            rows = with_row_names(_sample(replace(base, separator=separator).parse_rows(data, start, end), start), data)
            if rows and (score := _score(separator, rows)):
                scores[separator] = score
    if scores:
        return max(scores, key=scores.__getitem__)
    refuse_fixed_width(text)
    return NO_SEPARATOR


def _sample(parsed: Iterator[TextRow], start: int) -> list[TextRow]:
    """The first rows that are not blank. It stops early if they all have the same number of fields."""
    rows: list[TextRow] = []
    for row in islice(parsed, _SAMPLE_ROWS):
        if row.filled:
            rows.append(row)
        agreed = len(rows) == 16 and len({len(other.cells) for other in rows}) == 1 and len(rows[0].cells) > 2
        if agreed or (len(rows) > 2 and row.end > start + 64_000):
            break
    return rows


def _score(separator: str, rows: list[TextRow]) -> tuple[float, int, int, int] | None:
    """A sort key that is higher for a more likely separator, or None if this one is not convincing."""
    split = [row for row in rows if len(row.cells) > 1]
    if not split:
        return None
    width = commonest_width(split[::-1])
    table = [row for row in split if len(row.cells) == width]
    share = sum(not row.badly_quoted for row in table) / len(rows)
    cell_types = guess_column_types(table[1:20])
    alike, unlike = match_types(table[0], cell_types)
    has_header = unlike > 0 and not alike
    if separator in (":", " "):
        # These are common inside ordinary values, so they count only with a header above typed columns.
        convincing = (
            share == 1
            and has_header
            and (width > 2 or len(cell_types) == width)
            and not all(guess_type(separator.join(row.cells)) == DATE for row in table[1:])
        )
    elif separator in _USUAL:
        is_table = len(rows[0].cells) > 1 or has_header or (len(table) > 1 and share > 0.5)
        # A file with titles and a header, but no data, splits only in its last row.
        only_last_row = table == rows[-1:]
        header_after_blank = only_last_row and width > 2 and len(rows) > 1 and rows[-2].end < rows[-1].start
        short = len(rows) <= _MAX_TITLE_AND_HEADER_ROWS
        header_after_title = only_last_row and table == split and short and _ends_in_names(separator, rows)
        convincing = (is_table or header_after_blank or header_after_title) and not _is_prose(
            separator, rows, has_header
        )
    else:
        convincing = share > 0.6 and (has_header or share == 1) and all(table[0].cells[1:-1])
    stray_quotes = sum(cell.count('"') for row in table for cell in row.cells)
    signs_of_a_table = len(cell_types) + 1 if has_header else len(cell_types)
    return (share, len(separator), -stray_quotes, signs_of_a_table) if convincing else None


def _padding(separator: str, row: TextRow) -> int:
    """The bytes that a row's spaces, quotes and line end take."""
    return row.end - row.start - len(separator.join(row.cells).encode(errors="replace"))


def _ends_in_names(separator: str, rows: list[TextRow]) -> bool:
    """Whether the last row is distinct words with no space after their separators, unlike `Lee, Ann`."""
    words = {cell for cell in rows[-1].cells if guess_type(cell) == WORD}
    spaces = _padding(separator, rows[-1]) - _padding(separator, rows[0])
    return len(words) == len(rows[-1].cells) and not 0 < spaces < len(words)


def _is_prose(separator: str, rows: list[TextRow], has_header: bool) -> bool:
    """Whether this is one column of values such as `Lee, Ann`, in which each comma or semicolon is punctuation."""
    if len(rows[0].cells) > 1 or has_header or separator not in ",;" or len(rows) < 2 or rows[1].start > rows[0].end:
        return False
    padding = [_padding(separator, row) for row in rows]
    line_end = padding[0]
    return all(pad > line_end for row, pad in zip(rows[1:-1], padding[1:], strict=False) if len(row.cells) > 1) and (
        len(rows) > 2
    )
