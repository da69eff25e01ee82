"""When a deploy gives a feed another table, its held files move there too, so that no delivery is split between two."""

from __future__ import annotations

from snowdock.ledger.files import Arrival
from snowdock.ledger.ledger import Change
from snowdock.pipeline.messages import enqueue_read
from snowdock.pipeline.routing import route
from snowdock.pipeline.stage_cleanup import note_orphaned_parts
from snowdock.runtime.services import Services


def reroute(services: Services, arrival: Arrival) -> Arrival:
    """Gives the arrival as it is now. One that moves must be read again, since its parts suit the old table."""
    if arrival.release_token or arrival.staged is None or arrival.table == services.config.table_of(arrival.feed):
        return arrival
    where = route(services.config, arrival.key)
    if where is None or where.feed != arrival.feed or where.table == arrival.table:
        return arrival
    moved = arrival.model_copy(update={"table": where.table, "revision": ""})
    moved.mark_unread()
    note_orphaned_parts(services)
    services.ledger.apply([Change(save=[moved], delete=[arrival])])
    enqueue_read(services, [moved])
    return moved
