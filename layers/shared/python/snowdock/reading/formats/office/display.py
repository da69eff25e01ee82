"""What a sheet shows beyond its cells' values: zeros that a format adds, and values that span several rows."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from snowdock.errors import Refused
from snowdock.reading import limits

_CONDITION = re.compile(r"\[(<=?|>=?)(\d+)\]")
_DECORATION = re.compile(r"\[[^\]]*\]|[_*].")
_PIECE = re.compile(r'"([^"]*)"|\\(.)|(.)')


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
    """Whether it shows whole numbers as codes, as `00000` and `000-00-0000` do."""
    return _as_shown(0, number_format) is not None


def _as_shown(number: int, number_format: str) -> str | None:
    """None if the format is not one for codes."""
    sections = number_format.split(";")
    section = next((section for section in sections if _meets_condition(number, section)), sections[-1])
    pieces = _PIECE.findall(_DECORATION.sub("", section))
    bare = "".join(piece[2] for piece in pieces)
    if not re.fullmatch(r"[-# ()+]*0[-0 ()]*0[ )]*", bare):
        return None
    digits, shown = list(str(number)), []
    places = bare.count("0") + bare.count("#")
    for quoted, escaped, plain in reversed(pieces):
        if plain in ("0", "#"):
            places -= 1
            taken = digits[-1:] if places else digits[:]
            del digits[len(digits) - len(taken) :]
            shown.append("".join(taken) or plain.strip("#"))
        else:
            shown.append(quoted or escaped or plain)
    return "".join(reversed(shown)).strip()


def _meets_condition(number: int, section: str) -> bool:
    if not (condition := _CONDITION.search(section)):
        return True
    limit = int(condition[2])
    return "=" in condition[1] if number == limit else (number < limit) == ("<" in condition[1])


def as_displayed(
    rows: Iterable[list[Any]], first_column: int, display: SheetDisplay, notices: list[str]
) -> Iterator[list[Any]]:
    """`rows` start at the sheet's first row, and at this column.

    A merged cell labels each row that it spans. But a number may be an amount for all of them together, which must not
    count twice, so it is repeated only in the first column.
    """
    starts = defaultdict(list)
    for column, first, last in display.merged:
        starts[first].append((column - first_column, last))
    spanning: dict[int, tuple[Any, int]] = {}
    has_told = False
    for number, row in enumerate(rows):
        for column, formats in display.padded.items():
            if number in formats and 0 <= (index := column - first_column) < len(row):
                value = row[index]
                if type(value) in (int, float) and 0 <= value < 1e15 and value == int(value):
                    row[index] = _as_shown(int(value), formats[number]) or value
        # A row with nothing of its own is only part of a tall cell, so it stays blank.
        if spanning and any(cell != "" for cell in row):
            spanning = {index: span for index, span in spanning.items() if span[1] >= number}
            for index, (value, _) in spanning.items():
                row[index] = value
        for index, last in starts.get(number, ()):
            if 0 <= index < len(row):
                if not index or type(row[index]) not in (int, float, timedelta):
                    spanning[index] = row[index], last
                elif not has_told:
                    has_told = True
                    notices.append(
                        f"A number in a merged cell, as on row {number + 1}, loads only in the first row that it "
                        "spans, so that it is not summed twice."
                    )
        yield row
