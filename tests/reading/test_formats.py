import bz2
import gzip
import io
import lzma
import random
import tarfile
from datetime import date, datetime, time, timedelta

import pytest
import xlwt
from tests.reading.support import parquet, refusal, schema_of, table, workbook, zipped

from snowdock.reading.unpack import zstd

CSV = b"seat,guest\n11,Ida\n12,Wen\n"
ROWS = [("11", "Ida"), ("12", "Wen")]
SHEET = [["seat", "guest"], [11, "Ida"], [12, "Wen"]]


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def open_document(rows):
    def cell(value):
        typed = f'"float" office:value="{value}"' if isinstance(value, int) else '"string"'
        return f"<table:table-cell office:value-type={typed}><text:p>{value}</text:p></table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    sheet = f'<office:spreadsheet><table:table table:name="Stays">{body}</table:table></office:spreadsheet>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f"<office:document-content><office:body>{sheet}</office:body></office:document-content>",
        }
    )


def old_workbook(rows):
    book, buffer = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Stays")
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, xlwt.easyxf(num_format_str="DD/MM/YY" if type(cell) is date else "General"))
    book.save(buffer)
    return buffer.getvalue()


def test_an_xls_workbook_keeps_its_types_and_is_refused_when_cut_short():
    data = old_workbook([["Stays"], [], ["due", "price", "paid", "zip"], [date(2030, 1, 2), 0.1, True, "007"]])
    result = table(data)
    assert result.types == ["date", "number", "boolean", "text"]
    assert result.rows == [("2030-01-02", "0.1", "true", "007")]
    assert "cut short" in refusal(data[: len(data) // 2]).cause


PACKED = {
    "xls": old_workbook(SHEET),
    "ods": open_document(SHEET),
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV[:9]) + bz2.compress(CSV[9:]),
    "xz": lzma.compress(CSV),
    "zstd": zstd.compress(CSV[:9]) + zstd.compress(CSV[9:]),
    "zip": zipped({"in/": "", "in/a.csv": CSV, "in/Thumbs.db": b"\0\1", "in/_SUCCESS": "", "in/b.csv": ""}),
    "tar.gz": gzip.compress(tarred({"./a.csv": CSV, "./._a.csv": b"\0\5"})),
    "zip of gzip": zipped({"a.gz": gzip.compress(CSV)}),
    "xlsx": workbook(Stays=SHEET),
    "zip of xlsx": zipped({"a.xlsx": workbook(Stays=SHEET)}),
    "parquet": parquet("FROM (VALUES (11, 'Ida'), (12, 'Wen')) AS t(seat, guest)"),
    "json": b'[{"seat": 11, "guest": "Ida"},\n{"guest": "Wen", "seat": 12}]',
}


@pytest.mark.parametrize("data", PACKED.values(), ids=PACKED)
def test_content_decides_the_format_and_a_cut_file_is_refused(data):
    assert table(data, name="misleading.txt.gz").rows == ROWS
    assert "cut short" in refusal(data[:-9]).cause


def test_a_tar_file_cut_between_members_is_refused():
    assert "cut short" in refusal(tarred({"a.csv": CSV, "b.csv": CSV})[:1024]).cause


def test_members_load_together_and_share_types():
    result = table(zipped({"b.csv": "guest;seat;paid\nEve;007;true\n", "a.csv": CSV}))
    assert result.rows == [("11", "Ida", None), ("12", "Wen", None), ("007", "Eve", "true")]


def test_one_bad_member_refuses_the_archive():
    error = refusal(zipped({"a.csv": CSV, "b.csv": CSV + b"13\n"}))
    assert (error.line, "b.csv" in error.cause) == (4, True)
    with_readme = zipped({"a.csv": CSV, "readme.txt": "About\nthis export\n"})
    assert "--members" in refusal(with_readme).fix
    assert table(with_readme, members="*.csv").rows == ROWS


def test_a_members_name_never_decides_where_a_file_is_written(tmp_path):
    names = [f"{tmp_path}/absolute.csv", "../" * 9 + f"{tmp_path}/relative.csv"]
    for pack in (zipped, tarred):
        assert table(pack(dict.fromkeys(names, CSV))).rows == ROWS * 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n \n", "empty"),
        (zipped({}), "empty"),
        (b"\n<html>\n<title>Sign in</title></html>", "HTML"),
        (b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>', "XML"),
        (b"%PDF-1.7\n", "PDF"),
        (random.Random(1).randbytes(5000), "binary"),
        (bytes(5000), "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_not_a_table_is_refused_with_what_it_is(data, cause):
    assert cause in refusal(data).cause


def test_prose_is_one_row_exactly_as_written():
    prose = ' Agent: Hello, "Zoë".\r\n\r\nCaller: 12\n'
    assert table(prose.encode("utf-16"), format="text").rows == [(prose,)]


def test_json_values_arrive_exactly():
    result = table(
        '{"n": 12345678901234567.89, "big": 123456789012345678901, "e": 12E3, "s": "7", "mix": 1.10, "t": " a "}\n'
        '{"n": 0.1, "s": "8", "mix": "x", "t": "", "on": "2030-02-03", "ok": true, "none": null}'
    )
    assert result.rows == [
        ("12345678901234567.89", "123456789012345678901", "12000", "7", "1.10", " a ", None, None, None),
        ("0.10", None, None, "8", "x", "", "2030-02-03", "true", None),
    ]
    assert result.types == ["number"] * 3 + ["text"] * 3 + ["date", "boolean", "untyped"]


def test_json_nesting_that_comes_late_makes_the_whole_column_variant():
    result = table('{"v": "a"}\n' * 3000 + '{"v": {"w": [1, null]}}\n')
    assert (result.types, result.rows[0], result.rows[-1]) == (["variant"], ("a",), ({"w": [1, None]},))
    assert table('{"v": "a"}', schema_of(v="variant")).rows == [("a",)]
    assert table('{"v": [12345678901234567.890]}', schema_of(v="text")).rows == [("[12345678901234567.890]",)]


def test_json_records_under_a_key():
    document = '{"page": {"n": 1}, "result": {"items": [{"a": 1}, {"a": 2}], "more": false}}'
    assert table(document, records="result.items").rows == [("1",), ("2",)]
    assert "--records" in refusal(document, records="data").fix
    assert "--records" in table('{"data": [{"a": 1}]}').reading.notices[0]
    assert table("[]").rows == []


@pytest.mark.parametrize(
    "line",
    [
        b'{"a": 1, "a": 2}',
        b'{"a": {"b": 1, "b": 2}}',
        b'{"a": NaN}',
        b"7",
        b'{"a": "\\ud800"}',
        b'{"a": 1,',
        b"oops",
        b'{"a": "\xff"}',
        b'{"a": "x"}',
    ],
)
def test_a_bad_line_of_json_is_a_bad_row(line):
    data = '{"a": 1, "b": "Zoë"}\n\n'.encode() + line + b'\n{"a": 3}\n'
    table_schema = schema_of(a="integer")
    assert refusal(data, table_schema).line == 3
    result = table(data, table_schema, max_bad_rows=1)
    assert ([row[0] for row in result.rows], result.rejects[0][0]) == (["1", "3"], 3)


def test_a_broken_json_array_is_never_partly_loaded():
    assert refusal('[{"a": 1},\n{"a": 2},\n]', max_bad_rows=5).line == 3


def test_workbook_cells_keep_their_types():
    cells = [
        0.1 + 0.2,
        1234567890123456,
        "12",
        True,
        date(2030, 2, 3),
        datetime(2030, 2, 3, 4, 5),
        time(4, 5),
        timedelta(hours=30),
        "a\nb\tc",
    ]
    result = table(workbook(Data=[list("abcdefghi"), cells]))
    assert result.rows == [
        (
            "0.3",
            "1234567890123456",
            "12",
            "true",
            "2030-02-03",
            "2030-02-03 04:05:00",
            "04:05:00",
            "30:00:00",
            "a\nb\tc",
        )
    ]
    assert result.types == ["number", "number", "text", "boolean", "date", "timestamp", "time", "text", "text"]


def test_titles_totals_and_footnotes_are_skipped_in_a_sheet():
    rows = [[], [None, "Stays"], [], *([None, *row] for row in SHEET), [None, 23, "Total"], [], [None, "Source: desk"]]
    result = table(workbook(Stays=rows))
    assert (result.rows, result.skipped) == (ROWS, [(2, "title"), (7, "totals"), (9, "footnote")])


def test_error_cells_and_formulas_with_no_result_are_never_ignored():
    error = refusal(workbook(Stays=[*SHEET, [13, "two\nlines"], ["#DIV/0!", "Eve"]]))
    assert (error.line, error.column, "#DIV/0!" in error.cause) == (5, "seat", True)
    assert table(workbook(Stays=[*SHEET, ["#N/A", "Eve"]])).rows[-1] == (None, "Eve")
    assert refusal(workbook(Stays=[*SHEET, ["=A3+1", "Eve"]])).line == 4


def test_sheets_are_combined_only_on_request():
    both = workbook(May=SHEET, June=SHEET[:2])
    assert "--sheet" in refusal(both).fix
    assert table(both, sheet="june").rows == ROWS[:1]
    assert table(both, sheet="*").rows == ROWS + ROWS[:1]
    assert "'May', 'June'" in refusal(both, sheet="July").fix
    assert table(workbook(Cover=[["These figures are not final."]], May=SHEET)).rows == ROWS
    assert (
        table(workbook(lambda book: setattr(book["Lists"], "sheet_state", "hidden"), May=SHEET, Lists=SHEET)).rows
        == ROWS
    )


def test_parquet_types_are_kept_and_checked_against_the_table():
    data = parquet(
        "SELECT '1' AS a, 0.1::FLOAT AS b, 1.25 AS c, {'k': [1]} AS d, 'x'::BLOB AS e, NULL::DATE AS f, "
        "'2030-02-03 04:05:06.123456789'::TIMESTAMP_NS AS g, 9223372036854775807 AS h"
    )
    result = table(data)
    assert result.rows == [
        ("1", "0.1", "1.25", {"k": [1]}, "x", None, "2030-02-03 04:05:06.123456789", "9223372036854775807")
    ]
    assert result.types == ["text", "float", "number", "variant", "binary", "date", "timestamp", "number"]
    assert table(data, schema_of(a="integer", c="text")).types[:3] == ["number", "float", "text"]
    assert refusal(data, columns={"c": "number(9,1)"}).column == "c"


@pytest.mark.parametrize("rows", [1, 100_000])
def test_json_keys_that_differ_in_case_are_one_column_unless_a_record_has_both(rows):
    text = '{"Seat":1}\n' * rows + '{"seat":2}\n{"SEAT":3}\n'
    result = table(text)
    assert (result.names, result.rows[-3:]) == (["seat"], [("1",), ("2",), ("3",)])
    result = table('{"t":[0]}\n{"T":1}\n' * rows + '{"t":[2],"T":3}\n')
    assert (result.names, result.types) == (["t", "t_2"], ["variant", "number"])
    assert result.rows[-3:] == [([0], None), (None, "1"), ([2], "3")]


def test_json_keys_that_once_shared_a_record_stay_separate_columns():
    table_schema = table('{"t":1,"T":2}').table_schema
    assert table('{"T":4,"t":3}', table_schema).names == ["t_2", "t"]
    assert table('{"T":4}', table_schema).names == ["t_2"]
    assert table('{"t":3}\n{"T":4}', table_schema).rows == [("3", None), (None, "4")]
    assert table('{"T":4,"t":3}', table('{"t":1}').table_schema).names == ["t_2", "t"]
