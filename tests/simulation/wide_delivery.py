"""Sends a delivery of many wide files all at once, under DynamoDB's write limit, and counts the ledger's work.

python -m tests.simulation.wide_delivery 5000   reading that many takes about a quarter of an hour
"""

import logging
import random
import sys
import tempfile
from pathlib import Path

from tests.world.world import World

from snowdock.events import EventType

COLUMNS = 200
FEED = "feeds: {t: {path: 't/{date}/*.csv', mode: replace, wait_for: {trigger: 't/{date}/done'}}}"


def deliver(files, folder):
    world, chance = World(folder, FEED), random.Random(0)
    # Names with nothing in common, so that the ledger cannot compress them away.
    header = ",".join(
        ["id", *("".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=12)) for _ in range(COLUMNS - 1))]
    )
    for number in range(files):
        world.upload(f"t/2031-01-06/{number}.csv", f"{header}\n{','.join([str(number)] * COLUMNS)}\n")
    world.upload("t/2031-01-06/done")
    started = world.now
    while not world.events(EventType.DELIVERY_LOADED):
        assert (world.now - started).total_seconds() < 3600, "it has not loaded after an hour"
        world.run(seconds=10)
    assert world.rows("t") == list(range(files)) and world.told == []
    return world, (world.now - started).total_seconds()


def main(files="5000"):
    logging.disable()
    for count in (int(files) // 10, int(files)):
        with tempfile.TemporaryDirectory() as folder:
            world, seconds = deliver(count, Path(folder))
        requests = sum(made for request, made in world.requests.items() if request.startswith("store."))
        print(
            f"{count} files: {requests} ledger requests, {world.store.items_read} items read,"
            f" {world.store.write_units} write units, {seconds:.0f} s on the simulated clock",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
