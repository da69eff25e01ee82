"""The last steps of an audited arrival: archive it, announce it, pass it to its jobs, and close it."""

from __future__ import annotations

from functools import partial

from snowdock.chunks import chunks
from snowdock.ledger.files import Arrival
from snowdock.ledger.job_inputs import JobInput
from snowdock.ledger.ledger import Change
from snowdock.loading.model import FileStatus
from snowdock.pipeline.announcements import announce
from snowdock.pipeline.loader.archive import archive
from snowdock.pipeline.messages import is_in_delivery
from snowdock.runtime.services import Services

AT_A_TIME = 200


def close_arrivals(services: Services, arrivals: list[Arrival]) -> bool:
    """Gives False if time ran short before all were closed."""
    seconds_at_start = services.seconds_left
    for chunk in chunks(arrivals, AT_A_TIME):
        if services.seconds_left < seconds_at_start / 4:
            return False
        for arrival, moved_to in zip(chunk, services.parallel_map(partial(archive, services), chunk), strict=True):
            arrival.moved_to = moved_to
        # The inspector has already announced the outcomes that it decided.
        announce(services, [(a, a.outcome) for a in chunk if a.outcome and a.outcome.component != "inspector"])
        services.ledger.apply(_closing(services, arrival) for arrival in chunk)
    return True


def _closing(services: Services, arrival: Arrival) -> Change:
    change = arrival.closing(services.now())
    return Change(save=[*change.save, *_job_inputs(services, arrival)], delete=change.delete)


def _job_inputs(services: Services, arrival: Arrival) -> list[JobInput]:
    """A file of a delivery gets none: the handshake passes on the delivery as a whole."""
    loaded = arrival.outcome is not None and arrival.outcome.status is FileStatus.LOADED
    if not loaded or is_in_delivery(services, arrival) or arrival.feed not in services.config.feeds:
        return []
    return [
        JobInput(job=job, feed=arrival.feed, id=arrival.load_id, at=services.now(), file=arrival)
        for job in services.config.jobs_after(arrival.feed)
    ]
