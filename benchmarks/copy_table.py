"""PostgreSQL to typed Parquet: copy_table against dlt's sql_database source with its pyarrow back end.

Run `python -m benchmarks.copy_table`. It exits with 1 if copy_table is not twice as fast, or if its memory grows.
Each run is a process of its own, timed after its imports. The server runs on the same machine.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

DLT = ("dlt[sql_database,parquet]==1.31.0", "psycopg2-binary==2.9.13", "numpy==2.4.6")
MAX_TIME, MAX_GROWTH = 0.5, 1.25
TABLE = """
    CREATE TABLE orders_{rows} AS SELECT
        id::bigint, (id % 99991)::int AS customer_id, 'customer' || id % 99991 || '@example.com' AS email,
        (ARRAY['new', 'paid', 'sent'])[id % 3 + 1] AS status, (id % 100000 / 100.0)::numeric(12, 2) AS amount,
        (id % 1000 / 7.0)::float8 AS weight, id % 2 = 0 AS gift, DATE '2030-01-01' + id % 365 AS ordered_on,
        TIMESTAMPTZ '2030-01-01 00:00+00' + id * INTERVAL '1.000123 s' AS updated_at,
        CASE WHEN id % 4 > 0 THEN 'Leave it at door ' || id || ', "back"' END AS note
    FROM generate_series(1, {rows}) AS id
"""
TOTALS = "count(*), sum(id), sum(amount), count(note), sum(length(note)), max(updated_at)"


def with_snowdock(secret, table, folder):
    from snowdock.columns import LOAD_ID, SOURCE_FILE, TableSchema
    from snowdock.jobs.databases import postgres
    from snowdock.jobs.databases.column_mapping import map_columns
    from snowdock.jobs.databases.extraction import extract
    from snowdock.jobs.databases.login import parse_login
    from snowdock.jobs.databases.statements import BoundStatement
    from snowdock.loading.rules import LoadRules

    def run():
        with postgres.Postgres(parse_login("shop", secret), lambda: 900) as database:
            query = BoundStatement(f"SELECT * FROM {table}")
            matches, _ = map_columns(database.describe(query), TableSchema(), LoadRules())
            extract(database, query, matches, folder, {SOURCE_FILE: table, LOAD_ID: "1"}, lambda part: None)

    return run


def with_dlt(secret, table, folder):
    import dlt
    import pyarrow.parquet  # noqa: F401
    from dlt.sources.sql_database import sql_database
    from sqlalchemy import URL, create_engine

    def run():
        address = (secret[key] for key in ("username", "password", "host", "port", "dbname"))
        # The test server's unusual output formats would make psycopg2 fail, or would round floats.
        formats = {"options": "-c datestyle=ISO -c extra_float_digits=3 -c timezone=UTC", "sslmode": "disable"}
        engine = create_engine(URL.create("postgresql+psycopg2", *address), connect_args=formats)
        source = sql_database(engine, table_names=[table], backend="pyarrow")
        # With this back end, extracting alone gives typed Parquet, so dlt's normalize and load are skipped.
        dlt.pipeline("benchmark", pipelines_dir=str(folder)).extract(source, loader_file_format="parquet")

    return run


def work(tool, secret, table, folder):
    run = {"snowdock": with_snowdock, "dlt": with_dlt}[tool](json.loads(secret), table, Path(folder))
    started = time.perf_counter()
    run()
    seconds = time.perf_counter() - started
    # getrusage would count the parent's memory too, which a child inherits as its first peak.
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    print(json.dumps([seconds, int(peak) / 1024]))


def dlt_python():
    from snowdock.ops.builds import cached, uv

    def build(folder):
        uv("venv", "--relocatable", "--python", sys.executable, folder)
        uv("pip", "install", "--python", folder, *DLT)

    return cached("dlt-sql", [*DLT, sys.version], build) / "bin" / "python"


def measure(python, tool, server, rows):
    """Returns the seconds and peak MB of one run. Exits if the totals of its Parquet differ from the table's."""
    import duckdb

    with tempfile.TemporaryDirectory() as folder:
        command = [python, __file__, "--work", tool, json.dumps(server.secret), f"orders_{rows}", folder]
        quiet = {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": folder, "PYTHONSAFEPATH": "1"}
        quiet["RUNTIME__LOG_LEVEL"] = "ERROR"
        printed = subprocess.run(command, env=os.environ | quiet, check=True, stdout=subprocess.PIPE).stdout
        totals = duckdb.connect().execute(f"SELECT {TOTALS} FROM '{folder}/**/*.parquet'").fetchall()
    if totals != server.run("SET datestyle = ISO", f"SELECT {TOTALS} FROM orders_{rows}"):
        sys.exit(f"{tool} wrote rows that differ from the table's.")
    return json.loads(printed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--work", nargs=4, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        return work(*options.work)

    from tests.databases.servers import Postgres

    from benchmarks.timing import at_most

    pythons, rows, quarter = {"snowdock": sys.executable, "dlt": dlt_python()}, options.rows, options.rows // 4
    with Postgres.running() as server:
        server.run(TABLE.format(rows=rows), TABLE.format(rows=quarter), "VACUUM FREEZE", "CHECKPOINT")
        runs = [{tool: measure(pythons[tool], tool, server, rows) for tool in pythons} for _ in range(options.runs)]
        _, small_peak = measure(sys.executable, "snowdock", server, quarter)
    seconds = {tool: median(run[tool][0] for run in runs) for tool in pythons}
    peak = {tool: max(run[tool][1] for run in runs) for tool in pythons}
    for tool in pythons:
        print(f"{tool:9} {seconds[tool]:6.2f} s {rows / seconds[tool]:10,.0f} rows/s {peak[tool]:6.0f} MB")
    quick = at_most("time against dlt's", seconds["snowdock"] / seconds["dlt"], MAX_TIME)
    flat = at_most("memory against a quarter of the rows", peak["snowdock"] / small_peak, MAX_GROWTH)
    return sys.exit(0 if quick and flat else 1)


if __name__ == "__main__":
    main()
