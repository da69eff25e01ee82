"""Guesses what a cell holds, to tell data from headers and footers. Here, unlike in `types/`, `$5` is a number."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from snowdock.reading.layout.rows import TextRow
from snowdock.reading.types.cast_plan import is_null_word

ColumnCellTypes = dict[int, str]  # the usual cell type of each column by index, unless it has words or mixed values
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_UNIT = r"[a-z]{0,2}[$€£¥₹₩₽₺₪]|(?<![a-z])(?:usd|eur|gbp|chf|jpy|cad|aud|sek|nok|dkk|pln|inr|kr|zł|kč|kg|km|cr|dr)"
_TYPE_PATTERNS = re.compile(
    r"(?P<date>(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?![\d,.])|\d\d?:\d\d"
    rf"|\d\d?[ -]?{_MONTH}[ ,-]*\d\d|{_MONTH} \d\d?,? \d\d)[\d\s:.,+TZAPMUC-]*)"
    rf"|(?P<number>[-+−(]?(?:{_UNIT})?\s*[-(]?[.,]?\d(?:[.,' \xa0\u202f]?\d)*(?:e[-+]?\d+)?\s?(?:{_UNIT}|%)?[)-]?)"
    r"|(?P<boolean>true|false)"
    r"|(?P<address>[^@\s]+@[^@\s.]+\.\S+|https?://\S+)"
    r"|(?P<code>(?-i:[A-Z]{1,4})[-_]?\d{3,}|[\da-f]{8}-[\da-f-]{27})",
    re.IGNORECASE,
)
WORD, NUMBER, DATE = "word", "number", "date"  # a cell type is WORD, or the name of a group in _TYPE_PATTERNS
DURATION = re.compile(r"\d{1,9}(:[0-5]\d){1,2}")
RULED_LINE = re.compile(r"(?=.*?[-=_]{2})[-=_+: ]*+")
PAGE_NUMBER = re.compile(r"page \d+( ?(of|/) ?\d+)?", re.IGNORECASE)


def guess_type(cell: str) -> str | None:
    """The cell's type, or None if it is empty or a null word."""
    return _guess_type(cell) if len(cell) < 100 else WORD


@functools.lru_cache(maxsize=4096)
def _guess_type(cell: str) -> str | None:
    if not cell.strip() or is_null_word(cell):
        return None
    match = _TYPE_PATTERNS.fullmatch(cell.strip())
    return match.lastgroup if match else WORD


def guess_column_types(rows: Sequence[TextRow]) -> ColumnCellTypes:
    cell_types = {}
    for index in range(max((row.extent for row in rows), default=0)):
        seen = Counter(filter(None, (guess_type(row.cell(index)) for row in rows)))
        for commonest, count in seen.most_common(1):
            if commonest != WORD and count >= 0.6 * seen.total():
                cell_types[index] = commonest
    return cell_types


class TypeMatch(NamedTuple):
    alike: int  # how many of the row's cells have their column's type
    unlike: int  # how many have another; empty cells, and those in columns of words, count as neither


def match_types(row: TextRow, cell_types: ColumnCellTypes) -> TypeMatch:
    """Compares a row with its columns. A data row has only alike cells, and a header only unlike ones."""
    verdicts = [seen == wanted for index, wanted in cell_types.items() if (seen := guess_type(row.cell(index)))]
    return TypeMatch(sum(verdicts), len(verdicts) - sum(verdicts))


def words_of(row: TextRow) -> list[str]:
    return [cell for cell in row.filled if guess_type(cell) == WORD and not DURATION.fullmatch(cell)]


def amounts_of(row: TextRow) -> dict[int, str]:
    """The row's numbers by column index, or else its durations: beside numbers, 10:30 may be a time of day."""
    numbers = {n: cell for n, cell in enumerate(row.cells) if guess_type(cell) == NUMBER}
    return numbers or {n: cell for n, cell in enumerate(row.cells) if DURATION.fullmatch(cell)}
