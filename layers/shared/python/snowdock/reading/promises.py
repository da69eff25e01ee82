"""A trailer's count and sums are promises: once a table's files have had them, every later file must keep them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations

from snowdock.reading import hint_keys
from snowdock.reading.advice import DoubtfulLayout
from snowdock.reading.context import ReadContext
from snowdock.reading.grid import Grid
from snowdock.reading.layout.rows import TextRow

_NUMBER = re.compile(r"(?<![\d:/.-])-?(\d+(?:[.,]\d+)*)(?![\d:/.]|-\d)")
_DATE = re.compile(r"(19|20)\d\d[01]\d[0-3]\d(\d{6})?")


@dataclass(frozen=True)
class ControlCheck:
    count: str
    """The trailer's number that is the count of rows, as written. Empty if none is."""
    sums: list[str]
    """Its numbers that are the sums of columns."""
    fault: str
    """Why the trailer does not vouch for the file. Empty if it does."""
    promises: dict[str, str]
    """The hints that the table learns from it."""
    notice: str


def promises_of(context: ReadContext) -> dict[str, str]:
    """Those of the table's earlier files, and of the other members of this archive."""
    return hint_keys.promises({**context.table_schema.learned_hints, **context.learned_hints})


def check_control_totals(
    trailer: TextRow, rows: int, sums: Mapping[str, Decimal], grid: Grid, *, is_certain: bool
) -> ControlCheck:
    """Compares a trailer with the file's count of rows, and with its sums by column name.

    Unless it `is_certain` to be one, only an exact count matches.
    """
    promised, numbers = promises_of(grid.context), _numbers(trailer.cells)
    # Some senders count the header and the trailer too. The table remembers that, so a lost row is still caught.
    usual = promised.get(hint_keys.TRAILER_EXTRA_LINES, "")
    extras = [int(usual)] if usual.isdigit() else [0, 1, 2] if is_certain else [0]
    counts = ((n, text) for n in extras for text in numbers if re.fullmatch(f"0*{rows + n}", text.replace(",", "")))
    extra, count = next(counts, (None, ""))
    if count:
        numbers.remove(count)
    matches = {name: text for name, total in sums.items() for text in numbers if _states(text, total)}
    # The amounts of bad rows are missing from our sums.
    checkable = [] if grid.bad_rows else [name for name in sums if hint_keys.TRAILER_SUM_PREFIX + name in promised]
    fault = notice = ""
    # A count that is too high may include other lines, but not if the amounts are too high as well.
    has_wrong_amount = not matches and any(len(text.lstrip("0")) > 3 for text in numbers)
    if (not count and (usual.isdigit() or (numbers and not matches))) or (extra and not usual and has_wrong_amount):
        fault = f"the trailer's count does not match the file's {rows} rows"
    elif broken := [name for name in checkable if name not in matches]:
        fault = f'the trailer does not give the sum of the column "{broken[0]}", as earlier trailers did'
    # A short sum may match by chance, and in a file of one row any repeated value is a sum.
    # If two columns have the same sum, a later file must show which one the trailer gives.
    stated = {name: text for name, text in matches.items() if list(sums.values()).count(sums[name]) == 1}
    proven = [name for name, text in stated.items() if len(re.sub(r"\D", "", text).strip("0")) > 2 and rows > 1]
    if extra and not (usual or proven):
        notice = (
            f"The trailer counts {rows + extra} lines, but the file has {rows} rows, so the count is taken to include "
            "the header or the trailer itself. If it does not, rows are missing."
        )
    elif not (usual or matches) and any(re.search(r"[.,]\d\d\Z", text) for text in numbers):
        notice = "The trailer has an amount that is not the sum of any column, so it could not be checked."
    promises = {hint_keys.TRAILER_SUM_PREFIX + name: "yes" for name in proven}
    promises[hint_keys.TRAILER_EXTRA_LINES] = usual or ("uncounted" if extra is None else str(extra))
    return ControlCheck(count, [text for text in matches.values() if re.search("[1-9]", text)], fault, promises, notice)


def _numbers(cells: Sequence[str]) -> list[str]:
    """Those that are not dates or times. In fixed-width text, one run of digits may be several, padded with zeros."""
    numbers = [text for cell in cells[:50] for text in _NUMBER.findall(cell[:200])]
    for text in [text for text in numbers if len(cells) == 1 and 5 < len(text) < 60]:
        cuts = [0, *(n for n in (1, *range(4, len(text) - 3)) if text[n] == "0"), len(text)]
        numbers += [text[left:right] for left, right in combinations(cuts, 2) if 3 < right - left < len(text)]
    return [text for text in numbers if not _DATE.fullmatch(text)]


def _states(text: str, total: Decimal) -> bool:
    """A trailer may leave out the sign and the decimal mark, so that 0116575 stands for 1165.75."""
    if text.isdigit():
        return Decimal(text) in (abs(total), abs(total) * 100)
    readings = (text.replace(",", ""), text.replace(".", "").replace(",", "."))
    return any(reading.count(".") < 2 and Decimal(reading) == abs(total) for reading in readings)


def refuse_if_promised_a_trailer(context: ReadContext) -> None:
    """For a file that has none. `skip_footer: 0` makes the table forget its promises."""
    if context.options.skip_footer == 0:
        context.learned_hints |= dict.fromkeys(promises_of(context), "")
    elif context.options.skip_footer is None and promises_of(context):
        cause = "the file has no trailer, although others of its table do, so it may be cut short"
        stopped = {"If the sender has stopped writing trailers": {"skip_footer": 0}}
        raise DoubtfulLayout(cause, stopped, fix="Ask the sender for it again.")
