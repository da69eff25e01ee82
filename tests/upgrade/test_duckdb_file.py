"""`snowdock load` goes on with a DuckDB file that commit 870ec55 wrote."""

from datetime import date

import duckdb
import pytest
from tests.upgrade.restore import unpack_database

import snowdock


@pytest.fixture
def load(tmp_path):
    """Loads some text, and gives the file's status and the table's rows."""
    database = unpack_database("local.duckdb", tmp_path)

    def load(text, table, columns, **options):
        (file := tmp_path / "next.csv").write_text(text)
        [result] = snowdock.load(file, table=table, db=database, **options)
        with duckdb.connect(database) as connection:
            return result.status, connection.execute(f"SELECT {columns} FROM {table} ORDER BY ALL").fetchall()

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
