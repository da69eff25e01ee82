"""Follows docs/getting-started.md, with its own commands, from a wheel and from a git URL."""

import json
import os
import re
import subprocess

import duckdb
import pytest
from tests.deployed.installing import ROOT, build_wheel, install, make_repository

from snowdock.localstack.processes import wait_for

pytestmark = pytest.mark.slow

GUIDE = (ROOT / "docs/getting-started.md").read_text()


def block_with(words):
    return next(block for block in re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL) if words in block)


def environment(commands):
    own = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    no_account = dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull)
    return own | no_account | {"AWS_EC2_METADATA_DISABLED": "true", "PATH": f"{commands}:{os.environ['PATH']}"}


def shell(script, commands, folder):
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=environment(commands), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_from_nothing_to_a_loaded_file(origin, tmp_path):
    project, output = tmp_path / "project", tmp_path / "output.txt"
    project.mkdir()
    source = build_wheel(tmp_path) if origin == "wheel" else make_repository(tmp_path)
    first = install(tmp_path / "first", source)
    for wheel in tmp_path.glob("*.whl"):
        wheel.unlink()

    shell(block_with("snowdock load"), first, project)
    with duckdb.connect(project / "trial.duckdb") as database:
        assert database.sql("SELECT order_id FROM orders ORDER BY 1").fetchall() == [("0041",), ("0042",)]
    shell(block_with("snowdock init").splitlines()[0], first, project)
    assert (project / "snowdock.yaml").read_text() in GUIDE

    # As a colleague would, who has only the project.
    commands = install(project / ".venv", "--requirements", "requirements.txt")
    [came_from] = project.glob(".venv/lib/*/site-packages/snowdock-*/direct_url.json")
    assert json.loads(came_from.read_text())["url"].startswith(tmp_path.as_uri())
    (project / "node_modules").symlink_to(ROOT / "node_modules")
    shell("node_modules/.bin/cdk synth --quiet --no-notices", commands, project)
    assert len(list(project.glob("cdk.out/*.template.json"))) == 2

    def shows(expression):
        assert dev.poll() is None, output.read_text()
        return re.search(expression, output.read_text())

    with output.open("w") as file:
        dev = subprocess.Popen([commands / "snowdock", "dev"], cwd=project, stdout=file, stderr=file)
    try:
        wait_for(lambda: shows(r"File Loaded: .*orders_2031-01-06\.csv: Loaded 2 rows"), "the sample", timeout=300)
        settings = shows(r"\. \S+env\.sh")[0]
        wait_for(lambda: "Last load" in shell(f"{settings}; snowdock status", commands, project), "the ledger")
        slack_messages = shell(f"{settings}\n{block_with('snowdock report')}", commands, project)
    finally:
        dev.terminate()
        dev.wait()
        print(output.read_text())
    assert "dev is deployed with this configuration" in slack_messages and not re.search(
        "^(warning|skipped)", slack_messages, re.M
    )
    assert "('0041', Decimal('12.5" in slack_messages
    assert "1 file · 2 rows" in (project / "snowdock-report.html").read_text()
