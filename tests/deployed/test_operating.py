"""The operator's commands, and the lookback racing live events, on the deployed stack."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from tests.deployed.support import audited, column, write_config

from snowdock.localstack.processes import wait_for

pytestmark = pytest.mark.slow

FEEDS = {"mended": {"path": "mended/*.csv"}, "raced": {"path": "raced/*.csv"}}


@pytest.fixture
def snowdock(stack, settings, tmp_path):
    write_config(tmp_path, **settings)

    def run(*arguments):
        command = [Path(sys.executable).with_name("snowdock"), *arguments, "--json"]
        done = subprocess.run(command, cwd=tmp_path, env=stack.aws.child_environment(), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_an_operator_finds_a_refusal_and_reloads_a_file(stack, snowdock):
    stack.upload("mended/bad.csv", b"id,n\n1,2\n3,4,5\n6,7\n")
    stack.upload("mended/good.csv", b"id,n\n9,9\n")
    wait_for(lambda: sum(bool(e["ended_at"]) for e in snowdock("history", "--feed", "mended")) == 2, "both files")
    [feed] = snowdock("status", "--feed", "mended")["feeds"]
    assert (feed["last_load"]["key"], [file["key"] for file in feed["failed"]]) == (
        "mended/good.csv",
        ["mended/bad.csv"],
    )

    assert snowdock("replay", "--file", "mended/good.csv", "--force")["sent"] == ["mended/good.csv"]
    audited(stack, "mended", 3)
    assert column(stack, "SELECT id FROM mended") == [9]


def test_the_lookback_doubles_nothing_when_it_races_live_events(stack):
    with ThreadPoolExecutor(4) as pool:
        sweeps = []
        for number in range(30):
            stack.upload(f"raced/{number}.csv", f"id\n{number}\n".encode())
            if number % 5 == 0:
                sweeps.append(pool.submit(stack.invoke, "lookback", {}))
        assert [sweep.result() for sweep in sweeps] == [None] * 6
    audited(stack, "raced", 30)
    stack.settle()
    assert column(stack, "SELECT id FROM raced ORDER BY id") == list(range(30))
    assert len(stack.audit("raced")) == 30
