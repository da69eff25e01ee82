"""`cdk deploy` of today's code over a stack that commit 870ec55 deployed, while that stack has work in flight."""

import os
import sys
from datetime import UTC, datetime

import pytest
from tests.deployed.support import audited, column, slack_about, write_config
from tests.upgrade.make_fixture import check_out, needs_commit

from snowdock.localstack.processes import wait_for
from snowdock.localstack.services.dbt import FakeDbt
from snowdock.localstack.stack import LocalStack

pytestmark = pytest.mark.slow

FEEDS_IN_FLIGHT = {
    "orders": {"path": "orders/*.csv", "then": "transform", "archive": True},
    "held": {"path": "held/{date}/*.csv", "mode": "replace", "wait_for": {"files": ["a.csv", "b.csv"]}},
}
TRANSFORM = {"steps": [{"dbt": {"account": 12, "job": 34}}, {"slack": "Transformed ${files}"}]}


def row(number):
    return f"id,name\n{number},n{number}\n".encode()


def synth_with(commit, folder):
    """A replacement for `start_synth` that builds the templates and layers from that commit."""
    check_out(commit, folder)
    packages = folder / "layers/shared/python"
    (packages / "snowdock_infra").symlink_to(folder / "infra")
    (packages / "snowdock_functions").symlink_to(folder / "functions")

    def start_synth(processes, config_file):
        command = [sys.executable, "-m", "snowdock_infra", str(config_file), "cdk.out"]
        return processes.start("cdk synth", command, os.environ | {"PYTHONPATH": str(packages)})

    return start_synth


def test_held_waiting_and_running_work_finishes_after_the_deploy(tmp_path, monkeypatch):
    needs_commit("870ec55")
    config = write_config(tmp_path, feeds=FEEDS_IN_FLIGHT, jobs={"transform": TRANSFORM})
    monkeypatch.setattr("snowdock.localstack.stack.start_synth", synth_with("870ec55", tmp_path / "release"))
    today = datetime.now(UTC).date()
    with LocalStack(config) as stack, FakeDbt() as dbt:
        assert "SNOWDOCK_LEDGER_FORMAT" not in stack.variables
        stack.put_secret("dbt", dbt.secret)
        dbt.seconds = 3600
        stack.upload(f"held/{today}/a.csv", row(1))
        stack.upload("orders/a.csv", row(1))
        wait_for(lambda: dbt.runs, "the launch")
        stack.upload("orders/a.csv", row(2))
        slack_about(stack, "File waiting")

        monkeypatch.undo()
        with_a_mode = FEEDS_IN_FLIGHT | {"orders": FEEDS_IN_FLIGHT["orders"] | {"mode": "append"}}
        stack.redeploy(write_config(tmp_path, feeds=with_a_mode, jobs={"transform": TRANSFORM}))
        assert "SNOWDOCK_LEDGER_FORMAT" in stack.variables

        stack.upload(f"held/{today}/b.csv", row(2))
        dbt.seconds = dbt.runs[0].seconds = 0
        audited(stack, "held", 2)
        wait_for(lambda: sum("Transformed" in text for text in stack.slack.texts) == 2, "both runs to end", timeout=180)
        assert column(stack, "SELECT id FROM held ORDER BY id") == [1, 2]
        assert column(stack, "SELECT id FROM orders ORDER BY id") == [1, 2]
        assert len(dbt.runs) == 2
