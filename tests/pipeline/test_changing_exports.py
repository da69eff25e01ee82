"""Exports that are corrected after a deploy, a clean-up or a replay, and feeds with several tables."""

from datetime import timedelta

import pytest
from tests.pipeline.test_senders import (
    BOTH_ANSWERS,
    DATED,
    IN_DATED_FOLDER,
    IN_FOLDER,
    MON,
    REPLACE,
    SHARED,
    TUE,
    assert_asked,
    config,
    said,
    send,
)
from tests.world.person import answer, questions, run_command

from snowdock.events import EventType

MANIFEST = DATED + ", wait_for: {manifest: 'in/{date}/list'}"
BY_TABLE = "path: 'in/{table}/*.csv', wait_for: {trigger: 'in/{table}/_SUCCESS', by: '06:00'}"


@pytest.mark.parametrize("deletes", [False, True])
def test_forcing_a_feed_does_not_bring_back_a_displaced_part(deploy, deletes):
    world = deploy(config(IN_DATED_FOLDER, REPLACE, "extra_files: replace"), versioned=True)
    send(world, (f"{MON}a.csv", 1), f"{MON}_SUCCESS", hours=1)
    send(world, *([f"-{MON}a.csv"] if deletes else []), (f"{MON}b.csv", 2), f"{MON}_SUCCESS", hours=1)
    world.query("DELETE FROM lnd.t")
    run_command(world, "snowdock replay --force --feed t --since 2031-01-01")
    world.run(minutes=10)
    assert world.rows("t") == [2]


def test_waiting_files_load_as_one_export_once_replace_is_deployed(deploy):
    world = deploy(config("path: in/*.csv", SHARED))
    send(world, ("in/a.csv", 1), ("in/b.csv", 2), "go", days=1)
    send(world, ("in/a.csv", 10), ("in/b.csv", 20), "go", hours=1)
    world.deploy(config("path: in/*.csv", SHARED, REPLACE))
    world.run(minutes=20)
    assert world.rows("t") == [10, 20]


@pytest.mark.parametrize(("mode", "rows"), [("mode: append", [0, 1, 2, 3]), (REPLACE, [1, 2, 3])])
def test_each_export_to_a_tables_own_folder_waits_for_its_own_trigger(deploy, mode, rows):
    world = deploy(config(BY_TABLE, mode, "archive: true"))
    send(world, ("in/x/sun.csv", 0), "in/x/_SUCCESS", days=1)
    send(world, ("in/x/p0.csv", 1, 2), minutes=5)
    send(world, "-in/x/p0.csv", ("in/x/q0.csv", 1), ("in/x/q1.csv", 2, 3), "in/x/_SUCCESS", hours=8)
    assert world.rows("x") == rows and [event.kind for event in world.told] == [EventType.FILE_SKIPPED]


def test_a_correction_after_the_mode_became_replace_keeps_the_other_part(deploy):
    world = deploy(config(IN_DATED_FOLDER))
    send(world, (f"{MON}a.csv", 1), (f"{MON}b.csv", 2), f"{MON}_SUCCESS", hours=1)
    world.deploy(config(IN_DATED_FOLDER, REPLACE))
    send(world, (f"{MON}b.csv", 20), f"{MON}_SUCCESS")
    assert world.rows("t") == [1, 20]


def test_a_correction_of_an_export_from_before_the_feed_is_not_taken_for_all_of_it(deploy):
    world = deploy("", deploy=False)
    for key in ("in/a.csv", "in/b.csv"):
        world.upload(key, "id\n0\n", event=False)
    world.now += timedelta(minutes=1)
    world.deploy(config(IN_FOLDER, REPLACE))
    send(world, ("in/b.csv", 2), "in/_SUCCESS", hours=1)
    assert world.rows("t") == [] and "sent again" in said(world)
    send(world, ("in/a.csv", 1), ("in/b.csv", 2), "in/_SUCCESS")
    assert world.rows("t") == [1, 2]


@BOTH_ANSWERS
def test_behind_a_shared_trigger_a_deleted_part_may_be_cleaned_up_or_withdrawn(deploy, flag):
    world = deploy(config(DATED, SHARED, REPLACE), versioned=True)
    send(world, (f"{MON}a.csv", 1), (f"{MON}b.csv", 2), "go", hours=1)
    send(world, f"-{MON}a.csv", f"-{MON}b.csv", (f"{MON}b.csv", 20), "go")
    assert_asked(world, [1, 2], "a.csv", "b.csv")
    answer(world, flag)
    assert world.rows("t") == ([1, 20] if flag == "--add" else [20])


def test_a_manifest_can_list_a_dropped_file_again(deploy):
    world = deploy(config(MANIFEST, REPLACE))
    send(world, (f"{MON}a.csv", 1), (f"{MON}b.csv", 2))
    for names, rows in [("a.csv\nb.csv", [1, 2]), ("a.csv", [1]), ("a.csv\nb.csv", [1, 2])]:
        send(world, (f"{MON}list", names), minutes=1)
        assert world.rows("t") == rows


def test_forcing_a_file_undoes_junk_behind_a_corrected_manifest(deploy):
    world = deploy(config(MANIFEST, REPLACE))
    send(world, (f"{MON}a.csv", 1), (f"{MON}b.csv", 2), (f"{MON}list", "a.csv\nb.csv"), hours=1)
    send(world, (f"{MON}junk.csv", 0), (f"{MON}list", "junk.csv"), hours=1)
    run_command(world, f"snowdock replay --force --file {MON}a.csv")
    world.run(minutes=1)
    assert world.rows("t") == [1, 2]


def test_an_export_of_which_only_one_part_is_too_far_ahead_waits_as_a_whole(deploy):
    world = deploy(config(DATED, SHARED, REPLACE))
    world.run_until(world.now.replace(hour=23, minute=59, second=0))
    send(world, ("in/2031-01-11/a.csv", 1), minutes=2)
    send(world, ("in/2031-01-11/b.csv", 2), "go", minutes=10)
    assert_asked(world, [], "a.csv", "b.csv")
    answer(world)
    assert world.rows("t") == [1, 2]


def test_extra_files_neither_drops_the_first_part_of_a_slow_export_nor_loads_a_copy(deploy):
    world = deploy(config(IN_DATED_FOLDER, REPLACE, "extra_files: replace"))
    send(world, (f"{MON}a.csv", 1), hours=1)
    send(world, (f"{MON}b.csv", 2), f"{MON}_SUCCESS")
    answer(world, "--add")
    world.deploy(config(IN_DATED_FOLDER, REPLACE, "extra_files: add"))
    send(world, (f"{MON}b (1).csv", 2), f"{MON}_SUCCESS")
    assert world.rows("t") == [1, 2] and "copies" in questions(world)[-1].message


def test_one_tables_refused_file_holds_up_no_later_date_of_another(deploy):
    world = deploy(config("path: 'in/{table}_{date}.csv'", SHARED, REPLACE))
    send(world, ("in/y_2031-01-06.csv", "id,n\n1,2\n3,4,5\n6,7\n"), "go", days=1)
    send(world, ("in/x_2031-01-07.csv", 7), "go")
    assert world.rows("x") == [7]


def test_a_question_that_a_later_export_closes_starts_no_job(deploy):
    world = deploy(config(IN_DATED_FOLDER, REPLACE))
    send(world, (f"{MON}a.csv", 1), (f"{MON}a (1).csv", 1), f"{MON}_SUCCESS", days=1)
    send(world, (f"{TUE}a.csv", 2), f"{TUE}_SUCCESS", minutes=1)
    assert world.rows("t") == [2] and len(world.events(EventType.DELIVERY_LOADED)) == 1


def test_a_rewrite_that_begins_just_after_the_trigger_waits_for_the_next(deploy):
    world = deploy(config(IN_FOLDER, REPLACE))
    send(world, ("in/a.csv", 3), ("in/b.csv", 4), "in/_SUCCESS", ("in/a.csv", 5), minutes=10)
    assert world.rows("t") == []
    send(world, ("in/b.csv", 6), "in/_SUCCESS")
    assert world.rows("t") == [5, 6]


def test_a_discarded_copy_of_another_day_does_not_tie_the_two_days_together(deploy):
    world = deploy(config("path: 'in/s_{date}.csv'", "mode: replace-file"))
    send(world, ("in/s_2031-01-05.csv", 1))
    send(world, ("in/s_2031-01-06.csv", 1))
    answer(world, "--discard")
    send(world, ("in/s_2031-01-06.csv", 2))
    assert world.rows("t") == [1, 2]


def test_an_answer_does_not_discard_the_next_export_once_that_is_overdue_too(deploy):
    world = deploy(config(IN_FOLDER, REPLACE))
    send(world, ("in/a.csv", 1), "in/_SUCCESS", hours=1)
    send(world, ("in/stray.csv", 0), "in/_SUCCESS", days=1)
    send(world, ("in/a.csv", 2), hours=1)
    answer(world, "--discard")
    assert world.rows("t") == [1]
    run_command(world, world.told[-1].command)
    world.run()
    assert world.rows("t") == [2]
