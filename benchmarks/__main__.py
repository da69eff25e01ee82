"""Times snowdock and other tools on generated files, and checks each output. Exits with 1 if a target is missed."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import files
from benchmarks.comparison import BARE, DLT, DLT_DEFAULT, PANDAS, SNOWDOCK, Comparison
from benchmarks.tables import TABLES, Table
from benchmarks.timing import Timing, at_least, at_most, report_target

SampleWriter = Callable[[Path, Table, int], files.Sample]
LARGE = 2_000_000
"""The number of rows in 250 MB of CSV."""


@dataclass(frozen=True)
class Bench:
    folder: Path
    table: Table
    scale: float
    rounds: int

    def compare(self, make: SampleWriter, rows: int, output_kind: str, *tools: str, watch_disk: bool = False) -> Result:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        rows = max(100, round(rows * self.scale))
        comparison = Comparison(make(folder, self.table, rows), output_kind, folder / "out", watch_disk)
        print(f"  {rows:,} rows, {comparison.sample.megabytes:,.1f} MB, to {output_kind}")
        return Result(comparison, comparison.run([*tools, SNOWDOCK], self.rounds))


@dataclass(frozen=True)
class Result:
    comparison: Comparison
    timings: dict[str, Timing]

    @property
    def snowdock(self) -> Timing:
        return self.timings[SNOWDOCK]

    def speed_over(self, tool: str) -> float:
        return self.timings[tool].seconds / self.snowdock.seconds


def headline(bench: Bench) -> list[bool]:
    result = bench.compare(files.csv, LARGE, "parquet", DLT, BARE)
    return [
        at_least("speed over dlt's", result.speed_over(DLT), 3),
        at_most("time over bare DuckDB's", 1 / result.speed_over(BARE), 1.4),
        at_most("peak MB", result.snowdock.peak_megabytes, 600),
    ]


def load_large(bench: Bench) -> list[bool]:
    result = bench.compare(files.csv, LARGE, "table", DLT, PANDAS, BARE)
    return [
        at_least("speed over dlt's", result.speed_over(DLT), 2),
        at_least("speed over that of pandas", result.speed_over(PANDAS), 1),
    ]


def load_small(make: SampleWriter, rows: int, peers: list[str], target: float, bench: Bench) -> list[bool]:
    result = bench.compare(make, rows, "table", *peers, DLT, BARE)
    return [at_least("speed over dlt's", result.speed_over(DLT), target)]


def file_variant(make: SampleWriter, rows: int, bench: Bench, output_kind: str = "parquet") -> list[bool]:
    result = bench.compare(make, rows, output_kind, DLT, BARE)
    dlt, bare = result.speed_over(DLT), 1 / result.speed_over(BARE)
    text = f"speed over dlt's: {dlt:.2f}, at least 2; or time over the bare library's: {bare:.2f}, at most 1.5"
    return [report_target(dlt >= 2 or bare <= 1.5, text)]


def many_rows(bench: Bench) -> list[bool]:
    """Short rows are parsed faster than they can be written, and must not accumulate in memory."""
    return [at_most("peak MB", bench.compare(files.narrow, 50 * LARGE, "parquet").snowdock.peak_megabytes, 600)]


def largest_file(bench: Bench) -> list[bool]:
    usual, huge = (bench.compare(files.csv, rows, "parquet", watch_disk=True) for rows in (LARGE, 10 * LARGE))
    usual_rate, huge_rate = (result.comparison.sample.megabytes / result.snowdock.seconds for result in (usual, huge))
    parts = [path.stat().st_size / 1e6 for path in sorted(huge.comparison.out.glob("parts/*.parquet"))]
    print(f"  {huge_rate:.0f} MB/s; parts of {', '.join(f'{size:.0f}' for size in parts)} MB")
    return [
        at_most("peak MB", huge.snowdock.peak_megabytes, 1000),
        at_most(
            "peak disk use, including the file, over the file's size",
            huge.snowdock.disk_megabytes / huge.comparison.sample.megabytes,
            2,
        ),
        at_least("MB/s over that of a file with a tenth of the rows", huge_rate / usual_rate, 0.8),
        # Snowflake advises files of 100 to 250 MB.
        at_least("MB in the smallest part, apart from the last", min(parts[:-1] or parts), 100),
        at_most("MB in the largest part", max(parts), 250),
    ]


CASES: dict[str, Callable[[Bench], list[bool]]] = {
    "headline": headline,
    "load-250mb": load_large,
    "load-25mb": partial(load_small, files.csv, LARGE // 10, [DLT_DEFAULT, PANDAS], 4),
    "load-100-rows": partial(load_small, files.csv, 100, [DLT_DEFAULT, PANDAS], 4),
    "load-1000-files": partial(load_small, files.small_files, 100_000, [], 5),
    "merge": partial(file_variant, files.merge, LARGE, output_kind="table"),
    "replace-file": partial(file_variant, files.replace_file, LARGE, output_kind="table"),
    "windows-1252": partial(file_variant, files.windows_1252, LARGE // 2),
    "utf-16": partial(file_variant, files.utf_16, LARGE // 2),
    "report": partial(file_variant, files.report, LARGE // 2),
    "gzip": partial(file_variant, files.gzipped, LARGE // 2),
    "zip": partial(file_variant, files.zipped, LARGE // 2),
    "json-lines": partial(file_variant, files.json_lines, LARGE // 4),
    "json-array": partial(file_variant, files.json_array, LARGE // 4),
    "xlsx": partial(file_variant, files.xlsx, 100_000),
    "parquet": partial(file_variant, files.parquet, LARGE // 2),
    "1000-columns": partial(file_variant, files.wide, 15_000),
    "long-text": partial(file_variant, files.long_text, 40_000),
    "decimal-commas": partial(file_variant, files.decimal_commas, LARGE // 2),
    "last-row-type": partial(file_variant, files.last_row_type, LARGE // 2),
    "late-type": partial(file_variant, files.late_type, LARGE // 2),
    "bad-rows": partial(file_variant, files.bad_rows, LARGE // 2),
    "bad-values": partial(file_variant, files.bad_values, LARGE // 2),
    "100-million-rows": many_rows,
    "2500mb": largest_file,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"by default all: {', '.join(CASES)}")
    parser.add_argument(
        "--table", choices=TABLES, default="parcels", help="use orders for tuning, and parcels for the reported figures"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows; the targets are for 1")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - CASES.keys():
        parser.error(f"no case is called {min(unknown)}. The cases: {', '.join(CASES)}")
    missed = []
    for name in arguments.cases or CASES:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            if not all(CASES[name](Bench(Path(folder), TABLES[arguments.table], arguments.scale, arguments.rounds))):
                missed.append(name)
    if missed:
        print(f"\nMISSED: {', '.join(missed)}")
        return 1
    print("\nEvery target is met.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
