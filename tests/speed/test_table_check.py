"""The benchmarks' check that a tool's output has exactly the expected rows."""

import duckdb
import pytest
from benchmarks.tables import TABLES, output_matches

QUERY = TABLES["parcels"].query(50)


@pytest.mark.parametrize(
    ("result", "matches"),
    [
        (f"FROM ({QUERY}) ORDER BY zip", True),
        (f"FROM ({QUERY}) WHERE id <> 7", False),
        (f"SELECT * REPLACE (zip::INTEGER AS zip) FROM ({QUERY})", False),
        (f"SELECT * REPLACE (charge + (id = 7)::INTEGER * 0.01 AS charge) FROM ({QUERY})", False),
    ],
    ids=["another order", "a lost row", "lost zeros", "a changed value"],
)
def test_the_check_sees_any_changed_value(tmp_path, result, matches):
    (tmp_path / "parts").mkdir()
    duckdb.connect().execute(f"COPY ({result}) TO '{tmp_path}/parts/a.parquet'")
    assert output_matches(tmp_path, QUERY) == matches
