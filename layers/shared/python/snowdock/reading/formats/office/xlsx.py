"""Searches the XML of an xlsx file's sheets. Parsing it would take longer than calamine's whole read."""

from __future__ import annotations

import re

from snowdock.errors import Refused
from snowdock.reading.formats.office.display import SheetDisplay, check_size, pads_with_zeros
from snowdock.reading.formats.office.package import OfficePackage

_PREFIX = re.compile(rb"<(\w+:|)worksheet\b")
_ADDRESS = rb"""r=["']([A-Z]{1,3})(\d+)["']"""
_FILLED_CELL = re.compile(_ADDRESS + rb"[^>/]*>")
# A sheet with no cell beyond Z599999 is within the limit, and need not be measured.
_FAR_CELL = re.compile(rb""" r=["'](?:[A-Z]{2}|[A-Z](?:[6-9]|\d\d)\d{5})""")
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]+(?!\2["'])(\d+)""")


def examine(package: OfficePackage) -> dict[str, SheetDisplay]:
    """By sheet name. Refuses a sheet so large that calamine would run out of memory, or with an unsaved formula."""
    formats = _padding_formats(package)
    parts = {link.id: link.part for link in package.links(package.main) if link.kind == "worksheet"}
    return {
        sheet.get("name", ""): _examine_sheet(package, part, formats)
        for sheet in package.elements(package.main, "sheet")
        if (part := parts.get(sheet.get("id", ""), "")) in package.parts
    }


def _padding_formats(package: OfficePackage) -> dict[bytes, str]:
    """The number formats that add leading zeros, by the number of the cell style."""
    styles = package.linked_part("styles")
    codes = {item.get("numFmtId"): item.get("formatCode", "") for item in next(package.elements(styles, "numFmts"), ())}
    codes = {number: code for number, code in codes.items() if pads_with_zeros(code)}
    used = [style.get("numFmtId") for style in next(package.elements(styles, "cellXfs"), ())] if codes else []
    return {b"%d" % index: codes[number] for index, number in enumerate(used) if number in codes}


def _examine_sheet(package: OfficePackage, part: str, formats: dict[bytes, str]) -> SheetDisplay:
    display, far = SheetDisplay(), False
    prefix = None
    for block in package.blocks(part):
        if prefix is None:
            prefix = found[1] if (found := _PREFIX.search(block)) else b""
        _check_calculated(block, prefix)
        far = far or bool(_FAR_CELL.search(block))
        for letters, first, last in _MERGED.findall(block) if b"mergeCell" in block else ():
            display.merged.append((_column(letters), int(first) - 1, int(last) - 1))
        if formats:
            style = rb"""(?=[^>]*?\bs=["'](%s)["'])""" % b"|".join(formats)
            styled = rb"<%sc\s%s[^>]*?\b%s" % (prefix, style, _FILLED_CELL.pattern)
            for style, letters, row in re.findall(styled, block):
                display.padded[_column(letters)][int(row) - 1] = formats[style]
    height = width = 0
    for block in package.blocks(part) if far else ():
        if cells := _FILLED_CELL.findall(block):
            columns, rows = map(set, zip(*cells, strict=True))
            height, width = max(height, *map(int, rows)), max(width, *(_column(letters) + 1 for letters in columns))
            check_size(height * width)
    return display


def _column(letters: bytes) -> int:
    return int(sum((letter - 64) * 26**n for n, letter in enumerate(reversed(letters)))) - 1


def _check_calculated(xml: bytes, prefix: bytes) -> None:
    """calamine would silently read a formula with no saved result as an empty cell."""
    no_value = rb"\s*(?:<Pv\s*/>|<Pv></Pv>)?\s*</Pc>"
    for formula_end in (rb"</Pf>", rb"<Pf\s[^>]*/>"):
        for formula in re.finditer((formula_end + no_value).replace(b"P", prefix), xml):
            start = xml.rfind(b"<%sc " % prefix, 0, formula.start())
            cell = xml[start : formula.start()].partition(b">")[0]
            if start >= 0 and not re.search(rb"""t=["']str["']""", cell):
                place = re.search(_ADDRESS, cell)
                fix = "Open the workbook in a spreadsheet program and save it, so that its formulas are calculated."
                line = int(place[2]) if place else None
                raise Refused("a cell has a formula with no saved result", fix=fix, line=line)
