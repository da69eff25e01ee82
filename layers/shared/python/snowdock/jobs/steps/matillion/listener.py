"""Launches a Matillion ETL job through its SQS listener, which gives no run to follow."""

from __future__ import annotations

import json

from snowdock.config.service_steps import Matillion
from snowdock.jobs.action import Action, Attempt, Done
from snowdock.jobs.aws_calls import send_once
from snowdock.jobs.steps.matillion import launches


class QueueEtlJob(Action[Matillion]):
    def check(self) -> None:
        self._url()

    def start(self, attempt: Attempt) -> Done:
        body: dict[str, object] = {"version": "default", **launches.names_of(self.settings, attempt.variables)}
        body["variables"] = launches.scalars_of(self.settings, attempt.variables)
        message = {"QueueUrl": self._url(), "MessageBody": json.dumps(body)}
        if message["QueueUrl"].endswith(".fifo"):
            message |= {"MessageGroupId": attempt.job, "MessageDeduplicationId": attempt.key}
        attempt.record_launch()
        sent = send_once(self.services, "sqs", "send_message", launches.REQUEST_SECONDS, **message)
        return Done(f"Sent as message {sent['MessageId']}; the job itself is not followed")

    def _url(self) -> str:
        *arn, name = str(self.settings.queue).split(":")
        owner = {"QueueOwnerAWSAccountId": arn[-1]} if arn else {}
        return str(self.services.aws.call("sqs", "get_queue_url", QueueName=name, **owner)["QueueUrl"])
