"""wait_for: files, and wait_for: manifest."""

import base64
import hashlib
import json

import pytest

from snowdock.errors import Refused
from snowdock.events import EventType
from snowdock.pipeline.inspector.parse_manifest import parse_manifest

ERP = (
    "feeds: {erp: {path: 'erp/{table}_{date}.csv', mode: replace, wait_for: {files: [orders_*.csv, customers_*.csv]}}}"
)
UNDATED = "feeds: {erp: {path: 'erp/{table}.csv', mode: %s, wait_for: {files: [orders.csv, customers.csv]}}}"
PARTS = "feeds: {t: {path: 't/{date}/*.csv', wait_for: {files: [{name: part*.csv, %s}]}}}"
MANIFEST = "feeds: {t: {path: 't/{date}/*.csv', wait_for: {manifest: 't/{date}/manifest'}}}"
MON = "t/2031-01-06/"
BROKEN = "id,n\n1,2\n3,4,5\n6,7\n"


def one(number):
    return f"id\n{number}\n"


def deliveries(world):
    return len(world.events(EventType.DELIVERY_LOADED))


def test_each_file_loads_into_its_own_table_once_all_have_come(deploy):
    world = deploy(ERP)
    world.upload("erp/orders_2031-01-06.csv", one(1))
    world.upload("erp/customers_2031-01-07.csv", one(7))
    world.run()
    assert world.rows("orders") == []
    world.upload("erp/CUSTOMERS_20310106.CSV", one(2))
    world.run()
    assert (world.rows("orders"), world.rows("customers")) == ([1], [2])
    [event] = world.events(EventType.DELIVERY_LOADED)
    assert (event.data["date"], event.data["tables"]) == ("2031-01-06", ["LND.CUSTOMERS", "LND.ORDERS"])


def test_a_missed_deadline_names_exactly_what_is_missing_and_the_late_delivery_loads(deploy):
    world = deploy(ERP)
    world.upload("erp/orders_2031-01-06.csv", one(1))
    world.run(hours=3)
    assert [event.message.partition("Missing: ")[2] for event in world.told] == ["customers_*.csv."]
    world.upload("erp/customers_2031-01-06.csv", one(2))
    world.run()
    assert world.rows("orders") == [1]
    assert [event.kind for event in world.told] == [EventType.DEADLINE_MISSED, EventType.DELIVERY_LATE]


def test_a_refused_file_makes_the_delivery_wait(deploy):
    world = deploy(ERP)
    world.upload("erp/orders_2031-01-06.csv", one(1))
    world.upload("erp/customers_2031-01-06.csv", BROKEN)
    world.run(minutes=5)
    assert world.rows("orders") == []
    world.upload("erp/customers_2031-01-06.csv", one(2))
    world.run()
    assert (world.rows("orders"), world.rows("customers"), deliveries(world)) == ([1], [2], 1)
    assert world.query("SELECT count(*) FROM snowdock.audit WHERE status = 'refused'") == [(1,)]


@pytest.mark.parametrize(("mode", "orders"), [("replace", [3]), ("append", [1, 3])])
def test_an_unchanged_file_sent_again_counts_as_arrived(deploy, mode, orders):
    world = deploy(UNDATED % mode)
    for number in (1, 3):
        world.upload("erp/orders.csv", one(number))
        world.run(minutes=5)
        assert number not in world.rows("orders")
        world.upload("erp/customers.csv", one(2))
        world.run(days=1)
    assert (world.rows("orders"), world.rows("customers"), deliveries(world)) == (orders, [2], 2)


def test_two_undated_sets_that_pile_up_are_two_deliveries(deploy):
    world = deploy("feeds: {t: {path: t/*, wait_for: {files: [a*, b*]}}}")
    for number, name in enumerate(["a1", "b1", "a2", "b2", "a3"]):
        world.upload(f"t/{name}", one(number))
        world.now = world.now.replace(second=world.now.second + 1)
    world.run(minutes=1)
    assert world.rows("t") == [0, 1, 2, 3] and deliveries(world) == 2


def test_a_wildcard_takes_a_count(deploy):
    world = deploy(PARTS % "count: 3")
    for number in (1, 2):
        world.upload(f"{MON}part{number}.csv", one(number))
    world.run(hours=1)
    assert world.rows("t") == [] and "part*.csv (2 of 3 have come)" in world.told[0].message
    world.upload(f"{MON}part3.csv", one(3))
    world.run()
    assert world.rows("t") == [1, 2, 3]


def test_a_wildcard_takes_a_quiet_period(deploy):
    world = deploy(PARTS % "quiet: 5m")
    for number in (1, 2, 3):
        world.upload(f"{MON}part{number}.csv", one(number))
        world.run(minutes=4, seconds=50)
    assert world.rows("t") == []
    world.run(seconds=15)
    assert world.rows("t") == [1, 2, 3] and deliveries(world) == 1


@pytest.mark.parametrize("manifest_first", [True, False])
def test_a_manifest_releases_its_files_in_either_order(deploy, manifest_first):
    world = deploy(MANIFEST)
    uploads = [("a.csv", one(1)), ("b.csv", one(2))]
    uploads.insert(0 if manifest_first else 2, ("manifest", f"\ufeffa.csv\r\n\r\ns3://landing/{MON}b.csv\r\n"))
    for name, body in uploads:
        assert world.rows("t") == []
        world.upload(MON + name, body)
        world.run()
    assert world.rows("t") == [1, 2] and deliveries(world) == 1


def test_a_skipped_total_is_not_one_of_the_rows_that_a_manifest_counts(deploy):
    world = deploy(MANIFEST)
    world.upload(f"{MON}a.csv", "town,id\nPisa,1\nCork,2\nTotal,3\n")
    world.upload(f"{MON}manifest", json.dumps({"files": [{"name": "a.csv", "rows": 2}]}))
    world.run()
    assert world.rows("t") == [1, 2]


@pytest.mark.parametrize(
    ("claim", "complaint"),
    [
        ({"rows": 2}, "has 1 row where the manifest says 2"),
        ({"size": 7}, "has 5 bytes where the manifest says 7"),
        ({"sha256": hashlib.sha256(b"id\n1\n2\n").hexdigest()}, "another checksum"),
        ({"md5": base64.b64encode(hashlib.md5(b"id\n1\n2\n").digest()).decode()}, "another checksum"),
    ],
)
def test_a_file_that_disagrees_with_its_manifest_waits_for_a_corrected_one(deploy, claim, complaint):
    world = deploy(MANIFEST)
    world.upload(f"{MON}a.csv", one(1))
    world.upload(f"{MON}manifest", json.dumps({"files": [{"name": "a.csv"} | claim]}))
    world.run(hours=1)
    assert world.rows("t") == [] and complaint in world.told[0].message
    world.upload(f"{MON}a.csv", "id\n1\n2\n")
    world.run()
    assert world.rows("t") == [1, 2]


def test_a_broken_manifest_is_reported_and_a_corrected_one_releases(deploy):
    world = deploy(MANIFEST)
    world.upload(f"{MON}a.csv", one(1))
    world.upload(f"{MON}manifest", '{"files": [')
    world.run()
    assert [event.kind for event in world.told] == [EventType.FILE_REFUSED]
    world.upload(f"{MON}manifest", '["a.csv"]')
    world.run()
    assert world.rows("t") == [1]


def test_a_file_that_no_manifest_lists_is_held_and_reported(deploy):
    world = deploy(MANIFEST)
    for name, body in [("a.csv", one(1)), ("b.csv", one(2)), ("manifest", "a.csv")]:
        world.upload(MON + name, body)
    world.run(hours=1)
    assert world.rows("t") == [1] and f"a manifest that lists {MON}b.csv" in world.told[0].message
    world.upload(f"{MON}manifest", "a.csv\nb.csv")
    world.run()
    assert world.rows("t") == [1, 2]


def test_several_manifests_in_one_folder_do_not_hold_each_other_up(deploy):
    world = deploy("feeds: {t: {path: t/*.csv, wait_for: {manifest: manifests/*.txt}}}")
    for key, body in [
        ("manifests/1.txt", "a.csv\nb.csv"),
        ("manifests/2.txt", "c.csv"),
        ("t/a.csv", one(1)),
        ("t/c.csv", one(3)),
    ]:
        world.upload(key, body)
        world.run()
    assert world.rows("t") == [3]
    world.upload("t/b.csv", one(2))
    world.run(hours=1)
    assert world.rows("t") == [1, 2, 3] and world.told == []


def test_yesterdays_files_do_not_satisfy_todays_manifest(deploy):
    world = deploy("feeds: {t: {path: t/*.csv, mode: replace, wait_for: {manifest: t/list.txt}}}")
    for day in (10, 20):
        world.upload("t/list.txt", "a.csv\nb.csv")
        world.upload("t/a.csv", one(day))
        world.run(minutes=5)
        assert day not in world.rows("t")
        world.upload("t/b.csv", one(day + 1))
        world.run(days=1)
        assert world.rows("t") == [day, day + 1]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"\xff\xfe", "UTF-8"),
        (b"[" * 100_000, "JSON"),
        (b'{"other": 1}', "files"),
        (b'[{"rows": 1}]', "entry 1 key"),
        (b'[{"name": "a", "md5": "12"}]', "MD5 or SHA-256"),
        (b"a\n" * 20_001, "more than 20,000"),
    ],
    ids=range(6),
)
def test_a_bad_manifest_is_refused_with_its_cause(body, cause):
    with pytest.raises(Refused, match=cause):
        parse_manifest(body)
