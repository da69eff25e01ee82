import pytest
from tests.reading.support import MANY, column, lines, refusal, schema_of, table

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
    ["9999-12-31 00:00:00.123456789"],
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
        ("number(18,2)", ["007.5", "1,250.25"], "number", ["7.50", "1250.25"]),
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


def test_a_value_that_widens_is_not_lost_among_bad_rows():
    cells = [*["1"] * 3000, "!", "2.5", "a long word", "zz", *["1"] * 3000]
    result = table(lines(*cells), schema_of(v="integer"), max_bad_rows=3)
    assert (len(result.rejects), result.rows[3000][1]) == (3, "2.5")


def test_the_table_remembers_date_order_and_decimal_mark():
    table_schema = table("d;x\n13/02/2030;2,5\n").table_schema
    assert table("d;x\n02/03/2030;1.250\n", table_schema).rows == [("2030-03-02", "1250.0")]
    assert table("d;x\n02/03/2030;4.25\n", table_schema).rows == [("2030-03-02", "4.25")]
    assert "--date-order" in refusal("d;x\n02/13/2030;1\n", table_schema).fix
    assert refusal("d;x\n;1.250\n;4.25\n", table_schema).line == 3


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
