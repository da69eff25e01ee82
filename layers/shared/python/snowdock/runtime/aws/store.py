"""DynamoDB, as the store of the ledger."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import Any

from snowdock.chunks import chunks
from snowdock.errors import SnowdockError, Transient
from snowdock.ledger.store import Address, Conflict, Item, Throttled, Write
from snowdock.runtime.aws.clients import Aws, code_of

CONFLICTS = ("ConditionalCheckFailedException", "TransactionConflictException", "TransactionCanceledException")
THROTTLES = ("ThrottlingException", "ProvisionedThroughputExceededException", "RequestLimitExceeded")
THROTTLED_ITEM = ("ThrottlingError", "ProvisionedThroughputExceeded")
THROTTLED_TRIES = 6


class DynamoStore:
    def __init__(self, aws: Aws, table: str) -> None:
        self._aws, self._table = aws, table

    def get(self, addresses: Sequence[Address]) -> list[Item]:
        return [item for chunk in chunks(addresses, 100) for item in self._get_up_to_100(chunk)]

    def query(self, partition: str, prefix: str) -> Iterator[Item]:
        if prefix:
            return self._query("pk = :a AND begins_with(sk, :b)", [partition, prefix], ConsistentRead=True)
        return self._query("pk = :a", [partition], ConsistentRead=True)

    def history(self, partition: str, since: str, until: str) -> Iterator[Item]:
        condition = "history_pk = :a AND history_sk BETWEEN :b AND :c"
        return self._query(condition, [partition, since, until], IndexName="history", ScanIndexForward=False)

    def write(self, writes: Sequence[Write]) -> None:
        actions = [self._action(write) for write in writes]
        try:
            if len(actions) == 1:  # half the price of a transaction
                verb, arguments = actions[0]
                self._aws.call("dynamodb", f"{verb.lower()}_item", **arguments)
            else:
                self._aws.call("dynamodb", "transact_write_items", TransactItems=[dict([a]) for a in actions])
        except SnowdockError as error:
            if _was_throttled(error):
                raise Throttled from error
            if code_of(error) in CONFLICTS:
                raise Conflict("Another invocation changed the ledger first.") from error
            raise

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def _get_up_to_100(self, addresses: Sequence[Address]) -> Iterator[Item]:
        wanted: Any = {self._table: {"Keys": [_key(address) for address in addresses], "ConsistentRead": True}}
        for tries in range(THROTTLED_TRIES):
            reply = self._aws.call("dynamodb", "batch_get_item", RequestItems=wanted)
            yield from map(_item, reply["Responses"].get(self._table, ()))
            if not (wanted := reply.get("UnprocessedKeys")):
                return
            self.sleep(0.05 * 2**tries)
        raise Transient("DynamoDB is throttling reads of the ledger.")

    def _query(self, condition: str, values: list[str], **options: object) -> Iterator[Item]:
        options["ExpressionAttributeValues"] = {f":{name}": {"S": v} for name, v in zip("abc", values, strict=False)}
        for page in self._aws.pages(
            "dynamodb", "query", TableName=self._table, KeyConditionExpression=condition, **options
        ):
            yield from map(_item, page["Items"])

    def _action(self, write: Write) -> tuple[str, dict[str, Any]]:
        # boto3 repeats a request whose reply was lost, so the condition must also hold once this very write is done.
        revisions = [revision for revision in (write.expected, write.item and write.item.revision) if revision]
        values = {f":r{place}": {"S": revision} for place, revision in enumerate(revisions)}
        allowed = [f"revision = {name}" for name in values]
        if not (write.expected and write.item):
            allowed.append("attribute_not_exists(pk)")
        arguments: dict[str, Any] = {"TableName": self._table, "ConditionExpression": " OR ".join(allowed)}
        if values:
            arguments["ExpressionAttributeValues"] = values
        if write.item is None:
            return "Delete", arguments | {"Key": _key(write.address)}
        return "Put", arguments | {"Item": _attributes(write.item)}


def _was_throttled(error: SnowdockError) -> bool:
    """A throttled transaction is cancelled just as one that lost a race is. Only the reasons for its items differ."""
    reasons = getattr(error.__cause__, "response", {}).get("CancellationReasons", ())
    codes = {reason.get("Code") for reason in reasons}
    if "ConditionalCheckFailed" in codes:  # repeating it could not help
        return False
    return code_of(error) in THROTTLES or not codes.isdisjoint(THROTTLED_ITEM)


def _key(address: Address, prefix: str = "") -> dict[str, Any]:
    return {f"{prefix}pk": {"S": address[0]}, f"{prefix}sk": {"S": address[1]}}


def _attributes(item: Item) -> dict[str, Any]:
    attributes = _key(item.address) | {"body": {"B": item.body}, "revision": {"S": item.revision}}
    if item.history:
        attributes |= _key(item.history, "history_")
    if item.expires:
        attributes["expires"] = {"N": f"{item.expires.timestamp():.0f}"}
    return attributes


def _item(found: dict[str, Any]) -> Item:
    history = (found["history_pk"]["S"], found["history_sk"]["S"]) if "history_pk" in found else None
    return Item((found["pk"]["S"], found["sk"]["S"]), found["body"]["B"], found["revision"]["S"], history)
