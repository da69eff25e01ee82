"""DynamoDB's limits on writes. Sizes are worked out here from AWS's rules, not taken from the code under test."""

import math
from collections import Counter

from snowdock.ledger.store import Throttled

UNITS_A_SECOND = 1000
MAX_TRANSACTION_BYTES = 4 * 2**20
EXPIRY_BYTES = len("expires") + 6


def size_of(item):
    """The names and values of its attributes."""
    if item is None:
        return 0
    texts = ["pk", "sk", *item.address, "revision", item.revision, "body"]
    if item.history:
        texts += ["history_pk", "history_sk", *item.history]
    return len("".join(texts).encode()) + len(item.body) + (EXPIRY_BYTES if item.expires else 0)


def _units(*items):
    return max(1, math.ceil(max(map(size_of, items)) / 1024))


class Capacity:
    """Each partition key of the table, and of its index, has its own units for each second of the clock."""

    def __init__(self, now):
        self._now, self._second, self._used = now, None, Counter()

    def spend(self, changes, *, conditions_hold):
        """`changes` has a partition key, the old item and the new item for each write. Gives the units spent."""
        assert sum(max(size_of(old), size_of(new)) for _, old, new in changes) <= MAX_TRANSACTION_BYTES
        factor, wanted = 2 if len(changes) > 1 else 1, Counter()
        for partition, old, new in changes:
            wanted["table", partition] += factor * _units(old, new)
            listed = [item for item in (old, new) if item and item.history and conditions_hold]
            for entry in {item.history for item in listed}:  # moving an entry is a delete and a put
                wanted["index", entry[0]] += factor * _units(*(item for item in listed if item.history == entry))
        if (second := self._now().replace(microsecond=0)) != self._second:
            self._second, self._used = second, Counter()
        if any(self._used[partition] + units > UNITS_A_SECOND for partition, units in wanted.items()):
            raise Throttled
        self._used.update(wanted)
        return wanted.total()
