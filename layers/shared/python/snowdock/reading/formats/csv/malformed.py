"""Says what is wrong with a malformed row of delimited text, and how to fix it."""

from __future__ import annotations

import re
from typing import NamedTuple

from snowdock.reading.formats.csv.body import CsvBody
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.options import option

_ERROR_CELL = "\0#"
"""The start of a cell that holds a spreadsheet error such as #DIV/0!, as `excel.py` writes it."""
_INVALID = re.compile("[\0\udc80-\udcff]")


class RowFault(NamedTuple):
    cause: str
    fix: str
    cell_index: int | None = None


def find_fault(row: TextRow, body: CsvBody) -> RowFault | None:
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
        return RowFault("a quoted field is not closed, or has text after its closing quote", "")
    header, count = body.header, len(row.cells)
    allowed_widths = {body.width, len(header.cells), *(first.extent for first in header.rows[:1])}
    if count in allowed_widths and row.extent <= body.column_count:
        return None
    fields = "1 field" if count == 1 else f"{count} fields"
    others = "the header has" if header.rows else "the other rows have"
    is_cut = row.end >= body.end and count < body.column_count
    fix = "The file may be cut short: ask the sender for it again." if is_cut else ""
    return RowFault(f"the row has {fields}, but {others} {body.column_count}", fix)
