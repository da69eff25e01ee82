"""One invocation at a time works on a table, a feed's deliveries or a job."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from snowdock.errors import Postponed, SnowdockError
from snowdock.ledger.records import Record
from snowdock.ports import Address
from snowdock.services import Services

LOOK_AGAIN_SECONDS = 2


class Lease(Record):
    name: str
    turn: int = 0
    """Counts the times that it was taken. A nudge sent during one turn is answered by the next."""
    finished_turn: int = 0
    held_until: datetime | None = None
    """When its holder is surely dead: Lambda will have killed it."""
    deaths: int = 0
    """Holders in a row that never gave it back."""

    def address(self) -> Address:
        return f"lease#{self.name}", "lease"


def wait_out(services: Services, held_until: datetime | None) -> None:
    if held_until and (left := (held_until - services.now()).total_seconds()) > 0:
        # The holder usually ends long before its timeout, so look again well before that.
        raise Postponed(min(left, LOOK_AGAIN_SECONDS * 2 ** (services.tries - 1)))


@contextmanager
def holding(services: Services, lease: Lease) -> Iterator[None]:
    """Raises Postponed while another invocation may still be alive with it. Saves the lease's fields on leaving."""
    wait_out(services, lease.held_until)
    lease.deaths += lease.held_until is not None
    lease.turn, lease.held_until = lease.turn + 1, services.surely_dead_at
    services.ledger.save(lease)
    try:
        yield
    except Exception:
        lease.held_until = None
        with suppress(SnowdockError):  # the first fault is the one to tell of, and the lease runs out by itself
            services.ledger.save(lease)
        raise
    lease.held_until, lease.deaths, lease.finished_turn = None, 0, lease.turn
    services.ledger.save(lease)
