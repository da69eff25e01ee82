"""What intake leaves in the ledger for a job: each load that it has yet to run for."""

from __future__ import annotations

from datetime import datetime

from snowdock.intake.arrivals import Arrival, Member, members_partition
from snowdock.ledger.records import Ledger, Record
from snowdock.loading.model import Status
from snowdock.ports import Address
from snowdock.services import Services


class Handover(Record):
    """Saved in the transaction that closes its file or delivery, so it is made exactly once."""

    job: str
    feed: str
    id: str
    at: datetime
    file: Arrival | None = None
    delivery: str = ""
    round: int = 0

    def address(self) -> Address:
        return handovers_partition(self.job), self.id

    def files(self, ledger: Ledger) -> list[Arrival]:
        """Oldest first. Each is now at `moved_to or key`."""
        if self.file:
            return [self.file]
        members = ledger.all(Member, members_partition(self.feed, self.delivery))
        return sorted((m for m in members if m.round == self.round and not m.bad), key=lambda member: member.order)


def handovers_partition(job: str) -> str:
    return f"handovers#{job}"


def handovers_of_file(services: Services, arrival: Arrival) -> list[Handover]:
    loaded = arrival.outcome is not None and arrival.outcome.status is Status.LOADED
    if not loaded or arrival.delivery or arrival.feed not in services.config.feeds:
        return []
    return [
        Handover(job=job, feed=arrival.feed, id=arrival.load_id, at=services.now(), file=arrival)
        for job in services.config.jobs_after(arrival.feed)
    ]
