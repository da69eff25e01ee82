"""From an upload to rows, once, through the inspector and the loader."""

import pytest
from tests.world.faults import Failing, Faults, Killed, Once

from snowdock.errors import SetupFault
from snowdock.events import EventType
from snowdock.ops.replay import replay

FEED = "feeds: {calls: {path: calls/*.csv}}"


def feed(**options):
    return "feeds: {calls: {path: calls/*.csv, " + ", ".join(f"{k}: {v}" for k, v in options.items()) + "}}"


def audit(world):
    return [
        (file.rpartition("/")[2], status)
        for file, status in world.query("SELECT file, status FROM snowdock.audit ORDER BY file, started_at")
    ]


def test_a_lone_file_loads_at_once_with_its_lineage(deploy):
    world = deploy(FEED)
    world.upload("calls/a b+c%20é.CSV", "id\n1\n2\n")
    world.run(seconds=0)
    file = "s3://landing/calls/a b+c%20é.CSV"
    assert world.rows("calls", "id, _source_file, _source_row") == [(1, file, 1), (2, file, 2)]
    assert not list(world.account.stage.iterdir())
    assert world.told == []


def test_a_repeated_event_and_the_same_bytes_again_load_once(deploy):
    world = deploy(FEED)
    event = world.upload("calls/a.csv", "id\n1\n")
    world.run()
    world.account.statements.clear()
    world.send_s3_event(event)
    world.run()
    assert world.account.wakings == []
    world.upload("calls/a.csv", "id\n1\n")
    world.run()
    assert world.rows("calls") == [1] and audit(world) == [("a.csv", "loaded"), ("a.csv", "unchanged")]


def test_an_idle_stack_never_logs_in(deploy):
    world = deploy(FEED)
    world.upload("calls/a.csv", "id\n1\n")
    world.run()
    logins = world.account.logins
    world.run(days=1)
    assert world.account.logins == logins


def test_a_refused_file_is_reported_audited_and_left_and_the_others_load(deploy):
    world = deploy(FEED)
    world.upload("calls/a.csv", "id,n\n1,2\n3,4,5\n6,7\n")
    world.upload("calls/b.csv", "id,n\n9,9\n")
    world.run(hours=2)
    [told] = world.told
    assert (told.kind, told.subject) == (EventType.FILE_REFUSED, "s3://landing/calls/a.csv")
    assert "line 3" in told.message and told.command == "snowdock replay --file calls/a.csv"
    assert audit(world) == [("a.csv", "refused"), ("b.csv", "loaded")]
    assert world.query("SELECT feed_or_job, component FROM snowdock.errors") == [("calls", "inspector")]
    assert world.rows("calls") == [9] and "calls/a.csv" in world.bucket.objects


@pytest.mark.parametrize(("mode", "rows"), [("append", [1, 2, 3]), ("replace-file", [3])])
def test_new_content_waits_for_a_mode_without_waking_the_warehouse_and_then_loads(deploy, mode, rows):
    world = deploy(FEED)
    for number in (1, 2, 3):
        world.upload("calls/a.csv", f"id\n{number}\n")
        world.run(minutes=20)
    assert world.rows("calls") == [1]
    assert "replace-file" in world.told[0].fix
    world.account.statements.clear()
    world.run(hours=3)
    assert world.account.wakings == []
    world.deploy(feed(mode=mode))
    world.run()
    assert world.rows("calls") == rows


def test_an_upload_that_is_overwritten_before_it_is_read_is_reported(deploy):
    world = deploy(feed(mode="append"))
    world.upload("calls/a.csv", "id\n1\n")
    world.upload("calls/a.csv", "id\n2\n")
    world.run()
    assert world.rows("calls") == [2]
    assert ["overwritten" in event.message for event in world.told] == [True]


def test_an_upload_that_is_deleted_during_its_read_is_reported(deploy):
    world = deploy(FEED)
    world.faults = Once("before bucket.download", world.bucket.objects.clear)
    world.upload("calls/a.csv", "id\n1\n")
    world.run()
    assert [event.kind for event in world.told] == [EventType.FILE_FAILED]
    assert audit(world) == [("a.csv", "failed")]


@pytest.mark.parametrize(("mode", "rows"), [("append", [1, 1, 2]), ("replace", [1])])
def test_each_version_loads_whatever_order_its_event_comes_in(deploy, mode, rows):
    world = deploy(feed(mode=mode), versioned=True)
    events = [world.upload("calls/a.csv", f"id\n{number}\n", event=False) for number in (1, 2, 1)]
    for place in (0, 2, 1):
        world.send_s3_event(events[place])
        world.run()
    assert world.rows("calls") == rows
    assert not [event for event in world.told if event.kind is not EventType.FILE_LOADED]


def test_an_encoded_key_in_an_event_is_found(deploy):
    world = deploy(FEED)
    event = world.upload("calls/a b.csv", "id\n1\n", event=False)
    event["detail"]["object"]["key"] = "calls/a+b.csv"
    world.send_s3_event(event)
    world.run()
    assert world.rows("calls", "_source_file") == ["s3://landing/calls/a b.csv"]


def test_an_older_day_that_comes_late_does_not_replace_a_newer_one(deploy):
    world = deploy("feeds: {stock: {path: 'stock/{date}.csv', mode: replace}}")
    for day in (5, 4):
        world.upload(f"stock/2031-01-0{day}.csv", f"id\n{day}\n")
        world.run()
    assert world.rows("stock") == [5]


def test_files_that_were_read_before_their_table_changed_are_read_again(deploy):
    world = deploy(FEED)
    world.upload("calls/a.csv", "id,v\n1,beta\n")
    world.upload("calls/b.csv", "id,v\n2,1.10\n")
    world.run()
    assert world.rows("calls", "id, v") == [(1, "beta"), (2, "1.10")]


def test_the_files_of_a_burst_are_gathered_into_few_loads(deploy):
    world = deploy(FEED)
    for number in range(20):
        world.upload(f"calls/{number}.csv", f"id\n{number}\n")
        world.run(seconds=0.5)
    world.run()
    assert world.rows("calls") == list(range(20))
    assert world.account.statements.count("COMMIT") == 3


def test_load_every_loads_all_tables_on_the_clock(deploy):
    world = deploy("feeds: {a: {path: a/*, load_every: 15m}, b: {path: b/*, load_every: 15m}}")
    for key in ("a/1", "b/1", "a/2"):
        world.upload(key, f"id\n{key[-1]}\n")
        world.run(minutes=4)
    assert world.account.wakings == []
    world.run(minutes=3)
    assert (world.rows("a"), world.rows("b")) == ([1, 2], [1])


def test_a_transient_fault_is_retried_within_seconds_and_alerts_nobody(deploy):
    world = deploy(FEED)
    world.faults = Failing("after warehouse.COMMIT", times=1)
    world.upload("calls/a.csv", "id\n1\n")
    world.run(seconds=3)
    assert len(world.events(EventType.FILE_LOADED)) == 1
    assert world.rows("calls") == [1] and world.told == []


@pytest.mark.parametrize("function", [None, "loader.fifo"])
def test_an_outage_of_hours_loses_nothing_and_alerts_once(deploy, function):
    world = deploy("feeds: {a: {path: a/*}, b: {path: b/*}}")
    world.faults = Failing("before warehouse", function=function)
    for number in range(6):
        world.upload(f"{'ab'[number % 2]}/{number}", f"id\n{number}\n")
        world.run(hours=1)
    world.faults = Faults()
    world.run(minutes=30)
    assert (world.rows("a"), world.rows("b")) == ([0, 2, 4], [1, 3, 5])
    assert [event.kind for event in world.told] == [EventType.STACK_FAILING]
    assert len(world.query("FROM snowdock.errors")) == 1


def test_a_setup_fault_is_not_blamed_on_the_file(deploy):
    world = deploy(FEED)
    world.faults = Failing("before warehouse.PUT", SetupFault("The role may not write to the stage."))
    world.upload("calls/a.csv", "id\n1\n")
    world.run(hours=5)
    assert [(event.kind, event.message) for event in world.told] == [(EventType.SETUP_FAULT, str(world.faults.error))]
    assert len(world.queues.letters) <= 3
    world.faults = Faults()
    world.run(minutes=20)
    assert audit(world) == [("a.csv", "loaded")]


def test_a_file_that_kills_the_inspector_fails_and_its_stage_files_are_removed(deploy):
    world = deploy(FEED)
    world.faults = Failing("after warehouse.PUT", Killed())
    world.upload("calls/huge.csv", "id\n1\n")
    world.run(hours=4)
    [told] = world.told
    assert told.kind is EventType.FILE_FAILED and "killed 4 times" in told.message
    assert world.requests["warehouse.PUT"] == 4 and not list(world.account.stage.iterdir())
    assert audit(world) == [("huge.csv", "failed")]


def test_a_file_over_the_size_limit_is_refused_without_a_download(deploy, monkeypatch):
    monkeypatch.setattr("snowdock.pipeline.inspector.read_file.MAX_FILE_BYTES", 3)
    world = deploy(FEED)
    world.upload("calls/a.csv", "id\n1\n")
    world.run()
    assert "split" in world.told[0].fix and world.requests["bucket.download"] == 0


def test_a_file_names_its_table_but_cannot_take_over_another(deploy):
    config = "feeds: {erp: {path: 'erp/{table}_{date}.csv', tables: [%s]}, calls: {path: calls/*}}"
    world = deploy(config % "")
    world.query("CREATE SCHEMA lnd; CREATE TABLE lnd.payroll (id INT)")
    for table in ("Sales Orders", "payroll", "calls"):
        world.upload(f"erp/{table}_2031-01-06.csv", "id\n1\n")
    world.upload("erp/x_2031-13-06.csv", "id\n1\n")
    world.run()
    assert (world.rows("sales_orders"), world.rows("payroll"), world.rows("calls")) == ([1], [], [])
    assert [event.kind for event in world.told] == [EventType.FILE_REFUSED] * 3
    world.deploy(config % "payroll")
    world.upload("erp/payroll_2031-01-07.csv", "id\n2\n")
    world.run()
    assert world.rows("payroll") == [2]


def test_renaming_a_feed_reloads_nothing_and_strands_nothing(deploy):
    world = deploy(feed(load_every="1h"))
    world.upload("calls/a.csv", "id\n1\n")
    world.run(hours=1)
    world.upload("calls/b.csv", "id\n2\n")
    world.run()
    world.faults = Failing("before bucket.download")
    world.upload("calls/c.csv", "id\n3\n")
    world.run()
    world.deploy("feeds: {phone: {path: calls/*.csv, table: calls}}")
    world.run(hours=2)
    assert world.rows("calls") == [1]
    assert [event.subject[-5:] for event in world.told if event.kind is EventType.FILE_FAILED] == ["b.csv", "c.csv"]
    world.faults = Faults()
    replay(world.services(), files=("calls/b.csv", "calls/c.csv"))
    world.run()
    assert world.rows("calls") == [1, 2, 3]
