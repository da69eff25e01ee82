"""Builds the kinds of workbook and Office container that no library here writes."""

import io
import struct
import zipfile
from datetime import date, datetime
from typing import NamedTuple

from tests.reading.support import zipped

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
ERRORS = {"#DIV/0!": 0x07, "#N/A": 0x2A}


class Zip(NamedTuple):
    """A number that is shown with five digits."""

    value: int


def parts_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def relationships(*links):
    items = "".join(f'<Relationship Id="{id}" Type="{RELATIONSHIPS}/{kind}" Target="{to}"/>' for id, kind, to in links)
    return f"<Relationships>{items}</Relationships>"


def record(kind, body=b""):
    def number(value):
        return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + number(value // 128)

    return number(kind) + number(len(body)) + body


def wide(text):
    data = text.encode("utf-16-le")
    return struct.pack("<I", len(data) // 2) + data


def xlsb(merged=(), **sheets):
    """Each sheet is a list of rows, or a dict of them by number. `merged` has (top, bottom, left, right)."""
    strings = []

    def cell(column, value):
        style = {date: 1, datetime: 2, Zip: 3}.get(type(value), 0)
        start = struct.pack("<II", column, style)
        if isinstance(value, date):
            value = (datetime.fromisoformat(value.isoformat()) - datetime(1899, 12, 30)).total_seconds() / 86400
        if isinstance(value, Zip):
            value = value.value
        if isinstance(value, bool):
            return record(4, start + bytes([value]))
        if isinstance(value, int):
            return record(2, start + struct.pack("<i", value * 4 + 2))
        if isinstance(value, float):
            return record(5, start + struct.pack("<d", value))
        if value in ERRORS:
            return record(3, start + bytes([ERRORS[value]]))
        strings.append(value)
        return record(7, start + struct.pack("<I", len(strings) - 1))

    def sheet(rows):
        rows = rows if isinstance(rows, dict) else dict(enumerate(rows))
        size = struct.pack("<4I", 0, max(rows), 0, max(map(len, rows.values())) - 1)
        body = b"".join(
            record(0, struct.pack("<I13x", number))
            + b"".join(cell(column, value) for column, value in enumerate(row) if value is not None)
            for number, row in rows.items()
        )
        merges = b"".join(record(176, struct.pack("<4I", *span)) for span in merged)
        return record(129) + record(148, size) + record(145) + body + record(146) + merges + record(130)

    parts = {f"xl/worksheets/sheet{n}.bin": sheet(rows) for n, rows in enumerate(sheets.values())}
    listed = b"".join(
        record(156, struct.pack("<II", 0, n) + wide(f"s{n}") + wide(name)) for n, name in enumerate(sheets)
    )
    styles = b"".join(record(47, struct.pack("<HH12x", 0, format)) for format in (0, 14, 22, 164))
    formats = record(615, struct.pack("<I", 1)) + record(44, struct.pack("<H", 164) + wide("00000")) + record(616)
    texts = b"".join(record(19, b"\0" + wide(text)) for text in strings)
    links = [(f"s{n}", "worksheet", f"worksheets/sheet{n}.bin") for n in range(len(sheets))]
    links += [("a", "styles", "styles.bin"), ("b", "sharedStrings", "sharedStrings.bin")]
    return zipped(
        {
            "_rels/.rels": relationships(("a", "officeDocument", "xl/workbook.bin")),
            "xl/_rels/workbook.bin.rels": relationships(*links),
            "xl/workbook.bin": record(131) + record(143) + listed + record(144) + record(157, bytes(26)) + record(132),
            "xl/styles.bin": formats + record(617, struct.pack("<I", 4)) + styles + record(618),
            "xl/sharedStrings.bin": record(159, struct.pack("<II", len(strings), len(strings))) + texts + record(160),
            **parts,
        }
    )


def compound_file(streams):
    """Each stream is padded to 4,096 bytes, below which it would need a second table of sectors."""
    end, none = 0xFFFFFFFE, 0xFFFFFFFF

    def entry(name, kind, right, child, start, size):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBIII36xIQ", name, len(name), kind, 1, none, right, child, start, size)

    following, body, directory = [0xFFFFFFFD, end], b"", entry("Root Entry", 5, none, 1, end, 0)
    for number, (name, data) in enumerate(streams.items(), 1):
        sectors, start = max(8, -(-len(data) // 512)), len(following)
        directory += entry(name, 2, number + 1 if number < len(streams) else none, none, start, sectors * 512)
        following += [*range(start + 1, start + sectors), end]
        body += data.ljust(sectors * 512, b"\0")
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H10x", 62, 3, 0xFFFE, 9, 6)
    header += struct.pack("<9I", 1, 1, 0, 4096, end, 0, end, 0, 0)
    table = struct.pack(f"<{len(following)}I", *following)
    return header.ljust(512, b"\xff") + table.ljust(512, b"\xff") + directory.ljust(512, b"\0") + body


def ods(rows, styles="", manifest="", kind="spreadsheet"):
    """`rows` are lists of cells' XML."""
    body = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    sheet = f'<office:spreadsheet><table:table table:name="Stays">{body}</table:table></office:spreadsheet>'
    content = f"<office:automatic-styles>{styles}</office:automatic-styles><office:body>{sheet}</office:body>"
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": f"<manifest:manifest>{manifest}</manifest:manifest>",
            "content.xml": f"<office:document-content>{content}</office:document-content>",
        }
    )


def ods_cell(value, more=""):
    if value is None:
        return "<table:covered-table-cell/>"
    kind, key = {str: ("string", ""), bool: ("boolean", "boolean-"), date: ("date", "date-")}.get(
        type(value), ("float", "")
    )
    typed = f'office:value-type="{kind}"' + ("" if kind == "string" else f' office:{key}value="{str(value).lower()}"')
    return f"<table:table-cell {typed} {more}><text:p>{value}</text:p></table:table-cell>"
