"""When the ledger and the code are of different releases, the older of the two programs stops and changes nothing."""

import json
import zlib
from dataclasses import replace

import pytest
from click.testing import CliRunner
from tests.upgrade.restore import CONFIG, as_the_release_left_it
from tests.world.lambdas import sqs_event, start_function  # noqa: F401

from snowdock.cli.main import main
from snowdock.errors import SetupFault
from snowdock.ledger.migrations import FORMAT_VERSION
from snowdock.ledger.store import Item
from snowdock.pipeline.lookback.sweep import sweep
from snowdock.runtime.services import LOOKBACK

LATER = FORMAT_VERSION + 1
CHANGING_COMMANDS = [
    "run announce --var file=a.csv",
    "replay --file unread/event_in_queue.csv",
    "release held 2031-01-07",
    "backfill unread --from 2031-01-08 --to 2031-01-08",
]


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


def run_command(world, monkeypatch, arguments, **deployed):
    monkeypatch.setattr("snowdock.config.file.read_config", lambda path: world.config)
    monkeypatch.setattr("snowdock.runtime.wiring.deployed_settings", lambda config, aws: deployed)
    monkeypatch.setattr("snowdock.runtime.wiring.wire", lambda config, settings, aws: world.services())
    return CliRunner().invoke(main, arguments.split(), catch_exceptions=False)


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


@pytest.mark.parametrize("arguments", ["status", *CHANGING_COMMANDS])
def test_a_command_stops_on_a_ledger_that_a_later_release_has_used(world, monkeypatch, arguments):
    mark_as_later(world)
    before = everything(world)
    result = run_command(world, monkeypatch, arguments, SNOWDOCK_LEDGER_FORMAT=str(LATER))
    assert (result.exit_code, "Upgrade snowdock" in result.stderr) == (1, True)
    assert everything(world) == before


@pytest.mark.parametrize("arguments", CHANGING_COMMANDS)
def test_a_command_changes_an_earlier_releases_stack_only_after_the_deploy(world, monkeypatch, arguments):
    before = everything(world)
    result = run_command(world, monkeypatch, arguments)
    assert (result.exit_code, "Run `cdk deploy` first" in result.stderr) == (1, True)
    assert everything(world) == before

    assert run_command(world, monkeypatch, arguments, SNOWDOCK_LEDGER_FORMAT=str(FORMAT_VERSION)).exit_code == 0
    assert everything(world) != before


@pytest.mark.parametrize("arguments", ["status", "history", "report --json"])
def test_a_command_reads_an_earlier_releases_ledger_without_changing_it(world, monkeypatch, arguments):
    before = everything(world)
    result = run_command(world, monkeypatch, arguments)
    assert (result.exit_code, "prices/broken.csv" in result.stdout) == (0, True)
    assert everything(world) == before
