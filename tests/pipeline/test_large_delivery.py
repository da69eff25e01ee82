import json

import pytest

from snowdock.events import EventType

pytestmark = pytest.mark.slow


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
