"""Workbooks. A sheet is written out as delimited text, a line to a row, where the usual rules find its table."""

from __future__ import annotations

import fnmatch
import re
import zipfile
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, PasswordError

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.context import Job
from snowdock.reading.encoding.detect import Text
from snowdock.reading.formats.csv.dialect import Dialect
from snowdock.reading.formats.csv.reader import DelimitedGrid
from snowdock.reading.grid import Cells, Grid, empty_file
from snowdock.reading.options import option
from snowdock.reading.types.cast_plan import is_null_word
from snowdock.reading.unpack import is_damage

_SEPARATOR = "\x1f"
# Unicode reserves these for a program's own use. They stand in for what would end a field or a line.
_STAND_INS = {"\n": "\ufdd0", "\r": "\ufdd1", _SEPARATOR: "\ufdd2"}
_HIDE, _RESTORE = str.maketrans(_STAND_INS), str.maketrans({new: old for old, new in _STAND_INS.items()})
_NOTES = re.compile(r"notes?|read ?me|info(rmation)?|about|cover|instructions?|help|legend", re.IGNORECASE)
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d+)"[^>/]*>')
# A sheet with no cell beyond Z599999 is within the limit, and need not be measured.
_FAR_CELL = re.compile(rb'c r="(?![A-Z][1-5]?\d{1,5}")')


class SheetGrid(DelimitedGrid):
    has_row_text = False

    def __init__(self, sheet: CalamineSheet, job: Job) -> None:
        path = job.new_file()
        typed, self._hidden = _write_sheet(sheet, path, job)
        super().__init__(Text(path, 0, "utf-8", ""), job, Dialect(_SEPARATOR, "", "", job.options.comment or ""))
        del self.decisions["separator"]
        self.decisions["sheet"] = sheet.name
        for index, field in enumerate(self.fields):
            field.cells = Cells.TYPED if index in typed else Cells.STRINGS
            field.header = field.header.translate(_RESTORE)
            field.samples = [sample.translate(_RESTORE) for sample in field.samples]

    def rows_sql(self) -> str:
        if not self._hidden:
            return super().rows_sql()
        restored = "COLUMNS(*)"
        for old, new in _STAND_INS.items():
            restored = f"replace({restored}, chr({ord(new)}), chr({ord(old)}))"
        return f"(SELECT {restored} AS '\\0' FROM {super().rows_sql()})"


def workbook_grids(path: Path, job: Job) -> list[Grid]:
    try:
        _check_sheets(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            return [SheetGrid(sheet, job) for sheet in _choose_sheets(book, job)]
    except PasswordError as error:
        raise Refused("the workbook needs a password", fix="Ask the sender to leave it off.") from error
    except BaseException as error:
        # calamine reports some damage by panicking, which is no Exception and cannot be imported.
        if not (is_damage(error) or isinstance(error, CalamineError) or type(error).__name__ == "PanicException"):
            raise
        cause = f"the workbook is cut short or corrupt, or is another kind of document ({str(error)[:100]!r})"
        raise Refused(cause, fix="Ask the sender for it again.") from error


def _choose_sheets(book: CalamineWorkbook, job: Job) -> Iterator[CalamineSheet]:
    def load(name: str) -> CalamineSheet:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        _check_size(sheet.height * sheet.width)
        return sheet

    worksheets = [meta for meta in book.sheets_metadata if "WorkSheet" in str(meta.typ)]
    if wanted := job.options.sheet:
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
    # Hidden sheets, then notes, give way to a visible table.
    ranked: dict[tuple[bool, bool], list[str]] = {}
    best = None
    for meta in worksheets:
        if (sheet := load(meta.name)).height:
            rank = (not str(meta.visible).endswith(".Visible"), _is_notes(sheet))
            ranked.setdefault(rank, []).append(meta.name)
            best = sheet if rank == min(ranked) else best
    if best is None:
        raise empty_file()
    if len(names := ranked[min(ranked)]) > 1:
        fix = f"Choose one with {option('sheet')}, or load them together with a pattern such as *."
        raise Refused(f"the workbook has several sheets of data: {_listed(names)}", fix=fix)
    if others := [name for names in ranked.values() for name in names if name != best.name]:
        job.notices.append(f"Sheets that are hidden or hold only notes were not read: {_listed(others)}.")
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
    return prose or bool(_NOTES.fullmatch(sheet.name.strip()))


def _check_size(cells: int) -> None:
    if cells > limits.MAX_WORKBOOK_CELLS:
        cause = f"a sheet spans more cells than the limit of {limits.MAX_WORKBOOK_CELLS:,}"
        raise Refused(cause, fix="Clear any stray cell far from the table, or ask the sender for CSV.")


def _check_sheets(path: Path) -> None:
    """Looks in an xlsx file for what calamine would not survive, or would pass over in silence."""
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
            raise Refused("a cell has a formula with no saved result", fix=fix, line=place and int(place[1]))


def _write_sheet(sheet: CalamineSheet, path: Path, job: Job) -> tuple[set[int], bool]:
    """Returns the columns that have cells other than text, and whether any stand-in was written."""

    def error(cell: CellError) -> str:
        return "" if is_null_word(cell.value) or cell.value in job.options.null_values else "\0" + cell.value

    writers = {**_WRITERS, CellError: error}
    typed: set[int] = set()
    hidden = False
    rows = sheet.iter_rows(preserve_errors=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        while batch := list(islice(rows, 2000)):
            columns = []
            for index, cells in enumerate(zip(*batch, strict=True)):
                kinds = set(map(type, cells))
                if kinds - {str, CellError}:
                    typed.add(index)
                texts = cells if kinds == {str} else [writers[type(cell)](cell) for cell in cells]
                if str in kinds and any(mark in "".join(texts) for mark in _STAND_INS):
                    texts, hidden = [text.translate(_HIDE) for text in texts], True
                columns.append(texts)
            file.writelines(_SEPARATOR.join(row) + "\n" for row in zip(*columns, strict=True))
    return typed, hidden


def _number(value: float) -> str:
    if value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    exact = repr(value)
    if len(exact) < 17:
        return exact
    # A spreadsheet keeps 15 digits. Where those end in zeros, the rest is the noise of binary arithmetic.
    shown = f"{value:.15g}"
    return shown if shown == f"{value:.13g}" else exact


def _duration(value: timedelta) -> str:
    minutes, seconds = divmod(abs(value), timedelta(minutes=1))
    fraction = f".{seconds.microseconds:06}".rstrip(".0")
    return f"{'-' * (value < timedelta(0))}{minutes // 60:02}:{minutes % 60:02}:{seconds.seconds:02}{fraction}"


_WRITERS: dict[type, Callable[[Any], str]] = {
    str: str,
    int: str,
    float: _number,
    bool: lambda value: "true" if value else "false",
    date: str,
    datetime: str,
    time: str,
    timedelta: _duration,
}
