"""Workbooks: xlsx, xls, xlsb and ods. Each sheet is written out as delimited text, and then read as that."""

from __future__ import annotations

import fnmatch
import io
import re
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from snowdock.columns import Kind
from snowdock.errors import Refused
from snowdock.reading.context import ReadContext
from snowdock.reading.encoding.decode import Utf8Text
from snowdock.reading.formats.csv.dialect import CsvDialect
from snowdock.reading.formats.csv.reader import CsvGrid
from snowdock.reading.formats.office import biff, ods, xlsx
from snowdock.reading.formats.office.compound_file import CompoundFile
from snowdock.reading.formats.office.display import SheetDisplay, as_displayed, check_size, pad_only_codes
from snowdock.reading.formats.office.package import OfficePackage
from snowdock.reading.formats.unsupported import ASK_FOR_A_TABLE, needs_password, refuse_other_documents
from snowdock.reading.grid import Grid, ValueKind, empty_file
from snowdock.reading.names import find_column, name_columns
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
_HEAD_ROWS = 200


class SheetGrid(CsvGrid):
    has_row_text = False

    def __init__(self, name: str, rows: Iterator[list[Any]], context: ReadContext) -> None:
        path = context.new_file()
        typed, self._has_placeholders = _write_sheet(rows, path, context)
        super().__init__(
            Utf8Text(path, 0, "utf-8", ""), context, CsvDialect(_SEPARATOR, "", "", context.options.comment or "")
        )
        del self.decisions["separator"]
        self.decisions["sheet"] = name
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
    with _refusing_corruption(struct.error, LookupError):
        path, displays = _examine(path, context)
        # From memory, so that calamine calls no Python code, in which it would take Ctrl-C for a damaged file.
        book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
    with book, _refusing_corruption():
        return [
            _read_sheet(sheet, displays.get(sheet.name, SheetDisplay()), context)
            for sheet in _choose_sheets(book, context)
        ]


def _examine(path: Path, context: ReadContext) -> tuple[Path, dict[str, SheetDisplay]]:
    """Refuses what calamine would misread. Returns the file to give it, and how each sheet is displayed."""
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if is_zip:
        with zipfile.ZipFile(path) as archive:
            package = OfficePackage(archive)
            if not package.usual_main:
                return path, ods.examine(package)
            displays = biff.examine_xlsb(package) if package.usual_main.endswith(".bin") else xlsx.examine(package)
            return package.with_usual_names(path, context.new_file()), displays
    container = CompoundFile(path.read_bytes())
    if {"workbook", "book"} & container.streams.keys():
        return path, biff.examine_xls(container)
    refuse_other_documents(container.streams)
    if "encryptioninfo" in container.streams:
        raise needs_password("workbook, or other Office document,")
    if "\x06dataspaces" in container.streams:
        cause = "the Office document is encrypted by rights management"
        raise Refused(cause, fix="Ask the sender for it without a sensitivity label that encrypts.")
    raise Refused("the file is a binary document of some Windows program, not a workbook", fix=ASK_FOR_A_TABLE)


def _read_sheet(sheet: CalamineSheet, display: SheetDisplay, context: ReadContext) -> Grid:
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    if display.padded or display.merged:
        # Both depend on the header, so the sheet's head is first read as it is, in a way that teaches nothing.
        trial = replace(context, options=replace(context.options, skip_footer=0), notices=[], learned_hints={})
        head = SheetGrid(sheet.name, islice(sheet.iter_rows(preserve_errors=True), _HEAD_ROWS), trial)
        first_column = sheet.start[1] if sheet.start else 0
        names, _ = name_columns([field.header for field in head.fields], context.table_schema)
        header_lines = head.decisions["header_lines"]
        assert isinstance(header_lines, list)
        first_row = max(header_lines, default=0)
        if display.padded:
            pad_only_codes(sheet.iter_rows(preserve_errors=True), first_row, first_column, display)
            _keep_number_columns(display, first_column, names, context)
        rows = as_displayed(rows, first_row, first_column, "".join(names[:1]), display, context.notices)
    return SheetGrid(sheet.name, rows, context)


def _keep_number_columns(display: SheetDisplay, first_column: int, names: list[str], context: ReadContext) -> None:
    """Adds no zeros for a column that holds such codes as numbers, where `00417` would not match `417`."""
    types = {column.name: column.type for column in context.table_schema.columns}
    declared = {find_column(name, names): column.type for name, column in context.options.declared.items()}
    for column, name in enumerate(names, first_column):
        kinds = {one.kind for one in (types.get(name), declared.get(name)) if one}
        if column in display.padded and kinds & {Kind.NUMBER, Kind.FLOAT}:
            del display.padded[column]
            context.notices.append(
                f'The workbook shows "{name}" with leading zeros, but the table holds it as a number, '
                "so it loads as one."
            )


@contextmanager
def _refusing_corruption(*signs: type[Exception]) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        damage = isinstance(error, (CalamineError, *signs)) or _is_rust_panic(error)
        if not (damage or is_corruption(error)):
            raise
        cause = f"the workbook is cut short or corrupt ({str(error)[:100]!r})"
        raise Refused(cause, fix="Ask the sender for it again.") from error


def _is_rust_panic(error: BaseException) -> bool:
    """calamine panics on some corrupt files. That raises a class which is not an Exception and cannot be imported."""
    return type(error).__name__ == "PanicException"


def _choose_sheets(book: CalamineWorkbook, context: ReadContext) -> Iterator[CalamineSheet]:
    def load(name: str) -> CalamineSheet:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        check_size(sheet.height * sheet.width)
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


def _write_sheet(rows: Iterator[list[Any]], path: Path, context: ReadContext) -> tuple[set[int], bool]:
    """Returns the indexes of the columns that have cells other than text, and whether any placeholder was used."""

    def error(cell: CellError) -> str:
        # The NUL makes the row a bad row, and `csv/malformed.py` then reports the spreadsheet's error.
        return "" if is_null_word(cell.value) or cell.value in context.options.null_values else "\0" + cell.value

    formatters = {**_FORMATTERS, CellError: error}
    typed: set[int] = set()
    has_placeholders = False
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
