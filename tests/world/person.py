"""The person on call, who reads what Slack was told and pastes its commands into the real command line."""

import shlex
from unittest.mock import patch

from click.testing import CliRunner

from snowdock.cli.main import main


def run_command(world, command):
    """Gives click's result."""
    with (
        patch("snowdock.config.file.read_config", lambda path: world.config),
        patch("snowdock.runtime.wiring.wire_deployed", lambda config, aws, read_only: world.services()),
    ):
        return CliRunner().invoke(main, shlex.split(command)[1:], catch_exceptions=False)


def questions(world):
    return [event for event in world.told if event.answers]


def command_for(event, flag):
    """The answer that ends with this flag or, for "", the one that has none."""
    [command] = [c for c in event.answers.values() if (c.endswith(flag) if flag else " --" not in c)]
    return command


def answer(world, flag=""):
    """Answers the latest question, and lets the stack act on it."""
    result = run_command(world, command_for(questions(world)[-1], flag))
    assert result.exit_code == 0, result.output
    world.run()
