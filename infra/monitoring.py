"""Alarms and a dashboard. Alarms go to an SNS topic, so they arrive even if Slack or the notifier is broken."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta

from aws_cdk import Aws, Duration
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from constructs import Construct

from snowdock.config.model import Config

from .function import Function
from .names import physical_name

MAX_QUEUE_AGE = timedelta(hours=1)


class Monitoring(Construct):
    def __init__(self, scope: Construct, construct_id: str, *, config: Config, functions: Sequence[Function]) -> None:
        super().__init__(scope, construct_id)
        self._config = config
        self.topic = sns.Topic(self, "Topic", topic_name=physical_name(config, "alarms"), enforce_ssl=True)
        # `enforce_ssl` replaces the topic's default policy, so CloudWatch must be allowed to publish explicitly.
        self.topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[self.topic.topic_arn],
                conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
            )
        )
        alarms = [alarm for function in functions for alarm in self._queue_alarms(function)] + [
            self._missed_sweeps_alarm()
        ]
        for alarm in alarms:
            alarm.add_alarm_action(actions.SnsAction(self.topic))
        self._dashboard(functions, alarms)

    def _queue_alarms(self, function: Function) -> list[cloudwatch.Alarm]:
        max_age = MAX_QUEUE_AGE
        if function.name == "loader":
            # With `load_every`, the loader's messages wait on purpose until the feed's next load.
            periods = [feed.load_every for feed in self._config.feeds.values() if feed.load_every]
            max_age += max(periods, default=timedelta())
        return [
            self._alarm_above(
                f"{function.name}-dead-letters",
                function.queue.dead.metric_approximate_number_of_messages_visible(),
                0,
                f"The {function.name} gave up on a message. The lookback sends it again; the logs say why it failed.",
            ),
            self._alarm_above(
                f"{function.name}-queue-age",
                function.queue.live.metric_approximate_age_of_oldest_message(),
                max_age.total_seconds(),
                f"Work has waited over {max_age} for the {function.name}. Check the dashboard's errors and throttles.",
            ),
        ]

    def _alarm_above(self, name: str, metric: cloudwatch.Metric, limit: float, description: str) -> cloudwatch.Alarm:
        return metric.create_alarm(
            self,
            name,
            alarm_name=physical_name(self._config, name),
            alarm_description=description,
            threshold=limit,
            comparison_operator=cloudwatch.ComparisonOperator.GREATER_THAN_THRESHOLD,
            evaluation_periods=1,
            treat_missing_data=cloudwatch.TreatMissingData.NOT_BREACHING,
        )

    def _missed_sweeps_alarm(self) -> cloudwatch.Alarm:
        minutes = self._config.tuning.lookback_every // timedelta(minutes=1)
        return (
            self._count("Sweeps", "lookback")
            .with_(period=Duration.minutes(minutes))
            .create_alarm(
                self,
                "lookback-silent",
                alarm_name=physical_name(self._config, "lookback-silent"),
                alarm_description="The lookback has missed three sweeps, so stuck work stays stuck. Read its logs.",
                threshold=1,
                comparison_operator=cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
                evaluation_periods=3,
                treat_missing_data=cloudwatch.TreatMissingData.BREACHING,
            )
        )

    def _count(self, name: str, service: str) -> cloudwatch.Metric:
        dimensions = {"environment": self._config.environment, "service": service}
        return cloudwatch.Metric(namespace="snowdock", metric_name=name, dimensions_map=dimensions, statistic="Sum")

    def _total(self, name: str) -> cloudwatch.IMetric:
        """One of snowdock's own metrics, summed over all the functions that report it."""
        search = f'{{snowdock,environment,service}} MetricName="{name}" environment="{self._config.environment}"'
        return cloudwatch.MathExpression(expression=f"SUM(SEARCH('{search}', 'Sum'))", label=name)

    def _dashboard(self, functions: Sequence[Function], alarms: Sequence[cloudwatch.Alarm]) -> None:
        graphs: dict[str, Sequence[cloudwatch.IMetric]] = {
            "Files": [self._total(name) for name in ("FilesLoaded", "FilesRefused", "FilesFailed")],
            "Rows loaded": [self._total("RowsLoaded")],
            "Missed deadlines and dead letters": [self._total(name) for name in ("DeadlinesMissed", "DeadLetters")],
            "Job runs": [self._total(name) for name in ("RunsSucceeded", "RunsFailed")],
            "Messages waiting": [
                f.queue.live.metric_approximate_number_of_messages_visible(label=f.name) for f in functions
            ],
            "Oldest message": [f.queue.live.metric_approximate_age_of_oldest_message(label=f.name) for f in functions],
            "Longest invocation": [f.handler.metric_duration(label=f.name, statistic="Maximum") for f in functions],
            "Invocations": [f.handler.metric_invocations(label=f.name) for f in functions],
            "Errors": [f.handler.metric_errors(label=f.name) for f in functions],
            "Throttles": [f.handler.metric_throttles(label=f.name) for f in functions],
        }
        widgets = [cloudwatch.GraphWidget(title=title, left=metrics, width=8) for title, metrics in graphs.items()]
        cloudwatch.Dashboard(
            self,
            "Dashboard",
            dashboard_name=physical_name(self._config, Aws.REGION),
            widgets=[[cloudwatch.AlarmStatusWidget(alarms=alarms, width=24)], widgets],
        )
