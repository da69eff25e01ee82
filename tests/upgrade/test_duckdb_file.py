"""`snowdock load` goes on with a DuckDB file that commit 870ec55 wrote."""

from datetime import date
from decimal import Decimal

import duckdb
import pytest
from tests.upgrade.restore import unpack_database

import snowdock


@pytest.fixture
def load(tmp_path):
    """Loads some text, and gives the file's status and the table's rows."""
    database = unpack_database("local.duckdb", tmp_path)

    def load(text, table, selected, **options):
        (file := tmp_path / "next.csv").write_text(text)
        [result] = snowdock.load(file, table=table, db=database, **options)
        with duckdb.connect(database) as connection:
            return result.status, connection.execute(f"SELECT {selected} FROM {table} ORDER BY ALL").fetchall()

    return load


def test_a_table_keeps_its_rows_its_date_order_and_its_untyped_column_and_takes_a_new_one(load):
    assert load("id,code,day,note,extra\n3,2.50,01/02/2031,7,x\n", "sales", "id, code, day, note, extra") == (
        "loaded",
        [
            (1, "1.10", date(2030, 12, 25), None, None),
            (2, "A7", date(2030, 12, 26), None, None),
            (3, "2.50", date(2031, 2, 1), 7, "x"),
        ],
    )


def test_content_that_the_release_loaded_is_known(load):
    text = "id,code,day,note\n1,1.10,25/12/2030,\n2,A7,26/12/2030,\n"
    assert load(text, "sales", "id", duplicates="skip") == ("duplicate", [(1,), (2,)])


def test_a_new_file_is_newer_than_those_that_the_release_merged(load):
    merged = load("id,name\n2,second\n3,second\n", "people", "id, name", mode="merge", key="id")
    assert merged == ("loaded", [(1, "first"), (2, "second"), (3, "second")])


def test_the_releases_text_columns_change_only_when_an_option_or_a_declaration_says_so(load):
    columns = "day, amount, code"
    assert load('id,day,amount,code\n2,28/02/2030,0.5,="008"\n', "doubts", columns)[1] == [
        ("01/03/2030", "1,250", '="007"'),
        ("28/02/2030", "0.5", '="008"'),
    ]
    days = [(date(2030, 2, 28), "0.5"), (date(2030, 3, 1), "1,250"), (date(2030, 3, 2), "2")]
    assert load("id,day,amount\n3,02/03/2030,2\n", "doubts", "day, amount", date_order="dmy", mode="append")[1] == days
    declared = load("id,amount\n4,3\n", "doubts", "amount", columns={"amount": "number(9,2)"}, mode="append")
    assert declared[1] == [(Decimal("0.5"),), (2,), (3,), (1250,)]


def test_an_option_leaves_the_releases_text_alone_if_some_of_it_is_words(load):
    assert load("id,code\n3,2.50\n", "sales", "code", decimal_mark=".") == ("loaded", [("1.10",), ("2.50",), ("A7",)])


def test_a_decimal_key_that_the_release_made_never_joins_two_keys(load):
    def merge(row, **options):
        return load(f"id,name\n{row}\n", "clauses", "id::VARCHAR, name", mode="merge", key="id", **options)[1]

    assert merge("1.2,second") == [("1.1", "first"), ("1.2", "second")]
    with pytest.raises(snowdock.SnowdockError, match=r"merge key.*--column"):
        merge("1.10,third")
    assert merge("1.10,third", columns={"id": "text"}) == [("1.1", "first"), ("1.10", "third"), ("1.2", "second")]
