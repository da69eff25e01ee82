"""Which of a table's open arrivals go into the next load, and when."""

from __future__ import annotations

import math
from datetime import datetime, timedelta

from snowdock.errors import Postponed
from snowdock.intake.arrivals import Arrival, open_arrivals
from snowdock.intake.deliveries.records import open_deliveries
from snowdock.intake.nudges import is_held
from snowdock.loading.model import TableName
from snowdock.services import Services

MOST_FILES = 4000


def next_batch(services: Services, feed: str, table: TableName, deaths: int) -> tuple[list[Arrival], bool]:
    """The arrivals, oldest first, and whether more are ready than one load takes."""
    most = max(1, MOST_FILES >> 3 * deaths)  # a loader that keeps dying may have too much to do
    will_be_read = feed in services.config.feeds  # the files of a feed that was removed end as they are
    batch: list[Arrival] = []
    behind: set[str] = set()
    for unit in _units(services, feed, table):
        # A key's uploads load in their order, or the audit could take A, B, A for A, A, B.
        if any((a.unread and will_be_read) or a.file in behind or a.spoils_delivery for a in unit):
            behind.update(arrival.file for arrival in unit)
        elif len(batch) >= most and any(not arrival.waiting_on for arrival in batch):
            return batch, True
        else:
            batch += unit
    return batch, False


def wait_for_the_clock(services: Services, every: timedelta, batch: list[Arrival]) -> None:
    """Raises Postponed until the first tick of `load_every` after the oldest file was ready."""
    ready: list[datetime] = [
        a.released_at or a.read_at or a.arrived_at for a in batch if not (a.audited or a.waiting_on)
    ]
    if ready:
        tick = math.ceil(min(ready).timestamp() / every.total_seconds()) * every.total_seconds()
        if (left := tick - services.now().timestamp()) > 0:
            raise Postponed(left)


def _units(services: Services, feed: str, table: TableName) -> list[list[Arrival]]:
    """What loads together or not at all: one file, or a released delivery's files."""
    arrivals, releases = open_arrivals(services.ledger, feed, table), set()
    if any(arrival.release for arrival in arrivals):
        releases = {delivery.release for delivery in open_deliveries(services.ledger, feed) if delivery.release}
        arrivals = open_arrivals(services.ledger, feed, table)  # only a list made after a release is sure to be whole
    units: dict[str, list[Arrival]] = {}
    for arrival in arrivals:
        if not is_held(services, arrival) or (arrival.audited and not arrival.bad):
            arrival.needed &= is_held(services, arrival)
            units[arrival.load_id] = [arrival]
        elif arrival.release in releases:
            units.setdefault(arrival.release, []).append(arrival)
    return list(units.values())
