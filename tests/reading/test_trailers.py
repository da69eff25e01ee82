"""A trailer vouches for its file, and once a table's files have had one, each later file must."""

import pytest
from tests.reading.support import refusal, table, zipped

NAMES = ("kind", "account", "amount")
DETAILS = "D,K7,310.25\nD,K8,18.00\nD,K9,7.50\n"
PAYMENTS = f"H,PIER,20300501\n{DETAILS}T,3,335.75\n"
ROWS = [("D", "K7", "310.25"), ("D", "K8", "18.00"), ("D", "K9", "7.50")]


@pytest.fixture(scope="module")
def promised():
    return table(PAYMENTS, names=NAMES).table_schema


@pytest.mark.parametrize(
    "trailer", ["T,3,335.75", "T,335.75,3", "TRL,000003,0033575", "T,PIER,3", "TRAILER,20300501,5,335.75", "T,335.75"]
)
def test_a_trailer_may_give_its_count_and_sum_in_any_way(trailer):
    result = table(f"H,PIER,20300501\n{DETAILS}{trailer}\n", names=NAMES)
    assert (result.rows, result.rejects, result.reading.notices) == (ROWS, [], ())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("H,PIER,20300502\nD,K1,5.00\nD,K2,6.00\n", "no trailer"),
        ("H,PIER,20300502\n", "no trailer"),
        ("D,K1,5.00\n", "no trailer"),
        ("H,PIER,20300502\nD,K1,5.00\nT,2,5.00\n", "count does not match"),
        ("H,PIER,20300502\nD,K1,5.00\nD,K2,6.00\nT,2,11.01\n", 'sum of the column "amount"'),
        ("H,PIER,20300502\nD,K1,5.00\nD,K2,6.00\nT,2\n", 'sum of the column "amount"'),
    ],
)
def test_a_later_file_must_keep_the_promises(promised, text, cause):
    assert cause in refusal(text, promised, names=NAMES).cause


@pytest.mark.parametrize(("details", "trailer"), [("", "T,0,0.00"), ("D,K1,-5.00\n", "T,1,5.00")])
def test_a_quiet_day_keeps_them(promised, details, trailer):
    assert len(table(f"H,PIER,20300502\n{details}{trailer}\n", promised, names=NAMES).rows) == details.count("\n")


def test_a_first_file_that_has_a_header_record_but_no_trailer_is_refused():
    assert "lost its trailer" in refusal(f"H,PIER,20300501\n{DETAILS}", names=NAMES).cause


def test_a_sum_that_matches_no_column_gives_a_notice_and_no_promise():
    result = table(f"H,PIER,20300501\n{DETAILS}T,3,99.99\n", names=NAMES)
    assert "not the sum of any column" in result.reading.notices[0]
    assert table(f"H,PIER,20300501\n{DETAILS}T,3,77.77\n", result.table_schema, names=NAMES).rows == ROWS


@pytest.mark.parametrize("cut", ["a.csv", "b.csv"])
def test_each_member_of_an_archive_needs_a_trailer_if_one_has_it(cut):
    members = {"a.csv": "n,v\n1,a\nTRL,1\n", "b.csv": "n,v\n2,b\nTRL,1\n", cut: "n,v\n3,c\n"}
    assert f"cut short (in {cut!r})" in refusal(zipped(members)).cause


def test_records_may_be_tagged_with_numbers():
    assert len(table("00|PIER|20300501\n01|K7|310.25\n01|K8|18.00\n99|2|328.25\n").rows) == 2
    assert len(table("0001,rope\n0002,oar\n9999,other\n").rows) == 3


@pytest.mark.parametrize(
    "trailer", ["T000003", "T00000300033575", "T00003    335.75", "TRL 3", "9000000300033575", "TRAILER RECORDS 3"]
)
def test_a_fixed_width_trailer_is_read_whole(trailer):
    text, options = "H20300501PIER\nDK7  310.25\nDK8   18.00\nDK9    7.50\n", {"widths": (1, 2, 8), "names": NAMES}
    assert table(f"{text}{trailer}\n", **options).rows == ROWS
    more = text + "DK1    1.00\n"
    assert "trailer" in refusal(f"{more}{trailer}\n", **options).cause


def test_a_fixed_width_record_that_starts_with_t_is_data():
    assert len(table("A001ROPE  00005\nA002OAR   00006\nT003      00002\n", widths=(4, 6, 5)).rows) == 3


def test_a_first_file_may_count_its_header_only_if_its_sum_is_right():
    assert len(table(f"kind,account,amount\n{DETAILS}T,4,335.75\n").rows) == 3
    assert "count does not match" in refusal(f"kind,account,amount\n{DETAILS}T,4,400.00\n").cause


def test_a_sum_that_two_columns_share_promises_neither():
    first = table("n,gross,net\n1,10.25,10.25\n2,7.50,7.50\nTRL,2,17.75\n")
    assert len(table("n,gross,net\n3,12.00,10.00\n4,2.40,2.11\nTRL,2,12.11\n", first.table_schema).rows) == 2


@pytest.mark.parametrize("head", ["kind,account,amount\n", "H,PIER,20300501\n"])
def test_a_trailer_with_rows_below_it_refuses_the_file(head):
    assert refusal(f"{head}{DETAILS}T,3,335.75\n" * 2).line == 5


@pytest.mark.parametrize(("header", "detail", "trailer"), [("H", "D", "UTL"), ("01", "02", "09"), ("HDR", "K", "TRL")])
def test_other_tags_are_recognised(header, detail, trailer):
    text = f"{header},PIER,20300501\n{DETAILS.replace('D', detail)}{trailer},3,335.75\n"
    assert [row[1:] for row in table(text).rows] == [row[1:] for row in ROWS]
