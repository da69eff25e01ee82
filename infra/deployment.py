"""One environment of snowdock, as a construct for any CDK app."""

from __future__ import annotations

from pathlib import Path

from aws_cdk import Environment, Tags
from constructs import Construct

from snowdock.config.file import DEFAULT_PATH, read_config
from snowdock.config.model import Config
from snowdock.errors import SnowdockError

from .compute import ComputeStack
from .state import StateStack


class Snowdock(Construct):
    """Adds the stacks `snowdock-{environment}-state` and `snowdock-{environment}-compute`.

    `config` is a snowdock.yaml or its model. A mistake in the file stops synth with a message, not a traceback.
    `local` builds the layers for the running interpreter, as the local stack needs.
    """

    def __init__(
        self,
        scope: Construct,
        construct_id: str,
        *,
        config: Config | Path | str = DEFAULT_PATH,
        env: Environment | None = None,
        local: bool = False,
    ) -> None:
        super().__init__(scope, construct_id)
        try:
            self.config = config if isinstance(config, Config) else read_config(config)
            self.state = StateStack(self, "State", config=self.config, env=env)
            self.compute = ComputeStack(self, "Compute", config=self.config, env=env, local=local)
        except SnowdockError as error:
            raise SystemExit(str(error)) from None
        self.compute.add_stack_dependency(self.state)
        Tags.of(self).add("snowdock:environment", self.config.environment)
