import json
import random

import pytest
from tests.world.faults import Faults

from snowdock.errors import Transient
from snowdock.events import EventType
from snowdock.ledger.files import open_arrivals
from snowdock.ledger.ledger import Ledger
from snowdock.runtime.services import HANDSHAKE

DAY = "t/2031-01-06/"
HANDSHAKES = {
    "trigger": "{trigger: 't/{date}/done', within: 12h}",
    "manifest": "{manifest: 't/{date}/done', within: 12h}",
    "count": "{files: [{name: '*.csv', count: FILES}], within: 12h}",
    "quiet": "{files: [last.csv, {name: 'p*.csv', quiet: 1m}], within: 12h}",
    "late files": "{trigger: 't/{date}/done'}",
}


def trickle(deploy, handshake, files, *, seconds, mode="append", sweeps="15m"):
    """The marker comes first where it can, since then each file could be the last. Gives the world at rest."""
    wait_for = HANDSHAKES[handshake].replace("FILES", str(files))
    feed = f"{{path: 't/{{date}}/*.csv', mode: {mode}, wait_for: {wait_for}}}"
    world = deploy(f"feeds: {{t: {feed}}}\ntuning: {{lookback_every: {sweeps}}}")
    names = [f"p{number}.csv" for number in range(files - 1)] + ["last.csv"]
    random.Random(files).shuffle(names)
    if handshake in ("manifest", "late files"):
        world.upload(f"{DAY}done", "\n".join(names))
    for number, name in enumerate(names):
        world.upload(DAY + name, f"id\n{number}\n")
        world.run(seconds=seconds)
    if handshake == "trigger":
        world.upload(f"{DAY}done")
    world.run(minutes=3)
    assert world.rows("t") == list(range(files))
    return world


def ledger_requests(world):
    return sum(count for request, count in world.requests.items() if request.startswith("store."))


@pytest.mark.parametrize("handshake", HANDSHAKES)
def test_four_times_the_files_trickling_in_cost_about_four_times_the_ledger_reads(deploy, handshake):
    few, many = (trickle(deploy, handshake, files, seconds=6, sweeps="24h") for files in (25, 100))
    assert many.store.items_read < 5 * few.store.items_read


@pytest.mark.slow
def test_5000_files_that_trickle_in_over_hours_cost_ledger_requests_in_proportion(deploy):
    few, many = (trickle(deploy, "manifest", files, seconds=3, mode="replace") for files in (500, 5000))
    assert many.account.statements.count("COMMIT") == 1 and many.told == []
    assert ledger_requests(many) < 10.5 * ledger_requests(few)


def test_a_release_that_is_cut_short_goes_on_from_where_it_was(deploy):
    world = deploy("feeds: {t: {path: 't/{date}/*.csv', wait_for: {trigger: 't/{date}/done'}}}")
    for number in range(350):
        world.upload(f"{DAY}{number}.csv", f"id\n{number}\n")
    world.run()

    class FailsAfterEachTransaction(Faults):
        """No one try gets through the whole release."""

        def at(self, process, point):
            if process.function == HANDSHAKE and point == "after store.write":
                released = sum(bool(a.release_token) for a in open_arrivals(Ledger(world.store), "t"))
                if released > vars(process).setdefault("released_before", released):
                    raise Transient("DynamoDB is throttling.")

    world.faults = FailsAfterEachTransaction()
    world.upload(f"{DAY}done")
    world.run(minutes=5)
    assert world.rows("t") == list(range(350))


@pytest.mark.slow
def test_a_delivery_of_5000_files_loads_in_one_transaction(deploy):
    world = deploy("feeds: {t: {path: 't/{date}/*.csv', mode: replace, wait_for: {manifest: 't/{date}/list.json'}}}")
    for number in range(5000):
        world.upload(f"t/2031-01-06/{number}.csv", f"id\n{number}\n")
    world.upload("t/2031-01-06/list.json", json.dumps([{"name": f"{n}.csv", "rows": 1} for n in range(5000)]))
    world.run(minutes=1)
    assert world.rows("t") == list(range(5000))
    assert [event.data["files"] for event in world.events(EventType.DELIVERY_LOADED)] == [5000]
    assert world.account.statements.count("COMMIT") == 1 and len(world.account.wakings) < 40
    assert world.requests["store.query"] < 5100
