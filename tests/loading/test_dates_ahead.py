"""Where order decides the table, it is bounded by the clock."""

import pytest
from tests.loading.harness import feed_order

from snowdock.loading.model import FileStatus, ReasonCode

LOADED, WAITING, SUPERSEDED = FileStatus.LOADED, FileStatus.WAITING, FileStatus.SUPERSEDED
REPLACE, MERGE = {"mode": "replace"}, {"mode": "merge", "key": "id"}
both_modes = pytest.mark.parametrize("rules", [REPLACE, MERGE], ids=["replace", "merge"])


def file(harness, dated, sent, name="s", **how):
    """A file whose one row says which day it is dated."""
    key = f"{name}_{dated}.csv"
    return harness.stage(f"id,day\n1,{dated}\n", key, order=feed_order(key, sent=sent, dated=dated), dated=True, **how)


def days(harness):
    return [day for (day,) in harness.rows("day")]


@both_modes
def test_a_file_dated_far_ahead_waits_and_holds_up_no_other(harness, rules):
    harness.use(**rules)
    question, other = harness.load(file(harness, 90, sent=2), file(harness, 1, sent=1))
    assert (question.reason, "days_ahead" in question.fix, other.status) == (ReasonCode.DATED_AHEAD, True, LOADED)
    assert harness.statuses(file(harness, 7, sent=3), file(harness, 9, sent=4, name="t"))[0] is LOADED
    assert days(harness) == [7]


@both_modes
def test_an_accepted_file_loads_as_a_file_of_its_upload_day_and_is_not_asked_about_again(harness, rules):
    harness.use(**rules)
    assert harness.statuses(file(harness, 90, sent=2, accepted=True)) == [LOADED]
    assert harness.statuses(file(harness, 90, sent=2.1)) == [FileStatus.UNCHANGED]
    assert harness.statuses(file(harness, 90, sent=2.2, force=True)) == [LOADED]
    assert (harness.statuses(file(harness, 3, sent=3)), days(harness)) == ([LOADED], [3])


def test_a_newer_file_closes_the_question(harness):
    harness.use(**REPLACE)
    ahead = file(harness, 90, sent=2)
    assert harness.statuses(ahead) == [WAITING]
    assert harness.statuses(ahead, file(harness, 3, sent=3)) == [SUPERSEDED, LOADED]


def test_a_table_that_a_misdated_file_took_takes_the_next_file(harness):
    harness.use(**REPLACE, days_ahead=1000)
    harness.load(file(harness, 90, sent=2))
    harness.use(**REPLACE)
    assert harness.statuses(file(harness, 1, sent=1)) == [SUPERSEDED]
    assert (harness.statuses(file(harness, 3, sent=3)), days(harness)) == ([LOADED], [3])


def test_a_delivery_with_a_misdated_part_does_not_load_in_part(harness):
    harness.use(**REPLACE)
    delivery = [file(harness, dated, sent=2, delivery="tue") for dated in (2, 90)]
    assert harness.statuses(file(harness, 1, sent=1), *delivery) == [LOADED, FileStatus.HELD, WAITING]
    assert days(harness) == [1]


@both_modes
@pytest.mark.parametrize("one_batch", [True, False])
def test_the_file_that_came_last_is_told_which_file_stands(harness, rules, one_batch):
    harness.use(**rules)
    newest, came_last, came_before = file(harness, 5, sent=5), file(harness, 4, sent=6), file(harness, 3, sent=3)
    if not one_batch:
        harness.load(newest)
    _, told, quiet = harness.load(newest, came_last, came_before)
    assert (len(told.notices), "s_5.csv" in told.notices[0], quiet.notices) == (1, True, ())
    assert days(harness) == [5]


def test_a_chosen_file_takes_the_table_and_later_files_load(harness):
    harness.use(**REPLACE)
    harness.load(file(harness, 1, sent=1), file(harness, 5, sent=2))
    assert harness.statuses(file(harness, 1, sent=1, force=True)) == [SUPERSEDED]
    junk = file(harness, 6, sent=2)
    assert harness.statuses(junk, file(harness, 1, sent=1, force=True, chosen=True)) == [SUPERSEDED, LOADED]
    assert days(harness) == [1]
    assert (harness.statuses(file(harness, 3, sent=3)), days(harness)) == ([LOADED], [3])


def test_a_chosen_file_brings_its_whole_delivery(harness):
    harness.use(**REPLACE)
    harness.load(file(harness, 5, sent=5))
    chosen = file(harness, 1, sent=1, delivery="mon", force=True, chosen=True)
    assert harness.statuses(chosen, file(harness, 1, sent=1, name="t", delivery="mon")) == [LOADED, LOADED]
    assert days(harness) == [1, 1]
