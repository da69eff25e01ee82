"""The loads that a job has yet to run for. The loader and the handshake save them, and the launcher takes them."""

from __future__ import annotations

from datetime import datetime

from snowdock.ledger.files import Arrival, round_members
from snowdock.ledger.ledger import Ledger, Record
from snowdock.ledger.store import Address


class JobInput(Record):
    """One loaded file, or one round of a delivery.

    It is saved in the transaction that closes the file or the delivery, so it is made exactly once.
    """

    job: str
    feed: str
    id: str
    at: datetime
    file: Arrival | None = None
    delivery: str = ""
    round: int = 0
    unkeyed_rounds: int = 0
    """As in its delivery."""

    def address(self) -> Address:
        return f"handovers#{self.job}", self.id

    def files(self, ledger: Ledger) -> list[Arrival]:
        """Oldest first. Each is now at its `moved_to` if it was archived, or else at its `key`."""
        if self.file:
            return [self.file]
        members = round_members(ledger, self.feed, self.delivery, self.round, self.unkeyed_rounds)
        return sorted((member for member in members if member.is_delivered), key=lambda member: member.order)


def pending_job_inputs(ledger: Ledger, job: str) -> list[JobInput]:
    return ledger.all(JobInput, f"handovers#{job}")
