"""States and reason codes, rather than fields and sentences, decide what happens to a file."""

from dataclasses import replace

import pytest
from tests.world.faults import Failing, Killed

from snowdock.ledger.deliveries import DeliveryState, closed_delivery
from snowdock.ledger.files import closed_arrivals
from snowdock.ops.release import release
from snowdock.pipeline.handshake import collecting
from snowdock.states import ForbiddenMove

FEED = "feeds: {t: {path: 't/{date}/*.csv', mode: replace, wait_for: {trigger: 't/{date}/done'}}}"
FOLDER = "t/2031-01-06/"


@pytest.fixture
def world(deploy):
    world = deploy(FEED)
    world.upload(f"{FOLDER}a.csv", "id\n1\n")
    world.run()
    return world


@pytest.mark.parametrize("loader_dies", [False, True])
def test_a_discarded_file_stays_out_whatever_its_cause_said_at_the_time(world, monkeypatch, loader_dies):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(collecting, "DISCARDED", replace(collecting.DISCARDED, cause="Other words."))
        if loader_dies:  # the outcome must then be read back from the audit table
            world.faults = Failing("after warehouse.COMMIT", Killed(), times=1)
        release(world.services(), "t", FOLDER, discard=True)
        world.run(minutes=20)
    assert world.query("SELECT status, cause FROM snowdock.audit") == [("superseded", "Other words.")]

    world.upload(f"{FOLDER}b.csv", "id\n2\n")
    world.upload(f"{FOLDER}done")
    world.run(minutes=1)
    assert world.rows("t") == [2]


def test_a_closed_file_cannot_be_read_again_and_a_closed_delivery_cannot_be_released(world):
    world.upload(f"{FOLDER}done")
    world.run()
    ledger = world.services().ledger
    [arrival] = closed_arrivals(ledger, f"s3://landing/{FOLDER}a.csv")
    with pytest.raises(ForbiddenMove, match="from closed to unread"):
        arrival.mark_unread()
    with pytest.raises(ForbiddenMove, match="from closed to released"):
        closed_delivery(ledger, "t", FOLDER).move_to(DeliveryState.RELEASED)
