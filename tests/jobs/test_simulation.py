"""A quick share of the launcher's fault simulation, and proof that it can fail. `make simulate` runs all of it."""

import pytest
from tests.jobs.simulation import SMALL_SCENARIOS, crash_points, random_scenario, simulate
from tests.simulation.schedules import AtPoint, Chaos
from tests.world.warehouse import Session

from snowdock.jobs.action import Action
from snowdock.jobs.step_executor import StepExecutor
from snowdock.ledger.job_runs import RunInput


@pytest.mark.parametrize("seed", range(30))
def test_random_schedule(seed):
    simulate(random_scenario(seed), Chaos(seed))


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SMALL_SCENARIOS, ids=lambda scenario: "-".join(scenario.steps))
def test_crash_points_around_each_launch_and_a_sample_of_the_rest(scenario, snowflake_login):
    for number, point in crash_points(scenario, snowflake_login):
        if ("POST" in point and "token" not in point and len(scenario.steps) == 1) or number % 97 == 0:
            simulate(scenario, AtPoint(number, "kill" if number % 3 else "lose"), snowflake_login)


def records_no_launch(patch):
    patch.setattr(StepExecutor, "_record_launch", lambda self, iteration, deadline: None)


def launches_again_when_in_doubt(patch):
    patch.setattr(Action, "find", lambda self, attempt: None)


def never_ends_the_last_audit_session(patch):
    patch.setattr(Session, "end_session", lambda self, session_id: None)


def forgets_its_loads(patch):
    patch.setattr(RunInput, "address", lambda load: ("nowhere", load.id))


@pytest.mark.slow
@pytest.mark.parametrize(
    "breakage", [records_no_launch, launches_again_when_in_doubt, never_ends_the_last_audit_session, forgets_its_loads]
)
def test_it_catches_a_broken_launcher(breakage, monkeypatch):
    breakage(monkeypatch)
    with pytest.raises(AssertionError) as caught:
        for seed in range(200):
            simulate(random_scenario(seed), Chaos(seed))
    assert "Traceback" not in str(caught.value), "the breakage itself is broken"
