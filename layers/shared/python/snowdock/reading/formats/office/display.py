"""What a sheet shows beyond its cells' values: zeros that a format adds, and values that span several rows."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import islice
from typing import Any

from snowdock.errors import Refused
from snowdock.reading import limits

_CONDITION = re.compile(r"\[(<=?|>=?)(\d+)\]")
_DECORATION = re.compile(r"\[[^\]]*\]|[_*].")
_QUOTING = re.compile(r'"-"|\\-')
_CODE_FORMAT = re.compile(r"0(?:-?0){2,}")
# One number, with any sign, brackets, currency or unit.
_AMOUNT = re.compile(
    r"\W*(?:(?:[A-Z]{3}(?!-)|[A-Z]{1,2}[$¥]|(?i:kr|rs|rp|rm|fr|r(?= )))\W*)?"
    r"\d[\d\s.,'’:]*(?:[eE][-+]?\d+)?\W*(?:[^\d\s]+\W*)?"
)
_IDENTIFIER_NAME = re.compile(r"(?:.*_)?(?:id|no|nr|number|code|key|ref|order|invoice|year)")


@dataclass
class SheetDisplay:
    """Rows and columns count from 0, at A1."""

    padded: defaultdict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    """By column and then by row, the number format of each cell whose format adds leading zeros."""
    merged: list[tuple[int, int, int]] = field(default_factory=list)
    """The column, first row and last row of each merged cell that spans rows."""


def check_size(cells: int) -> None:
    if cells > limits.MAX_WORKBOOK_CELLS:
        cause = f"a sheet spans more cells than the limit of {limits.MAX_WORKBOOK_CELLS:,}"
        raise Refused(cause, fix="Clear any stray cell far from the table, or ask the sender for CSV.")


def pads_with_zeros(number_format: str) -> bool:
    """Whether it shows whole numbers as codes, as `00000` and `000-00-0000` do, and never as other amounts."""
    return all(_CODE_FORMAT.fullmatch(_bare(section)) for section in number_format.removesuffix(";@").split(";"))


def _bare(section: str) -> str:
    return _QUOTING.sub("-", _DECORATION.sub("", section))


def _as_shown(number: int, number_format: str) -> str:
    sections = number_format.removesuffix(";@").split(";")
    section = _bare(next((section for section in sections if _meets_condition(number, section)), sections[-1]))
    places = section.count("0")
    digits = str(number).zfill(places)
    return digits[:-places] + section.replace("0", "{}").format(*digits[-places:])


def _meets_condition(number: int, section: str) -> bool:
    if not (condition := _CONDITION.search(section)):
        return True
    limit = int(condition[2])
    return "=" in condition[1] if number == limit else (number < limit) == ("<" in condition[1])


def pad_only_codes(rows: Iterable[list[Any]], first_row: int, first_column: int, display: SheetDisplay) -> None:
    """Drops the padding of each column that has a negative number or a fraction, and so holds amounts."""
    for row in islice(rows, first_row, None):
        for column in list(display.padded):
            value = row[index] if 0 <= (index := column - first_column) < len(row) else None
            if isinstance(value, int | float) and not (0 <= value < 1e15 and value == int(value)):
                del display.padded[column]


def _may_be_amount(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) < 60 and bool(_AMOUNT.fullmatch(value))
    return type(value) in (int, float, timedelta)


def as_displayed(
    rows: Iterable[list[Any]],
    first_row: int,
    first_column: int,
    first_name: str,
    display: SheetDisplay,
    notices: list[str],
) -> Iterator[list[Any]]:
    """`rows` start at the sheet's first row, and at `first_column`, named `first_name`. The data starts at `first_row`.

    A merged cell labels each row that it spans. But a number may be an amount for all of them together, which must not
    count twice, so it is repeated only in a first column that is named as an identifier.
    """
    identifier = 0 if _IDENTIFIER_NAME.fullmatch(first_name) else None
    starts = defaultdict(list)
    for column, first, last in display.merged:
        if first >= first_row:
            starts[first].append((column - first_column, last))
    spanning: dict[int, tuple[Any, int]] = {}
    has_told = False
    for number, row in enumerate(rows):
        amounts = {index for index, _ in starts.get(number, ()) if 0 <= index < len(row) and _may_be_amount(row[index])}
        for column, formats in display.padded.items() if number >= first_row else ():
            index = column - first_column
            if number in formats and 0 <= index < len(row) and type(row[index]) in (int, float):
                row[index] = _as_shown(int(row[index]), formats[number])
        # A row with nothing of its own is only part of a tall cell, so it stays blank.
        if spanning and any(cell != "" for cell in row):
            spanning = {index: span for index, span in spanning.items() if span[1] >= number}
            for index, (value, _) in spanning.items():
                row[index] = value
        for index, last in starts.get(number, ()):
            if 0 <= index < len(row):
                if index == identifier or index not in amounts:
                    spanning[index] = row[index], last
                elif not has_told:
                    has_told = True
                    notices.append(
                        f"A number in a merged cell, as on row {number + 1}, loads only in the first row that it "
                        "spans, so that it is not summed twice."
                    )
        yield row
