"""What a function answers to a batch of SQS messages."""

import logging
from datetime import timedelta

import pytest
from tests.world.faults import Failing
from tests.world.lambdas import sqs_event, start_function  # noqa: F401
from tests.world.world import World

from snowdock.runtime.services import INSPECTOR


@pytest.fixture
def world(tmp_path):
    return World(tmp_path, "feeds: {t: {path: t/*}}")


@pytest.fixture
def invoke(world, start_function):  # noqa: F811
    return start_function(world, INSPECTOR)


def events_of_uploads(world, *numbers):
    """They are taken off the queue, so that only the test delivers them."""
    for number in numbers:
        world.upload(f"t/{number}.csv", f"id\n{number}\n")
    letters, world.queues.letters = world.queues.letters, []
    return letters


@pytest.mark.parametrize("text", ["hunter2, not JSON", "", '"hunter2"', "[1]", "null", "[" * 100_000], ids=range(6))
def test_a_message_that_is_not_a_json_object_is_reported_and_the_rest_of_its_batch_loads(world, invoke, text, caplog):
    logging.getLogger("snowdock").addHandler(caplog.handler)
    first, last = events_of_uploads(world, 1, 2)
    assert invoke(sqs_event(first, text, last, text)) == {"batchItemFailures": []}
    world.run()
    assert world.rows("t") == [1, 2]
    [event] = world.told
    assert "not a JSON object" in event.message and "m1" in event.message
    assert "not a JSON object" in caplog.text and "hunter2" not in caplog.text + str(event)


def test_only_the_message_that_failed_comes_again_and_it_comes_soon(world, invoke):
    letters = events_of_uploads(world, 1, 2, 3)
    world.faults.at = Failing("before warehouse.PUT", times=1).at
    assert invoke(sqs_event(*letters)) == {"batchItemFailures": [{"itemIdentifier": "m0"}]}
    assert letters[0].visible_at == world.now + timedelta(seconds=2)
    world.run()
    assert world.rows("t") == [2, 3]


def test_a_batch_in_which_every_message_fails_is_answered_in_the_same_way(world, invoke):
    letters = events_of_uploads(world, 1, 2)
    world.faults.at = Failing("before warehouse").at
    assert invoke(sqs_event(*letters)) == {"batchItemFailures": [{"itemIdentifier": "m0"}, {"itemIdentifier": "m1"}]}
    world.faults.at = lambda process, point: None
    assert invoke(sqs_event(*letters)) == {"batchItemFailures": []}
    world.run()
    assert world.rows("t") == [1, 2]
