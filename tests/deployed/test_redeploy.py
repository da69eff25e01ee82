"""An existing bucket through a first deploy, a change of configuration, and a destroy."""

import pytest
from tests.deployed.support import audited, column, write_config

from snowdock.localstack.processes import wait_for
from snowdock.localstack.stack import LocalStack

pytestmark = pytest.mark.slow

BUCKET = "partner-drops"
KEPT = {"kept": {"path": "kept/*.csv"}}


def row(number):
    return f"id,name\n{number},n{number}\n".encode()


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory):
    with LocalStack(write_config(tmp_path_factory.mktemp("redeploy"), bucket=BUCKET, feeds=KEPT)) as started:
        yield started


def test_nothing_is_lost_or_loaded_again(own_stack, tmp_path):
    stack = own_stack

    def sweep():
        stack.invoke("lookback", {})
        stack.settle()

    stack.upload("kept/before.csv", row(1))
    stack.upload("added/older_than_its_feed.csv", row(0))
    audited(stack, "kept", 1)

    # This file's event is still in the queue while the deploy replaces the functions.
    inspector_queue = stack.variables["SNOWDOCK_QUEUE_PREFIX"] + "inspector"
    stack.aws.client("sqs").set_queue_attributes(QueueUrl=inspector_queue, Attributes={"DelaySeconds": "15"})
    stack.upload("kept/during.csv", row(2))
    wait_for(lambda: "inspector" in stack.backlog(), "the event")
    stack.aws.client("sqs").set_queue_attributes(QueueUrl=inspector_queue, Attributes={"DelaySeconds": "0"})
    feeds = {"kept": {"path": "kept/*", "mode": "append"}, "added": {"path": "added/*.csv"}}
    stack.redeploy(write_config(tmp_path, bucket=BUCKET, feeds=feeds))

    stack.upload("kept/after.txt", row(3))
    stack.upload("added/new.csv", row(4))
    sweep()
    assert column(stack, "SELECT id FROM kept ORDER BY id") == [1, 2, 3]
    assert column(stack, "SELECT id FROM added") == [4]

    stack.cdk.destroy()
    assert stack.aws.client("lambda").list_functions()["Functions"] == []
    assert stack.aws.client("dynamodb").scan(TableName=stack.variables["SNOWDOCK_LEDGER"])["Count"] > 0
    stack.upload("kept/while_destroyed.csv", row(5))

    stack.redeploy()
    sweep()
    assert column(stack, "SELECT id FROM kept ORDER BY id") == [1, 2, 3, 5]
    assert column(stack, "SELECT id FROM added") == [4]
