"""Today's code takes over from commit 870ec55, in the middle of the work that releases/870ec55/scenario.py left."""

from collections import Counter
from datetime import date
from decimal import Decimal

import pytest
from tests.simulation.schedules import Chaos
from tests.upgrade.restore import CONFIG, STORED, as_the_release_left_it, read
from tests.world.faults import Faults
from tests.world.person import answer

from snowdock.events import EventType
from snowdock.jobs.triggers import find_run
from snowdock.ops.history import history
from snowdock.ops.replay import replay
from snowdock.ops.status import status

DAY = "2031-01-07"
ROWS_ONCE_FINISHED = {
    "orders": [1, 2, 3],
    "prices": [1],
    "customers": [1, 2],
    "regions": [1, 2],
    "staged": [1, 2],
    "committed": [1, 2],
    "archiving": [1, 2],
    "unread": [1, 2, 3, 4],
    "overwritten": [2],
    "held": [],
    "listed": [],
    "discarded": [],
    "discarding": [],
    "withdrawn": [2],
    "abandoned": [2, 3],
    "released": [1],
    "triggered": [1],
    "requested": [1],
    "invoices": [1, 2],
    "copied": [1, 2],
}


def ids(*numbers):
    return "id,name\n" + "".join(f"{number},n{number}\n" for number in numbers)


def finish_the_work(world):
    world.deploy(CONFIG)
    world.run(minutes=70)


@pytest.fixture
def world(tmp_path):
    """Just after the upgrade."""
    with as_the_release_left_it(tmp_path) as world:
        world.deploy(CONFIG)
        yield world


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """For tests that only look."""
    with as_the_release_left_it(tmp_path_factory.mktemp("finished")) as world:
        finish_the_work(world)
        yield world


def said_before_and_after(world, stored=STORED):
    """What the jobs' slack steps have said. An event that is published again keeps its id, and counts once."""
    before = {event["id"]: event["message"] for event in read("events", stored) if event["kind"] == "Job Message"}
    return sorted((before | {event.id: event.message for event in world.events(EventType.JOB_MESSAGE)}).values())


def check_rows(world):
    assert {table: world.rows(table) for table in ROWS_ONCE_FINISHED} == ROWS_ONCE_FINISHED
    final_rows = Counter(
        load_id for (load_id,) in world.query("SELECT load_id FROM snowdock.audit WHERE status <> 'waiting'")
    )
    assert set(final_rows.values()) == {1}
    assert world.account.violations == []


def check_jobs(world, stored=STORED):
    launches = Counter(run.sent["cause"].rpartition(" ")[2] for run in world.dbt.runs)
    assert launches == {"transform": 2, "launching": 1, "failed": 1}
    assert said_before_and_after(world, stored) == [
        "announced archiving/processed/a.csv",
        "announced committed/a.csv",
        f"announced released/{DAY}/a.csv",
        "announced staged/a.csv",
        "failed began",
        "transform began for orders/a.csv",
        "transform began for orders/b.csv",
        "transform ended for orders/a.csv",
        "transform ended for orders/b.csv",
    ]
    for job in ("transform", "announce", "launching", "copying"):
        assert {run.status for run in world.runs(job)} == {"succeeded"}


def test_no_row_is_lost_or_doubled(finished):
    check_rows(finished)


def test_each_job_runs_once_for_each_load_and_nothing_is_launched_twice(finished):
    check_jobs(finished)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_same_holds_when_things_go_wrong_after_the_upgrade(tmp_path, seed):
    with as_the_release_left_it(tmp_path) as world:
        world.faults = Chaos(seed)
        world.faults.world, world.faults.left = world, 3
        world.deploy(CONFIG)
        world.run(minutes=20)
        world.faults = Faults()
        world.run(minutes=70)
        check_rows(world)
        check_jobs(world)


def test_staged_parts_load_without_their_files_being_read_again(world):
    del world.bucket.objects["staged/a.csv"]
    world.run()
    assert world.rows("staged", "id, name, _source_row") == [(1, "n1", 1), (2, "n2", 2)]


def test_the_stage_keeps_only_the_parts_of_files_that_still_wait(finished):
    files = finished.query(f"SELECT DISTINCT _source_file FROM '{finished.account.stage}/*.parquet' ORDER BY ALL")
    assert files == [(f"s3://landing/{key}",) for key in (f"held/{DAY}/a.csv", f"listed/{DAY}/a.csv", "orders/a.csv")]


def test_slack_hears_of_each_refusal_once(finished):
    texts = read("slack") + finished.slack.texts
    for key in ["prices/broken.csv", "prices/broken_too.csv", *(f"staged/broken_{n}.csv" for n in range(5))]:
        assert sum(key in text for text in texts) == 1, key


def test_files_are_archived_once(finished):
    assert sorted(key for key in finished.bucket.objects if key.startswith(("prices/", "archiving/"))) == [
        "archiving/processed/a.csv",
        "prices/processed/good.csv",
        "prices/rejected/broken.csv",
        "prices/rejected/broken.csv.cause.txt",
        "prices/rejected/broken_too.csv",
        "prices/rejected/broken_too.csv.cause.txt",
    ]


def test_history_and_status_show_what_the_release_did(finished):
    shown = {(entry.key, entry.status) for entry in history(finished.services())}
    assert shown >= {
        ("orders/a.csv", "loaded"),
        ("orders/a.csv", "waiting"),
        ("prices/broken.csv", "refused"),
        ("overwritten/a.csv", "failed"),
        (f"discarded/{DAY}/a.csv", "superseded"),
        (f"held/{DAY}/a.csv", "held"),
    }
    feeds = {feed.feed: feed for feed in status(finished.services()).feeds}
    assert [(delivery.id, delivery.missing) for delivery in feeds["held"].deliveries] == [(DAY, ("b.csv",))]
    assert [missed.subject for missed in feeds["rates"].missed] == [DAY]


def test_an_error_that_waited_for_the_loader_gets_its_row(finished):
    assert finished.query("SELECT message FROM snowdock.errors WHERE message LIKE '%revoked%'") == [
        ("The key was revoked.",)
    ]


@pytest.mark.parametrize("feed", ["held", "listed"])
def test_a_held_delivery_loads_when_its_last_file_comes(world, feed):
    world.upload(f"{feed}/{DAY}/b.csv", ids(2))
    world.run()
    assert world.rows(feed) == [1, 2]


@pytest.mark.parametrize(("feed", "rows"), [("discarded", [3]), ("discarding", [3]), ("withdrawn", [2, 3])])
def test_a_file_that_was_left_out_stays_out_when_its_delivery_loads_again(world, feed, rows):
    world.run()
    world.upload(f"{feed}/{DAY}/c.csv", ids(3))
    world.upload(f"{feed}/{DAY}/done")
    world.run(minutes=1)
    if feed == "withdrawn":  # the new name could also replace the part that loaded
        answer(world, "--add")
    assert world.rows(feed) == rows


def test_a_waiting_file_loads_once_its_feed_has_a_mode(world):
    world.deploy(CONFIG.replace("{path: orders/*.csv,", "{path: orders/*.csv, mode: replace-file,"))
    world.run()
    assert world.rows("orders") == [3, 4]


def test_a_refused_file_can_be_replayed_from_the_archive(world):
    world.deploy(CONFIG.replace("{path: prices/*.csv,", "{path: prices/*.csv, quote: none,"))
    assert replay(world.services(), files=("prices/broken.csv",)).sent == ["prices/broken.csv"]
    world.run()
    assert world.rows("prices", "id, _source_file") == [
        (1, "s3://landing/prices/broken.csv"),
        (1, "s3://landing/prices/good.csv"),
        (2, "s3://landing/prices/broken.csv"),
    ]


def test_an_archived_file_that_is_sent_again_does_not_load_again(world):
    world.upload("prices/good.csv", world.bucket.objects["prices/processed/good.csv"].body)
    world.run()
    assert [entry.status for entry in history(world.services(), file="prices/good.csv")] == ["unchanged", "loaded"]
    assert world.rows("prices") == [1]


def test_a_table_keeps_what_was_learned_about_it_and_still_takes_new_columns(world):
    world.upload("prices/next.csv", "id,price,valid_from,note\n2,2.5,01/02/2031,new\n")
    world.run()
    assert world.rows("prices", "price, valid_from, note") == [
        (Decimal("1.10"), date(2030, 12, 25), None),
        (Decimal("2.50"), date(2031, 2, 1), "new"),
    ]


def test_an_older_file_still_does_not_overwrite_a_newer_ones_rows(world):
    world.upload("customers/2031-01-05.csv", "id,name\n1,older\n3,older\n")
    world.run()
    assert world.rows("customers", "id, name") == [(1, "newer"), (2, "only"), (3, "older")]


def test_a_feed_still_owns_the_tables_that_it_named(world):
    world.upload("exports/regions.csv", ids(7))
    world.run()
    assert world.rows("regions") == [7]


def test_a_failed_run_resumes_at_its_failed_step(world):
    [failed] = world.runs("failed")
    assert world.resume(find_run(world.services(), failed.id)).status == "succeeded"
    assert "failed began" not in world.slack_messages


def test_the_deadline_on_the_day_of_the_upgrade_is_still_watched(world):
    world.run(hours=11)
    missed = [event.subject for event in world.events(EventType.DEADLINE_MISSED) if event.feed == "rates"]
    assert missed == ["2031-01-08"]
