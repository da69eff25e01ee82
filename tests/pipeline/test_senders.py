"""What careless senders do, on default settings. Each table is what the sender meant, or else a person is asked."""

from datetime import timedelta

import pytest
from tests.world.faults import Failing
from tests.world.person import answer, command_for, questions, run_command

from snowdock.errors import SetupFault
from snowdock.events import EventType
from snowdock.ops.status import status

MON, TUE, WED, THU = (f"in/2031-01-0{day}/" for day in (6, 7, 8, 9))
DATED = "path: 'in/{date}/*.csv'"
IN_DATED_FOLDER = DATED + ", wait_for: {trigger: 'in/{date}/_SUCCESS'}"
IN_FOLDER = "path: in/*.csv, wait_for: {trigger: in/_SUCCESS}"
SHARED = "wait_for: {trigger: go}"
REPLACE = "mode: replace"
BOTH_ANSWERS = pytest.mark.parametrize("flag", ["--add", "--replace"])


def config(*options):
    return "feeds: {t: {" + ", ".join(options) + "}}"


@pytest.fixture
def feed(deploy):
    return lambda *options, **how: deploy(config(*options), **how)


def send(world, *steps, **then):
    """A step is a marker's key, `-` and a key to delete, or a key with its ids or its text."""
    for step in steps:
        if isinstance(step, tuple):
            key, *ids = step
            world.upload(key, ids[0] if isinstance(ids[0], str) else "id\n" + "".join(f"{n}\n" for n in ids))
        elif step.startswith("-"):
            world.bucket.remove(step[1:])
        else:
            world.upload(step)
        world.run(seconds=1)
    world.run(**then)


def said(world):
    return "\n".join(f"{event.subject} {event.message} {event.fix}" for event in world.told)


def assert_asked(world, rows, *keys):
    """Slack has one question, which names the files, and the table is as it was."""
    [question] = questions(world)
    assert world.rows("t") == rows and all(key in f"{question.subject} {question.message}" for key in keys)
    shown = run_command(world, "snowdock status").output
    assert all(command in shown for command in question.answers.values())


# The bucket at the marker is the delivery.


@pytest.mark.parametrize("versioned", [False, True])
@pytest.mark.parametrize(
    ("folder", "options"), [(MON, [IN_DATED_FOLDER]), (MON, [IN_DATED_FOLDER, REPLACE]), ("in/", [IN_FOLDER, REPLACE])]
)
def test_a_job_that_retries_loads_only_its_last_try(feed, folder, options, versioned):
    world = feed(*options, versioned=versioned)
    send(world, (f"{folder}p0.csv", 1, 2), f"-{folder}p0.csv")
    send(world, (f"{folder}q0.csv", 1, 2), (f"{folder}q1.csv", 3), f"{folder}_SUCCESS")
    assert world.rows("t") == [1, 2, 3] and not questions(world)


@pytest.mark.parametrize("resent", [[(f"{MON}a.csv", 1)], []])
def test_a_marker_after_a_deletion_takes_that_part_out(feed, resent):
    world = feed(IN_DATED_FOLDER, REPLACE)
    send(world, (f"{MON}a.csv", 1), (f"{MON}b.csv", 2), f"{MON}_SUCCESS", hours=1)
    send(world, f"-{MON}b.csv", hours=1)
    assert world.rows("t") == [1, 2]
    send(world, *resent, f"{MON}_SUCCESS")
    assert world.rows("t") == [1]


def test_a_corrected_part_of_an_undated_folder_keeps_the_other(feed):
    world = feed(IN_FOLDER, REPLACE)
    send(world, ("in/a.csv", 1), ("in/b.csv", 2), "in/_SUCCESS", hours=1)
    send(world, ("in/b.csv", 20), "in/_SUCCESS", hours=1)
    send(world, ("in/a.csv", 10), "in/_SUCCESS")
    assert world.rows("t") == [10, 20] and not questions(world)


def test_a_slow_rewrite_never_shows_a_mix_of_two_exports(feed):
    world = feed(IN_DATED_FOLDER, REPLACE)
    send(world, (f"{MON}a.csv", 1), (f"{MON}b.csv", 2), f"{MON}_SUCCESS", hours=1)
    send(world, (f"{MON}a.csv", 10), minutes=20)
    assert world.rows("t") == [1, 2]
    send(world, (f"{MON}b.csv", 20), f"{MON}_SUCCESS")
    assert world.rows("t") == [10, 20]


def test_a_clean_up_before_the_stack_gets_to_the_marker_loses_nothing(feed):
    world = feed(IN_DATED_FOLDER)
    send(world, (f"{MON}a.csv", 1), (f"{MON}b.csv", 2))
    world.upload(f"{MON}_SUCCESS")
    world.bucket.objects.clear()
    world.run(hours=1)
    assert world.rows("t") == [] and f"{MON}a.csv" in said(world)
    run_command(world, world.told[-1].command)
    world.run()
    assert world.rows("t") == [1, 2]


def test_a_folder_that_has_changed_again_when_it_is_listed_waits_for_the_next_marker(feed):
    world = feed(IN_FOLDER, REPLACE)
    send(world, ("in/a.csv", 1), ("in/b.csv", 2))
    marker = world.upload("in/_SUCCESS", event=False)
    world.run(minutes=1)
    send(world, "-in/a.csv", ("in/c.csv", 3))
    world.send_s3_event(marker)
    world.run()
    assert world.rows("t") == []
    send(world, "-in/b.csv", ("in/d.csv", 4), "in/_SUCCESS")
    assert world.rows("t") == [3, 4]


@pytest.mark.parametrize(("option", "rows"), [("allow_empty: false", [1]), ("allow_empty: true", [])])
@pytest.mark.parametrize(("options", "first", "then"), [(IN_FOLDER, "in/", "in/"), (IN_DATED_FOLDER, MON, TUE)])
def test_an_empty_folder_needs_allow_empty(feed, options, first, then, option, rows):
    world = feed(options, REPLACE, option)
    send(world, (f"{first}a.csv", 1), f"{first}_SUCCESS", hours=1)
    send(world, f"-{first}a.csv", f"{then}_SUCCESS")
    assert world.rows("t") == rows and ("allow_empty" in said(world)) == bool(rows)
    send(world, (f"{then}b.csv", 2), f"{then}_SUCCESS")
    assert world.rows("t") == [2]


def test_in_an_undated_folder_that_is_archived_each_marker_starts_a_new_export(feed):
    world = feed(IN_FOLDER, REPLACE, "archive: true", "allow_empty: true")
    send(world, ("in/a.csv", 1), ("in/b.csv", 2), "in/_SUCCESS")
    send(world, "in/_SUCCESS", days=1)
    assert world.rows("t") == [1, 2]
    send(world, ("in/a.csv", 3), "in/_SUCCESS")
    assert world.rows("t") == [3] and world.told == []


# Where two readings give different tables, a person is asked.


@BOTH_ANSWERS
@pytest.mark.parametrize(
    ("options", "folder", "marker"),
    [
        ([IN_DATED_FOLDER, "archive: true"], MON, [f"{MON}_SUCCESS"]),
        ([IN_DATED_FOLDER], MON, [f"{MON}_SUCCESS"]),
        ([IN_FOLDER], "in/", ["in/_SUCCESS"]),
        ([DATED, SHARED], MON, ["go"]),
        ([DATED, "wait_for: {files: [stock*.csv]}"], MON, []),
    ],
)
def test_new_names_beside_a_loaded_export_may_add_to_it_or_replace_it(feed, options, folder, marker, flag):
    world = feed(*options, REPLACE)
    send(world, (f"{folder}stock.csv", 1), *marker, hours=1)
    send(world, (f"{folder}stock_v2.csv", 2), *marker, hours=2)
    assert_asked(world, [1], "stock.csv", "stock_v2.csv")
    assert len(world.told) == 1
    answer(world, flag)
    assert world.rows("t") == ([1, 2] if flag == "--add" else [2])
    assert status(world.services()).feeds[0].deliveries == []


@BOTH_ANSWERS
@pytest.mark.parametrize(("seconds", "meanwhile"), [(1, [0]), (60, [1])])
def test_files_of_one_date_that_come_together_may_be_parts_or_versions(feed, seconds, meanwhile, flag):
    world = feed(DATED, REPLACE)
    send(world, ("in/2031-01-05/all.csv", 0), hours=1)
    for number in (1, 2, 3):
        send(world, (f"{MON}p{number}.csv", number), seconds=seconds)
    world.run(hours=1)
    assert_asked(world, meanwhile, "p1.csv", "p2.csv")
    assert "p3.csv" in said(world)
    answer(world, flag)
    assert world.rows("t") == ([1, 2, 3] if flag == "--add" else [3])


@BOTH_ANSWERS
def test_two_exports_behind_one_trigger_are_not_blended(feed, flag):
    world = feed("path: in/*.csv", SHARED, REPLACE)
    send(world, ("in/sun.csv", 0), "go", days=1)
    send(world, ("in/mon.csv", 1), days=1)
    send(world, ("in/tue.csv", 2), "go")
    assert_asked(world, [0], "mon.csv", "tue.csv")
    answer(world, flag)
    assert world.rows("t") == ([1, 2] if flag == "--add" else [2])


@BOTH_ANSWERS
def test_a_rerun_of_an_appended_folder_asks_before_it_doubles_the_rows(feed, flag):
    world = feed(IN_DATED_FOLDER)
    send(world, (f"{MON}p0.csv", 1, 2), f"{MON}_SUCCESS", hours=1)
    send(world, f"-{MON}p0.csv", (f"{MON}q0.csv", 1), minutes=1)
    send(world, (f"{MON}q1.csv", 2, 3), f"{MON}_SUCCESS")
    assert_asked(world, [1, 2], "p0.csv", "q0.csv", "q1.csv")
    answer(world, flag)
    assert world.rows("t") == ([1, 1, 2, 2, 3] if flag == "--add" else [1, 2, 3])


@BOTH_ANSWERS
def test_a_file_that_is_overwritten_after_its_trigger_was_forgotten_is_not_dropped_in_silence(feed, flag):
    world = feed(IN_FOLDER, "mode: append")
    send(world, ("in/a.csv", 1), days=1)
    send(world, ("in/a.csv", 2), "in/_SUCCESS")
    assert_asked(world, [], "in/a.csv")
    answer(world, flag)
    assert world.rows("t") == ([1, 2] if flag == "--add" else [2])


def test_a_question_holds_only_its_delivery_and_a_later_export_closes_it(feed):
    world = feed(IN_DATED_FOLDER, REPLACE)
    send(world, (f"{MON}a.csv", 1), f"{MON}_SUCCESS", hours=1)
    send(world, (f"{MON}b.csv", 2), f"{MON}_SUCCESS", days=1)
    send(world, (f"{TUE}a.csv", 3), f"{TUE}_SUCCESS", minutes=1)
    assert world.rows("t") == [3] and status(world.services()).feeds[0].deliveries == []
    assert run_command(world, command_for(questions(world)[0], "--add")).exit_code == 2


def test_a_plain_release_does_not_answer_a_question(feed):
    world = feed(IN_DATED_FOLDER, REPLACE)
    send(world, (f"{MON}a.csv", 1), f"{MON}_SUCCESS", hours=1)
    send(world, (f"{MON}b.csv", 2), f"{MON}_SUCCESS")
    result = run_command(world, f"snowdock release t {MON}")
    world.run()
    assert result.exit_code == 2 and "--add" in result.output and world.rows("t") == [1]


def test_an_answer_covers_only_the_files_that_were_asked_about(feed):
    world = feed(IN_DATED_FOLDER, REPLACE)
    send(world, (f"{MON}old.csv", 1), f"{MON}_SUCCESS", hours=1)
    send(world, (f"{MON}rerun.csv", 2), f"{MON}_SUCCESS", hours=1)
    send(world, (f"{MON}forgotten.csv", 3), f"{MON}_SUCCESS", hours=1)
    assert [event.kind for event in world.told] == [EventType.DELIVERY_WAITING, EventType.FILE_HELD]
    answer(world, "--replace")
    assert world.rows("t") == [1] and "forgotten.csv" in questions(world)[-1].message
    answer(world, "--add")
    assert world.rows("t") == [2, 3]


def test_a_resent_file_with_only_its_header_does_not_delete_its_rows(feed):
    world = feed("path: in/*.csv", "mode: replace-file")
    send(world, ("in/a.csv", 1), minutes=1)
    send(world, ("in/a.csv", "id\n"))
    assert world.rows("t") == [1] and "allow_empty" in said(world)
    world.deploy(config("path: in/*.csv", "mode: replace-file", "allow_empty: true"))
    run_command(world, world.told[-1].command)
    world.run()
    assert world.rows("t") == []


# Order is bounded by the clock.

SNAPSHOTS = "path: 'in/s_{date}.csv'"
ORDERED_MODES = pytest.mark.parametrize("mode", [REPLACE, "mode: merge, key: id"])


def snapshot(day, value):
    return f"in/s_2031-{day}.csv", f"id,v\n1,{value}\n"


@ORDERED_MODES
def test_a_file_dated_months_ahead_waits_and_the_others_load(feed, mode):
    world = feed(SNAPSHOTS, mode)
    send(world, snapshot("01-06", 6), days=1)
    send(world, snapshot("07-01", 7), days=1)
    assert_asked(world, [1], "s_2031-07-01.csv")
    assert world.rows("t", "v") == [6]
    send(world, snapshot("01-08", 8))
    assert world.rows("t", "v") == [8]


@ORDERED_MODES
def test_a_misdated_file_that_a_person_loads_does_not_freeze_the_table(feed, mode):
    world = feed(SNAPSHOTS, mode)
    send(world, snapshot("06-01", 6))
    answer(world)
    assert world.rows("t", "v") == [6]
    world.run(days=1)
    send(world, snapshot("01-07", 7))
    assert world.rows("t", "v") == [7]


def test_a_misdated_file_holds_up_no_other_behind_the_same_trigger(feed):
    world = feed(SNAPSHOTS, SHARED, REPLACE)
    send(world, snapshot("06-01", 1), snapshot("01-06", 2), "go", minutes=1)
    assert world.rows("t", "v") == [2] and len(world.events(EventType.DELIVERY_LOADED)) == 1


def test_slack_hears_when_the_last_file_is_passed_over_and_its_command_makes_it_the_table(feed):
    world = feed(SNAPSHOTS, REPLACE)
    send(world, snapshot("01-09", 0), hours=1)
    send(world, snapshot("01-06", 6))
    [notice] = world.told
    assert world.rows("t", "v") == [0] and "s_2031-01-06.csv" in notice.subject and "s_2031-01-09.csv" in notice.message
    run_command(world, notice.command)
    world.run(days=1)
    assert world.rows("t", "v") == [6]
    send(world, snapshot("01-07", 7))
    assert world.rows("t", "v") == [7]


@pytest.mark.parametrize("archive", ["archive: false", "archive: true"])
@pytest.mark.parametrize(
    ("options", "good", "junk"),
    [
        (["path: in/*.csv"], [("in/a.csv", 1, 2)], [("in/junk.csv", 0)]),
        (
            [IN_DATED_FOLDER],
            [(f"{MON}a.csv", 1), (f"{MON}b.csv", 2), f"{MON}_SUCCESS"],
            [(f"{TUE}j.csv", 0), f"{TUE}_SUCCESS"],
        ),
        (["path: in/*.csv", SHARED], [("in/a.csv", 1), ("in/b.csv", 2), "go"], [("in/junk.csv", 0), "go"]),
    ],
)
def test_forcing_the_good_file_after_junk_brings_back_its_whole_export(feed, options, good, junk, archive):
    world = feed(*options, REPLACE, archive)
    send(world, *good, hours=1)
    send(world, *junk, hours=1)
    assert world.rows("t") == [0]
    run_command(world, f"snowdock replay --force --file {good[0][0]}")
    world.run(minutes=1)
    assert world.rows("t") == [1, 2]
    world.run(days=1)
    send(world, *[step if isinstance(step, str) else (step[0], 3) for step in junk])
    assert world.rows("t") == [3]


def test_forcing_a_whole_feed_leaves_its_newest_export_in_the_table(feed):
    world = feed(DATED, REPLACE)
    for key, number in [(f"{MON}a.csv", 1), (f"{MON}b.csv", 2), (f"{TUE}a.csv", 3)]:
        send(world, (key, number), hours=1)
    world.query("DELETE FROM lnd.t")
    run_command(world, "snowdock replay --force --feed t --since 2031-01-01")
    world.run(minutes=1)
    assert world.rows("t") == [3] and not questions(world)


# The table follows from the files and today's options.


@pytest.mark.parametrize(
    ("wait_for", "last"),
    [
        (SHARED, "go"),
        ("wait_for: {files: [a.csv, b.csv]}", ("in/b.csv", "id,v\n")),
        ("wait_for: {manifest: in/list}", ("in/list", "a.csv")),
        ("load_every: 1h", "nothing"),
    ],
)
@pytest.mark.parametrize(("option", "value"), [("decimal_mark: ','", 1250), ("columns: {v: text}", "1.250")])
def test_a_held_file_is_read_with_the_options_that_are_deployed_when_it_loads(feed, wait_for, last, option, value):
    world = feed("path: in/*.csv", wait_for)
    send(world, ("in/a.csv", "id,v\n1,1.250\n"))
    world.deploy(config("path: in/*.csv", wait_for, option))
    send(world, last, hours=3)
    assert world.rows("t", "v") == [value]


def test_a_mode_that_is_deployed_after_the_release_still_takes_the_delivery_as_one(feed):
    world = feed(IN_DATED_FOLDER, "load_every: 1h")
    send(world, (f"{MON}a.csv", 1), (f"{MON}b.csv", 2), f"{MON}_SUCCESS")
    world.deploy(config(IN_DATED_FOLDER, REPLACE))
    world.run(hours=1)
    assert world.rows("t") == [1, 2]


def test_two_triggers_that_the_stack_sees_together_are_two_exports(feed):
    world = feed("path: in/*.csv", SHARED, REPLACE)
    for number in (1, 2):
        world.upload(f"in/{number}.csv", f"id\n{number}\n")
        world.upload("go")
        world.now += timedelta(minutes=3)
    world.run(minutes=1)
    assert world.rows("t") == [2]


# Content loads once.


@pytest.mark.parametrize("mode", ["mode: null", "mode: append", "mode: replace-file"])
@pytest.mark.parametrize(
    "steps",
    [
        [("in/a.csv", 1), ("in/a (1).csv", 1)],
        [("in/a.csv", 1), ("in/done/a.csv", 1), "-in/a.csv"],
        [("in/a.csv.filepart", 1), ("in/a.csv", 1), "-in/a.csv.filepart"],
    ],
)
def test_a_file_that_is_resent_moved_or_renamed_loads_once(feed, mode, steps):
    world = feed("path: in/**/*", mode)
    for step in steps:
        send(world, step)
    assert world.rows("t") == [1]
    assert len(world.told) == (0 if "filepart" in steps[0][0] else 1)


def test_status_names_a_file_that_keeps_its_temporary_name(feed):
    world = feed("path: in/*")
    send(world, ("in/a.csv.part", 1), hours=2)
    assert world.rows("t") == [] and "temporary: in/a.csv.part" in run_command(world, "snowdock status").output


def test_a_fixed_name_in_another_letter_case_corrects_the_file(feed):
    world = feed("path: in/orders.csv", "mode: replace-file")
    send(world, ("in/orders.csv", 1))
    send(world, ("in/Orders.CSV", 2))
    assert world.rows("t") == [2]


def test_a_forced_replay_leaves_out_what_was_skipped_or_deleted(feed):
    world = feed(IN_DATED_FOLDER, "duplicates: skip", versioned=True)
    send(world, (f"{MON}try.csv", 9), f"-{MON}try.csv", (f"{MON}a.csv", 1), (f"{MON}b.csv", 1), f"{MON}_SUCCESS")
    run_command(world, "snowdock replay --force --feed t --since 2031-01-01")
    world.run(minutes=1)
    assert world.rows("t") == [1]


@pytest.mark.parametrize(("flag", "rows"), [("", [1, 1, 2, 3]), ("--discard", [1, 2, 3])])
def test_known_content_under_another_date_waits_for_a_person(feed, flag, rows):
    world = feed(DATED, "wait_for: {files: [a.csv, b.csv]}")
    send(world, (f"{MON}a.csv", 1), (f"{MON}b.csv", 2), days=1)
    send(world, (f"{TUE}a.csv", 1), (f"{TUE}b.csv", 3))
    assert_asked(world, [1, 2], f"{TUE}a.csv", f"{MON}a.csv", f"{TUE}b.csv")
    answer(world, flag)
    assert world.rows("t") == rows and len(world.events(EventType.DELIVERY_LOADED)) == 2


def test_a_stale_file_that_the_sender_then_corrects_frees_its_delivery(feed):
    world = feed(DATED, "mode: append", "wait_for: {manifest: 'in/{date}/list'}")
    send(world, (f"{MON}a.csv", 1), (f"{MON}list", "a.csv"), days=1)
    send(world, (f"{TUE}a.csv", 1), (f"{TUE}list", "a.csv"), hours=1)
    send(world, (f"{TUE}a.csv", 2), (f"{TUE}list", "a.csv"), minutes=1)
    assert world.rows("t") == [1, 2]


# A stuck file holds only itself.


def test_a_changed_file_that_waits_for_a_mode_holds_up_no_later_day(feed):
    world = feed("path: in/*.csv", SHARED)
    send(world, ("in/a.csv", 1), "go", days=1)
    send(world, ("in/a.csv", 2), ("in/b.csv", 3), "go", days=1)
    for number in (4, 5, 6):
        send(world, (f"in/{number}.csv", number), "go", days=1)
    assert world.rows("t") == [1, 3, 4, 5, 6] and len(world.events(EventType.DELIVERY_LOADED)) == 5
    assert [(event.kind, event.subject) for event in world.told] == [(EventType.FILE_WAITING, "s3://landing/in/a.csv")]
    world.deploy(config("path: in/*.csv", SHARED, "mode: replace-file"))
    world.run()
    assert world.rows("t") == [2, 3, 4, 5, 6]


@pytest.mark.parametrize("versioned", [False, True])
@pytest.mark.parametrize("event", [False, True])
@pytest.mark.parametrize(
    ("mode", "meanwhile", "next_day", "at_last"), [("mode: append", [2], [2, 3], [1, 2, 3]), (REPLACE, [], [3], [3])]
)
def test_an_object_that_s3_refuses_holds_only_its_delivery(feed, mode, meanwhile, next_day, at_last, event, versioned):
    world = feed(DATED, SHARED, mode, versioned=versioned)
    world.upload(f"{MON}a.csv", "id\n1\n", readable=False, event=event)
    send(world, (f"{MON}b.csv", 2), "go", days=1)
    assert world.rows("t") == meanwhile and world.told[0].subject.endswith(f"{MON}a.csv")
    assert f"{MON}a.csv" in run_command(world, "snowdock status").output
    assert len(world.queues.letters) < 5 and not world.queues.dead
    send(world, (f"{TUE}a.csv", 3), "go")
    assert world.rows("t") == next_day
    world.bucket.unreadable.clear()
    world.run(minutes=20)
    assert world.rows("t") == at_last


def test_a_mended_fault_leaves_status_and_the_next_one_is_reported(feed):
    world = feed("path: in/*.csv")
    for number in (1, 2):
        world.faults = Failing("before warehouse.login", SetupFault("The key was revoked."))
        send(world, (f"in/{number}.csv", number))
        assert status(world.services()).faults and len(world.told) == number
        world.faults.times = 0
        world.run(minutes=6)
        assert status(world.services()).faults == [] and number in world.rows("t")


# A habit raises at most one question, and none once the feed has its answer.


def hourly_snapshots(marker):
    def habit(world, number):
        send(world, (f"{MON}s{number}.csv", number), *marker, hours=1)
        return [number]

    return habit


def unchanged_rates(world, number):
    send(world, (f"in/{world.now.date()}/rates.csv", 7), days=1)
    return [7] * number


def dated_ahead(days):
    def habit(world, number):
        send(world, (f"in/{world.now.date() + timedelta(days)}/s.csv", number), days=7)
        return [number]

    return habit


def folder_that_keeps(exports):
    def habit(world, number):
        send(world, f"-in/{number - exports}.csv", (f"in/{number}.csv", number), "in/_SUCCESS", days=1)
        return [number]

    return habit


def expiring_days(world, number):
    folder = f"in/{world.now.date()}/"
    send(world, (f"{folder}a.csv", number), f"{folder}_SUCCESS", hours=12)
    world.bucket.objects.clear()
    world.run(hours=12)
    return list(range(1, number + 1))


@pytest.mark.parametrize(
    ("options", "habit", "feeds_answer"),
    [
        ([DATED, REPLACE], hourly_snapshots([]), None),
        ([DATED, SHARED, REPLACE], hourly_snapshots(["go"]), "extra_files: replace"),
        ([IN_DATED_FOLDER, REPLACE], hourly_snapshots([f"{MON}_SUCCESS"]), "extra_files: replace"),
        ([DATED], unchanged_rates, "duplicates: load"),
        ([DATED, REPLACE], dated_ahead(3), None),
        ([DATED, REPLACE], dated_ahead(7), "days_ahead: 7"),
        ([IN_FOLDER, REPLACE], folder_that_keeps(100), "extra_files: replace"),
        ([IN_FOLDER, REPLACE], folder_that_keeps(4), "extra_files: replace"),
        ([IN_FOLDER, REPLACE], folder_that_keeps(1), None),
        ([IN_DATED_FOLDER], expiring_days, None),
    ],
)
def test_a_habit_raises_at_most_one_question(deploy, options, habit, feeds_answer):
    tuning = "\ntuning: {lookback_every: 6h}"
    world = deploy(config(*options) + tuning)
    for number in (1, 2, 3, 4):
        meant = habit(world, number)
    if feeds_answer:
        [question] = questions(world)
        assert feeds_answer.partition(":")[0] in question.fix
        world.deploy(config(*options, feeds_answer) + tuning)
        world.run(minutes=1)
    assert world.rows("t") == meant
    asked, told = len(questions(world)), len(world.told)
    for number in (5, 6, 7):
        meant = habit(world, number)
        assert world.rows("t") == meant
    assert asked == bool(feeds_answer) and [e for e in world.told[told:] if e.kind is not EventType.DELIVERY_LATE] == []
