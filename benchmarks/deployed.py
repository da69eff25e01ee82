"""Upload-to-queryable time, loads and AWS requests on the local stack, and each function's import time.

The stand-ins share this machine's cores with the functions, so the times say little about AWS. The counts also apply
on AWS.
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import yaml

from benchmarks.timing import at_most
from snowdock.localstack.processes import wait_for
from snowdock.localstack.stack import LocalStack

TABLES, FILES, GATHER = 10, 1000, 5
COLD_FILES, WARM_FILES = 10, 30
FUNCTIONS = ("inspector", "loader", "handshake", "lookback", "launcher", "notifier")
HEAVY = ("duckdb", "snowflake.connector")
IMPORT = """
import importlib, json, sys, time
start = time.process_time()
importlib.import_module(f"snowdock_functions.{sys.argv[1]}.handler")
print(json.dumps([time.process_time() - start, [name for name in sys.argv[2:] if name in sys.modules]]))
"""
CONFIG = {
    "environment": "bench",
    "snowflake": {"database": "RAW", "schema": "LND", "warehouse": "LOAD_XS"},
    "feeds": {"lone": {"path": "lone/{table}/*.csv"}, "burst": {"path": "burst/{table}/*.csv"}},
    "tuning": {"gather": f"{GATHER}s", "lookback_every": "1d"},
}


def content(number: int) -> bytes:
    rows = (f"{number},{row},2031-01-{row % 28 + 1:02},{row * 1.25:.2f},agent {row}\n" for row in range(100))
    return ("file,row,day,amount,agent\n" + "".join(rows)).encode()


def show_imports() -> None:
    for function in FUNCTIONS:
        runs = [json.loads(subprocess.check_output([sys.executable, "-c", IMPORT, function, *HEAVY])) for _ in range(5)]
        print(f"import {function:10} {statistics.median(run[0] for run in runs):.2f} s  {' '.join(runs[0][1])}")


def show_times(what: str, seconds: list[float]) -> None:
    worst = statistics.quantiles(seconds, n=100, method="inclusive")[-1]
    print(f"{what}: median {statistics.median(seconds):.2f} s, 99th percentile {worst:.2f} s, of {len(seconds)} files")


def lone_file(stack: LocalStack, number: int) -> float:
    """Times one file, including the creation of its table. Each has its own table, so `gather` never delays it."""
    loaded, start = len(stack.audit("lone")), time.perf_counter()
    stack.upload(f"lone/l{number}/a.csv", content(number))
    with stack.connect() as connection:
        while not loaded_more(connection, loaded):
            time.sleep(0.05)
    seconds = time.perf_counter() - start
    stack.settle()
    return seconds


def loaded_more(connection, than: int) -> bool:
    return connection.cursor().execute("SELECT count(*) FROM snowdock.audit WHERE feed = 'lone'").fetchone()[0] > than


def make_cold(stack: LocalStack, number: int) -> None:
    """Forces a cold start: changing an environment variable makes Lambda replace a function's running instances."""
    functions = stack.aws.client("lambda")
    for name in map(stack.name_of, ("inspector", "loader")):
        variables = functions.get_function_configuration(FunctionName=name)["Environment"]["Variables"]
        variables["COLD_START"] = str(number)
        functions.update_function_configuration(FunctionName=name, Environment={"Variables": variables})
        functions.get_waiter("function_updated").wait(FunctionName=name, WaiterConfig={"Delay": 1})


def invocations(stack: LocalStack, function: str) -> list[dict]:
    lines = (line for text in stack.logs(function) for line in text.splitlines() if '"aws_requests"' in line)
    return [json.loads(line[line.index("{") :]) for line in lines]


def burst(stack: LocalStack) -> bool:
    before = {function: len(invocations(stack, function)) for function in ("inspector", "loader")}
    statements = len(stack.snowflake.statements(needing_warehouse=True))

    def upload(number: int) -> tuple[str, datetime]:
        stack.upload(key := f"burst/t{number % TABLES}/{number}.csv", content(number))
        return f"s3://{stack.bucket}/{key}", datetime.now(UTC)

    def queues_are_empty() -> bool:
        time.sleep(2)  # frequent polling would take CPU time from the functions
        return not stack.backlog()

    with ThreadPoolExecutor(4) as pool:
        uploaded = dict(pool.map(upload, range(FILES)))
    wait_for(queues_are_empty, "the burst", timeout=1200)
    stack.settle()
    statements = len(stack.snowflake.statements(needing_warehouse=True)) - statements
    audit = stack.audit("burst")
    counts = [stack.query(f"SELECT count(*) AS n, count(DISTINCT file) AS files FROM t{t}")[0] for t in range(TABLES)]
    if counts != [{"N": FILES * 100 // TABLES, "FILES": FILES // TABLES}] * TABLES:
        raise SystemExit(f"The burst gave the wrong tables: {counts}")

    show_times("Burst", [(row["ENDED_AT"] - uploaded[row["FILE"]]).total_seconds() for row in audit])
    loads = defaultdict(set)
    for row in audit:
        loads[row["TABLE_NAME"]].add(row["ENDED_AT"])
    total = sum(map(len, loads.values()))
    print(f"{total} loads of {TABLES} tables, with {statements / total:.1f} statements each that need the warehouse")
    requests = Counter()
    for function, earlier in before.items():
        runs = invocations(stack, function)[earlier:]
        seconds = sum(run["seconds"] for run in runs)
        print(f"{function}: {len(runs) / FILES:.2f} invocations and {seconds / FILES:.3f} s a file")
        for run in runs:
            requests.update(run["aws_requests"])
    for name, count in sorted(requests.items()):
        print(f"  {name:36}{count / FILES:6.2f} a file")
    print(f"  {'all':36}{requests.total() / FILES:6.2f} a file")
    gaps = [(later - earlier).total_seconds() for times in loads.values() for earlier, later in pairwise(sorted(times))]
    return at_most("loads of a table in one `gather` period", GATHER / min(gaps, default=GATHER), 1)


def main() -> bool:
    show_imports()
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "snowdock.yaml")).write_text(yaml.safe_dump(CONFIG))
        with LocalStack(config, progress=print) as stack:
            stack.upload("lone/first/a.csv", content(0))
            wait_for(lambda: stack.audit("lone"), "the audit table")
            stack.settle()
            cold = []
            for number in range(COLD_FILES):
                make_cold(stack, number)
                cold.append(lone_file(stack, number))
            show_times("A lone file, cold", cold)
            show_times("A lone file, warm", [lone_file(stack, COLD_FILES + number) for number in range(WARM_FILES)])
            return burst(stack)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
