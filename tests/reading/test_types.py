import pytest
from tests.reading.support import MANY, column, lines, parquet, refusal, schema_of, table, workbook

from snowdock.columns import Column, ColumnType, Kind, TableSchema

TYPED = [
    (["7", "-8", " 9 ", "", "NULL", "N/A", "\\N"], "number", ["7", "-8", "9", None, None, None, None]),
    (["1.5", "2.25", ".5", "+1.5"], "number", ["1.50", "2.25", "0.50", "1.50"]),
    (["9" * 38], "number", ["9" * 38]),
    (["1,234,567", "8"], "number", ["1234567", "8"]),
    (["1,250", "0.5"], "number", ["1250.0", "0.5"]),
    (["1,250", "0,5"], "number", ["1.25", "0.50"]),
    (["12,34,567.8"], "number", ["1234567.8"]),
    (["1 234,5", "2\xa0000,0", "1'000"], "number", ["1234.5", "2000.0", "1000.0"]),
    (["(7.25)", "3.50-", "−1.00", "2"], "number", ["-7.25", "-3.50", "-1.00", "2.00"]),
    (["2.5e-3", "1E+2"], "number", ["0.0025", "100.0000"]),
    (["0.123456789012345", "8.1234567890123e-05"], "number", ["0.123456789012345", "0.000081234567890123"]),
    (["-2.50e1", "1e-2", "+.5E+1", "-0e+0"], "number", ["-25.00", "0.01", "5.00", "0.00"]),
    (["1,30", "2,10"], "number", ["1.30", "2.10"]),
    (["12,5", "3,7"], "number", ["12.5", "3.7"]),
    (["1,3", "-2,10"], "number", ["1.30", "-2.10"]),
    (["1,3", "2,05"], "number", ["1.30", "2.05"]),
    (["1,3", "1.002,10"], "number", ["1.30", "1002.10"]),
    (["1,379.5", "\xa0"], "number", ["1379.5", None]),
    (["word", "\xa0"], "text", ["word", None]),
    (["1.5e+300", "0.30000000000000004", "0.10000000000000001"], "float", ["1.5e+300", "0.30000000000000004", "0.1"]),
    (["1.5e+300", "2"], "float", ["1.5e+300", "2.0"]),
    (["True", "FALSE", "null"], "boolean", ["true", "false", None]),
    (["2030-02-03", "2030/2/4", "5 March 2030"], "date", ["2030-02-03", "2030-02-04", "2030-03-05"]),
    (["Mar 5, 2030", "06-MAY-2030"], "date", ["2030-03-05", "2030-05-06"]),
    (["02.03.2030", "13.03.2030"], "date", ["2030-03-02", "2030-03-13"]),
    (["01/01/2030", "02/02/2030"], "date", ["2030-01-01", "2030-02-02"]),
    (["2/13/2030 1:05 PM", "2/3/2030"], "timestamp", ["2030-02-13 13:05:00", "2030-02-03 00:00:00"]),
    (["13/2/2030 01:05:06.250"], "timestamp", ["2030-02-13 01:05:06.25"]),
    (["2030-02-03T04:05:06.123456789"], "timestamp", ["2030-02-03 04:05:06.123456789"]),
    (["0001-01-01T00:00:00.0000000"], "timestamp", ["0001-01-01 00:00:00"]),
    (["2030-02-03 04:05:06.1234567 -02:00"], "timestamp_tz", ["2030-02-03 06:05:06.1234567+00"]),
    (
        ["2030-02-03T04:05+0100", "Sun, 03 Feb 2030 04:05:00 GMT"],
        "timestamp_tz",
        ["2030-02-03 03:05:00+00", "2030-02-03 04:05:00+00"],
    ),
    (["04:05:06", "1:02 pm"], "time", ["04:05:06", "13:02:00"]),
    (["", "NULL"], "untyped", [None, None]),
]
KEPT_AS_TEXT = [
    ["1", "007"], ["1", "+44"], ["1", "1_000"], ["1", "0x1F"], ["1", "3E5"], ["1", "１２"], ["1", "5."], ["1", "-"],
    ["1", "NaN"], ["9" * 39], ["1" * 30, "0." + "1" * 20], ["1.5e+400"], ["1.5e-400"], ["1.2345678901234567891e+300"],
    ["$5.00", "$6.00"], ["5%", "6%"], ["1,250", "2,500"], ["1.5", "2,5"], ["(555)", "(556)"], ["555 123 456"],
    ["10.100.200.100"], ["Y", "N"], ["NA", "NA"], ["05:30", "12:45"], ["25:00:00"], ["2030.1.5"],
    ["02/03/30", "13/03/30"],
    ["02/03/2030"], ["13/02/2030", "02/13/2030"], ["2030-02-03", "2030-02-30"], ["2030-02-03", "0000-00-00"],
    ["2030-02-03", "infinity"], ["2030-02-03", "12030-02-03"], ["2030-02-03 01:00:00", "2030-02-03 24:00:00"],
    ["2030-02-03 01:00:00", "2030-02-03 01:00:00+02"], ["2030-02-03 01:00:00.1234567891"],
    ["9999-12-31 00:00:00.123456789"], ["1,3", "1,30"], ["1,30", "2,4"], ["1,2", "2,3"], ["3", "2,10"], ["4,15"],
    ["1.5e+300", "9007199254740993"], ["1.5e+300", "0.12345678901234567"], ["10.20.30"], ["10:20:30:40"],
    ["2030-02-03-05:00"], ["2030-02-03 04.05"], ["03-FEB-30 04.05.06.000000 PM"],
]  # fmt: skip


@pytest.mark.parametrize(("cells", "kind", "values"), TYPED, ids=[str(case[0]) for case in TYPED])
def test_a_column_gets_the_type_that_holds_every_value(cells, kind, values):
    found, typed = column(*cells)
    assert (found, [v.rstrip("0") if v and "." in v else v for v in typed]) == (
        kind,
        [v.rstrip("0") if v and "." in v else v for v in values],
    )


@pytest.mark.parametrize("cells", KEPT_AS_TEXT, ids=str)
def test_values_that_cannot_be_cast_without_loss_stay_text(cells):
    assert column(*cells) == ("text", cells)


@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        *((cells[0], cells[1]) for cells in KEPT_AS_TEXT if len(cells) == 2),
        *((cells[0], cells[1]) for cells, _, _ in TYPED if len(cells) > 1),
        ("1", "1.005"), ("1", "1.000"), ("1.25", "1.255"), ("1", "9" * 30), ("1", "1e-3"), ("1", "2,5"), ("", "5"),
        ("1,30", "2,4"), ("1,3", "-2,5"), ("01/02/2030", "5 March 2030"), ("1,250", "007"),
        ("NA", "5"), ("1.250", "2,5"), ("02/03/2030", "02/13/2030"), ("01/01/2030", "01/02/2030"), ("true", "maybe"),
        ("2030-02-03", "2030-02-03 01:02:03"), ("2030-02-03 01:02:03", "2030-02-03 01:02:03.123456789"),
    ],
)  # fmt: skip
def test_a_value_outside_the_sample_affects_the_type_like_one_inside_it(usual, rare):
    kind, (first, second) = column(usual, rare)
    assert column(*[usual] * 3000, rare, *[usual] * 3000) == (kind, [first] * 3000 + [second] + [first] * 3000)


def test_a_late_value_decides_in_a_large_file():
    kind, values = column(*["4"] * MANY, "4.125", *["4"] * MANY)
    assert (kind, values[MANY - 1 : MANY + 1]) == ("number", ["4.000", "4.125"])


def test_a_point_before_three_digits_is_ambiguous_only_where_commas_may_be_decimal():
    assert table("a,b\nx,1.250\n").types[1] == "number"
    assert table("a;b\n2.5;1.250\n").types[1] == "number"
    assert table("a|b\nx|1.250\ny|980\n").types[1] == "text"
    assert table("a|b\nx|1.255\ny|980\n").types[1] == "number"
    doubtful = table("a;b\n2,5;1.250\n")
    assert doubtful.rows == [("2.5", "1.250")]
    assert (doubtful.types[1], "--decimal-mark" in doubtful.reading.notices[0]) == ("text", True)
    assert table("a;b\n2,5;1.250\n", decimal_mark=",").rows == [("2.5", "1250")]


def test_options_override_type_inference():
    assert column("02/03/2030", date_order="mdy") == ("date", ["2030-02-03"])
    assert column("1.10", "NULL", types="text") == ("text", ["1.10", "NULL"])
    assert column("5", "-999", "?", null_values=("-999", "?")) == ("number", ["5", None, None])
    assert column("007", columns={"V": "integer"}) == ("number", ["7"])
    assert column("02/03/30", columns={"v": "date DD/MM/YY"}) == ("date", ["2030-03-02"])
    assert column("20300302", columns={"v": "date"}) == ("date", ["2030-03-02"])
    assert column("Y", "0", columns={"v": "boolean"}) == ("boolean", ["true", "false"])
    assert column("[1]", columns={"v": "variant"}) == ("variant", [[1]])
    assert table(lines("x"), schema_of(v="integer"), columns={"v": "text"}).reading.columns[1].declared


@pytest.mark.parametrize(
    ("known", "cells", "kind", "values"),
    [
        ("integer", ["1", "2.5"], "number", ["1.0", "2.5"]),
        ("integer", ["12.0"], "number", ["12"]),
        ("integer", ["1", "007", "NULL"], "text", ["1", "007", None]),
        ("number(18,2)", ["7.5", "1,250.25"], "number", ["7.50", "1250.25"]),
        ("date", ["2030-02-03 04:05"], "timestamp", ["2030-02-03 04:05:00"]),
        ("timestamp", ["2030-02-03"], "timestamp", ["2030-02-03 00:00:00"]),
        ("date", [""], "date", [None]),
        ("text", ["1.10", "NULL"], "text", ["1.10", "NULL"]),
        ("float", ["0.5", "NaN"], "float", ["0.5", "nan"]),
    ],
)
def test_a_known_column_keeps_its_kind_or_widens(known, cells, kind, values):
    assert column(*cells, table_schema=schema_of(v=known)) == (kind, values)


@pytest.mark.parametrize(
    ("known", "user_made", "good", "bad"),
    [
        ("integer", False, "1", "1O"),
        ("integer", False, "007", "A7"),
        ("number(18,2)", False, "1.50", "1,50"),
        ("number(18,2)", False, "1.50", "007"),
        ("number(18,2)", False, "1.50", "+44"),
        ("number(18,2)", False, "1.50", "01.5e+1"),
        ("number(18,2)", True, "1.50", "007"),
        ("integer", False, "1", "(555)"),
        ("float", False, "0.5", "007"),
        ("float", False, "9007199254740992", "9007199254740993"),
        ("float", True, "1.000000000000000056e-01", "12345678901234567890"),
        ("float", True, "0.1", "0.1234567890123456789"),
        ("time", False, "05:30:00", "05:30"),
        ("number(18,2)", False, "1.50", "1.5e+300"),
        ("integer", False, "1", "1,250"),
        ("date", False, "2030-02-03", "02/03/2030"),
        ("date", False, "2030-02-03", "2030-02-30"),
        ("timestamp", False, "2030-02-03", "2030-02-03 01:00:00Z"),
        ("timestamp_tz", False, "2030-02-03 01:00:00Z", "2030-02-03 01:00:00"),
        ("boolean", False, "true", "1"),
        ("number(5,2)", True, "999.990", "1.005"),
        ("number(5,2)", True, "1.5e+2", "1000"),
        ("integer", True, "1.0", "1.5"),
        ("text(3)", True, "ééé", "four"),
        ("date", True, "2030-02-03 00:00:00", "2030-02-03 00:00:01"),
        ("timestamp(3)", True, "2030-02-03 01:02:03.1230", "2030-02-03 01:02:03.1234"),
        ("timestamp(0)", True, "2030-02-03 01:02:03.0", "2030-02-03 01:02:03.4"),
    ],
)
def test_a_value_that_neither_fits_nor_widens_its_column_is_a_bad_row(known, user_made, good, bad):
    table_schema = schema_of(n="integer", v=known, user_made=user_made)
    error = refusal(lines(good, bad), table_schema)
    assert (error.line, error.column) == (3, "v")
    assert bad not in error.cause or len(bad) == 1
    assert [reject[0] for reject in table(lines(good, bad, good), table_schema, max_bad_rows=1).rejects] == [3]


@pytest.mark.parametrize("code", ["555 123 456", "10.100.200.100", "12-"])
def test_what_would_be_codes_in_a_first_file_do_not_become_whole_numbers_in_a_later_one(code):
    assert refusal(lines(code), schema_of(n="integer", v="integer")).line == 2


def test_a_value_that_widens_is_not_lost_among_bad_rows():
    cells = [*["1"] * 3000, "!", "2.5", "a long word", "zz", *["1"] * 3000]
    result = table(lines(*cells), schema_of(v="integer"), max_bad_rows=3)
    assert (len(result.rejects), result.rows[3000][1]) == (3, "2.5")


def test_the_table_remembers_date_order_and_decimal_mark():
    table_schema = table("d;x\n13/02/2030;2,5\n").table_schema
    assert table("d;x\n02/03/2030;1.250\n", table_schema).rows == [("2030-03-02", "1250.0")]
    assert "--decimal-mark ." in refusal("d;x\n02/03/2030;4.25\n", table_schema).fix
    assert "--date-order" in refusal("d;x\n02/13/2030;1\n", table_schema).fix
    assert refusal("d;x\n;1.250\n;4.25\n", table_schema).line == 3
    assert "--date-order" in refusal("d;x\n1.2.2030;1\n", table_schema).fix
    assert "--decimal-mark" in refusal("d,x\n,3.125\n", table_schema).fix


def test_columns_must_suit_the_table():
    assert "shares no column" in refusal("a,b\n1,2\n", schema_of(c="text")).cause
    assert '"b"' in refusal("a,b\n1,2\n", schema_of(a="text"), schema="frozen").cause
    assert '"b"' in refusal("a,b\n1,2\n", schema_of(a="text", user_made=True)).cause
    assert table("Order ID,ZIPCODE,\n1,2,\n", schema_of(orderid="text", zip_code="text", user_made=True)).names == [
        "orderid",
        "zip_code",
    ]
    assert '"key"' in refusal("a,b\n1,2\n", required=["key"]).cause
    not_null = TableSchema(
        (Column("v", ColumnType(Kind.TEXT), required=True), *schema_of(n="integer").columns), user_made=True
    )
    assert refusal(lines("a", " "), not_null).line == 3


@pytest.mark.parametrize("empties", [0, MANY])
def test_a_notice_reports_null_words_lost_before_a_column_turned_out_to_be_text(empties):
    gap = "1234567890123456789012345,\n" * empties
    first = table(f"n,v\n0,\n{gap}1,NULL\n2,n/a\n{gap}")
    assert (first.types[1], first.reading.notices) == ("untyped", ())
    (notice,) = table(lines("abc"), first.table_schema).reading.notices
    assert "loaded as null" in notice
    assert "--column" in notice
    assert not table(lines("5"), first.table_schema).reading.notices
    assert not table(lines("abc"), table(lines("", " ")).table_schema).reading.notices


EXPORTED = {
    "2030-02-03 16:05:06.250 Z": "2030-02-03 16:05:06.25+00",
    "2030-02-03 16:05:06.250 -0800": "2030-02-04 00:05:06.25+00",
    "03-FEB-2030 04.05.06.250000 PM": "2030-02-03 16:05:06.25",
    "03-FEB-2030 04.05.06.123456001 PM": "2030-02-03 16:05:06.123456001",
    "03-FEB-2030 12.05.06.250000000 AM +02:00": "2030-02-02 22:05:06.25+00",
    "03-FEB-2030 04.05.06.000000 PM UTC": "2030-02-03 16:05:06+00",
    "23.02.2030 16:05:06,250000000": "2030-02-23 16:05:06.25",
    "2030-02-03 16:05:06.25+05:30": "2030-02-03 10:35:06.25+00",
    "2030-02-03 16:05:06-08": "2030-02-04 00:05:06+00",
    "2030-02-03 16:05:06.2500000 +01:00": "2030-02-03 15:05:06.25+00",
    "Feb  3 2030  4:05PM": "2030-02-03 16:05:00",
    "Feb 13 2030 11:05:06:250AM": "2030-02-13 11:05:06.25",
    "2030-02-03 16:05:06.250000 UTC": "2030-02-03 16:05:06.25+00",
    "2030-02-03-16.05.06.250000": "2030-02-03 16:05:06.25",
    "2030-02-03-16.05.06.250000000000": "2030-02-03 16:05:06.25",
    "03FEB2030:16:05:06": "2030-02-03 16:05:06",
    "03/Feb/2030:16:05:06 +0100": "2030-02-03 15:05:06+00",
    "2030-02-03 16:05:06 +0000 UTC": "2030-02-03 16:05:06+00",
}


@pytest.mark.parametrize(("cell", "value"), EXPORTED.items())
def test_the_timestamps_that_databases_export_are_read(cell, value):
    assert column(cell) == ("timestamp_tz" if value.endswith("+00") else "timestamp", [value])


def test_the_declaration_that_a_notice_gives_for_short_years_reads_them():
    cell = "03-FEB-30 04.05.06.250000 PM"
    (notice,) = table(lines(cell)).reading.notices
    declared = {"v": notice.partition("such as ")[2].rstrip(".")}
    assert column(cell, columns=declared) == ("timestamp", ["2030-02-03 16:05:06.25"])


def test_commas_are_decimal_where_the_separator_or_another_column_suggests_it():
    assert table("n;v\n1;1,3\n2;2,10\n").types[1] == "number"
    assert table("n\tv\n1\t1,3\n2\t2,25\n").types[1] == "number"
    assert table("n\tv\n1\t1,3\n2\t1,30\n").types[1] == "text"
    assert table("n\tv\n1\t1,3\n2\t2\n3\t2,4\n4\t1,2\n").types[1] == "text"
    assert table('u,v\n"-0,5","1,3"\n"2,5",2\n').types == ["number", "number"]
    assert "--decimal-mark" in table(lines("1,3", "1,30")).reading.notices[0]
    assert column("1,3", "1,30", decimal_mark=",") == ("number", ["1.30", "1.30"])


@pytest.mark.parametrize("quoted", [False, True])
@pytest.mark.parametrize("known", [None, "text", "integer"])
@pytest.mark.parametrize("gap", [0, 3000])
def test_values_wrapped_for_excel_are_the_text_inside(quoted, known, gap):
    cells = ['="00417"', '=""', '="12"']
    rows = [f'"{cell.replace(chr(34), chr(34) * 2)}"' if quoted else cell for cell in cells]
    text = "n,v\n" + "".join(f"5,{cell}\n" for cell in [*[""] * gap, *rows, *[""] * gap])
    table_schema = known and schema_of(n="integer", v=known, learned_hints={"text:v": "final"})
    result = table(text, table_schema)
    assert (result.types[1], [row[1] for row in result.rows[gap : gap + 3]]) == ("text", ["00417", None, "12"])


@pytest.mark.parametrize("gap", [1, 3000])
def test_a_column_with_only_some_values_wrapped_is_kept_as_written(gap):
    result = table("n,v\n" + '5,="007"\n' * gap + "5,plain\n" + '5,="007"\n' * gap)
    assert {row[1] for row in result.rows} == {'="007"', "plain"}
    assert "wrapped" in result.reading.notices[0]


@pytest.mark.parametrize("gap", [1, 3000])
@pytest.mark.parametrize("other", ["1.0", "1.10", "1,000", "1e+0", "-0", "(1)"])
def test_an_inferred_merge_key_is_a_number_only_if_it_is_plain_digits(other, gap):
    cells = [*["1"] * gap, other, *["1"] * gap]
    assert column(*cells, required=["v"]) == ("text", cells)


def test_an_empty_merge_key_is_called_that():
    assert "merge key" in refusal(lines("a", ""), required=["v"]).cause


@pytest.mark.parametrize(
    "data",
    [
        '{"v": 9007199254740993}',
        parquet("SELECT 9007199254740993 AS v"),
        parquet("SELECT 0.1234567890123456789 AS v"),
        parquet("SELECT '007' AS v"),
        workbook(Sheet=[["v"], ["9007199254740993"]]),
    ],
    ids=range(5),
)
@pytest.mark.parametrize("user_made", [False, True])
def test_no_format_has_a_value_changed_by_a_float_column(data, user_made):
    assert refusal(data, schema_of(v="float", user_made=user_made)).column == "v"


@pytest.mark.parametrize(
    ("users", "declared", "cell"),
    [
        ("float", "integer", "9007199254740993"),
        ("number(9,2)", "float", "1.005"),
        ("number(9,2)", "number(9,3)", "1.005"),
        ("date", "timestamp", "2030-02-03 04:05:06"),
    ],
)
def test_a_declaration_does_not_let_the_users_column_round(users, declared, cell):
    assert refusal(lines(cell), schema_of(n="integer", v=users, user_made=True), columns={"v": declared}).column == "v"
