"""The lookback and backfill."""

from datetime import date, timedelta

import pytest
from tests.world.faults import Faults, Once

from snowdock.ledger.files import LatestUpload, file_url
from snowdock.ledger.ledger import Change
from snowdock.ops.backfill import backfill, plan_backfill
from snowdock.pipeline.lookback.main import handle_message
from snowdock.pipeline.lookback.sweep import sweep

DATED = "feeds: {t: {path: 't/{date:%Y/%m/%d}/*.csv', timezone: Pacific/Auckland, lookback_days: 2}}"
SWEEP = {"minutes": 16}


def one(number):
    return f"id\n{number}\n"


def test_it_loads_recent_folders_in_the_feeds_zone_and_format(deploy):
    world = deploy(DATED)
    world.run(hours=12)  # it is now the 7th in Auckland
    for day in (4, 5, 6, 7):
        world.upload(f"t/2031/01/0{day}/a.csv", one(day), event=False)
    world.run(hours=1)
    assert world.rows("t") == [5, 6, 7]


def test_it_finds_an_upload_that_appears_behind_later_ones(deploy):
    world = deploy("feeds: {t: {path: t/*}}")
    started = world.now
    world.run(days=2)
    world.upload("t/b", one(2))
    world.run(**SWEEP)
    world.upload("t/a", one(1), event=False, started=started)
    world.run(**SWEEP)
    assert world.rows("t") == [1, 2]


def test_an_upload_that_took_longer_than_the_lookback_is_found_within_a_day(deploy):
    world = deploy("feeds: {t: {path: t/*}}")
    started = world.now
    world.run(days=5)
    world.upload("t/a", one(1), event=False, started=started)
    world.run(days=1)
    assert world.rows("t") == [1]


def test_it_recovers_a_lost_trigger(deploy):
    world = deploy("feeds: {t: {path: t/*, wait_for: {trigger: triggers/go}}}")
    world.upload("t/a", one(1))
    world.upload("triggers/go", event=False)
    world.run(**SWEEP)
    assert world.rows("t") == [1]


def test_it_retries_a_refused_file_only_once_that_has_changed(deploy):
    world = deploy("feeds: {t: {path: t/*}}")
    world.upload("t/a", "id,n\n1,2\n3,4,5\n6,7\n")
    world.run(hours=3)
    assert world.requests["bucket.download"] == 1
    world.upload("t/a", one(1), event=False)
    world.run(**SWEEP)
    assert world.rows("t") == [1]


@pytest.mark.parametrize("versioned", [False, True])
def test_a_first_deploy_on_a_full_bucket_does_nothing(deploy, versioned):
    world = deploy("", deploy=False, versioned=versioned)
    for key in ("t/old", "t/again", "go"):
        world.upload(key, one(1), event=False)
    world.run(seconds=5)
    world.deploy("feeds: {t: {path: t/*, archive: true, wait_for: {trigger: go}}}")
    world.run(hours=2)
    assert (world.events(), world.account.logins, sorted(world.bucket.objects)) == ([], 0, ["go", "t/again", "t/old"])
    world.upload("t/again", one(2))
    world.upload("go")
    world.run()
    assert world.rows("t") == [2]


def test_widening_a_path_loads_no_older_file(deploy):
    world = deploy("feeds: {t: {path: t/*.csv}}")
    world.upload("t/a.txt", one(1))
    world.run()
    world.deploy("feeds: {t: {path: t/*}}")
    world.run(hours=1)
    assert world.rows("t") == []


def test_requests_grow_with_the_pages_and_not_with_the_keys(deploy):
    world = deploy("feeds: {t: {path: t/*}}")
    for number in range(100_000):
        world.upload(f"t/{number}", event=False)
    heads = (
        LatestUpload(file=file_url("landing", key), upload=stored.about) for key, stored in world.bucket.objects.items()
    )
    world.services().ledger.apply(Change(save=[head]) for head in heads)
    world.upload("t/missed", one(1), event=False)
    world.requests.clear()
    handle_message(world.services(), {"owner": "t"})
    assert world.requests["bucket.page"] == 101 and world.requests.total() < 2.1 * 101
    assert [letter.body["key"] for letter in world.queues.letters] == ["t/missed"]


def test_it_carries_on_in_a_new_invocation_when_time_runs_short(deploy):
    class Slow(Faults):
        def at(self, process, point):
            if point == "after bucket.page":
                world.now += timedelta(minutes=4)

    world = deploy("feeds: {t: {path: t/*}}")
    keys = {f"t/{number}" for number in range(2500)}
    for key in keys:
        world.upload(key, event=False)
    world.faults, message, invocations = Slow(), {"owner": "t"}, 0
    while message:
        handle_message(world.services("lookback"), message)
        invocations += 1
        message = world.queues.letters.pop().body if world.queues.letters[-1].queue == "lookback" else None
    assert invocations >= 3
    assert sorted(letter.body["key"] for letter in world.queues.letters) == sorted(keys)


@pytest.mark.parametrize(
    "options",
    ["", "wait_for: {trigger: go}", "wait_for: {trigger: 't/{date}/_OK'}", "wait_for: {files: [a.csv, b.csv]}"],
)
def test_backfill_loads_a_range_of_older_files_once(deploy, options):
    world = deploy("", deploy=False)
    for day in (1, 2, 3):
        for name, body in [("a.csv", one(day)), ("b.csv", one(day * 10)), ("_OK", "")]:
            world.upload(f"t/2020-03-0{day}/{name}", body, event=False)
    world.run(seconds=5)
    world.deploy(f"feeds: {{t: {{path: 't/{{date}}/*.csv', {options}}}}}")
    for expected in [(4, 22, 0), (0, 0, 4)]:
        plan = plan_backfill(world.services(), "t", date(2020, 3, 1), date(2020, 3, 2))
        assert (len(plan.files), plan.bytes, plan.known) == expected
        backfill(world.services(), plan)
        world.run(hours=1)
        assert world.rows("t") == [1, 2, 10, 20] and world.told == []


def test_two_sweeps_that_race_to_record_a_new_feed_both_finish(deploy):
    world = deploy("feeds: {a: {path: a/*}}")
    world.configure("feeds: {a: {path: a/*}, b: {path: b/*}}")
    world.faults = Once("before store.write", lambda: sweep(world.services()))
    sweep(world.services())
    assert [letter.body["owner"] for letter in world.queues.letters if "owner" in letter.body] == ["a", "b"] * 2
