import io
import re
import struct
from datetime import date, datetime

import pytest
import xlwt
from tests.reading.support import refusal, table, workbook, zipped
from tests.reading.workbooks import Zip, compound_file, ods, ods_cell, parts_of, xlsb

SHEET = [["guest", "due"], ["Ida", date(2030, 1, 2)], ["Wen", date(2030, 3, 4)]]
ROWS = [("Ida", "2030-01-02"), ("Wen", "2030-03-04")]


def test_xlsb_cells_keep_their_types():
    cells = [-7, 0.1, "007", "Zoë 🙂", True, date(2030, 2, 3), datetime(2030, 2, 3, 4, 30)]
    result = table(xlsb(Data=[list("abcdefg"), cells]))
    assert result.rows == [("-7", "0.1", "007", "Zoë 🙂", "true", "2030-02-03", "2030-02-03 04:30:00")]
    assert result.types == ["number", "number", "text", "text", "boolean", "date", "timestamp"]


def test_xlsb_errors_are_null_or_bad_rows():
    assert table(xlsb(Data=[*SHEET, ["Eve", "#N/A"]])).rows == [*ROWS, ("Eve", None)]
    error = refusal(xlsb(Data=[*SHEET, ["Eve", "#DIV/0!"], SHEET[1]]))
    assert (error.line, "#DIV/0!" in error.cause) == (4, True)


def test_xlsb_sheets_are_combined_only_on_request():
    both = xlsb(May=SHEET, June=SHEET[:2])
    assert "--sheet" in refusal(both).fix
    assert (table(both, sheet="June").rows, table(both, sheet="*").rows) == (ROWS[:1], ROWS + ROWS[:1])


def test_xlsb_is_refused_when_cut_short_or_too_large():
    assert "cut short" in refusal(xlsb(Data=SHEET)[:-9]).cause
    assert "limit" in refusal(xlsb(Data={0: ["a"], 1_048_575: [None] * 16_383 + [1]})).cause


def test_ods_cells_keep_their_types():
    result = table(ods([map(ods_cell, "abcd"), map(ods_cell, [0.1, "007", True, date(2030, 2, 3)])]))
    assert (result.rows, result.types) == (
        [("0.1", "007", "true", "2030-02-03")],
        ["number", "text", "boolean", "date"],
    )


def renamed(parts, change):
    return {change(name): data for name, data in parts.items()}


def moved(parts, *changes):
    """Renames parts, and the references to them."""
    for old, new in changes:
        parts = {name.replace(old, new): data.replace(old.encode(), new.encode()) for name, data in parts.items()}
    return parts


def prefixed(parts):
    sheets = {name: data for name, data in parts.items() if re.fullmatch(r"xl/.*\.xml", name) and "theme" not in name}
    return parts | {
        n: re.sub(rb"<(/?)(\w)", rb"<\1x:\2", xml).replace(b"xmlns=", b"xmlns:x=") for n, xml in sheets.items()
    }


STRICT = [
    ("schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"),
    ("schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument"),
]
UNUSUAL = {
    "backslashes": lambda parts: renamed(parts, lambda name: name.replace("/", "\\")),
    "capitals": lambda parts: renamed(parts, str.upper),
    "leading slash": lambda parts: renamed(parts, "/{}".format),
    "another workbook part": lambda parts: moved(parts, ("workbook.", "book2.")),
    "another folder": lambda parts: moved(parts, ("xl/", "content/")),
    "no folder": lambda parts: moved(parts, ("xl/", "")),
    "sheets elsewhere": lambda parts: moved(parts, ("worksheets/", "tabs/")),
    "styles and strings elsewhere": lambda parts: moved(parts, ("styles.", "a/looks."), ("sharedStrings.", "words.")),
    "no root relationships": lambda parts: {name: data for name, data in parts.items() if name != "_rels/.rels"},
    "strict": lambda parts: moved(parts, *STRICT),
    "prefixed": prefixed,
}


@pytest.mark.parametrize("change", UNUSUAL.values(), ids=UNUSUAL)
def test_a_workbook_with_unusual_parts_is_read_and_checked(change):
    def unusual(data):
        return zipped(change(parts_of(data)))

    for build in (workbook, xlsb):
        assert table(unusual(build(Stays=SHEET))).rows == ROWS
    error = refusal(unusual(workbook(Stays=[*SHEET, ["Eve", "=B3+1"]])))
    assert (error.line, "formula" in error.cause) == (4, True)
    assert "limit" in refusal(unusual(workbook(lambda book: book.active.cell(3000, 9000, 1), Stays=SHEET))).cause


def test_only_the_content_types_may_say_where_the_workbook_is():
    parts = moved(parts_of(workbook(Stays=SHEET)), ("xl/", "content/"))
    del parts["_rels/.rels"]
    assert table(zipped(parts)).rows == ROWS


def test_a_shared_formula_with_no_result_is_refused():
    parts = moved(parts_of(workbook(Stays=[*SHEET, ["Eve", "=B3"]])), ("<f>B3</f>", '<f t="shared" si="0"/>\n'))
    assert "formula" in refusal(zipped(parts)).cause


def with_zip_field(data, offset, value):
    """Sets the flags (8) or the compression method (10) of every entry."""
    data = bytearray(data)
    for entry in re.finditer(b"PK\x01\x02", data):
        struct.pack_into("<H", data, entry.start() + offset, value)
    return bytes(data)


def xls_with_password(method):
    start = struct.pack("<4H12x", 0x809, 16, 0x600, 5)
    return compound_file({"Workbook": start + struct.pack("<3H", 0x2F, 6, method) + b"\x93\x11\x52\x07" * 99})


UNREADABLE = {
    "xlsx or xlsb": (compound_file({"EncryptionInfo": b"\4\0\4\0", "EncryptedPackage": b"?"}), "password"),
    "xls with RC4": (xls_with_password(1), "password"),
    "xls with XOR": (xls_with_password(0), "password"),
    "ods": (ods([], manifest="<manifest:file-entry><manifest:encryption-data/></manifest:file-entry>"), "password"),
    "zip": (with_zip_field(zipped({"a.csv": "a\n1\n"}), 8, 1), "password"),
    "xlsx as a zip": (with_zip_field(workbook(Stays=SHEET), 8, 1), "password"),
    "label": (compound_file({"\x06DataSpaces": b"", "EncryptedPackage": b"?"}), "rights management"),
    "Deflate64": (with_zip_field(zipped({"a.csv": "a\n1\n"}), 10, 9), "Deflate64"),
    "doc": (compound_file({"1Table": b"", "WordDocument": b""}), "Word"),
    "ppt": (compound_file({"PowerPoint Document": b""}), "PowerPoint"),
    "msg": (compound_file({"__properties_version1.0": b""}), "Outlook"),
    "other": (compound_file({"Contents": b""}), "not a workbook"),
    "docx": (zipped({"word\\document.xml": "<document/>"}), "Word"),
    "odt": (ods([], kind="text"), "OpenDocument text"),
}


@pytest.mark.parametrize(("data", "word"), UNREADABLE.values(), ids=UNREADABLE)
def test_a_sound_file_that_cannot_be_read_is_not_called_corrupt(data, word):
    cause = refusal(data).cause
    assert word in cause
    assert "corrupt" not in cause


def shown_as(number_format, *values):
    def change(book):
        for (cell,) in book.active["B2:B9"]:
            cell.number_format = number_format

    return workbook(change, Data=[["guest", "code"], *(["Ida", value] for value in values)])


@pytest.mark.parametrize(
    ("number_format", "values", "shown"),
    [
        ("00000", [417, 90210, 123456], ["00417", "90210", "123456"]),
        ("000\\-00\\-0000", [12345678], ["012-34-5678"]),
        ('"INV-"0000', [7], ["7"]),
        ('0"."00', [1250], ["1250"]),
        ("0\\.000", [1250], ["1250"]),
        ("000\\-", [125], ["125"]),
        ("00", [5], ["5"]),
        ('000" kg"', [5], ["5"]),
        ("000", [12, -7], ["12", "-7"]),
        ("000", [12, 1.5], ["12.0", "1.5"]),
        ("[<=99999]00000;00000\\-0000", [417, 4171234], ["00417", "00417-1234"]),
        ("00000", [1.5, -4.5], ["1.5", "-4.5"]),
        ("#,##0", [1417], ["1417"]),
        ("00.00", [4], ["4"]),
        ("0_);(0)", [4], ["4"]),
    ],
)
def test_a_format_that_adds_leading_zeros_makes_a_code(number_format, values, shown):
    assert [row[1] for row in table(shown_as(number_format, *values)).rows] == shown


@pytest.mark.parametrize("header", [["zip", "code"], ["#", "code"], ["Code #", "Code"]])
def test_no_zeros_are_added_in_a_column_that_the_table_holds_as_numbers(header):
    def pad(book):
        book.active["A2"].number_format = book.active["B2"].number_format = "00000"

    table_schema = table(workbook(Data=[header, [417, "x"]])).table_schema
    for _ in range(2):
        result = table(workbook(pad, Data=[header, [417, 5]]), table_schema)
        assert (result.rows, "leading zeros" in result.reading.notices[0]) == ([("417", "00005")], True)
        table_schema = result.table_schema


def displayed_xlsx():
    def change(book):
        book.active.merge_cells("B3:B4")
        book.active["C3"].number_format = "00000"

    return workbook(change, Data=[[], [None, "floor", "zip"], [None, "top", 417], [None, None, 90210]])


def displayed_xls():
    book, buffer = xlwt.Workbook(), io.BytesIO()
    sheet, code = book.add_sheet("Data"), xlwt.easyxf(num_format_str="00000")
    sheet.write_merge(2, 3, 1, 1, "top")
    for cell in [(1, 1, "floor"), (1, 2, "zip"), (2, 2, 417, code), (3, 2, 90210, code)]:
        sheet.write(*cell)
    book.save(buffer)
    return buffer.getvalue()


def displayed_xlsb():
    return xlsb([(2, 3, 1, 1)], Data={1: [None, "floor", "zip"], 2: [None, "top", Zip(417)], 3: [None, None, 90210]})


def displayed_ods():
    styles = (
        '<number:number-style style:name="N1"><number:number number:min-integer-digits="5"/></number:number-style>'
        '<style:style style:name="ce1" style:data-style-name="N1"/>'
    )
    first = [ods_cell("top", 'table:number-rows-spanned="2"'), ods_cell(417, 'table:style-name="ce1"')]
    return ods([map(ods_cell, ["floor", "zip"]), first, map(ods_cell, [None, 90210])], styles)


@pytest.mark.parametrize("build", [displayed_xlsx, displayed_xls, displayed_xlsb, displayed_ods])
def test_each_format_gives_merged_labels_and_leading_zeros_as_shown(build):
    assert table(build()).rows == [("top", "00417"), ("top", "90210")]


def merging(*ranges):
    return lambda book: [book.active.merge_cells(cells) for cells in ranges]


def test_a_merged_amount_is_not_counted_twice():
    rows = [["order", "item", "postage"], [71, "pen", 5], [None, "ink", None], [72, "pad", 3]]
    result = table(workbook(merging("A2:A3", "C2:C3"), Data=rows))
    assert result.rows == [("71", "pen", "5"), ("71", "ink", None), ("72", "pad", "3")]
    assert "merged" in result.reading.notices[0]


@pytest.mark.parametrize("amount", [100, "1,200.50", "(1 200,50 €)", "USD 12", "R$ 5", "12 kg", "1.5e3", "1:30"])
@pytest.mark.parametrize("column", "AB")
def test_what_may_be_an_amount_is_not_repeated(amount, column):
    def change(book):
        book.active[f"{column}2"] = amount
        book.active[f"{column}2"].number_format = "00000"
        book.active.merge_cells(f"{column}2:{column}3")

    result = table(workbook(change, Data=[["fee", "tax", "item"], [1, 2, "pen"], [3, 4, "ink"]]), types="text")
    assert (result.rows[1]["AB".index(column)], "merged" in result.reading.notices[0]) == (None, True)


@pytest.mark.parametrize("label", ["Q1", "Room 12", "INV-0007", "2030-01-02", "12 High Street"])
def test_a_merged_label_with_digits_is_repeated(label):
    result = table(workbook(merging("B2:B3"), Data=[["item", "group"], ["pen", label], ["ink", None]]))
    assert result.rows == [("pen", label), ("ink", label)]


def test_merged_titles_headings_and_notes_add_no_values():
    rows = [
        ["Stays"],
        [],
        ["guest", "May", None],
        [None, "in", "out"],
        ["Ida", 1, 2],
        ["Wen", 7, 9],
        [],
        ["Source: desk"],
    ]
    result = table(workbook(merging("A1:C2", "A3:A4", "B3:C3", "A8:C9"), Data=rows))
    assert (result.names, result.rows) == (["guest", "may_in", "may_out"], [("Ida", "1", "2"), ("Wen", "7", "9")])
