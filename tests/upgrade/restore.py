"""Puts what a release stored into the one-process world, where today's code takes over."""

import gzip
import json
import shutil
import zlib
from contextlib import contextmanager
from datetime import datetime

import duckdb
from tests.jobs.job_world import JobWorld
from tests.upgrade.make_fixture import RELEASES
from tests.world.aws import Letter, Stored

from snowdock.ledger.store import Item
from snowdock.localstack.services.slack import FakeSlack
from snowdock.localstack.services.web import RemoteRun
from snowdock.s3_object import S3Object

CONFIG = (RELEASES / "870ec55/snowdock.yaml").read_text()
STORED = RELEASES / "870ec55/stored"


def read(name, stored=STORED):
    return json.loads((stored / f"{name}.json").read_text())


def unpack_database(name, folder, stored=STORED):
    (folder / name).write_bytes(gzip.decompress((stored / f"{name}.gz").read_bytes()))
    return folder / name


def ledger_items(stored=STORED):
    for item in read("ledger", stored):
        yield Item(
            tuple(item["address"]),
            zlib.compress(item["body"].encode()),
            item["revision"],
            item["history"] and tuple(item["history"]),
            item["expires"] and datetime.fromisoformat(item["expires"]),
        )


@contextmanager
def as_the_release_left_it(folder, stored=STORED):
    """Nothing is deployed yet. `world.slack` has only the messages that are posted from now on."""
    [clock] = read("clock", stored)
    with JobWorld(folder, "", start=datetime.fromisoformat(clock["now"]), deploy=False) as world:
        world.slack = world.serve(FakeSlack())
        world.secrets["slack_url"] = {"url": world.slack.url}
        world.account.database.close()
        world.account.database = duckdb.connect(
            unpack_database("warehouse.duckdb", folder, stored), config={"threads": 1}
        )
        shutil.copytree(stored / "stage", world.account.stage)
        world.account.put_at = {name: datetime.fromisoformat(at) for name, at in clock["staged_at"].items()}
        for item in ledger_items(stored):
            world.store.partitions[item.address[0]][item.address[1]] = item
        world.queues.letters = [Letter(**_with_time(letter, "visible_at")) for letter in read("queues", stored)]
        world.dbt.runs = [RemoteRun(**_with_time(run, "at")) for run in read("dbt_runs", stored)]
        for found in read("bucket", stored):
            body, found["archived_by"] = found.pop("body").encode(), found.pop("mark")
            world.bucket.objects[found["key"]] = Stored(S3Object(**_with_time(found, "modified")), body)
        yield world


def _with_time(fields, name):
    return fields | {name: datetime.fromisoformat(fields[name])}
