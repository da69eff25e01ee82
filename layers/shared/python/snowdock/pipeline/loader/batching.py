"""Which of a table's open arrivals go into the next load, and when."""

from __future__ import annotations

import math
from datetime import timedelta

from snowdock.errors import Postponed
from snowdock.ledger.deliveries import open_deliveries
from snowdock.ledger.files import Arrival, open_arrivals
from snowdock.loading.model import TableName
from snowdock.pipeline.messages import needs_handshake
from snowdock.runtime.services import Services

MAX_FILES = 4000
SHRINK_PER_CRASH = 8


def next_batch(services: Services, feed: str, table: TableName, crash_count: int) -> tuple[list[Arrival], bool]:
    """Gives the arrivals to load, oldest first, and whether more are ready than one load takes."""
    limit = max(1, MAX_FILES // SHRINK_PER_CRASH**crash_count)  # a loader that keeps dying may have too much to do
    will_be_read = feed in services.config.feeds  # the unread files of a removed feed are ended without being read
    batch: list[Arrival] = []
    held_back: set[str] = set()
    for unit in _atomic_units(services, feed, table):
        # The uploads of one key must load in order. Otherwise the audit could take the contents A, B, A for A, A, B,
        # and skip the second A as unchanged.
        if any((a.is_unread and will_be_read) or a.file in held_back or a.breaks_delivery for a in unit):
            held_back.update(arrival.file for arrival in unit)
        # A full batch of blocked files would load nothing, so the batch grows until it has one that is not blocked.
        elif len(batch) >= limit and any(not arrival.blocked_settings_digest for arrival in batch):
            return batch, True
        else:
            batch += unit
    return batch, False


def postpone_until_due(services: Services, every: timedelta, batch: list[Arrival]) -> None:
    """For `load_every`: raises Postponed until the first multiple of that period after the oldest file was ready."""
    ready_at = [
        a.released_at or a.read_at or a.arrived_at for a in batch if not (a.is_audited or a.blocked_settings_digest)
    ]
    if ready_at:
        due = math.ceil(min(ready_at).timestamp() / every.total_seconds()) * every.total_seconds()
        if (left := due - services.now().timestamp()) > 0:
            raise Postponed(left)


def _atomic_units(services: Services, feed: str, table: TableName) -> list[list[Arrival]]:
    """Groups the arrivals into what loads together or not at all: one file, or the files of a released delivery."""
    arrivals, valid_tokens = open_arrivals(services.ledger, feed, table), set()
    if any(arrival.release_token for arrival in arrivals):
        valid_tokens = {d.release_token for d in open_deliveries(services.ledger, feed) if d.is_released}
        # The first query may have run while the handshake was still giving files their token, so ask again.
        arrivals = open_arrivals(services.ledger, feed, table)
    units: dict[str, list[Arrival]] = {}
    for arrival in arrivals:
        if not needs_handshake(services, arrival):
            arrival.required = False  # its feed may have had `wait_for` when it was released
            units[arrival.load_id] = [arrival]
        elif arrival.is_audited and not arrival.is_bad:  # it only needs closing
            units[arrival.load_id] = [arrival]
        elif arrival.release_token in valid_tokens:
            if not arrival.outcome and services.config.feeds[feed].is_all_or_nothing:
                arrival.required = True  # its feed may have had another mode when it was released
            units.setdefault(arrival.release_token, []).append(arrival)
    return list(units.values())
