"""A ledger of many feeds and files, filled directly."""

from collections import defaultdict
from datetime import timedelta

from tests.world.world import World

from snowdock.ledger.files import closed_arrivals
from snowdock.ledger.ledger import Change
from snowdock.loading.model import FileStatus, Outcome


def world_with_large_ledger(folder, *, feeds, files):
    """One file in ten is refused."""
    world = World(folder, "feeds:\n" + "".join(f"  feed_{n}: {{path: feed_{n}/*}}\n" for n in range(feeds)))
    world.upload("feed_0/first.csv", "id\n1\n")
    world.run()
    ledger = world.services().ledger
    [first] = closed_arrivals(ledger, "s3://landing/feed_0/first.csv")

    def copy(number):
        feed, at = f"feed_{number % feeds}", world.now - timedelta(days=27) * (number / files)
        outcome = (
            Outcome(FileStatus.REFUSED, cause="line 2: bad")
            if number % 10 == 3
            else Outcome(FileStatus.LOADED, rows=1000)
        )
        key = f"{feed}/{number}.csv"
        names = {"feed": feed, "key": key, "file": key, "load_id": str(number), "revision": "", "outcome": outcome}
        times = {"sent_at": at - timedelta(seconds=number % 900), "arrived_at": at, "closed_at": at}
        return first.model_copy(update=names | times)

    ledger.apply(Change(save=[copy(number)]) for number in range(1, files))
    # The world's store scans everything for each query, where DynamoDB has an index.
    index = defaultdict(list)
    for item in (item for items in world.store.partitions.values() for item in items.values() if item.history):
        index[item.history[0]].append(item)
    world.store.history = lambda partition, *_: sorted(index[partition], key=lambda item: item.history, reverse=True)
    return world
