"""Times a small merge into a DuckDB table with a short audit history, and with a long one.

Run it with `python -m benchmarks.audit_history`. It exits with 1 if a target is missed.
"""

from __future__ import annotations

import hashlib
import statistics
import sys
import tempfile
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.timing import at_most
from snowdock.loading.audit import AUDIT
from snowdock.loading.duckdb.warehouse import connect_duckdb
from snowdock.loading.file_reader import read_for_table
from snowdock.loading.load import load_batch
from snowdock.loading.model import Batch, FileStatus, Source, Staged, TableName
from snowdock.loading.rules import LoadRules
from snowdock.loading.staging import put_part
from snowdock.loading.table_schema import describe_schema, schema_digest
from snowdock.loading.warehouse import Warehouse
from snowdock.reading.options import ReadOptions

SIZES, ROUNDS = (20_000, 2_000_000), 9
TABLE, RULES = TableName("lnd", "stock"), LoadRules(mode="merge", key="id")
START = datetime(2027, 1, 1, tzinfo=UTC)


def merge_file(warehouse: Warehouse, folder: Path, minute: int) -> float:
    """Merges 100 rows that were sent in this minute of the history, and returns the seconds that the load took."""
    load_id, sent = uuid.uuid4().hex, START + timedelta(minutes=minute)
    text = "id,v\n" + "".join(f"{key},{load_id}\n" for key in range(100))
    order = f"{sent.date()} {sent.isoformat()} in/{load_id}.csv 1"
    source = Source(
        load_id, "stock", f"s3://inbox/in/{load_id}.csv", hashlib.sha256(text.encode()).hexdigest(), order, sent
    )
    (out := folder / load_id).mkdir()
    (path := folder / "in.csv").write_text(text)
    schema = describe_schema(warehouse, TABLE, {})
    read = read_for_table(source, path, out, ReadOptions(), RULES, schema)
    staged = Staged(read.columns, (put_part(warehouse, read.parts[0], 0),), schema_digest(schema))
    started = time.perf_counter()
    result = load_batch(warehouse, TABLE, Batch(((source, staged),)), RULES)
    assert result.outcomes[load_id].status is FileStatus.LOADED
    return time.perf_counter() - started


def add_history(warehouse: Warehouse, rows: int) -> None:
    """Repeats the table's one audit row, as if a file had loaded each minute."""
    audit, sent = warehouse.sql.table(AUDIT), f"(TIMESTAMPTZ '{START}' + to_minutes(n))"
    warehouse.execute(
        f"INSERT INTO {audit} SELECT first.* REPLACE (md5(n::VARCHAR) AS load_id, sha256(n::VARCHAR) AS sha256,"
        f" 's3://inbox/in/' || n || '.csv' AS file, n + 1 AS load_number, {sent} AS started_at, {sent} AS ended_at,"
        f" strftime({sent}, '%Y-%m-%d %Y-%m-%dT%H:%M:%S+00:00') || ' in/' || n || '.csv 1' AS file_order)"
        f" FROM {audit} AS first, range(1, {rows}) AS minutes(n) ORDER BY n"
    )
    warehouse.execute("CHECKPOINT")


def main() -> int:
    seconds: dict[str, list[float]] = {"in order": [], "an hour late": []}
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as name, connect_duckdb(Path(name) / "db.duckdb") as warehouse:
            merge_file(warehouse, Path(name), 0)
            add_history(warehouse, rows)
            for case, first_minute in zip(seconds, (rows, rows - 60), strict=True):
                times = [merge_file(warehouse, Path(name), first_minute + n) for n in range(ROUNDS)]
                seconds[case].append(statistics.median(times))
                print(f"{rows:>9,} audit rows, {case}: {seconds[case][-1]:.3f} s", flush=True)
    # Neither warehouse has an index, so finding a name or a load id still scans that one column of the audit.
    millions = (SIZES[1] - SIZES[0]) / 1e6
    met = [
        at_most(f"{case}, seconds added by a million audit rows", (long - short) / millions, 0.1)
        for case, (short, long) in seconds.items()
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
