"""Receives the events on snowdock's bus through a rule and a queue, as a user's own consumer would."""

from __future__ import annotations

import json
from typing import Any

from snowdock.localstack.aws.server import LocalAws

_NAME = "local-listener"


class EventListener:
    """Receives the events that are published after it is created."""

    def __init__(self, aws: LocalAws, bus: str) -> None:
        self._sqs, events = aws.client("sqs"), aws.client("events")
        self._url = self._sqs.create_queue(QueueName=_NAME)["QueueUrl"]
        arn = self._sqs.get_queue_attributes(QueueUrl=self._url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
        events.put_rule(Name=_NAME, EventBusName=bus, EventPattern=json.dumps({"source": ["snowdock"]}))
        events.put_targets(Rule=_NAME, EventBusName=bus, Targets=[{"Id": _NAME, "Arn": arn}])

    def new_events(self) -> list[dict[str, Any]]:
        events = []
        while messages := self._sqs.receive_message(QueueUrl=self._url, MaxNumberOfMessages=10).get("Messages"):
            for message in messages:
                events.append(json.loads(message["Body"]))
                self._sqs.delete_message(QueueUrl=self._url, ReceiptHandle=message["ReceiptHandle"])
        return events
