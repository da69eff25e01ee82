"""Finds the merged cells and the leading zeros of an ods file. Its XML is parsed only if it may have either."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element

from snowdock.reading import limits
from snowdock.reading.formats.office.display import SheetDisplay, check_size, pads_with_zeros
from snowdock.reading.formats.office.elements import parse_elements
from snowdock.reading.formats.office.package import OfficePackage
from snowdock.reading.formats.unsupported import needs_password

_WORTH_PARSING = re.compile(rb'(?:number-rows-spanned|min-integer-digits)="(?![01]")')


def examine(package: OfficePackage) -> dict[str, SheetDisplay]:
    """By sheet name. Refuses a workbook with a password."""
    if any(True for _ in package.elements("meta-inf/manifest.xml", "encryption-data")):
        raise needs_password("workbook")
    parts = [part for part in ("styles.xml", "content.xml") if part in package.parts]
    if not any(_WORTH_PARSING.search(block) for part in parts for block in package.blocks(part)):
        return {}
    codes: dict[str, str] = {}  # by the name of a number style, or of a cell style that uses it
    displays: dict[str, SheetDisplay] = {}
    display, row, column_styles = SheetDisplay(), 0, list[str]()
    for part in parts:
        with package.archive.open(package.parts[part]) as file:
            for element in parse_elements(file):
                tag, facts = element.tag, element.attrib
                if tag == "number-style" and pads_with_zeros(code := _number_format(element)):
                    codes[facts["name"]] = code
                elif tag == "style" and (used := facts.get("data-style-name", facts.get("parent-style-name"))) in codes:
                    codes[facts["name"]] = codes[used]
                elif tag == "table-column":
                    count = min(int(facts.get("number-columns-repeated", 1)), limits.MAX_COLUMNS)
                    column_styles += [facts.get("default-cell-style-name", "")] * count
                elif tag == "table-row":
                    rows = range(row, row := row + int(facts.get("number-rows-repeated", 1)))
                    _examine_row(element, rows, codes, column_styles, display)
                    element.clear()
                elif tag == "table":
                    displays[facts.get("name", "")] = display
                    display, row, column_styles = SheetDisplay(), 0, []
    return displays


def _examine_row(row: Element, rows: range, codes: dict[str, str], styles: list[str], display: SheetDisplay) -> None:
    end = 0
    for facts in (cell.attrib for cell in row):
        columns = range(end, end := end + int(facts.get("number-columns-repeated", 1)))
        if (span := int(facts.get("number-rows-spanned", 1))) > 1:
            display.merged.append((columns.start, rows.start, rows.start + span - 1))
        if "value" in facts:
            check_size(rows.stop * end)
            for column in columns:
                if code := codes.get(facts.get("style-name") or "".join(styles[column : column + 1])):
                    display.padded[column] |= dict.fromkeys(rows, code)


def _number_format(style: Element) -> str:
    """The style as Excel would write it. What is not a whole number or a text gives `?`."""
    code = ""
    for piece in style:
        facts = piece.attrib
        if piece.tag == "text":
            code += f'"{piece.text or ""}"'
        elif piece.tag == "number" and facts.get("decimal-places", "0") == "0" and "grouping" not in facts:
            digits = ["0"] * min(int(facts.get("min-integer-digits", 1)), 38)
            for inner in sorted(piece, key=lambda inner: int(inner.attrib["position"]), reverse=True):
                digits.insert(max(0, len(digits) - int(inner.attrib["position"])), f'"{inner.text or ""}"')
            code += "".join(digits)
        elif piece.tag not in ("text-properties", "map"):
            code += "?"
    return code
