"""Takes and gives back a lease, so that one invocation at a time works on a table, a feed's deliveries or a job."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from snowdock.errors import Postponed, SnowdockError
from snowdock.ledger.leases import Lease
from snowdock.runtime.services import Services

FIRST_RETRY_SECONDS = 2


def postpone_while_held(services: Services, held_until: datetime | None) -> None:
    if held_until and (left := (held_until - services.now()).total_seconds()) > 0:
        # The holder usually finishes long before its timeout, so try again well before that.
        raise Postponed(min(left, FIRST_RETRY_SECONDS * 2 ** (services.tries - 1)))


@contextmanager
def holding(services: Services, lease: Lease) -> Iterator[None]:
    """Raises Postponed while another holder may still be alive. Changes to the lease's fields are saved on leaving."""
    postpone_while_held(services, lease.held_until)
    if lease.held_until:  # it ran out instead of being given back
        lease.crash_count += 1
    if lease.finished_generation < lease.generation:
        services.note_earlier_failure()
    lease.generation += 1
    lease.held_until = services.surely_dead_at
    services.ledger.save(lease)
    try:
        yield
    except Exception:
        lease.held_until = None
        with suppress(SnowdockError):  # the first error is the one to report, and the lease runs out by itself
            services.ledger.save(lease)
        raise
    lease.held_until, lease.crash_count, lease.finished_generation = None, 0, lease.generation
    services.ledger.save(lease)
