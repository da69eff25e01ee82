"""A quick share of the fault simulation, and proof that it can fail. `make simulate` runs all of it."""

import logging
from contextlib import nullcontext

import pytest
from tests.simulation.careless import play
from tests.simulation.run import SMALL_SCENARIOS, crash_points, simulate
from tests.simulation.scenarios import random_scenario
from tests.simulation.schedules import AtPoint, Chaos
from tests.simulation.sender import MODES
from tests.world.warehouse import Session

from snowdock.loading.history import History
from snowdock.loading.warehouse import Warehouse


@pytest.fixture(autouse=True)
def _quiet():
    logging.disable()
    yield
    logging.disable(logging.NOTSET)


@pytest.mark.parametrize("seed", [*range(30), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(30, 100))])
def test_random_schedule(seed):
    simulate(random_scenario(seed), Chaos(seed))


@pytest.mark.parametrize("seed", [*range(16), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(16, 150))])
def test_careless_sender(seed):
    play(seed)


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SMALL_SCENARIOS, ids=lambda scenario: f"{scenario.mode}-{scenario.handshake}")
def test_crash_points_around_each_commit_and_a_sample_of_the_rest(scenario):
    for number, point in crash_points(scenario):
        if "COMMIT" in point or number % 97 == 0:
            simulate(scenario, AtPoint(number, "kill" if number % 3 else "lose"))


def never_reads_the_audit(patch):
    patch.setattr("snowdock.loading.load.read_outcomes", lambda warehouse, load_ids: {})
    patch.setattr("snowdock.loading.load.read_history", lambda warehouse, table, state, sources: History(state))


def never_ends_the_last_session(patch):
    patch.setattr(Session, "end_session", lambda self, session_id: None)


def ignores_the_lease(patch):
    patch.setattr("snowdock.runtime.leases.postpone_while_held", lambda services, held_until: None)
    patch.setattr("snowdock.pipeline.loader.main.holding", lambda services, lease: nullcontext())
    patch.setattr("snowdock.ledger.leases.TableLease.address", lambda lease: (f"lease#{id(lease)}", "lease"))


def commits_each_statement(patch):
    patch.setattr(Warehouse, "transaction", lambda self, commit=True: nullcontext())


def runs_ddl_in_the_transaction(patch):
    copy = Session.copy

    def copy_after_ddl(self, *arguments):
        self.execute("CREATE TEMPORARY TABLE IF NOT EXISTS scratch (n INT)")
        return copy(self, *arguments)

    patch.setattr(Session, "copy", copy_after_ddl)


def takes_the_last_load_for_the_newest(patch):
    patch.setattr("snowdock.ledger.files.Arrival.order", property(lambda arrival: str(arrival.arrived_at)))


def tells_nobody(patch):
    patch.setattr("snowdock.pipeline.inspector.read_file.announce", lambda services, outcomes: None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "breakage",
    [
        never_reads_the_audit,
        never_ends_the_last_session,
        ignores_the_lease,
        commits_each_statement,
        runs_ddl_in_the_transaction,
        takes_the_last_load_for_the_newest,
        tells_nobody,
    ],
)
def test_it_catches_a_broken_loader(breakage, monkeypatch):
    breakage(monkeypatch)
    with pytest.raises(AssertionError) as caught:
        for seed in range(100):
            simulate(random_scenario(seed), Chaos(seed))
    assert "Traceback" not in str(caught.value), "the breakage itself is broken"
    print(seed, str(caught.value)[:150])


def never_sees_a_deletion(patch):
    patch.setattr("snowdock.pipeline.handshake.contents.Contents.is_deleted", lambda contents, arrival: False)


def never_asks(patch):
    patch.setattr("snowdock.pipeline.handshake.plan.Plan.question", None)


def asks_in_silence(patch):
    patch.setattr("snowdock.pipeline.handshake.reports.report", lambda services, event, component: None)


def believes_any_date(patch):
    patch.setattr("tests.simulation.sender.MODES", {name: {**mode, "days_ahead": 366} for name, mode in MODES.items()})


def loads_every_copy(patch):
    patch.setattr(
        "tests.simulation.sender.MODES", {name: {**mode, "duplicates": "load"} for name, mode in MODES.items()}
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "breakage", [never_sees_a_deletion, never_asks, asks_in_silence, believes_any_date, loads_every_copy]
)
def test_the_careless_sender_catches_a_broken_rule(breakage, monkeypatch):
    breakage(monkeypatch)
    with pytest.raises(AssertionError) as caught:
        for seed in range(0, 400, 2):
            play(seed)
    assert "Traceback" not in str(caught.value), "the breakage itself is broken"
