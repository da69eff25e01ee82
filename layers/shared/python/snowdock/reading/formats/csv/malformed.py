"""Says what is wrong with a malformed row of delimited text, and how to fix it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from snowdock.reading.formats.csv.body import CsvBody
from snowdock.reading.formats.csv.dialect import NO_SEPARATOR
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.options import option

_ERROR_CELL = "\0#"
"""The start of a cell that holds a spreadsheet error such as #DIV/0!, as `excel.py` writes it."""
_INVALID = re.compile("[\0\udc80-\udcff]")


class RowFault(NamedTuple):
    cause: str
    fix: str
    cell_index: int | None = None


def find_fault(row: TextRow, body: CsvBody, *, is_first_row: Callable[[], bool]) -> RowFault | None:
    """`is_first_row` tells whether no good row came before, in which case the header or separator may be wrong."""
    for index, cell in enumerate(row.cells):
        if cell.startswith(_ERROR_CELL):
            fix = f"Correct the formula, or list the error in {option('null_values')}."
            return RowFault(f"the cell holds the spreadsheet error {cell[1:12]}", fix, index)
        if invalid := _INVALID.search(cell):
            if invalid[0] == "\0":
                return RowFault("the text has a NUL character", "", index)
            fix = f"Correct the file, or set {option('encoding')} if it has another encoding."
            return RowFault(f"the text has a byte that is not valid {body.encoding}", fix, index)
    if row.badly_quoted:
        fix = (
            f"Correct the file, or set {option('escape')} if a backslash stands before quotes, or "
            f"{option('quote', 'none')} if quotes are ordinary characters."
        )
        return RowFault("a quoted field is not closed, or has text after its closing quote", fix)
    header, count = body.header, len(row.cells)
    allowed_widths = {body.width, len(header.cells), *(first.extent for first in header.rows[:1])}
    if count in allowed_widths and row.extent <= body.column_count:
        return None
    fields = "1 field" if count == 1 else f"{count} fields"
    others = "the header has" if header.rows else "the other rows have"
    return RowFault(f"the row has {fields}, but {others} {body.column_count}", _width_fix(row, body, is_first_row))


def _width_fix(row: TextRow, body: CsvBody, is_first_row: Callable[[], bool]) -> str:
    if len(row.cells) > body.column_count and any(re.fullmatch("'[^']+", cell) for cell in row.cells):
        return f"If values stand in single quotes, set {option('quote')}."
    if row.end >= body.end and len(row.cells) < body.column_count:
        return f"The file may be cut short. If this line is a footer or trailer, set {option('skip_footer')}."
    if body.dialect.separator == NO_SEPARATOR or not is_first_row():
        return ""
    return (
        f"If the header is on another line, set {option('skip_rows')}; for another separator, or none, set "
        f"{option('separator')}; for prose, set {option('format', 'text')}."
    )
