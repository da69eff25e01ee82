import json

import pytest
from click.testing import CliRunner
from tests.world.world import World

from snowdock.cli.main import main

FEEDS = """
feeds:
  calls: {path: calls/*.csv%s}
  erp: {path: 'erp/{date}/*', wait_for: {files: [a.csv, b.csv]}}
"""


class Operator:
    """Runs commands against the one-process world in place of a deployed stack."""

    def __init__(self, world):
        self.world = world

    def configure(self, options=""):
        self.world.deploy(FEEDS % options)

    def run(self, *arguments, exit_code=0):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, "", deploy=False)
    world.upload("calls/old.csv", "id,n\n100,0\n", event=False)
    world.run(seconds=5)
    world.deploy(FEEDS % "")
    return world


@pytest.fixture
def operator(world, monkeypatch):
    monkeypatch.setattr("snowdock.config.file.read_config", lambda path: world.config)
    monkeypatch.setattr("snowdock.runtime.wiring.wire_deployed", lambda config, aws, read_only: world.services())
    return Operator(world)
