"""Leaves work of every kind half done, and saves all that snowdock has stored by then.

This runs only against commit 870ec55, through make_fixture.py, so the names that it imports are that commit's.
"""

import gzip
import json
import logging
import shutil
import sys
import tempfile
import zlib
from dataclasses import asdict
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import oracledb
from snowdock.localstack.slack import FakeSlack
from snowdock.localstack.web import Lost
from snowdock.operating.release import release
from snowdock.services import HANDSHAKE, INSPECTOR, LAUNCHER, LOADER, NOTIFIER
from tests.databases.fake_oracle import FakeOracle, column
from tests.jobs.job_world import JobWorld
from tests.world.faults import Failing, Faults, Killed

import snowdock
from snowdock.errors import SetupFault

DAY = "2031-01-07"
BROKEN = 'id,name\n1,a\n2,"never closed'


def ids(*numbers):
    return "id,name\n" + "".join(f"{number},n{number}\n" for number in numbers)


def run_only(world, *queues, seconds=0):
    """Delivers the messages of these queues, and leaves all others where they are."""
    for second in range(seconds + 1):
        world.now += timedelta(seconds=min(second, 1))
        while due := [m for m in world.queues.unblocked() if m.queue in queues and m.visible_at <= world.now]:
            world.deliver(due[0])


def finished_work(world):
    world.run(hours=33)  # the deadline of `rates` is missed on the first day that counts, the 7th, at noon
    world.upload("prices/good.csv", "id,price,valid_from\n1,1.10,25/12/2030\n")
    world.upload("prices/broken.csv", BROKEN)
    world.upload("customers/2031-01-06.csv", "id,name\n1,newer\n2,only\n")
    world.upload("exports/regions.csv", ids(1, 2))
    for number in range(4):
        world.upload(f"unread/broken_{number}.csv", BROKEN)  # enough for a digest in Slack
    world.upload("overwritten/a.csv", ids(1))
    world.upload("overwritten/a.csv", ids(2))
    for name, number in (("a", 1), ("b", 9)):
        world.upload(f"withdrawn/{DAY}/{name}.csv", ids(number))
    world.upload(f"discarded/{DAY}/a.csv", ids(1))
    world.upload("abandoned/a_monday.csv", ids(1))
    world.run()
    world.upload("customers/2031-01-07.csv", "id,name,town\n2,only,Leeds\n")
    world.upload("abandoned/a_tuesday.csv", ids(2))
    world.upload("abandoned/b_tuesday.csv", ids(3))
    world.upload(f"withdrawn/{DAY}/b.csv", ids(2))
    world.run()
    del world.bucket.objects[f"withdrawn/{DAY}/a.csv"]
    world.upload(f"withdrawn/{DAY}/done")
    release(world.services(), "discarded", f"discarded/{DAY}/", discard=True)
    world.dbt.failures = {"calls": "division by zero"}
    assert world.run_job("failed").status == "failed"
    world.dbt.failures = {}
    assert world.run_job("copied").status == "succeeded"
    world.run(hours=15)  # to 01:00 on the 8th, so that the next deadline of `rates` falls after the upgrade


def work_that_waits(world):
    world.dbt.seconds = 1800
    world.upload("orders/a.csv", ids(1, 2))
    world.run()
    world.upload("orders/b.csv", ids(3))  # its run queues behind the first
    world.run()
    world.upload("orders/a.csv", ids(4))  # a known name with new content, and no mode
    world.upload(f"held/{DAY}/a.csv", ids(1))
    world.upload(f"listed/{DAY}/manifest.txt", "a.csv\nb.csv")
    for feed in ("listed", "discarding", "released", "requested"):
        world.upload(f"{feed}/{DAY}/a.csv", ids(1))
    world.upload("triggered/a.csv", ids(1))
    world.run()


def work_that_is_cut_off(world, slack):
    world.faults = Failing("after warehouse.COMMIT", Killed(), times=1)
    world.upload("committed/a.csv", ids(1, 2))
    run_only(world, INSPECTOR, LOADER)

    world.faults = Failing("after bucket.copy", Killed(), times=1)
    world.upload("archiving/a.csv", ids(1, 2))
    run_only(world, INSPECTOR, LOADER)

    world.faults = Failing("after warehouse.PUT", Killed(), times=1)
    world.upload("unread/killed.csv", ids(1))
    run_only(world, INSPECTOR)

    world.faults = Failing("before warehouse.BEGIN", times=1, function=LAUNCHER)
    world.start("copying")
    run_only(world, LAUNCHER)
    world.dbt.fail_next("POST", Lost.REPLY)
    world.start("launching")
    run_only(world, LAUNCHER)

    # From here on, neither the loader nor the launcher runs.
    world.faults = Failing("after warehouse.PUT", times=1)
    world.upload("unread/read_twice.csv", ids(4))  # leaves a part that nothing refers to
    run_only(world, INSPECTOR, seconds=2)
    world.faults = Failing("before warehouse.login", SetupFault("The key was revoked."), times=1)
    world.upload("unread/no_login.csv", ids(2))
    run_only(world, INSPECTOR)
    world.faults = Faults()
    world.upload("staged/a.csv", ids(1, 2))
    for number in range(5):
        world.upload(f"staged/broken_{number}.csv", BROKEN)  # more than Slack gets one by one
    world.upload(f"released/{DAY}/done")
    release(world.services(), "discarding", f"discarding/{DAY}/", discard=True)
    run_only(world, INSPECTOR, HANDSHAKE, NOTIFIER, seconds=15)
    slack.fail_next(429, "rate_limited", retry_after=60)
    world.upload("prices/broken_too.csv", BROKEN)
    world.upload("triggers/go")
    release(world.services(), "requested", DAY)
    run_only(world, INSPECTOR, NOTIFIER)
    world.upload("unread/event_in_queue.csv", ids(3))


def load_from_the_command_line(folder):
    first, second = folder / "first.csv", folder / "second.csv"
    first.write_text("id,code,day,note\n1,1.10,25/12/2030,\n2,A7,26/12/2030,\n")
    second.write_text("id,name\n1,first\n2,first\n")
    snowdock.load(first, table="sales", db=folder / "local.duckdb")
    snowdock.load(second, table="people", db=folder / "local.duckdb", mode="merge", key="id")
    first.write_text('id,day,amount,code\n1,01/03/2030,"1,250",="007"\n')
    snowdock.load(first, table="doubts", db=folder / "local.duckdb")
    second.write_text("id,name\n1.1,first\n1.2,first\n")
    snowdock.load(second, table="clauses", db=folder / "local.duckdb", mode="merge", key="id")


def save(world, slack, folder, stored):
    def write(name, value):
        lines = ",\n".join(json.dumps(entry, default=str) for entry in value)
        (stored / name).write_text(f"[\n{lines}\n]\n")

    items = sorted((i for items in world.store.partitions.values() for i in items.values()), key=lambda i: i.address)
    write("ledger.json", [asdict(item) | {"body": zlib.decompress(item.body).decode()} for item in items])
    write("queues.json", map(asdict, world.queues.letters))
    write("bucket.json", [asdict(o.about) | {"body": o.body.decode()} for o in world.bucket.objects.values()])
    write("dbt_runs.json", map(asdict, world.dbt.runs))
    write("events.json", map(asdict, world.events()))
    write("slack.json", slack.texts)
    staged_at = {path.name: world.account.put_at[path.name] for path in world.account.stage.iterdir()}
    write("clock.json", [{"now": world.now, "staged_at": staged_at}])
    shutil.copytree(world.account.stage, stored / "stage")
    for session in list(world.account.sessions.values()):
        session.hang_up()
    world.account.database.close()
    for name in ("warehouse.duckdb", "local.duckdb"):
        (stored / f"{name}.gz").write_bytes(gzip.compress((folder / name).read_bytes(), mtime=0))


def main(stored):
    assert Path(snowdock.__file__).is_relative_to(Path.cwd()), "Run this through make_fixture.py."
    logging.disable()
    oracle = FakeOracle()
    oracle.tables['SELECT * FROM "INVOICES"'] = [column("ID", "NUMBER", 10, 0)], [[Decimal(1)], [Decimal(2)]]
    oracledb.connect = oracle.connect
    shop = {"engine": "oracle", "host": "127.0.0.1", "dbname": "sales", "username": "reader", "password": "any"}
    with tempfile.TemporaryDirectory() as name, FakeSlack() as slack:
        folder, secrets = Path(name), {"slack_url": {"url": slack.url}, "shop": shop}
        with JobWorld(folder, "", secrets=secrets, deploy=False) as world:
            world.account.database = duckdb.connect(folder / "warehouse.duckdb")
            world.deploy(Path(__file__).with_name("snowdock.yaml").read_text())
            finished_work(world)
            work_that_waits(world)
            work_that_is_cut_off(world, slack)
            load_from_the_command_line(folder)
            save(world, slack, folder, stored)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
