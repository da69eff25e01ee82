"""wait_for: trigger."""

from datetime import timedelta

import pytest
from tests.world.faults import Once

from snowdock.events import EventType
from snowdock.ops.release import release
from snowdock.ops.replay import replay

FIXED = "feeds: {calls: {path: 'calls/{date}/*.csv', wait_for: {trigger: go.txt}%s}}"
FOLDER = "feeds: {calls: {path: 'calls/{date}/*', wait_for: {trigger: 'calls/{date}/_SUCCESS'}%s}}"
REPLACE = ", mode: replace"
MON, TUE = "calls/2031-01-06/", "calls/2031-01-07/"
BROKEN = "id,n\n1,2\n3,4,5\n6,7\n"


def one(number):
    return f"id\n{number}\n"


def loaded(world):
    return [event.data["files"] for event in world.events(EventType.DELIVERY_LOADED)]


def test_files_are_read_while_they_wait_and_load_in_one_transaction(deploy):
    world = deploy(FIXED % "")
    for number in (1, 2, 3):
        world.upload(f"{MON}{number}.csv", one(number))
        world.run(minutes=5)
    assert world.requests["warehouse.PUT"] == 3 and world.account.wakings == []
    world.upload("go.txt")
    world.run()
    assert world.rows("calls") == [1, 2, 3] and loaded(world) == [3]
    assert world.account.statements.count("COMMIT") == 1 and world.told == []


def test_waiting_does_not_poll_s3(deploy):
    world = deploy(FIXED % "")
    world.upload(f"{MON}1.csv", one(1))
    world.run()
    world.requests.clear()
    world.run(minutes=10)
    assert not [request for request in world.requests if request.startswith("bucket")]


def test_a_trigger_whose_event_comes_first_takes_the_files_that_were_there(deploy):
    world = deploy(FIXED % "")
    events = [world.upload(f"{MON}{number}.csv", one(number), event=False) for number in (1, 2)]
    world.upload("go.txt")
    world.run()
    for event in events:
        world.send_s3_event(event)
    world.run()
    assert world.rows("calls") == [1, 2] and loaded(world) == [2]


def test_grace_takes_what_lands_just_after_and_later_files_wait_for_the_next_trigger(deploy):
    world = deploy(FIXED % "")
    trigger = world.upload("go.txt")
    world.run(seconds=5)
    world.upload(f"{MON}1.csv", one(1))
    world.run(days=1)
    world.upload(f"{TUE}2.csv", one(2))
    world.send_s3_event(trigger)
    world.run(minutes=20)
    assert world.rows("calls") == [1]
    world.upload("go.txt")  # empty again, so with the same ETag
    world.run()
    assert world.rows("calls") == [1, 2] and loaded(world) == [1, 1]


def test_a_trigger_with_no_files_announces_nothing(deploy):
    world = deploy(FIXED % "")
    world.upload("go.txt")
    world.run(hours=2)
    assert world.events() == []


def test_a_trigger_that_someone_else_deleted_still_counts(deploy):
    world = deploy(FIXED % "")
    world.upload(f"{MON}1.csv", one(1))
    world.upload("go.txt")
    del world.bucket.objects["go.txt"]
    world.run()
    assert world.rows("calls") == [1]


def test_an_unfinished_marker_releases_nothing(deploy):
    world = deploy("feeds: {calls: {path: calls/*.csv, wait_for: {trigger: calls/*.ok}}}")
    world.upload("calls/a.csv", one(1))
    world.upload("calls/a.ok.tmp")
    world.run()
    assert world.rows("calls") == []
    world.upload("calls/a.ok")
    world.run()
    assert world.rows("calls") == [1]


def test_a_slow_multipart_upload_that_ends_after_its_delivery_is_not_stranded(deploy):
    world = deploy(FIXED % "")
    started = world.now
    world.upload(f"{MON}1.csv", one(1))
    world.upload("go.txt")
    world.run(minutes=5)
    world.upload(f"{MON}2.csv", one(2), started=started)
    world.run()
    assert world.rows("calls") == [1, 2]
    assert [event.kind for event in world.told] == [EventType.DELIVERY_LATE]


def test_two_days_can_be_open_at_once(deploy):
    world = deploy(FOLDER % "")
    world.upload(f"{MON}a", one(1))
    world.upload(f"{TUE}a", one(2))
    world.upload(f"{TUE}_SUCCESS")
    world.run()
    assert world.rows("calls") == [2]
    world.upload(f"{MON}_SUCCESS")
    world.run()
    assert world.rows("calls") == [1, 2] and loaded(world) == [1, 1]


def test_under_a_folders_marker_a_later_file_loads_as_late(deploy):
    world = deploy(FOLDER % "")
    world.upload(f"{MON}a", one(1))
    world.upload(f"{MON}_SUCCESS")
    world.run(hours=1)
    world.upload(f"{MON}b", one(2))
    world.run()
    assert world.rows("calls") == [1, 2]
    assert [event.kind for event in world.told] == [EventType.DELIVERY_LATE]


@pytest.mark.parametrize("archive", ["", ", archive: true"])
def test_under_replace_with_extra_files_add_a_late_part_reloads_its_whole_delivery(deploy, archive):
    world = deploy(FOLDER % (REPLACE + ", extra_files: add" + archive))
    for name, body in [("a", one(1)), ("b", one(2)), ("_SUCCESS", "")]:
        world.upload(MON + name, body)
    world.run(hours=1)
    for name, number, rows in [("c", 3, [1, 2, 3]), ("b", 20, [1, 3, 20]), ("b", 20, [1, 3, 20])]:
        world.upload(MON + name, one(number))
        world.run(minutes=6)
        assert world.rows("calls") == rows
    assert len(loaded(world)) == 3


def test_under_replace_a_late_part_of_yesterday_leaves_today_alone(deploy):
    world = deploy(FOLDER % REPLACE)
    for folder, number in [(MON, 1), (TUE, 2)]:
        world.upload(f"{folder}a", one(number))
        world.upload(f"{folder}_SUCCESS")
        world.run()
    world.upload(f"{MON}b", one(3))
    world.run()
    assert world.rows("calls") == [2]


def test_under_replace_two_days_behind_one_trigger_are_not_blended(deploy):
    world = deploy(FIXED % REPLACE)
    for key, number in [(f"{MON}a.csv", 1), (f"{TUE}a.csv", 2), (f"{TUE}b.csv", 3), ("go.txt", 0)]:
        world.upload(key, one(number))
    world.run()
    assert world.rows("calls") == [2, 3]


def test_under_a_plain_trigger_the_rest_load_and_a_replayed_file_follows(deploy):
    world = deploy(FIXED % "")
    world.upload(f"{MON}a.csv", BROKEN)
    world.upload(f"{MON}b.csv", "id,n\n9,9\n")
    world.upload("go.txt")
    world.run()
    assert world.rows("calls") == [9] and loaded(world) == [1]
    world.deploy(FIXED % ", max_bad_rows: 1")
    replay(world.services())
    world.run()
    assert world.rows("calls") == [1, 6, 9]


def test_under_replace_a_refused_file_makes_the_delivery_wait_for_its_correction(deploy):
    world = deploy(FOLDER % REPLACE)
    for name, body in [("a", BROKEN), ("b", "id,n\n9,9\n"), ("_SUCCESS", "")]:
        world.upload(MON + name, body)
    world.run(hours=1)
    assert world.rows("calls") == []
    assert [event.kind for event in world.told] == [EventType.FILE_REFUSED, EventType.DEADLINE_MISSED]
    assert f"a corrected {MON}a" in world.told[1].message
    world.upload(f"{MON}a", "id,n\n1,2\n")
    world.run(minutes=6)
    assert world.rows("calls") == [1, 9]


@pytest.mark.parametrize(("name", "rows"), [("a", [5, 9]), ("c", [5])])
def test_a_fixed_trigger_after_a_refusal_brings_a_correction_or_a_new_export(deploy, name, rows):
    world = deploy("feeds: {calls: {path: calls/*, mode: replace, wait_for: {trigger: go.txt}}}")
    for key, body in [("calls/a", BROKEN), ("calls/b", "id,n\n9,9\n"), ("go.txt", "")]:
        world.upload(key, body)
    world.run(minutes=5)
    world.upload(f"calls/{name}", "id,n\n5,5\n")
    world.run(minutes=5)
    assert world.rows("calls") == []
    world.upload("go.txt")
    world.run()
    assert world.rows("calls") == rows


def test_a_file_that_is_refused_when_it_is_read_again_stops_a_replace(deploy):
    world = deploy(FOLDER % REPLACE)
    for name, body in [("a", "id,v\n1,4.50\n"), ("b", "id,v\n2,7.5O\n"), ("_SUCCESS", "")]:
        world.upload(MON + name, body)
    world.run(minutes=5)
    assert world.rows("calls") == [] and loaded(world) == []
    world.upload(f"{MON}b", "id,v\n2,7.50\n")
    world.run(minutes=6)
    assert world.rows("calls") == [1, 2] and loaded(world) == [2]


def test_a_file_that_lands_while_its_delivery_loads_follows_it(deploy):
    world = deploy(FOLDER % "")
    world.faults = Once("before warehouse.COMMIT", lambda: world.upload(f"{MON}b", one(2)))
    world.upload(f"{MON}a", one(1))
    world.upload(f"{MON}_SUCCESS")
    world.run()
    assert world.rows("calls") == [1, 2] and loaded(world) == [1, 1]


def test_a_missed_trigger_is_reported_once_and_a_person_can_release_the_files(deploy):
    world = deploy(FOLDER % "")
    started = world.now
    world.upload(f"{MON}a", one(1))
    world.run_until(started + timedelta(minutes=29, seconds=59))
    assert world.told == []
    world.run(seconds=2)
    [missed] = world.told
    world.run(days=1)
    assert world.told == [missed] and "calls/{date}/_SUCCESS" in missed.message
    assert world.query("SELECT feed_or_job, component FROM snowdock.errors") == [("calls", "handshake")]
    assert missed.command == f"snowdock release calls {MON}"
    release(world.services(), "calls", MON)
    world.run()
    assert world.rows("calls") == [1] and world.told[-1].kind is EventType.DELIVERY_LATE


def test_removing_wait_for_frees_the_held_files(deploy):
    world = deploy(FIXED % "")
    world.upload(f"{MON}a.csv", one(1))
    world.run()
    world.deploy("feeds: {calls: {path: 'calls/{date}/*.csv'}}")
    assert world.rows("calls") == [1]
