"""When the ledger and the code are of different releases, the older of the two programs stops and changes nothing."""

import json
import zlib
from dataclasses import replace

import pytest
from tests.upgrade.restore import CONFIG, as_the_release_left_it
from tests.world.lambdas import sqs_event, start_function  # noqa: F401

from snowdock.errors import SetupFault
from snowdock.jobs.triggers import start_run
from snowdock.ledger.job_runs import Cause
from snowdock.ledger.migrations import FORMAT_VERSION
from snowdock.ledger.store import Item
from snowdock.ops.history import history
from snowdock.pipeline.lookback.sweep import sweep
from snowdock.runtime.services import LOOKBACK
from snowdock.runtime.wiring import wire_deployed

LATER = FORMAT_VERSION + 1


@pytest.fixture
def world(tmp_path):
    """Every queue has work to do."""
    with as_the_release_left_it(tmp_path) as world:
        world.configure(CONFIG)
        yield world


def everything(world):
    tables = world.query("SELECT schema_name || '.' || table_name FROM duckdb_tables() ORDER BY ALL")
    return {
        "ledger": {item.address: item for items in world.store.partitions.values() for item in items.values()},
        "tables": {name: world.query(f"FROM {name} ORDER BY ALL") for (name,) in tables},
        "stage": sorted(world.account.stage.iterdir()),
        "bucket": dict(world.bucket.objects),
        "messages": [letter.body for letter in world.queues.letters],
        "sent": (len(world.bus.events), len(world.slack.texts), len(world.dbt.requests)),
    }


def mark_as_later(world):
    """The marker's key, and the outer form of a record, are the two things that no release may change."""
    body = json.dumps({"format": LATER, "record": {"version": LATER}})
    world.store.partitions["format"]["ledger"] = Item(("format", "ledger"), zlib.compress(body.encode()), "later")


def command_line(world, monkeypatch, **deployed):
    names = dict.fromkeys(["SNOWDOCK_BUCKET", "SNOWDOCK_LEDGER", "SNOWDOCK_QUEUE_PREFIX", "SNOWDOCK_BUS"], "landing")
    monkeypatch.setattr("snowdock.runtime.wiring.deployed_settings", lambda config, aws: names | deployed)
    monkeypatch.setattr("snowdock.runtime.wiring.DynamoStore", lambda aws, table: world.store)
    monkeypatch.setattr("snowdock.runtime.wiring.SqsQueues", lambda aws, prefix: world.queues)
    return wire_deployed(world.config, aws=object())


def test_no_function_starts_on_a_ledger_that_a_later_release_has_used(world, start_function):  # noqa: F811
    mark_as_later(world)
    before = everything(world)
    for queue in world.work:
        invoke = start_function(world, queue, on_invocation=sweep if queue == LOOKBACK else None)
        letters = [letter for letter in world.queues.letters if letter.queue == queue]
        for _ in range(2):  # the second time, its process is warm
            with pytest.raises(SetupFault, match=f"format {LATER}.*Upgrade snowdock"):
                invoke(sqs_event(*letters) if letters else {})
    assert everything(world) == before


def test_the_first_function_to_start_marks_the_ledger_with_its_format(world, start_function):  # noqa: F811
    start_function(world, LOOKBACK, on_invocation=sweep)({})
    marker = json.loads(zlib.decompress(world.store.partitions["format"]["ledger"].body))
    assert marker == {"format": FORMAT_VERSION, "record": {"version": FORMAT_VERSION}}


def test_a_process_that_outlives_a_later_deploy_touches_no_record_of_the_later_format(world):
    for items in world.store.partitions.values():
        for key, item in items.items():
            body = json.loads(zlib.decompress(item.body)) | {"format": LATER}
            items[key] = replace(item, body=zlib.compress(json.dumps(body).encode()))
    before = everything(world)
    world.run(minutes=20)
    after = everything(world)
    assert world.invocations.total() > 50
    # A file that it has no record of may still be read and staged, which the later release can take up.
    assert all(after["ledger"][address] == item for address, item in before["ledger"].items())
    assert set(after["stage"]) >= set(before["stage"])
    assert (after["tables"], after["bucket"]) == (before["tables"], before["bucket"])
    assert world.dbt.requests == []


def test_audit_rows_of_a_later_format_stop_the_loader_and_slack_hears(world):
    world.query("INSERT INTO snowdock.audit (table_name, format_version) VALUES ('LND.STAGED', 99)")
    world.deploy(CONFIG)
    world.run(minutes=5)
    assert (world.rows("staged"), world.query("SELECT count(*) FROM snowdock.audit WHERE feed = 'staged'")) == (
        [],
        [(0,)],
    )
    assert [text for text in world.slack.texts if "LND.STAGED" in text and "Upgrade" in text]


def test_the_command_line_stops_on_a_ledger_that_a_later_release_has_used(world, monkeypatch):
    mark_as_later(world)
    with pytest.raises(SetupFault, match="Upgrade snowdock"):
        command_line(world, monkeypatch, SNOWDOCK_LEDGER_FORMAT=str(LATER))


def test_the_command_line_reads_an_earlier_releases_ledger_but_writes_only_after_the_deploy(world, monkeypatch):
    services, before = command_line(world, monkeypatch), everything(world)
    assert [entry.status for entry in history(services, file="prices/good.csv")] == ["loaded"]
    with pytest.raises(SetupFault, match="cdk deploy"):
        start_run(services, "announce", {}, Cause.COMMAND, "1")
    assert everything(world) == before

    services = command_line(world, monkeypatch, SNOWDOCK_LEDGER_FORMAT=str(FORMAT_VERSION))
    assert start_run(services, "announce", {}, Cause.COMMAND, "1").status == "queued"
