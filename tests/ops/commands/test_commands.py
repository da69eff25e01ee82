from tests.world.faults import Failing, Faults

BROKEN = "id,n\n1,2\n3,4,5\n6,7\n"


def test_status_and_history_show_the_state_and_leave_the_warehouse_asleep(world, operator):
    world.upload("calls/good.csv", "id,n\n9,9\n")
    world.upload("calls/\x1b[2Jbad.csv", BROKEN)
    world.upload("erp/2031-01-06/a.csv", "id\n1\n")
    world.run(hours=1)
    logins = world.account.logins
    text = operator.run("status")
    assert "calls/good.csv, 1 row into LND.CALLS" in text and "Refused: calls/\\x1b[2Jbad.csv: line 3" in text
    assert "Delivery 2031-01-06 holds 1 file, late since" in text and "Missing: b.csv" in text
    assert "Older than the feed, and not loaded: 1 file." in text
    assert operator.json("status")["warehouse_seconds_today"] == 60
    assert [entry["key"] for entry in operator.json("history", "--status", "held")] == ["erp/2031-01-06/a.csv"]
    assert len(operator.json("history", "--feed", "calls", "--date", "2031-01-06")) == 2
    assert operator.json("history", "--until", "2031-01-05") == []
    assert operator.json("history", "--date", "9999-12-31") == []
    assert "backwards" in operator.run("history", "--since", "2031-01-06", "--until", "2031-01-05", exit_code=2)
    assert "\x1b[2J" not in operator.run("history")
    assert world.account.logins == logins


def test_history_shows_every_upload_of_one_file(world, operator):
    for body in (BROKEN, "id,n\n1,2\n", "id,n\n1,2\n"):
        world.upload("calls/a.csv", body)
        world.run()
    output = operator.run("history", "--file", "s3://landing/calls/a.csv")
    assert output.index("refused") < output.index("loaded 1 row into LND.CALLS") < output.index("unchanged")
    assert "matches no feed" in operator.run("history", "--file", "call/a.csv")
    assert "The feeds: calls, erp" in operator.run("history", "--feed", "cals", exit_code=2)


def test_the_command_in_the_alert_reloads_a_refused_file(world, operator):
    world.upload("calls/a b.csv", BROKEN)
    world.run()
    operator.configure(", max_bad_rows: 1")
    assert "Would send calls/a b.csv" in operator.run("replay", "--dry-run")
    world.run()
    assert world.rows("calls") == []
    assert world.told[0].command == "snowdock replay --file 'calls/a b.csv'"
    operator.run("replay", "--file", "calls/a b.csv")
    world.run()
    assert world.rows("calls") == [1, 6] and operator.json("status")["feeds"][0]["failed"] == []
    assert operator.json("replay") == {"sent": [], "skipped": {}, "dead_letters": 0}


def test_force_reloads_a_file_in_place_of_its_earlier_rows(world, operator):
    world.upload("calls/a.csv", "id,n\n1,2\n")
    world.upload("calls/b.csv", "id,n\n2,2\n")
    world.run()
    before = world.rows("calls", "id, _load_id")
    assert "Add --force" in operator.run("replay", "--file", "calls/a.csv", exit_code=1)
    operator.run("replay", "--force", exit_code=2)
    operator.run("replay", "--file", "calls/a.csv", "--force")
    world.run()
    after = world.rows("calls", "id, _load_id")
    assert [row[0] for row in after] == [1, 2] and after[0] != before[0] and after[1] == before[1]


def test_replay_redrives_dead_letters(world, operator):
    world.faults = Failing("before bucket.head")
    world.upload("calls/a.csv", "id\n1\n")
    while not world.queues.dead:
        world.run(seconds=20)
    world.faults = Faults()
    assert operator.json("status")["dead_letters"] == {"inspector": 1}
    assert operator.json("replay")["dead_letters"] == 1
    world.run(seconds=1)
    assert world.rows("calls") == [1]


def test_backfill_shows_its_count_and_size_first(world, operator):
    arguments = ("backfill", "calls", "--from", "2031-01-01", "--to", "2031-01-06")
    assert "1 file to load, 0.0 MB" in operator.run(*arguments, "--dry-run")
    world.run()
    assert world.rows("calls") == []
    operator.run(*arguments)
    world.run()
    assert world.rows("calls") == [100]


def test_release_loads_an_incomplete_delivery(world, operator):
    world.upload("erp/2031-01-06/a.csv", "id\n1\n")
    world.run()
    assert "It holds: 2031-01-06" in operator.run("release", "erp", "monday", exit_code=2)
    assert "without: b.csv" in operator.run("release", "erp", "2031-01-06")
    world.run()
    assert world.rows("erp") == [1]
