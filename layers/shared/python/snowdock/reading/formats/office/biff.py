"""Reads the binary records of xls and xlsb. A sheet's cells are gone through only if there is something to find."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

from snowdock.reading import limits
from snowdock.reading.formats.office.compound_file import CompoundFile
from snowdock.reading.formats.office.display import SheetDisplay, check_size, pads_with_zeros
from snowdock.reading.formats.office.package import OfficePackage
from snowdock.reading.formats.unsupported import needs_password

# The record types of [MS-XLS].
_END, _FILE_PASS, _SHEET, _FORMAT, _STYLE, _SEVERAL_NUMBERS = 0x0A, 0x2F, 0x85, 0x41E, 0xE0, 0xBD
_MERGED = 0xE5
_NUMBERS = (0x06, 0x203, 0x27E)
_EXCEL_97 = b"\x00\x06"
# Those of [MS-XLSB].
_B_ROW, _B_SIZE, _B_SHEET, _B_FORMAT, _B_STYLE, _B_CELL_STYLES = 0, 148, 156, 44, 47, 617
_B_MERGED = 176
_B_MERGED_START = b"\xb0\x01\x10"
_B_FILLED_CELLS = range(2, 12)

Records = Iterator[tuple[int, bytes]]


def examine_xls(container: CompoundFile) -> dict[str, SheetDisplay]:
    """By sheet name. Refuses a workbook with a password."""
    data = container.stream("workbook" if "workbook" in container.streams else "book")
    codes, styles, starts = {}, [], {}
    for kind, body in _xls_records(data, 0):
        if kind == _FILE_PASS:
            raise needs_password("workbook")
        if kind == _STYLE:
            styles.append(body[2:4])
        elif kind == _FORMAT and data[4:6] == _EXCEL_97:
            codes[body[:2]] = _xls_text(body[4:])
        elif kind == _SHEET and data[4:6] == _EXCEL_97:
            starts[_xls_text(body[7:])] = int.from_bytes(body[:4], "little")
    formats = _padding_formats(codes, styles)
    displays = {name: SheetDisplay() for name in starts}
    for name, start in starts.items() if formats or _may_have_xls_merges(data) else ():
        for kind, body in _xls_records(data, start):
            if kind == _MERGED:
                spans = struct.iter_unpack("<4H", body[2:])
                displays[name].merged += [(column, top, bottom) for top, bottom, column, _ in spans if bottom > top]
            elif formats and (kind in _NUMBERS or kind == _SEVERAL_NUMBERS):
                row, first = struct.unpack_from("<HH", body)
                for column, offset in enumerate(range(4, len(body) - 2, 6) if kind == _SEVERAL_NUMBERS else [4], first):
                    if code := formats.get(body[offset : offset + 2]):
                        displays[name].padded[column][row] = code
    return displays


def _may_have_xls_merges(data: bytes) -> bool:
    """Looks for the record's type, followed by a size that fits its count."""
    found = (struct.unpack("<HH", match[1]) for match in re.finditer(rb"\xe5\0(?=(....))", data, re.DOTALL))
    return any(size == 2 + 8 * count for size, count in found)


def _padding_formats(codes: dict[bytes, str], styles: list[bytes]) -> dict[bytes, str]:
    """The number formats that add leading zeros, by the number of the cell style as a cell's record has it."""
    codes = {number: code for number, code in codes.items() if pads_with_zeros(code)}
    return {struct.pack("<H", index): codes[number] for index, number in enumerate(styles) if number in codes}


def _xls_records(data: bytes, position: int) -> Records:
    while position + 4 <= len(data):
        kind, size = struct.unpack_from("<HH", data, position)
        if kind == _END:
            return
        position += 4 + size
        yield kind, data[position - size : position]


def _xls_text(data: bytes) -> str:
    return data[1:].decode("utf-16-le" if data[0] & 1 else "latin-1", "replace")


def examine_xlsb(package: OfficePackage) -> dict[str, SheetDisplay]:
    """By sheet name. Refuses a sheet so large that calamine would run out of memory."""
    codes: dict[bytes, str] = {}
    styles: list[bytes] = []
    for kind, body in _xlsb_records(package, package.linked_part("styles")):
        if kind == _B_FORMAT:
            codes[body[:2]] = _xlsb_text(body[2:])
        elif kind == _B_CELL_STYLES:
            styles.clear()  # those so far were named styles, to which cells do not refer
        elif kind == _B_STYLE:
            styles.append(body[2:4])
    formats = _padding_formats(codes, styles)
    parts = {link.id: link.part for link in package.links(package.main) if link.kind == "worksheet"}
    displays = {}
    for kind, body in _xlsb_records(package, package.main):
        if kind == _B_SHEET and (link := _xlsb_text(body[8:])) in parts:
            name = _xlsb_text(body[12 + 2 * len(link) :])
            has_merges = any(_B_MERGED_START in block for block in package.blocks(parts[link]))
            displays[name] = _examine_xlsb_sheet(_xlsb_records(package, parts[link]), formats, has_merges)
    return displays


def _examine_xlsb_sheet(records: Records, formats: dict[bytes, str], has_merges: bool) -> SheetDisplay:
    display, row, width = SheetDisplay(), 0, 0
    for kind, body in records:
        if kind == _B_SIZE and not (formats or has_merges):
            last_row, last_column = struct.unpack("<4xI4xI", body)
            if (last_row + 1) * (last_column + 1) <= limits.MAX_WORKBOOK_CELLS:
                break
        elif kind == _B_MERGED:
            top, bottom, column = struct.unpack_from("<3I", body)
            display.merged += [(column, top, bottom)] if bottom > top else []
        elif kind == _B_ROW:
            (row,) = struct.unpack_from("<I", body)
        elif kind in _B_FILLED_CELLS:
            column, style = struct.unpack_from("<I2s", body)
            width = max(width, column + 1)
            check_size((row + 1) * width)
            if style in formats:
                display.padded[column][row] = formats[style]
    return display


def _xlsb_records(package: OfficePackage, part: str) -> Records:
    if part not in package.parts:
        return
    with package.archive.open(package.parts[part]) as file:

        def number() -> int:
            value = 0
            for shift in range(0, 28, 7):
                byte = file.read(1)[0]
                value |= (byte & 127) << shift
                if byte < 128:
                    break
            return value

        while file.peek(1):  # type: ignore[attr-defined]
            kind = number()
            yield kind, file.read(number())


def _xlsb_text(data: bytes) -> str:
    return data[4 : 4 + 2 * int.from_bytes(data[:4], "little")].decode("utf-16-le", "replace")
