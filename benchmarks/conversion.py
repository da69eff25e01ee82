"""CSV to Parquet: snowdock, which checks every value, beside bare DuckDB, which checks none."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.files import ROWS, Sample, as_report, holds, plain_csv
from benchmarks.timing import Contender, at_most, race, show

_BARE = "import sys, duckdb; duckdb.execute(f\"COPY (FROM read_csv('{sys.argv[1]}')) TO '{sys.argv[2]}/a.parquet'\")"
BARE, PLAIN, REPORT = "bare DuckDB", "snowdock", "snowdock: title, footer and Windows-1252"


def _is_right(sample: Sample, out: Path) -> bool:
    return holds(sample, f"FROM '{out}/*.parquet'")


def bare_duckdb(sample: Sample) -> Contender:
    return Contender(
        BARE, lambda out: [sys.executable, "-c", _BARE, sample.path, out], lambda out: _is_right(sample, out)
    )


def snowdock(name: str, sample: Sample) -> Contender:
    command = Path(sys.executable).with_name("snowdock")
    return Contender(
        name, lambda out: [command, "inspect", sample.path, "--parquet", out], lambda out: _is_right(sample, out)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        plain = plain_csv(Path(name), arguments.rows, arguments.seed)
        contenders = [bare_duckdb(plain), snowdock(PLAIN, plain), snowdock(REPORT, as_report(plain))]
        print(f"{arguments.rows:,} rows, {plain.megabytes:.0f} MB; whole processes, median of {arguments.rounds}")
        timings = race(contenders, Path(name), arguments.rounds)
    show(timings)
    verdicts = [
        at_most("time over bare DuckDB's", timings[PLAIN].seconds / timings[BARE].seconds, 1.4),
        at_most("untidy file's time over the plain one's", timings[REPORT].seconds / timings[PLAIN].seconds, 2),
        at_most("peak MB", max(timings[PLAIN].peak_megabytes, timings[REPORT].peak_megabytes), 600),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
