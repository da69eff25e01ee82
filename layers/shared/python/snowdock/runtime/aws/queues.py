"""SQS."""

from __future__ import annotations

import json
import math
import uuid
from collections.abc import Sequence
from typing import Any

from snowdock.chunks import chunks
from snowdock.digest import digest
from snowdock.errors import Transient
from snowdock.runtime.aws.clients import Aws
from snowdock.runtime.ports import REDRIVEN, Message

LONGEST_DELAY = 900
LONGEST_POSTPONEMENT = 6 * 3600  # well inside SQS's 12 hours


class SqsQueues:
    def __init__(self, aws: Aws, url_prefix: str) -> None:
        self._aws, self._url_prefix = aws, url_prefix

    def send(self, queue: str, messages: Sequence[Message]) -> None:
        self._send(queue, [_entry(queue, message) for message in messages])

    def postpone(self, queue: str, receipt: str, seconds: float) -> None:
        timeout = min(math.ceil(seconds), LONGEST_POSTPONEMENT)
        self._call(queue, "change_message_visibility", ReceiptHandle=receipt, VisibilityTimeout=timeout)

    def redrive(self, queue: str) -> int:
        # They are sent as new messages instead of through SQS's own redrive, so that Lambda's loop detection sees a
        # new chain.
        dead = _dead_letters_of(queue)
        wanted = {"MaxNumberOfMessages": 10, "MessageSystemAttributeNames": ["MessageGroupId"], "VisibilityTimeout": 60}
        letters = self._call(dead, "receive_message", WaitTimeSeconds=1, **wanted).get("Messages", [])
        self._send(queue, [{"MessageBody": _redriven(letter["Body"]), **_same_group(letter)} for letter in letters])
        for letter in letters:
            self._call(dead, "delete_message", ReceiptHandle=letter["ReceiptHandle"])
        return len(letters)

    def count_dead(self, queue: str) -> int:
        name = "ApproximateNumberOfMessages"
        return int(
            self._call(_dead_letters_of(queue), "get_queue_attributes", AttributeNames=[name])["Attributes"][name]
        )

    def _send(self, queue: str, entries: list[dict[str, Any]]) -> None:
        for chunk in chunks(entries, 10):
            numbered = [entry | {"Id": str(number)} for number, entry in enumerate(chunk)]
            if failed := self._call(queue, "send_message_batch", Entries=numbered).get("Failed"):
                raise Transient(f"SQS did not take a message for {queue}: {failed[0]['Code']}.")

    def _call(self, queue: str, operation: str, **arguments: Any) -> Any:
        return self._aws.call("sqs", operation, QueueUrl=self._url_prefix + queue, **arguments)


def _dead_letters_of(queue: str) -> str:
    name, dot, kind = queue.partition(".")
    return f"{name}-dead{dot}{kind}"


def _entry(queue: str, message: Message) -> dict[str, Any]:
    entry = {"MessageBody": json.dumps(message.body)}
    if queue.endswith(".fifo"):
        unique = message.deduplication_id or uuid.uuid4()
        return entry | {"MessageGroupId": digest(message.group), "MessageDeduplicationId": digest(unique)}
    return entry | {"DelaySeconds": min(math.ceil(max(message.delay, 0)), LONGEST_DELAY)}


def _redriven(body: str) -> str:
    try:
        return json.dumps(json.loads(body) | {REDRIVEN: True})
    except (ValueError, TypeError, RecursionError):  # it is no JSON object, which its function will report
        return body


def _same_group(letter: dict[str, Any]) -> dict[str, str]:
    group = letter.get("Attributes", {}).get("MessageGroupId")
    return {"MessageGroupId": group, "MessageDeduplicationId": uuid.uuid4().hex} if group else {}
