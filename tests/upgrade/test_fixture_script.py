"""The script that makes the fixture still runs, and what it makes now passes the same checks."""

import pytest
from tests.upgrade.make_fixture import make_fixture, needs_commit
from tests.upgrade.restore import as_the_release_left_it
from tests.upgrade.test_work_in_flight import check_jobs, check_rows, finish_the_work

pytestmark = pytest.mark.slow


def test_a_fixture_that_is_made_again_is_finished_too(tmp_path):
    needs_commit("870ec55")
    make_fixture("870ec55", stored := tmp_path / "stored")
    with as_the_release_left_it(tmp_path, stored) as world:
        finish_the_work(world)
        check_rows(world)
        check_jobs(world, stored)
