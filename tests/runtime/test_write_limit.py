"""The ledger under DynamoDB's limit of 1,000 write units a second for each partition."""

import random
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import pytest
from tests.world.faults import Failing, Faults, Once
from tests.world.world import World

from snowdock.errors import Transient
from snowdock.events import Event, EventType
from snowdock.ledger.incidents import PendingError, pending_errors
from snowdock.ledger.store import Conflict, Item, Throttled, Write
from snowdock.runtime.services import LOOKBACK


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, "{feeds: {t: {path: t/*}}, tuning: {timeout: 1m}}")
    world.run(seconds=1)
    return world


def put(name, size, *, partition="p", expected="", history=None):
    return Write((partition, name), expected, Item((partition, name), bytes(size), "r", history))


def records(world, count, size):
    """They share a partition, and each takes about `size` bytes when compressed."""
    chance = random.Random(0)
    events = (Event(kind=EventType.SETUP_FAULT, id=str(n), message=chance.randbytes(size).hex()) for n in range(count))
    return [PendingError(event=event, component="test", at=world.now) for event in events]


def test_the_store_charges_as_dynamodb_does(world):
    def cost(*writes):
        before = world.store.write_units
        with suppress(Conflict):
            world.store.write(writes)
        return world.store.write_units - before

    assert cost(put("a", 900)) == 1
    assert cost(put("k" * 200, 900)) == 2
    assert cost(put("b", 5000), put("c", 1)) == 2 * (5 + 1)
    assert cost(put("b", 1)) == 5  # its condition fails
    assert cost(Write(("p", "b"), "r", None)) == 5
    assert cost(put("d", 2000, history=("h", "1"))) == 2 + 2
    assert cost(put("d", 1, expected="r", history=("h", "2"))) == 2 + 2 + 1


@pytest.mark.parametrize("shared", ["table", "index"])
def test_the_store_throttles_one_partition_for_the_rest_of_the_second(world, shared):
    def write(name):
        where = {"partition": name, "history": ("h", name)} if shared == "index" else {}
        world.store.write([put(name, 399_000, **where)])

    write("a")
    write("b")
    with pytest.raises(Throttled):
        write("c")
    world.store.write([put("c", 399_000, partition="another")])
    world.now += timedelta(seconds=1)
    write("c")


@pytest.mark.parametrize(("count", "size"), [(1500, 100), (100, 45_000), (5, 300_000)])
def test_records_of_any_size_are_saved_and_deleted_and_each_is_written_once(world, count, size):
    ledger, written, write = world.services().ledger, [], world.store.write
    world.store.write = lambda writes: (write(writes), written.extend(writes))
    ledger.save_each(records(world, count, size))
    stored = pending_errors(ledger)
    assert len(stored) == count
    ledger.delete(*stored)
    assert pending_errors(ledger) == [] and len(written) == 2 * count


def test_records_that_shrink_cost_their_stored_size(world):
    ledger = world.services().ledger
    ledger.save_each(large := records(world, 50, 20_000))
    for record in large:
        record.event = replace(record.event, message="short")
    ledger.save_each(large)
    assert [record.event.message for record in pending_errors(ledger)] == ["short"] * 50


def test_a_throttle_that_lasts_is_given_up_as_an_outage(world):
    world.faults, started = Failing("before store.write", Throttled()), world.now
    with pytest.raises(Transient, match="throttling"):
        world.services().ledger.save(*records(world, 1, 1))
    assert timedelta(seconds=20) < world.now - started < timedelta(seconds=40)


def write_for_minutes(world):
    def work(services, _event):
        for record in records(world, 100, 1):
            services.ledger.save(record)
        return "finished"

    class Busy(Faults):
        tries = 0

        def at(self, process, point):
            self.tries += point == "before store.write"
            if point == "before store.write" and self.tries % 8:
                raise Throttled

    world.faults = Busy()
    return world.invoke(LOOKBACK, work)


def test_an_invocation_that_sleeps_past_its_timeout_is_killed(world):
    started = world.now
    assert write_for_minutes(world) is None
    assert world.now == started + timedelta(minutes=1)
    assert 0 < len(pending_errors(world.services().ledger)) < 100


def test_so_is_one_that_it_overlaps(world):
    world.faults = Once("before store.query", lambda: write_for_minutes(world))
    assert world.invoke(LOOKBACK, lambda services, _event: pending_errors(services.ledger)) is None


def test_the_clock_does_not_go_back_after_a_sleep(world):
    world.faults, started = Failing("before store.write", Throttled(), times=10), world.now
    world.upload("t/a.csv", "id\n1\n")
    world.run(seconds=1)
    assert world.now > started + timedelta(seconds=5)
    world.run()
    assert world.rows("t") == [1] and world.told == []


@pytest.mark.slow
def test_600_files_of_50_columns_behind_a_trigger_load(tmp_path):
    world = World(tmp_path, "feeds: {t: {path: 't/{date}/*.csv', wait_for: {trigger: 't/{date}/_SUCCESS'}}}")
    header = ",".join(["id", *(f"measure_{number}" for number in range(49))])
    for number in range(600):
        world.upload(f"t/2031-01-06/{number}.csv", f"{header}\n{number}{',1' * 49}\n")
    world.upload("t/2031-01-06/_SUCCESS")
    world.run(minutes=5)
    assert world.rows("t") == list(range(600))
    assert not [event for event in world.told if event.kind is not EventType.DELIVERY_LOADED]
