"""When a fault leaves `snowdock status`, and how often Slack hears of it."""

from collections import Counter

import pytest
from tests.world.faults import Failing, Faults
from tests.world.world import World

from snowdock.errors import SetupFault, Transient
from snowdock.events import Event, EventType
from snowdock.ledger.incidents import INCIDENTS
from snowdock.ledger.leases import feed_lease
from snowdock.ops.status import status
from snowdock.runtime.incidents import end_incident, report_once
from snowdock.runtime.leases import holding
from snowdock.runtime.ports import Message
from snowdock.runtime.services import HANDSHAKE, INSPECTOR, LOADER, LOOKBACK

NO_GRANT = SetupFault("The role may not do that.")


@pytest.fixture
def world(tmp_path):
    return World(tmp_path, "feeds: {a: {path: a/*}, b: {path: b/*}}")


def send(world, feed):
    number = len(world.bucket.objects)
    world.upload(f"{feed}/{number}.csv", f"id\n{number}\n")
    return number


def faults_shown(world):
    faults, world.faults = world.faults, Faults()
    shown = status(world.services()).faults
    world.faults = faults
    return len(shown)


def alerts(world):
    return [event for event in world.told if event.kind in (EventType.SETUP_FAULT, EventType.STACK_FAILING)]


def mend_and_wait_for(world, number):
    world.faults = Faults()
    for _ in range(100):
        if number in world.rows("a"):
            return
        world.run(seconds=15)
    raise AssertionError("The file never loaded.")


@pytest.mark.parametrize("minutes", [4, 33, 50, 58, 130])  # by then its messages wait, are dead, or were dropped
@pytest.mark.parametrize("error", [NO_GRANT, Transient("It is down.")], ids=["setup", "outage"])
@pytest.mark.parametrize(
    ("point", "function"), [("before warehouse", LOADER), ("before warehouse", None), ("before bucket.head", INSPECTOR)]
)
def test_a_fault_clears_when_its_file_loads_and_is_reported_when_it_returns(world, point, function, error, minutes):
    world.faults = Failing(point, error, function=function)
    number = send(world, "a")
    world.run(minutes=minutes)
    assert (faults_shown(world), len(alerts(world))) == (1, 1)
    mend_and_wait_for(world, number)
    assert (faults_shown(world), len(alerts(world))) == (0, 1)
    world.faults = Failing(point, error, function=function)
    send(world, "a")
    world.run(minutes=3)
    assert (faults_shown(world), len(alerts(world))) == (1, 2)


def test_a_fault_that_only_the_sweep_meets_clears_at_the_next_sweep(world):
    world.faults = Failing("before bucket.page", function=LOOKBACK)
    world.run(minutes=50)
    assert faults_shown(world) == 1
    world.faults = Faults()
    world.run(minutes=11)
    assert (faults_shown(world), len(alerts(world))) == (0, 1)


def break_table_a(world):
    load = world.work[LOADER]

    def handle(services, message):
        world.faults.at = Failing("before warehouse.BEGIN", NO_GRANT, times=int(message.get("feed") == "a")).at
        load(services, message)

    world.work[LOADER] = handle


def test_other_work_that_succeeds_does_not_clear_it(world):
    break_table_a(world)
    send(world, "a")
    for _ in range(12):
        send(world, "b")
        world.run(seconds=1)
        send(world, "b")  # this one is postponed, so it succeeds as a retry
        world.run(minutes=5)
        assert faults_shown(world) == 1
    assert (len(world.rows("b")), len(alerts(world))) == (24, 1)


def test_the_same_work_does_not_clear_it_without_reaching_the_broken_service(world):
    def handle(services, message):
        if message.get("postpones"):
            services.queues.send(HANDSHAKE, [Message({"feed": "a", "dropped": True}, delay=1)])
        elif not message.get("dropped"):
            services.connect()

    world.work[HANDSHAKE], world.faults = handle, Failing("before warehouse", NO_GRANT, function=HANDSHAKE)
    world.queues.send(HANDSHAKE, [Message({"feed": "a"})])
    for _ in range(5):
        world.run(minutes=5)
        world.queues.send(HANDSHAKE, [Message({"feed": "a", "postpones": True, "expendable": True})])
        world.run(seconds=2)
        assert faults_shown(world) == 1
    assert len(alerts(world)) == 1


def test_a_new_message_that_does_the_failed_work_clears_it(world):
    def handle(services, message):
        with holding(services, feed_lease(services.ledger, "a")):
            services.bucket.head("a/marker")

    world.work[HANDSHAKE], world.faults = handle, Failing("before bucket.head", NO_GRANT, times=1)
    for expected in (1, 0):
        world.queues.send(HANDSHAKE, [Message({"feed": "a"})])
        world.run(seconds=1)
        assert faults_shown(world) == expected


def test_an_outage_of_two_services_lasts_until_both_are_back(world):
    listing = Failing("before bucket.page")
    world.faults = Failing(("before warehouse", "before bucket.page"))
    number = send(world, "a")
    world.run(minutes=20)
    world.faults = listing
    world.run(minutes=6)
    assert world.rows("a") == [number] and faults_shown(world) == 1
    world.faults = Faults()
    world.run(minutes=15)
    assert (faults_shown(world), len(alerts(world))) == (0, 1)


def test_a_fault_that_flaps_is_posted_three_times_until_it_has_stayed_away(world):
    def flap():
        world.faults = Failing("before warehouse.PUT", NO_GRANT)
        number = send(world, "a")
        world.run(seconds=10)
        assert faults_shown(world) == 1
        mend_and_wait_for(world, number)
        assert faults_shown(world) == 0

    for _ in range(10):
        flap()
        world.run(minutes=10)
    assert ["keeps coming back" in event.fix for event in alerts(world)] == [False, False, True]
    world.run(minutes=30)
    flap()
    assert len(alerts(world)) == 4


def test_a_caller_can_end_its_own_incident_and_no_other(world):
    services, event = world.services(), Event(kind=EventType.STACK_FAILING, id="", message="A step is held up.")
    for topic in ("one", "other"):
        report_once(services, topic, event, "launcher")
    end_incident(services, "one")
    assert faults_shown(world) == 1
    for topic in ("one", "other"):
        report_once(services, topic, event, "launcher")
    assert (faults_shown(world), len(alerts(world))) == (2, 3)


def test_healthy_files_do_not_each_read_the_incidents(world):
    queries, query = Counter(), world.store.query
    world.store.query = lambda partition, prefix: queries.update([partition]) or query(partition, prefix)
    for _ in range(20):
        send(world, "a")
    world.run()
    assert len(world.rows("a")) == 20 and queries[INCIDENTS] <= 1


@pytest.mark.parametrize("minutes", [36, 38, 48])
def test_the_dead_letters_of_an_outage_raise_no_alert_once_it_is_over(world, minutes):
    world.faults = Failing("before warehouse")
    send(world, "a")
    world.run(minutes=10)
    send(world, "b")
    world.run(minutes=minutes - 10)
    world.faults = Faults()
    world.run(minutes=25)
    assert (faults_shown(world), len(alerts(world))) == (0, 1)
