"""Invokes the real Lambda handler, with events as SQS sends them, over the one-process world."""

import json
import logging
from types import SimpleNamespace

import pytest

from snowdock.runtime.handler import lambda_handler

CONTEXT = SimpleNamespace(aws_request_id="request-1", get_remaining_time_in_millis=lambda: 300_000)


@pytest.fixture
def start_function(tmp_path, monkeypatch):
    """Gives a function that starts a new process for a queue's Lambda, and returns its `invoke(event)`."""

    def start(world, queue, on_invocation=None):
        (tmp_path / "snowdock.json").write_text(world.config.to_json())
        monkeypatch.setattr("snowdock.runtime.handler.wire", lambda config, settings, aws: world.services(queue))
        handler = lambda_handler(
            str(tmp_path / "handler.py"), queue, on_message=world.work[queue], on_invocation=on_invocation
        )
        return lambda event: handler(event, CONTEXT)

    # Powertools takes over the library's logger, which other tests listen to.
    logger = logging.getLogger("snowdock")
    before = vars(logger).copy()
    logger.handlers, logger.filters = [], []
    yield start
    vars(logger).clear()
    vars(logger).update(before)
    logger.setLevel(before["level"])


def sqs_event(*messages):
    """Each is a letter of the world's queues, or the text of a message."""

    def record(number, message):
        body = message if isinstance(message, str) else json.dumps(message.body)
        about = {"messageId": f"m{number}", "receiptHandle": message, "attributes": {"ApproximateReceiveCount": "1"}}
        return about | {"body": body, "eventSource": "aws:sqs"}

    return {"Records": [record(number, message) for number, message in enumerate(messages)]}
