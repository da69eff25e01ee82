"""docs/migrating.md, followed in the test world."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from tests.world.world import World

from snowdock.cli.main import main

MATILLION, SNOWPIPE = re.findall(
    r"```yaml\n(.*?)```", (Path(__file__).parents[3] / "docs/migrating.md").read_text(), re.S
)


@pytest.fixture
def world(tmp_path, monkeypatch):
    world = World(tmp_path, "", deploy=False)
    monkeypatch.setattr("snowdock.config.file.read_config", lambda path: world.config)
    monkeypatch.setattr("snowdock.runtime.wiring.wire_deployed", lambda config, aws, read_only: world.services())
    return world


def test_the_polling_script_becomes_a_feed_that_waits_for_its_trigger(world):
    world.deploy(MATILLION)
    world.upload("calls/2031-01-06/a.csv", "id\n1\n")
    world.run(minutes=5)
    assert world.rows("calls") == []
    world.upload("triggers/start_job.txt")
    world.run(minutes=1)
    assert world.rows("calls") == [1]


def test_changing_over_to_the_real_table_loses_and_doubles_nothing(world):
    world.query("CREATE SCHEMA lnd; CREATE TABLE lnd.orders (id INT, _source_file TEXT, _load_id TEXT)")
    world.deploy(SNOWPIPE + "    table: TRIAL.ORDERS\n")
    world.upload("orders/both.csv", "id\n1\n")
    world.query("INSERT INTO lnd.orders (id) VALUES (1)")  # by the old loader, which then stops
    world.upload("orders/in/the/gap.csv", "id\n2\n")
    world.run(minutes=20)

    world.deploy(SNOWPIPE)
    world.upload("orders/after.csv", "id\n3\n")
    world.run(minutes=20)
    assert world.rows("orders") == [1, 3]
    assert CliRunner().invoke(main, ["replay", "--force", "--file", "orders/in/the/gap.csv"]).exit_code == 0
    world.run(minutes=20)
    assert world.rows("orders") == [1, 2, 3]
