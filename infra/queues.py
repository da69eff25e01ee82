"""A function's queue, its dead-letter queue, and the EventBridge rule that sends to it."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

from aws_cdk import Duration, Stack
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sqs as sqs
from constructs import Construct

# A function retries or postpones a message by changing its visibility timeout. Each time uses up one receive.
MAX_RECEIVES = 12


def duration(time: timedelta) -> Duration:
    return Duration.seconds(int(time.total_seconds()))


class WorkQueue(Construct):
    def __init__(self, scope: Construct, construct_id: str, *, name: str, fifo: bool, visibility: timedelta) -> None:
        super().__init__(scope, construct_id)
        self._name = name
        suffix = ".fifo" if fifo else ""
        shared: dict[str, Any] = {
            "fifo": fifo or None,
            "encryption": sqs.QueueEncryption.SQS_MANAGED,
            "enforce_ssl": True,
            "retention_period": Duration.days(14),
        }
        self.dead = sqs.Queue(self, "Dead", queue_name=f"{name}-dead{suffix}", **shared)
        self.live = sqs.Queue(
            self,
            "Live",
            queue_name=f"{name}{suffix}",
            visibility_timeout=duration(visibility),
            dead_letter_queue=sqs.DeadLetterQueue(queue=self.dead, max_receive_count=MAX_RECEIVES),
            **shared,
        )

    def subscribe(self, pattern: dict[str, Any], *, bus: events.IEventBus | None = None) -> events.CfnRule:
        """Sends the events that match `pattern` to this queue. Without `bus`, they come from the default bus."""
        rule = events.CfnRule(
            self,
            "Rule",
            name=self._name,
            event_bus_name=bus.event_bus_name if bus else None,
            event_pattern=pattern,
            state="ENABLED",
            targets=[
                events.CfnRule.TargetProperty(
                    id="queue",
                    arn=self.live.queue_arn,
                    dead_letter_config=events.CfnRule.DeadLetterConfigProperty(arn=self.dead.queue_arn),
                )
            ],
        )
        # EventBridge drops an event that it is not allowed to deliver, so the queue policies must exist before the
        # rule. They cannot then refer to the rule, so its ARN is built from its name.
        path = f"{bus.event_bus_name}/{self._name}" if bus else self._name
        rule_arn = Stack.of(self).format_arn(service="events", resource="rule", resource_name=path)
        for queue in (self.live, self.dead):
            queue.add_to_resource_policy(
                iam.PolicyStatement(
                    principals=[iam.ServicePrincipal("events.amazonaws.com")],
                    actions=["sqs:SendMessage"],
                    resources=[queue.queue_arn],
                    conditions={"ArnEquals": {"aws:SourceArn": rule_arn}},
                )
            )
            rule.node.add_dependency(queue)
        return rule
