"""One of snowdock's functions: its code, role, logs and queue."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from importlib.resources import files
from typing import cast

from aws_cdk import Aws, RemovalPolicy, Size
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from constructs import Construct

from snowdock.config.model import Config

from .assets import asset_folder, code_from
from .layers import RUNTIME
from .nag import acknowledge_finding
from .names import physical_name
from .queues import WorkQueue, duration


@dataclass(frozen=True, kw_only=True)
class CommonSettings:
    """The configuration, layers and environment variables that every function gets."""

    config: Config
    layers: Sequence[lambda_.ILayerVersion]
    variables: Mapping[str, str]


class Function(Construct):
    """Runs functions/{name}/handler.py on the queue of the same name. Any other access needs a grant."""

    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        common: CommonSettings,
        timeout: timedelta | None = None,
        memory_mb: int = 1024,
        disk_mb: int = 512,
        batch_size: int = 1,
        fifo: bool = False,
        concurrency: int | None = None,
    ) -> None:
        super().__init__(scope, name.title())
        self.name = name
        tuning, full_name = common.config.tuning, physical_name(common.config, name)
        timeout = timeout or tuning.timeout

        # If an invocation is killed, its message becomes visible again just as its lease expires.
        self.queue = WorkQueue(self, "Queue", name=full_name, fifo=fifo, visibility=timeout + tuning.lease_margin)
        # The role has a fixed name, so that a bucket policy or a KMS key policy can refer to it.
        self.role = iam.Role(
            self, "Role", role_name=f"{full_name}-{Aws.REGION}", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com")
        )
        self.logs = logs.LogGroup(
            self,
            "Logs",
            log_group_name=f"/aws/lambda/{full_name}",
            retention=logs.RetentionDays.THREE_MONTHS,
            removal_policy=RemovalPolicy.DESTROY,
        )
        self.allow(["logs:CreateLogStream", "logs:PutLogEvents"], [self.logs.log_group_arn])
        consume = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:ChangeMessageVisibility", "sqs:GetQueueAttributes"]
        self.allow(consume, [self.queue.live.queue_arn])

        self.handler = lambda_.Function(
            self,
            "Handler",
            function_name=full_name,
            runtime=RUNTIME,
            architecture=lambda_.Architecture.X86_64,
            code=self._code(common.config),
            handler="handler.handler",
            layers=common.layers,
            environment={
                **common.variables,
                "POWERTOOLS_SERVICE_NAME": name,
                "POWERTOOLS_METRICS_NAMESPACE": "snowdock",
            },
            role=self.role,
            log_group=self.logs,
            timeout=duration(timeout),
            memory_size=memory_mb,
            ephemeral_storage_size=Size.mebibytes(disk_mb),
        )
        acknowledge_finding(self.handler, "L1", "The layer's wheels are built for this version of Python.")
        self.handler.add_event_source_mapping(
            "Messages",
            event_source_arn=self.queue.live.queue_arn,
            batch_size=batch_size,
            report_batch_item_failures=True,
            # Reserved concurrency cannot be deployed in a new account, and its throttling can use up a message's
            # receives and so send it to the dead-letter queue. This limit has neither problem.
            max_concurrency=concurrency or tuning.concurrency,
        )

    def allow(self, actions: Sequence[str], resources: Sequence[str], **conditions: object) -> None:
        self.role.add_to_principal_policy(
            iam.PolicyStatement(actions=actions, resources=resources, conditions=conditions or None)
        )

    def sends_to(self, *receivers: Function) -> None:
        self.allow(["sqs:SendMessage"], [receiver.queue.live.queue_arn for receiver in receivers])
        if self in receivers:
            # Lambda's loop detection would otherwise stop it at the 16th message in a chain, during a long backlog.
            cast(lambda_.CfnFunction, self.handler.node.default_child).recursive_loop = "Allow"

    def run_every(self, period: timedelta) -> None:
        minutes = int(period / timedelta(minutes=1))
        schedule = events.Schedule.rate(duration(timedelta(minutes=minutes)))
        events.Rule(self, "Schedule", schedule=schedule, targets=[targets.LambdaFunction(self.handler)])

    def _code(self, config: Config) -> lambda_.Code:
        folder = asset_folder(self)
        (folder / "handler.py").write_bytes((files("snowdock_functions") / self.name / "handler.py").read_bytes())
        (folder / "snowdock.json").write_text(config.to_json(), encoding="utf-8")
        return code_from(folder)
