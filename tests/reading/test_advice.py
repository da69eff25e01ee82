"""A refusal names an option with its value, and that option gives the table that the sender meant."""

import gzip
import shlex

import pytest
from click.testing import CliRunner
from tests.reading.support import MANY, advised, refusal, table, workbook, zipped

from snowdock.cli.main import main
from snowdock.reading import read

STAYS = "seat,guest,nights\n11,Ida,2\n12,Omar,3\n14,Wen,4\n"
NAMES, ROWS = ["seat", "guest", "nights"], [("11", "Ida", "2"), ("12", "Omar", "3"), ("14", "Wen", "4")]
FIELDS = "#Fields: seat guest nights\n"
VISITS = "town,guests,nights\nBergen,412,1180\nPisa,97,305\nWuxi,260,777\n"

SAME_TABLE = {
    "CloudFront": ("#Version: 1.0\n" + FIELDS + "11\tIda\t2\n12\tOmar\t3\n14\tWen\t4\n", "To skip the lines"),
    "IIS": (f"#Software: a server\n{FIELDS}11 Ida 2\n#Date: 2030-05-01\n{FIELDS}12 Omar 3\n14 Wen 4\n", "To skip"),
    "a comment among the rows": (STAYS.replace("12,", "// moved\n12,"), "If such lines are comments"),
    "padded columns": (
        "seat  guest  nights\n11    Ida         2\n12    Omar        3\n14    Wen         4\n",
        "To read",
    ),
    "a database's report": (
        "\nSEAT GUEST NIGHTS\n---- ----- ------\n  11 Ida        2\n  12 Omar       3\n  14 Wen        4\n"
        "\n3 rows selected.\n",
        "To read those columns",
    ),
    "notes right below": (STAYS + "Late arrivals are missing,,\n,ask at the desk,\n", "To skip it"),
    "a sign-off": (STAYS + "\nThanks\nIda\n", "If the data ends above it"),
    "a second table": (STAYS + "\nroom,floor\nA,1\nB,2\n", "To load only the first"),
    "a first table": ("room,floor\nA,1\nB,2\n\n" + STAYS, "To load only the second"),
}


@pytest.mark.parametrize(("text", "condition"), SAME_TABLE.values(), ids=SAME_TABLE)
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped({"stays.txt": data})])
def test_the_advised_options_give_the_table(text, condition, pack):
    data = pack(text.encode())
    result = table(data, **advised(refusal(data), condition))
    assert (result.names, result.rows) == (NAMES, ROWS)


@pytest.mark.parametrize(
    ("text", "condition", "rows"),
    [
        (
            "1|a\\|b|5\n2|c|6\n3|two\\\nlines|7\n",
            "If a backslash",
            [("1", "a|b", "5"), ("2", "c", "6"), ("3", "two\nlines", "7")],
        ),
        ("n,v,ok,why\n1,a\n2,b,yes\n", "If rows leave out", [("1", "a", None, None), ("2", "b", "yes", None)]),
        ("'n','v'\n'1','a'\n'2','b, c'\n", "If values stand in single quotes", [("1", "a"), ("2", "b, c")]),
        ('n\tv\n1\t"Big" Al\n', "If quotes are ordinary", [("1", '"Big" Al')]),
        ('n\tv\n1\t"so\n2\tit\n3\tends"\n', "If quotes are ordinary", [("1", '"so'), ("2", "it"), ("3", 'ends"')]),
        ('n\tv\n1\t"so\n2\tit\n3\tends"\n', "If it is one value", [("1", "so\n2\tit\n3\tends")]),
        ('on,Q1\nSent on,Nights?\n"{""k"":1}","{""k"":2}"\n2030-05-01,4\n', "If it is part", [("2030-05-01", "4")]),
        ("size,wait\nS,(none)\nM,10\nL,12\n", "If it is data", [("S", "(none)"), ("M", "10"), ("L", "12")]),
        (
            "id,Colour?,\n,Red,Blue\n101,Red,\n102,,Blue\n",
            "If it is part",
            [("101", "Red", None), ("102", None, "Blue")],
        ),
        ("area,n\nArea name,Estimate\nFjords,17\n" + "Coast,4\n", "If it is part", [("Fjords", "17"), ("Coast", "4")]),
        ("Ida,,\nWen,3,4\nEve,5,6\n", "If it is data", [("Ida", None, None), ("Wen", "3", "4"), ("Eve", "5", "6")]),
        ("area,1,2,3\nNorth,70,81,64\n", "If it is the header", [("North", "70", "81", "64")]),
    ],
)
def test_each_reading_has_its_option(text, condition, rows):
    assert table(text, **advised(refusal(text), condition)).rows == rows


@pytest.mark.parametrize(
    "text",
    [
        VISITS + "Total: Account,900,3000\nTotal: Towns,769,2262\n",
        VISITS + "Yhteensä,769,2262\n\nSource: the desk\n",
        VISITS + "Average,256.3,754\n",
        VISITS.replace("Bergen", "Everywhere,769,2262\nBergen"),
    ],
)
def test_advice_to_skip_a_total_leaves_none(text):
    assert table(text, **advised(refusal(text), "To skip it")).rows == table(VISITS).rows


def test_advice_is_tried_on_a_workbook():
    rows = [["town", "guests"], ["Bergen", 412], ["Pisa", 97], ["Wuxi", 260], ["Kaikki", 769]]
    book = workbook(Data=rows)
    assert len(table(book, **advised(refusal(book), "To skip it")).rows) == 3


def test_an_option_that_would_not_work_is_not_named():
    assert "escape" not in refusal("n,path\n1,C:\\in,extra\n2,D:\\out\n").fix
    cut_short = refusal(STAYS + "15,Ev")
    assert "cut short" in cut_short.fix
    assert "skip_footer" not in cut_short.fix
    assert "short_rows" not in cut_short.fix


def test_skipping_the_grand_total_is_not_advised_above_subtotals():
    refused = refusal("row,sold\nNorth,1120\nIda,1003\nWen,117\nSouth,755\nEve,700\nAl,55\nGrand Total,1875\n")
    assert (refused.line, "subtotal" in refused.cause, "skip" in refused.fix) == (2, True, False)


def test_a_large_file_gets_advice_without_being_converted_again(monkeypatch):
    monkeypatch.setattr(read, "MAX_CONVERTED_ON_TRIAL", 1000)
    text = "n|v\n" + "1|plain\n" * MANY + "2|a\\|b\n" + "1|plain\n" * MANY
    assert table(text, **advised(refusal(text), "If a backslash")).rows[MANY] == ("2", "a|b")


@pytest.mark.parametrize("name", ["IIS", "padded columns"])
def test_the_flags_in_advice_can_be_pasted_into_a_shell(name, tmp_path):
    (path := tmp_path / "stays.txt").write_text(SAME_TABLE[name][0])
    fix = refusal(path.read_text()).fix
    flags = shlex.split(fix[fix.index("(--") + 1 : fix.index(").")])
    assert "3 rows, 3 columns" in CliRunner().invoke(main, ["inspect", str(path), *flags]).output


def test_a_log_that_changes_its_fields_is_refused():
    first = f"{FIELDS}11 Ida 2\n"
    options = advised(refusal(first), "To skip the lines")
    assert refusal(first + "#Fields: nights guest seat\n3 Omar 12\n", **options).line == 3


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("0001ROPEXXXX0000500020300501\n0002OARXXXXX0000600020300501\n0003SAILXXXX0000700020300501\n", "fixed widths"),
        ('From: <a program>\nMIME-Version: 1.0\nContent-Type: multipart/related;\n\tboundary="x"\n\n--x\n', "MIME"),
    ],
)
def test_text_that_is_no_delimited_table_does_not_load_as_one_column(text, what):
    assert what in refusal(text).cause
