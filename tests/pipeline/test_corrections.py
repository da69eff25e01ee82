"""Senders who repeat, correct or withdraw things, and operators who redeploy in mid-delivery."""

from datetime import date, timedelta

import pytest
from tests.world.person import answer

from snowdock.events import EventType
from snowdock.ops.backfill import backfill, plan_backfill
from snowdock.ops.release import release
from snowdock.ops.replay import replay

D = "t/2031-01-06/"
BROKEN = "id,n\n1,2\n3,4,5\n6,7\n"
FOLDER = "feeds: {t: {path: 't/{date}/*.csv', %s wait_for: {trigger: 't/{date}/_SUCCESS'}}}"
MANIFEST = "feeds: {t: {path: 't/{date}/*.csv', %s wait_for: {manifest: 't/{date}/m.txt'}}}"


def send(world, *files, **then):
    """A number stands for a file with that one row."""
    for key, body in files:
        world.upload(key, f"id\n{body}\n" if isinstance(body, int) else body)
        world.run(seconds=1)
    world.run(**then)


def told(world):
    return [event.kind for event in world.told]


def test_a_correction_before_the_manifest_loads_in_place_of_the_first_try(deploy):
    world = deploy(MANIFEST % "")
    send(world, (D + "a.csv", 1), (D + "a.csv", 2), (D + "m.txt", "a.csv"), hours=3)
    assert world.rows("t") == [2] and told(world) == [EventType.FILE_SKIPPED]


def test_under_replace_an_earlier_file_sent_again_takes_the_table_back(deploy):
    world = deploy("feeds: {t: {path: 't/*.csv', mode: replace}}")
    for file in ("t/a.csv", 1), ("t/b.csv", 2), ("t/a.csv", 1):
        send(world, file, minutes=6)
    assert world.rows("t") == [1]


def test_a_file_sent_again_after_its_table_was_dropped_loads(deploy):
    world = deploy("feeds: {t: {path: 't/*.csv'}}")
    send(world, ("t/a.csv", 1))
    world.query("DROP TABLE lnd.t")
    send(world, ("t/a.csv", 1))
    assert world.rows("t") == [1]


def test_a_file_sent_again_fills_the_feeds_new_table(deploy):
    world = deploy("feeds: {t: {path: t/a.csv, mode: replace}}")
    send(world, ("t/a.csv", 1))
    world.deploy("feeds: {t: {path: t/a.csv, mode: replace, table: u}}")
    send(world, ("t/a.csv", 1))
    assert world.rows("u") == [1]


@pytest.mark.parametrize("versioned", [True, False])
def test_a_folder_that_is_written_again_replaces_its_deleted_parts(deploy, versioned):
    world = deploy(FOLDER % "mode: replace,", versioned=versioned)
    send(world, (D + "part-aaa.csv", 1), (D + "_SUCCESS", ""), minutes=5)
    world.bucket.objects.clear()
    send(world, (D + "part-bbb.csv", "id\n1\n2\n"), (D + "_SUCCESS", ""), hours=1)
    assert world.rows("t") == [1, 2]


def test_a_file_that_the_corrected_manifest_drops_is_not_loaded_again(deploy):
    world = deploy(MANIFEST % "mode: replace,")
    send(world, (D + "a.csv", 1), (D + "m.txt", "a.csv"))
    send(world, (D + "a_v2.csv", 2), (D + "m.txt", "a_v2.csv"), hours=1)
    assert world.rows("t") == [2]


def test_a_corrected_part_of_a_dated_folder_behind_a_fixed_trigger_keeps_its_siblings(deploy):
    world = deploy("feeds: {t: {path: 't/{date}/*.csv', mode: replace, wait_for: {trigger: go.txt}}}")
    send(world, (D + "a.csv", 1), (D + "b.csv", 2), ("go.txt", ""), minutes=5)
    send(world, (D + "b.csv", 3), ("go.txt", ""), hours=1)
    assert world.rows("t") == [1, 3]


def test_a_list_of_files_does_not_mix_folders(deploy):
    world = deploy("feeds: {t: {path: 't/*/{table}.csv', mode: replace, wait_for: {files: [o.csv, c.csv]}}}")
    send(world, ("t/run1/o.csv", 1), ("t/run2/o.csv", 2), ("t/run2/c.csv", 2))
    assert world.rows("o") == []
    answer(world, "--replace")
    assert (world.rows("o"), world.rows("c")) == ([2], [2])


def test_a_marker_in_one_folder_does_not_release_another(deploy):
    world = deploy("feeds: {t: {path: 't/**/*.csv', wait_for: {trigger: 't/**/_SUCCESS'}}}")
    send(world, ("t/x/a.csv", 1), ("t/y/a.csv", 2), ("t/x/_SUCCESS", ""))
    assert world.rows("t") == [1]


def test_one_file_sent_twice_does_not_put_undated_sets_out_of_step(deploy):
    world = deploy("feeds: {t: {path: 't/{table}.csv', mode: replace, wait_for: {files: [o.csv, c.csv]}}}")
    send(world, ("t/c.csv", 1), ("t/o.csv", 1))
    send(world, ("t/o.csv", 1), hours=2)
    for number in (2, 3):
        send(world, ("t/c.csv", number), ("t/o.csv", number), hours=2)
    assert (world.rows("c"), world.rows("o")) == ([3], [3])


def test_a_manifest_sent_twice_does_not_release_later_files_early(deploy):
    world = deploy("feeds: {t: {path: 't/*.csv', mode: replace, wait_for: {manifest: t/m.txt}}}")
    send(world, ("t/a.csv", 1), ("t/m.txt", "a.csv"))
    send(world, ("t/m.txt", "a.csv"), hours=2)
    send(world, ("t/a.csv", 2), minutes=2)
    send(world, ("t/m.txt", "a.csv"), hours=2)
    send(world, ("t/a.csv", 3), minutes=2)
    assert world.rows("t") == [2]


def test_an_abandoned_half_set_is_not_blended_into_the_next_replace(deploy):
    world = deploy("feeds: {t: {path: 't/{table}_*.csv', mode: replace, wait_for: {files: [o_*.csv, c_*.csv]}}}")
    send(world, ("t/o_mon.csv", 1), hours=24)
    send(world, ("t/o_tue.csv", 2), ("t/c_tue.csv", 2))
    assert world.rows("o") == [2]


def test_a_first_deploy_in_mid_delivery_does_not_pass_off_half_as_whole(deploy):
    world = deploy("", deploy=False)
    world.bucket.store(D + "a.csv", b"id\n1\n", event=False)
    world.now += timedelta(minutes=1)
    world.deploy(FOLDER % "mode: replace,")
    send(world, (D + "b.csv", 2), (D + "_SUCCESS", ""), hours=1)
    assert world.rows("t") == [] and "snowdock backfill" in world.told[0].message
    backfill(world.services(), plan_backfill(world.services(), "t", date(2031, 1, 6), date(2031, 1, 6)))
    world.run()
    assert world.rows("t") == [1, 2]


def test_a_change_of_table_in_mid_delivery_does_not_split_it(deploy):
    world = deploy(FOLDER % "mode: replace, table: old,")
    send(world, (D + "a.csv", 1))
    world.deploy(FOLDER % "mode: replace, table: new,")
    send(world, (D + "b.csv", 2), (D + "_SUCCESS", ""), hours=1)
    assert (world.rows("old"), world.rows("new")) == ([], [1, 2])


def test_a_narrowed_path_does_not_stop_the_feed_for_good(deploy):
    world = deploy(FOLDER % "mode: replace,")
    send(world, (D + "a.csv", 1), (D + "b.csv", 2), (D + "_SUCCESS", ""))
    world.deploy((FOLDER % "mode: replace,").replace("*.csv", "b*.csv"))
    send(world, (D + "b.csv", 3), (D + "_SUCCESS", ""))
    assert world.rows("t") == [3]
    send(world, ("t/2031-01-07/b.csv", 7), ("t/2031-01-07/_SUCCESS", ""), minutes=20)
    assert world.rows("t") == [7]


def test_a_file_replayed_after_a_release_loads(deploy):
    world = deploy(FOLDER % "")
    send(world, (D + "a.csv", 9), (D + "b.csv", BROKEN))
    release(world.services(), "t", D)
    world.run()
    world.deploy(FOLDER % "max_bad_rows: 1,")
    assert replay(world.services()).sent == [D + "b.csv"]
    world.run(hours=1)
    assert world.rows("t") == [1, 6, 9]


def test_a_backfilled_file_can_be_replayed(deploy):
    world = deploy("", deploy=False)
    world.bucket.store("t/2031-01-02/a.csv", b"id\n1\n", event=False)
    world.now += timedelta(minutes=1)
    world.deploy("feeds: {t: {path: 't/{date}/*.csv', mode: append, wait_for: {trigger: go.txt}}}")
    backfill(world.services(), plan_backfill(world.services(), "t", date(2031, 1, 1), date(2031, 1, 3)))
    world.run()
    world.query("DELETE FROM lnd.t")
    replay(world.services(), files=("t/2031-01-02/a.csv",), force=True)
    world.run(hours=1)
    assert world.rows("t") == [1]


def test_a_busy_feed_with_load_every_does_not_pile_up_messages(deploy):
    world = deploy("feeds: {t: {path: 't/*.csv', load_every: 15m}}")
    start = world.now.replace(second=0)
    for number, seconds in enumerate(900 * tick + offset for tick in range(12) for offset in (2, 330, 660)):
        world.run_until(start + timedelta(seconds=seconds))
        send(world, (f"t/{number}.csv", number), seconds=1)
    assert sum("loader" in letter.queue for letter in world.queues.letters) <= 6


def test_load_every_does_not_hold_up_another_feed_of_the_table(deploy):
    world = deploy("feeds: {a: {path: 'a/*.csv', table: t, load_every: 6h}, b: {path: 'b/*.csv', table: t}}")
    send(world, ("a/1.csv", 1))
    send(world, ("b/1.csv", 2), hours=1)
    assert 2 in world.rows("t")


def test_a_delivery_with_load_every_loads_on_the_clock(deploy):
    world = deploy(FOLDER % "load_every: 15m,")
    send(world, (D + "a.csv", 1), minutes=18)
    send(world, (D + "_SUCCESS", ""))
    assert world.rows("t") == []
    world.run(minutes=12)
    assert world.rows("t") == [1]


def test_a_stray_file_does_not_make_every_later_delivery_late(deploy):
    world = deploy("feeds: {t: {path: 't/*.csv', wait_for: {manifest: 't/*.txt'}}}")
    send(world, ("t/stray.csv", 0), hours=2)
    for number in (1, 2):
        send(world, (f"t/a{number}.csv", number), (f"t/m{number}.txt", f"a{number}.csv"), hours=2)
    assert told(world) == [EventType.DEADLINE_MISSED]


def test_adding_a_manifest_to_a_live_feed_raises_no_alarm_for_what_has_loaded(deploy):
    world = deploy("feeds: {t: {path: 't/{date}/*.csv'}}")
    send(world, (D + "a.csv", 1), (D + "m.txt", "a.csv"), hours=1)
    world.deploy(MANIFEST % "")
    world.run(hours=1)
    assert told(world) == []


def test_a_forced_replay_is_not_a_late_delivery(deploy):
    world = deploy(FOLDER % "mode: append,")
    send(world, (D + "a.csv", 1), (D + "_SUCCESS", ""))
    replay(world.services(), files=(D + "a.csv",), force=True)
    world.run()
    assert EventType.DELIVERY_LATE not in told(world)


def test_a_senders_own_folder_named_rejected_loads(deploy):
    world = deploy("feeds: {t: {path: 't/**/*.csv'}}")
    send(world, ("t/accepted/a.csv", 1), ("t/rejected/a.csv", 2), hours=1)
    assert world.rows("t") == [1, 2]


def test_a_loader_that_is_a_moment_behind_the_deploy_does_not_fail_a_new_feeds_file(deploy):
    world = deploy("feeds: {a: {path: 'in/a*.csv'}}")
    old = world.config
    world.deploy("feeds: {a: {path: 'in/a*.csv'}, b: {path: 'in/b*.csv'}}")
    new = world.config
    world.upload("in/b1.csv", "id\n1\n")
    world.step()  # the inspector has the new configuration
    world.config = old
    world.run(seconds=3)  # the loader does not yet
    world.config = new
    world.run(hours=1)
    assert world.rows("b") == [1]


def test_a_part_that_is_deleted_before_its_trigger_is_not_in_the_replaced_table(deploy):
    world = deploy(FOLDER % "mode: replace,")
    send(world, (D + "first-try.csv", 1))
    world.bucket.objects.clear()
    send(world, (D + "second-try.csv", 2), (D + "_SUCCESS", ""))
    assert world.rows("t") == [2] and told(world) == [EventType.FILE_SKIPPED]


def test_a_late_part_does_not_replace_a_table_whose_other_parts_were_deleted(deploy):
    world = deploy(FOLDER % "mode: replace,")
    send(world, (D + "a.csv", 1), (D + "_SUCCESS", ""))
    del world.bucket.objects[D + "a.csv"]
    send(world, (D + "b.csv", 2), hours=1)
    assert world.rows("t") == [1] and "a new trigger" in world.told[0].message


def test_a_discarded_delivery_loads_nothing_and_can_still_be_sent_again(deploy):
    world = deploy(FOLDER % "mode: replace,")
    send(world, (D + "half.csv", 1))
    release(world.services(), "t", D, discard=True)
    world.run(hours=1)
    assert world.rows("t") == [] and told(world) == []
    send(world, (D + "whole.csv", 2))
    assert world.rows("t") == []
    send(world, (D + "_SUCCESS", ""))
    assert world.rows("t") == [2]
