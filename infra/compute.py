"""The functions, their permissions and their triggers. This stack holds no state, so it can be destroyed and remade."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

from aws_cdk import Annotations, Aws, CfnOutput, Environment, Stack, triggers
from aws_cdk import aws_events as events
from aws_cdk import aws_ssm as ssm
from constructs import Construct

from snowdock.config.feeds import OWN_FOLDER
from snowdock.config.model import Config
from snowdock.digest import digest
from snowdock.ledger.migrations import FORMAT_VERSION

from .access import Access
from .function import CommonSettings, Function
from .launcher import Launcher
from .layers import Layers
from .monitoring import Monitoring
from .names import bucket_name, ledger_name, physical_name
from .network import place_in_vpc
from .prefixes import fit_prefixes


class ComputeStack(Stack):
    def __init__(
        self, scope: Construct, construct_id: str, *, config: Config, env: Environment | None, local: bool
    ) -> None:
        name = physical_name(config, "compute")
        super().__init__(scope, construct_id, stack_name=name, env=env, description="snowdock's functions and queues")
        self.bus = events.EventBus(self, "Bus", event_bus_name=physical_name(config, "events"))
        queues = f"https://sqs.{Aws.REGION}.{Aws.URL_SUFFIX}/{Aws.ACCOUNT_ID}/"
        variables = {
            "SNOWDOCK_BUCKET": bucket_name(config),
            "SNOWDOCK_LEDGER": ledger_name(config),
            "SNOWDOCK_BUS": self.bus.event_bus_name,
            "SNOWDOCK_QUEUE_PREFIX": queues + physical_name(config, ""),
        }
        # The command line reads the same values from here.
        parameter = f"/snowdock/{config.environment}"
        deployed = {"SNOWDOCK_CONFIG_DIGEST": digest(config.to_json()), "SNOWDOCK_LEDGER_FORMAT": str(FORMAT_VERSION)}
        published = self.to_json_string(variables | deployed)
        ssm.StringParameter(self, "Variables", parameter_name=parameter, string_value=published)

        layers = Layers(self, "Layers", local=local).versions
        self._add_functions(CommonSettings(config=config, layers=layers, variables=variables))
        self._grant_access(config)
        self._add_triggers(config)
        self.alarm_topic = Monitoring(self, "Monitoring", config=config, functions=self.functions).topic

        CfnOutput(self, "Bucket", value=bucket_name(config))
        CfnOutput(self, "SnowflakeRole", value=self.snowflake_role.role_arn)
        CfnOutput(self, "AlarmTopic", value=self.alarm_topic.topic_arn)

    @property
    def functions(self) -> list[Function]:
        return [child for child in self.node.children if isinstance(child, Function)]

    def _add_functions(self, common: CommonSettings) -> None:
        tuning = common.config.tuning
        self.inspector = Function(
            self,
            "inspector",
            common=common,
            timeout=tuning.inspector_timeout,
            memory_mb=tuning.inspector_memory_mb,
            disk_mb=tuning.inspector_disk_mb,
        )
        self.loader = Function(self, "loader", common=common, timeout=tuning.loader_timeout, fifo=True)
        self.handshake = Function(self, "handshake", common=common, batch_size=10)
        self.lookback = Function(self, "lookback", common=common)
        # Slack takes about one message a second, so more notifiers would only be rate-limited.
        self.notifier = Function(self, "notifier", common=common, batch_size=10, memory_mb=512, concurrency=2)
        self.launcher = Launcher(self, common=common, bus=self.bus) if common.config.jobs else None
        for function in self.functions:
            if (vpc := common.config.vpc) and (vpc.all_functions or function is self.launcher):
                place_in_vpc(function, vpc)

    def _grant_access(self, config: Config) -> None:
        inspector, loader, handshake, lookback = self.inspector, self.loader, self.handshake, self.lookback
        access = Access(self, config=config, bus=self.bus)
        access.use_ledger(*self.functions)
        access.publish_events(*self.functions)
        snowflake_users = [inspector, loader, lookback]
        if self.launcher:
            snowflake_users.append(self.launcher)
        self.snowflake_role = access.log_in_to_snowflake(*snowflake_users)
        access.read_secret("slack_url", self.notifier)

        access.list_bucket(inspector, handshake, lookback)
        access.read_objects(inspector, [""], reason="A direct invocation may ask about any file in the bucket.")
        access.write_objects(inspector, [OWN_FOLDER], reason="Answers are written to snowdock's own folder.")
        if watched := config.watched_prefixes():
            access.read_objects(handshake, watched, reason="Senders name the files in a feed's folder.")
        if archived := [feed.pattern.prefix for feed in config.feeds.values() if feed.archive]:
            access.list_bucket(loader)
            access.move_objects(loader, archived, reason="These feeds ask for their files to be archived.")

        for function in (inspector, loader, handshake):
            function.sends_to(inspector, loader, handshake)
        if self.launcher:
            self.launcher.grant_steps(access)
            self.launcher.sends_to(self.launcher, loader)
            for function in (inspector, loader, handshake):
                function.sends_to(self.launcher)
        self.notifier.sends_to(self.notifier, loader)
        lookback.sends_to(*self.functions)
        lookback.allow(
            ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"],
            [function.queue.dead.queue_arn for function in self.functions],
        )

    def _add_triggers(self, config: Config) -> None:
        self.notifier.queue.subscribe({"source": ["snowdock"], "detail": {"notify": [True]}}, bus=self.bus)
        if config.watched_prefixes():
            rule = self.inspector.queue.subscribe(_object_created_pattern(config))
            # A new feed's first file must not reach a function that still has the old configuration.
            rule.node.add_dependency(*(function.handler.node.default_child for function in self.functions))
        if any(feed.holds_files or feed.expect for feed in config.feeds.values()):
            self.handshake.run_every(timedelta(minutes=1))
        self.lookback.run_every(config.tuning.lookback_every)
        # The first sweep after a change of configuration records each new feed's activation time.
        triggers.Trigger(
            self,
            "FirstSweep",
            handler=self.lookback.handler,
            invocation_type=triggers.InvocationType.EVENT,
            execute_after=list(self.functions),
        )
        Annotations.of(self.lookback.handler).acknowledge_warning(
            "@aws-cdk/aws-lambda:addPermissionsToVersionOrAlias", "The schedule invokes the function, not a version."
        )


def _object_created_pattern(config: Config) -> dict[str, Any]:
    """One rule for all feeds, so that a deploy changes it in one step. The inspector matches the exact paths."""
    detail: dict[str, Any] = {"bucket": {"name": [bucket_name(config)]}}
    # An event pattern may have 2,048 characters. All but the prefixes takes up to 200 of them.
    prefixes = fit_prefixes(config.watched_prefixes(), max_characters=1800, overhead=len('{"prefix": }, '))
    if prefixes != [""]:
        detail["object"] = {"key": [{"prefix": prefix} for prefix in prefixes]}
    return {"source": ["aws.s3"], "detail-type": ["Object Created"], "detail": detail}
