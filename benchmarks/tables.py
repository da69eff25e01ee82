"""The queries that generate the benchmark tables, and the check that a tool's output matches one.

Use `orders` when tuning the code. Use `parcels`, which has another seed and other columns, for reported figures. Each
has 125 bytes a row as CSV.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb


def _pseudorandom(seed: int, column: int, among: int) -> str:
    return f"(hash(i * 1009 + {column} + {seed} * 10_000_000_000) % {among})::BIGINT"


@dataclass(frozen=True)
class Table:
    """Has at least the columns id, zip (with leading zeros), quantity and note."""

    seed: int
    columns: Callable[[Callable[[int, int], str]], str]

    def query(self, rows: int, first: int = 0, version: int = 0) -> str:
        """Each `version` has other values for the same ids."""
        columns = self.columns(functools.partial(_pseudorandom, self.seed + version))
        return f"SELECT i AS id, {columns} FROM range({first}, {first + rows}) AS t(i)"

    def wide(self, rows: int, columns: int) -> str:
        kinds = (
            "{}",
            "({} / 100)::DECIMAL(12, 2)",
            "'w' || {}",
            "DATE '2030-01-01' + ({} % 900)::INTEGER",
        )
        values = (
            f"{kinds[(n + self.seed) % 4].format(_pseudorandom(self.seed, n, 10**5))} AS v{n}"
            for n in range(1, columns)
        )
        return f"SELECT i AS id, {', '.join(values)} FROM range({rows}) AS t(i)"

    def long_text(self, rows: int) -> str:
        """Notes of about 4 KB and 40 lines, with quotes and commas."""
        lines = (
            f"list_transform(range(20 + {_pseudorandom(self.seed, 99, 40)}), lambda n: note || ' ' || md5(note || n))"
        )
        source = f"(SELECT id AS i, * FROM ({self.query(rows)}))"
        return f"SELECT * EXCLUDE (i) REPLACE (array_to_string({lines}, e'.\\n') AS note) FROM {source}"


def _orders(pick: Callable[[int, int], str]) -> str:
    return f"""
        'C' || lpad({pick(1, 10**6)}::VARCHAR, 6, '0') AS customer,
        lpad({pick(2, 10**5)}::VARCHAR, 5, '0') AS zip,
        DATE '2030-01-01' + {pick(3, 900)}::INTEGER AS due,
        TIMESTAMP '2030-01-01' + to_seconds({pick(4, 9 * 10**7)}) AS seen,
        {pick(5, 500)} AS quantity,
        ({pick(6, 9 * 10**6)} / 100)::DECIMAL(12, 2) AS amount,
        ['open', 'closed', 'held'][1 + {pick(7, 3)}] AS status,
        {pick(8, 2)} = 0 AS paid,
        CASE WHEN {pick(9, 10)} = 0 THEN 'Zoë Müller' ELSE 'The caller' END
            || ', order ' || {pick(10, 10**8)} || ', said "thanks" too' AS note"""


def _parcels(pick: Callable[[int, int], str]) -> str:
    return f"""
        TIMESTAMP '2031-03-01' + to_seconds({pick(1, 3 * 10**7)}) AS scanned,
        'box' || {pick(2, 10**5)} || '@example.com' AS contact,
        ['Málaga', 'Leeds', 'Turin', 'Porto', 'Ghent', 'Oslo', 'Nantes', 'Graz'][1 + {pick(3, 8)}] AS city,
        lpad({pick(4, 10**4)}::VARCHAR, 4, '0') AS zip,
        'Gate ' || {pick(5, 10**4)} || ', marked "fragile"' AS note,
        1 + {pick(6, 40)} AS quantity,
        (({pick(7, 10**6)} - 5000) / 100)::DECIMAL(12, 2) AS charge,
        CASE WHEN {pick(8, 5)} > 0 THEN ({pick(9, 3 * 10**5)} / 10000)::DECIMAL(12, 4) END AS weight,
        DATE '2031-03-01' + {pick(10, 400)}::INTEGER AS promised,
        {pick(11, 4)} = 0 AS insured"""


TABLES = {"orders": Table(1, _orders), "parcels": Table(702, _parcels)}


def types(query: str) -> dict[str, str]:
    with duckdb.connect() as db:
        return {name: kind for name, kind, *_ in db.execute(f"DESCRIBE {query}").fetchall()}


def output_matches(out: Path, query: str) -> bool:
    """Whether the table `t` of out/db.duckdb, or else the Parquet under out/parts, has exactly the query's rows."""
    with duckdb.connect() as db:
        db.execute("SET TimeZone = 'UTC'")
        if (out / "db.duckdb").exists():
            db.execute(f"ATTACH '{out}/db.duckdb' (READ_ONLY)")
            ((schema,),) = db.execute(
                "SELECT schema_name FROM duckdb_tables() WHERE table_name = 't' AND schema_name NOT LIKE '%staging'"
            ).fetchall()
            result = f"FROM db.{schema}.t"
        else:
            parts = [str(path) for path in out.glob("parts/**/*.parquet") if "rejects" not in path.name]
            result = f"FROM read_parquet({parts})"
        return db.execute(_checksum(query, result)).fetchall() == _expected_checksum(query)


def _checksum(query: str, result: str) -> str:
    values = ", ".join(f'"{name}"::{kind}' for name, kind in types(query).items())
    return f"SELECT count(*), sum(hash({values})) FROM ({result})"


@functools.cache
def _expected_checksum(query: str) -> list[tuple[int, int]]:
    with duckdb.connect() as db:
        return db.execute(_checksum(query, query)).fetchall()
