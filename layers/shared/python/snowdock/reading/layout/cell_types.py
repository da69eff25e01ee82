"""What cells look like, as evidence of what a row is. Looser than typing: `$5` is a number here."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Sequence

from snowdock.reading.formats.csv.dialect import Record
from snowdock.reading.types.cast_plan import is_null_word

Looks = dict[int, str]
"""For each column whose values mostly look alike, that look."""

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_LOOKS = re.compile(
    r"(?P<date>(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?![\d,.])|\d\d?:\d\d"
    rf"|\d\d?[ -]?{_MONTH}[ ,-]*\d\d|{_MONTH} \d\d?,? \d\d)[\d\s:.,+TZAPMUC-]*)"
    r"|(?P<number>[-+−(]?[$€£¥]? ?-?[.,]?\d(?:[.,' \xa0\u202f]?\d)*(?:e[-+]?\d+)?(?:[)-]|[ \xa0]?[%€])?)"
    r"|(?P<boolean>true|false)"
    r"|(?P<address>[^@\s]+@[^@\s.]+\.\S+|https?://\S+)"
    r"|(?P<code>(?-i:[A-Z]{1,4})[-_]?\d{3,}|[\da-f]{8}-[\da-f-]{27})",
    re.IGNORECASE,
)
WORD = "word"
RULE = re.compile(r"[-=_+: ]*[-=_]{2}[-=_+: ]*")
PAGE = re.compile(r"page \d+( ?(of|/) ?\d+)?", re.IGNORECASE)


def look(cell: str) -> str | None:
    """None for a cell with no value."""
    return _look(cell) if len(cell) < 100 else WORD


@functools.lru_cache(maxsize=4096)
def _look(cell: str) -> str | None:
    if not cell.strip() or is_null_word(cell):
        return None
    match = _LOOKS.fullmatch(cell.strip())
    return match.lastgroup if match else WORD


def column_looks(rows: Sequence[Record]) -> Looks:
    looks = {}
    for index in range(max((row.extent for row in rows), default=0)):
        seen = Counter(filter(None, (look(row.cell(index)) for row in rows)))
        for commonest, count in seen.most_common(1):
            if commonest != WORD and count >= 0.6 * seen.total():
                looks[index] = commonest
    return looks


def compare(row: Record, looks: Looks) -> tuple[int, int]:
    """How many of the row's cells look like their column's values, and how many look otherwise."""
    verdicts = [seen == wanted for index, wanted in looks.items() if (seen := look(row.cell(index)))]
    return sum(verdicts), len(verdicts) - sum(verdicts)


def usual_length(rows: Sequence[Record]) -> int:
    """The commonest number of fields; of equals, the first."""
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]
