"""archive: true."""

from tests.world.faults import Failing, Faults, Once

from snowdock.errors import SetupFault
from snowdock.events import EventType
from snowdock.ops.replay import replay

FEED = "feeds: {t: {path: 't/**/*', mode: append, archive: true%s}}"
BROKEN = "id,n\n1,2\n3,4,5\n6,7\n"


def contents(world):
    return {key: stored.body.decode() for key, stored in world.bucket.objects.items()}


def test_a_loaded_file_moves_and_its_copy_never_loads_even_once_archive_is_off(deploy):
    world = deploy(FEED % "")
    world.upload("t/x/a.csv", "id\n1\n")
    world.run()
    assert contents(world) == {"t/x/processed/a.csv": "id\n1\n"}
    assert world.events(EventType.FILE_LOADED)[0].data["key"] == "t/x/processed/a.csv"
    world.deploy("feeds: {t: {path: 't/**/*', mode: append}}")
    world.run(hours=1)
    assert world.rows("t") == [1]


def test_a_refused_file_moves_with_its_cause_and_can_be_replayed_from_there(deploy):
    world = deploy(FEED % "")
    world.upload("t/a.csv", BROKEN)
    world.run()
    assert contents(world)["t/rejected/a.csv"] == BROKEN and "line 3" in contents(world)["t/rejected/a.csv.cause.txt"]
    world.deploy(FEED % ", max_bad_rows: 1")
    assert replay(world.services()).sent == ["t/a.csv"]
    world.run()
    assert world.rows("t", "id, _source_file") == [(1, "s3://landing/t/a.csv"), (6, "s3://landing/t/a.csv")]
    assert "t/processed/a.csv" in contents(world) and "t/rejected/a.csv" not in contents(world)


def test_nothing_archived_is_overwritten(deploy):
    world = deploy(FEED % "")
    for number in (1, 2):
        world.upload("t/a.csv", f"id\n{number}\n")
        world.run()
    assert sorted(contents(world).values()) == ["id\n1\n", "id\n2\n"]
    assert all(key.startswith("t/processed/a.") and key.endswith(".csv") for key in contents(world))


def test_an_upload_during_the_move_is_not_deleted(deploy):
    world = deploy(FEED % "")
    world.faults = Once("before bucket.delete", lambda: world.upload("t/a.csv", "id\n2\n"))
    world.upload("t/a.csv", "id\n1\n")
    world.run()
    assert world.rows("t") == [1, 2] and len(contents(world)) == 2


def test_a_key_too_long_to_move_stays(deploy):
    world = deploy(FEED % "")
    world.upload(key := "t/" + "a" * 1020, "id\n1\n")
    world.run(hours=1)
    assert world.rows("t") == [1] and list(contents(world)) == [key]


def test_a_denied_move_waits_without_waking_the_warehouse(deploy):
    world = deploy(FEED % "")
    world.faults = Failing("before bucket.copy", SetupFault("AWS refused s3 copy_object."))
    world.upload("t/a.csv", "id\n1\n")
    world.run(minutes=5)
    world.account.statements.clear()
    world.run(hours=2)
    assert world.account.wakings == [] and [event.kind for event in world.told] == [EventType.SETUP_FAULT]
    world.faults = Faults()
    world.run(minutes=20)
    assert world.rows("t") == [1] and list(contents(world)) == ["t/processed/a.csv"]
