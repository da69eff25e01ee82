import json
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from tests.jobs.job_world import DBT
from tests.world.faults import Failing

from snowdock.cli.main import main
from snowdock.errors import SetupFault


@pytest.fixture
def world(job):
    return job(DBT, "slack: ${day} ${files}", variables="{day: }")


@pytest.fixture
def snowdock(world, monkeypatch):
    monkeypatch.setattr("snowdock.config.file.read_config", lambda path: world.config)
    monkeypatch.setattr("snowdock.runtime.wiring.wire_deployed", lambda config, aws, read_only: world.services())
    monkeypatch.setattr("snowdock.cli.run.time", SimpleNamespace(sleep=lambda seconds: world.run(seconds=seconds)))
    world.dbt.seconds = 10
    return lambda *arguments: CliRunner().invoke(main, ["run", *arguments], catch_exceptions=False)


def test_it_queues_a_run_and_returns(world, snowdock):
    done = snowdock("j", "--var", "day=a=b", "--var", "files=1", "--var", "files=2")
    assert (done.exit_code, done.stdout) == (0, f"{world.runs()[0].id} queued\n")
    world.run(minutes=1)
    assert world.slack_messages == ["a=b 1, 2"]


def test_it_waits_reports_a_failure_and_resumes(world, snowdock):
    world.dbt.failures = {"orders": "boom \x1b[2J"}
    failed = snowdock("j", "--var", "day=x", "--wait")
    run = world.runs()[0].id
    assert failed.exit_code == 1
    assert "Step 1-dbt http" in failed.stderr
    assert "orders: boom \\x1b[2J" in failed.stdout and f"snowdock run --resume {run}" in failed.stdout
    world.dbt.failures = {}
    resumed = snowdock("--resume", run, "--wait", "--json")
    assert resumed.exit_code == 0
    assert {"run": run, "status": "succeeded", "error": ""}.items() <= json.loads(resumed.stdout).items()


def test_it_does_not_wait_for_a_launcher_that_is_not_deployed(world, snowdock):
    world.faults = Failing("before queues.send", SetupFault("The queue does not exist."))
    done = snowdock("j", "--wait")
    assert (done.exit_code, "Is the job deployed?" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Name a job"),
        (["k"], "There is no job k"),
        (["j", "--var", "day"], "--var day=VALUE"),
        (["j", "--var", "dya=1"], "Did you mean day?"),
        (["--resume", "j-0"], "There is no run j-0"),
    ],
)
def test_wrong_usage_starts_nothing(world, snowdock, arguments, words):
    done = snowdock(*arguments)
    assert (done.exit_code, words in done.stderr, world.runs()) == (2, True, [])
