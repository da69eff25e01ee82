"""The last steps of an audited arrival: archive it, tell of it, hand it to its jobs and close it."""

from __future__ import annotations

from functools import partial

from snowdock.chunks import chunks
from snowdock.intake.archive import archive
from snowdock.intake.arrivals import Arrival
from snowdock.intake.handover import handovers_of_file
from snowdock.intake.outcomes import announce
from snowdock.ledger.records import Change
from snowdock.services import Services

AT_A_TIME = 200


def close(services: Services, arrivals: list[Arrival]) -> bool:
    """False if time ran short before all were closed."""
    started_with = services.seconds_left
    for chunk in chunks(arrivals, AT_A_TIME):
        if services.seconds_left < started_with / 4:
            return False
        for arrival, moved_to in zip(chunk, services.each(partial(archive, services), chunk), strict=True):
            arrival.moved_to = moved_to
        # The inspector has told of its own refusals.
        announce(services, [(a, a.outcome) for a in chunk if a.outcome and a.outcome.component != "inspector"])
        services.ledger.apply(_closing(services, arrival) for arrival in chunk)
    return True


def _closing(services: Services, arrival: Arrival) -> Change:
    change = arrival.closing(services.now())
    return Change(save=[*change.save, *handovers_of_file(services, arrival)], delete=change.delete)
