"""A held file follows its feed to a new table, so that a deploy never splits a delivery between two."""

from __future__ import annotations

from snowdock.intake.arrivals import Arrival
from snowdock.intake.litter import note_litter
from snowdock.intake.nudges import nudge_inspector
from snowdock.intake.routing import route
from snowdock.ledger.records import Change
from snowdock.services import Services


def follow_table(services: Services, arrival: Arrival) -> Arrival:
    if arrival.release or arrival.staged is None or arrival.table == services.config.table_of(arrival.feed):
        return arrival
    where = route(services.config, arrival.key)
    if where is None or where.feed != arrival.feed or where.table == arrival.table:
        return arrival
    moved = arrival.model_copy(update={"table": where.table, "staged": None, "revision": ""})
    note_litter(services)  # its parts were read for the old table
    services.ledger.apply([Change(save=[moved], delete=[arrival])])
    nudge_inspector(services, [moved])
    return moved
