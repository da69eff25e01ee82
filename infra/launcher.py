"""The launcher function: its triggers, and the permissions that the configured steps need."""

from __future__ import annotations

import json

from aws_cdk import Aws
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_scheduler as scheduler
from constructs import Construct

from .access import Access
from .function import CommonSettings, Function

START_JOB = "Start Job"
"""The detail-type by which anyone who may publish on snowdock's bus starts a job."""


class Launcher(Function):
    def __init__(self, scope: Construct, *, common: CommonSettings, bus: events.IEventBus) -> None:
        tuning, steps = common.config.tuning, [step for job in common.config.jobs.values() for step in job.all_steps]
        moves_rows = any(step.copy_table or step.unload for step in steps)
        super().__init__(
            scope,
            "launcher",
            common=common,
            timeout=tuning.launcher_timeout,
            memory_mb=tuning.inspector_memory_mb if moves_rows else 1024,
            disk_mb=tuning.inspector_disk_mb if moves_rows else 512,
        )
        self._config, self._steps = common.config, steps
        self.queue.subscribe({"detail-type": [START_JOB]}, bus=bus)
        self._add_schedules()

    def grant_steps(self, access: Access) -> None:
        settings = [step.settings for step in self._steps]
        secrets = {job.snowflake.secret for job in self._config.jobs.values()}.union(*(s.secrets() for s in settings))
        for name in sorted(secrets - {"snowflake"}):
            access.read_secret(name, self)
        access.use_locations(
            self,
            reads={location for step in settings for location in step.reads()},
            writes={location for step in settings for location in step.writes()},
        )
        if functions := {step.lambda_.function for step in self._steps if step.lambda_}:
            self.allow(["lambda:InvokeFunction"], self._arns("lambda", "function:", functions))
        if queues := {step.matillion.queue for step in self._steps if step.matillion and step.matillion.queue}:
            self.allow(["sqs:GetQueueUrl", "sqs:SendMessage"], self._arns("sqs", "", queues))

    def _arns(self, service: str, kind: str, names: set[str]) -> list[str]:
        prefix = f"arn:{Aws.PARTITION}:{service}:{Aws.REGION}:{Aws.ACCOUNT_ID}:{kind}"
        return [name if name.startswith("arn:") else prefix + name for name in sorted(names)]

    def _add_schedules(self) -> None:
        schedules = {name: job.schedule for name, job in self._config.jobs.items() if job.schedule}
        if not schedules:
            return
        from_this_account = {"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}}
        principal = iam.ServicePrincipal("scheduler.amazonaws.com", conditions=from_this_account)
        role = iam.Role(self, "Scheduler", assumed_by=principal)
        role.add_to_policy(iam.PolicyStatement(actions=["sqs:SendMessage"], resources=[self.queue.live.queue_arn]))
        for name, schedule in schedules.items():
            resource = scheduler.CfnSchedule(
                self,
                f"Schedule-{name}",
                description=f"Starts the job {name} in {self._config.environment}",
                schedule_expression=schedule.expression,
                schedule_expression_timezone=schedule.timezone,
                flexible_time_window=scheduler.CfnSchedule.FlexibleTimeWindowProperty(mode="OFF"),
                target=scheduler.CfnSchedule.TargetProperty(
                    arn=self.queue.live.queue_arn,
                    role_arn=role.role_arn,
                    # The scheduled time identifies the run, so a schedule that fires twice starts only one run.
                    input=json.dumps({"job": name, "scheduled": "<aws.scheduler.scheduled-time>"}),
                ),
            )
            resource.node.add_dependency(role, self.handler)
