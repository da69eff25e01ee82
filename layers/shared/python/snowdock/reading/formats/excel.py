"""Workbooks: xlsx, xls, xlsb and ods. Each sheet is written out as delimited text, and then read as that."""

from __future__ import annotations

import fnmatch
import re
import zipfile
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import ReadContext
from snowdock.reading.encoding.decode import Utf8Text
from snowdock.reading.formats.csv.dialect import CsvDialect
from snowdock.reading.formats.csv.reader import CsvGrid
from snowdock.reading.grid import Grid, ValueKind, empty_file
from snowdock.reading.options import option
from snowdock.reading.types.cast_plan import is_null_word
from snowdock.reading.unpack import is_corruption

_SEPARATOR = "\x1f"
# These characters in a cell would end a field or a line, so they are swapped for noncharacters, which Unicode reserves
# for a program's internal use.
_PLACEHOLDERS = {"\n": "\ufdd0", "\r": "\ufdd1", _SEPARATOR: "\ufdd2"}
_TO_PLACEHOLDERS, _FROM_PLACEHOLDERS = (
    str.maketrans(_PLACEHOLDERS),
    str.maketrans({new: old for old, new in _PLACEHOLDERS.items()}),
)
_NOTES_SHEET_NAME = re.compile(r"notes?|read ?me|info(rmation)?|about|cover|instructions?|help|legend", re.IGNORECASE)
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d+)"[^>/]*>')
# A sheet with no cell beyond Z599999 is within the limit, and need not be measured.
_FAR_CELL = re.compile(rb'c r="(?![A-Z][1-5]?\d{1,5}")')


class SheetGrid(CsvGrid):
    has_row_text = False

    def __init__(self, sheet: CalamineSheet, context: ReadContext) -> None:
        path = context.new_file()
        typed, self._has_placeholders = _write_sheet(sheet, path, context)
        super().__init__(
            Utf8Text(path, 0, "utf-8", ""), context, CsvDialect(_SEPARATOR, "", "", context.options.comment or "")
        )
        del self.decisions["separator"]
        self.decisions["sheet"] = sheet.name
        for index, field in enumerate(self.fields):
            field.value_kind = ValueKind.TYPED if index in typed else ValueKind.STRINGS
            field.header = field.header.translate(_FROM_PLACEHOLDERS)
            field.samples = [sample.translate(_FROM_PLACEHOLDERS) for sample in field.samples]

    def rows_sql(self) -> str:
        if not self._has_placeholders:
            return super().rows_sql()
        restored = "COLUMNS(*)"
        for old, new in _PLACEHOLDERS.items():
            restored = f"replace({restored}, chr({ord(new)}), chr({ord(old)}))"
        return f"(SELECT {restored} AS '\\0' FROM {super().rows_sql()})"


def read_grids(path: Path, context: ReadContext) -> list[Grid]:
    try:
        _check_xlsx(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            return [SheetGrid(sheet, context) for sheet in _choose_sheets(book, context)]
    except PasswordError as error:
        raise Refused("the workbook needs a password", fix="Ask the sender for it without one.") from error
    except BaseException as error:
        if not (is_corruption(error) or isinstance(error, CalamineError) or _is_rust_panic(error)):
            raise
        cause = f"the workbook is cut short or corrupt, or is another kind of document ({str(error)[:100]!r})"
        raise Refused(cause, fix="Ask the sender for it again.") from error


def _is_rust_panic(error: BaseException) -> bool:
    """calamine panics on some corrupt files. That raises a class which is not an Exception and cannot be imported."""
    return type(error).__name__ == "PanicException"


def _choose_sheets(book: CalamineWorkbook, context: ReadContext) -> Iterator[CalamineSheet]:
    def load(name: str) -> CalamineSheet:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        _check_size(sheet.height * sheet.width)
        return sheet

    worksheets = [meta for meta in book.sheets_metadata if meta.typ == SheetTypeEnum.WorkSheet]
    if wanted := context.options.sheet:
        names = [meta.name for meta in worksheets]
        chosen = [name for name in names if name.lower() == wanted.lower()]
        chosen = chosen or [name for name in names if fnmatch.fnmatchcase(name.lower(), wanted.lower())]
        if not chosen:
            fix = f"Set {option('sheet')} to one of: {_listed(names)}."
            raise Refused(f"the workbook has no sheet {wanted!r}", fix=fix)
        sheets = (sheet for sheet in map(load, chosen) if sheet.height)
        first = next(sheets, None)
        if first is None:
            raise empty_file()
        yield first
        yield from sheets
        return
    # Prefer visible sheets to hidden ones, and then tables to notes. The lowest rank wins.
    ranked: dict[tuple[bool, bool], list[str]] = {}
    best = None
    for meta in worksheets:
        if (sheet := load(meta.name)).height:
            rank = (meta.visible != SheetVisibleEnum.Visible, _is_notes(sheet))
            ranked.setdefault(rank, []).append(meta.name)
            best = sheet if rank == min(ranked) else best
    if best is None:
        raise empty_file()
    if len(names := ranked[min(ranked)]) > 1:
        fix = f"Choose one with {option('sheet')}, or load them together with a pattern such as *."
        raise Refused(f"the workbook has several sheets of data: {_listed(names)}", fix=fix)
    if others := [name for names in ranked.values() for name in names if name != best.name]:
        context.notices.append(f"Sheets that are hidden or hold only notes were not read: {_listed(others)}.")
    yield best


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:20]))


def _is_notes(sheet: CalamineSheet) -> bool:
    if sheet.height > 100 or sheet.width > 2:
        return False
    rows = [[cell for cell in row if cell != ""] for row in sheet.to_python()]
    if not all(isinstance(cell, str) for row in rows for cell in row):
        return False
    words = [len(str(row[0]).split()) for row in rows if row]
    prose = all(len(row) <= 1 for row in rows) and sum(words) >= 3 * len(words)
    return prose or bool(_NOTES_SHEET_NAME.fullmatch(sheet.name.strip()))


def _check_size(cells: int) -> None:
    if cells > limits.MAX_WORKBOOK_CELLS:
        cause = f"a sheet spans more cells than the limit of {limits.MAX_WORKBOOK_CELLS:,}"
        raise Refused(cause, fix="Clear any stray cell far from the table, or ask the sender for CSV.")


def _check_xlsx(path: Path) -> None:
    """Refuses a sheet so large that calamine would run out of memory, or with a formula that has no saved result.

    calamine would silently read such a formula as an empty cell.
    """
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            far = False
            for block in _blocks(archive, name):
                _check_calculated(block)
                if far := bool(_FAR_CELL.search(block)):
                    break
            rows, letters = 0, b""
            for block in _blocks(archive, name) if far else ():
                _check_calculated(block)
                if cells := _FILLED_CELL.findall(block):
                    columns, numbers = zip(*cells, strict=True)
                    rows = max(rows, *map(int, set(numbers)))
                    letters = max(letters, *set(columns), key=lambda column: (len(column), column))
                _check_size(rows * sum((letter - 64) * 26**n for n, letter in enumerate(reversed(letters))))


def _blocks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    with archive.open(name) as sheet:
        while block := sheet.read(4 * limits.MB):
            yield block + sheet.readline(200)


def _check_calculated(xml: bytes) -> None:
    for formula in _UNCALCULATED.finditer(xml):
        cell = xml[xml.rfind(b"<c ", 0, formula.start()) : formula.start()].partition(b">")[0]
        if b't="str"' not in cell:
            place = re.search(rb'r="[A-Z]+(\d+)"', cell)
            fix = "Open the workbook in a spreadsheet program and save it, so that its formulas are calculated."
            raise Refused("a cell has a formula with no saved result", fix=fix, line=int(place[1]) if place else None)


def _write_sheet(sheet: CalamineSheet, path: Path, context: ReadContext) -> tuple[set[int], bool]:
    """Returns the indexes of the columns that have cells other than text, and whether any placeholder was used."""

    def error(cell: CellError) -> str:
        # The NUL makes the row a bad row, and `csv/malformed.py` then reports the spreadsheet's error.
        return "" if is_null_word(cell.value) or cell.value in context.options.null_values else "\0" + cell.value

    formatters = {**_FORMATTERS, CellError: error}
    typed: set[int] = set()
    has_placeholders = False
    rows = sheet.iter_rows(preserve_errors=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        while batch := list(islice(rows, 2000)):
            columns = []
            for index, cells in enumerate(zip(*batch, strict=True)):
                kinds = set(map(type, cells))
                if kinds - {str, CellError}:
                    typed.add(index)
                texts = cells if kinds == {str} else [formatters[type(cell)](cell) for cell in cells]
                if str in kinds and any(mark in "".join(texts) for mark in _PLACEHOLDERS):
                    texts, has_placeholders = [text.translate(_TO_PLACEHOLDERS) for text in texts], True
                columns.append(texts)
            file.writelines(_SEPARATOR.join(row) + "\n" for row in zip(*columns, strict=True))
    return typed, has_placeholders


def _format_number(value: float) -> str:
    if value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    exact = repr(value)
    if len(exact) < 17:
        return exact
    # A spreadsheet shows 15 digits. If those end in zeros, further digits are floating-point error, as in 0.1 + 0.2.
    shown = f"{value:.15g}"
    return shown if shown == f"{value:.13g}" else exact


def _format_duration(value: timedelta) -> str:
    minutes, seconds = divmod(abs(value), timedelta(minutes=1))
    fraction = f".{seconds.microseconds:06}".rstrip(".0")
    sign = "-" if value < timedelta(0) else ""
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds.seconds:02}{fraction}"


_FORMATTERS: dict[type, Callable[[Any], str]] = {
    str: str,
    int: str,
    float: _format_number,
    bool: lambda value: "true" if value else "false",
    date: str,
    datetime: str,
    time: str,
    timedelta: _format_duration,
}
