"""Leases let one invocation at a time work on a table, a feed's deliveries or a job. `runtime/leases.py` takes them.

A lease also stores the little that its next holder needs to know.
"""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime

from pydantic import BaseModel, Field

from snowdock.columns import LearnedHints
from snowdock.ledger.ledger import Ledger, Record
from snowdock.ledger.store import Address
from snowdock.loading.model import TableName


class Lease(Record):
    name: str
    generation: int = 0
    """Goes up each time that the lease is taken."""
    finished_generation: int = 0
    """The latest generation whose holder finished its work."""
    held_until: datetime | None = None
    """While it is held: the time by which Lambda will have killed the holder."""
    crash_count: int = 0
    """How many holders in a row died without giving it back."""

    def address(self) -> Address:
        return f"lease#{self.name}", "lease"


class TableLease(Lease):
    session: str = ""
    """The last warehouse session that may have begun a transaction, until it is known to have ended."""
    learned_hints: LearnedHints = Field(default_factory=dict)
    """A copy of those in the audit table, so that the inspector can have them without waking the warehouse."""
    loaded_at: datetime | None = None
    finished_by_feed: dict[str, int] = Field(default_factory=dict)
    """For each feed that writes the table, the latest generation that finished a load for it."""


class TableExport(BaseModel):
    """Under `replace`, the export that a table was last given."""

    delivery: str
    order: str
    """That of its newest file."""


class FeedLease(Lease):
    reconciled_generation: int = 0
    """The latest generation whose holder looked at every held file."""
    exports: dict[str, TableExport] = Field(default_factory=dict)
    """By table."""
    wake_at: datetime | None = None
    """When the handshake next has something to check."""
    last_delivery: str = ""
    """The id of the last complete delivery that had no date or folder of its own."""
    calendar: str = ""
    """A digest of the feed's deadline settings."""
    calendar_since: datetime | None = None
    """When those settings were first seen. Days that began earlier are not checked."""


class JobLease(Lease):
    wake_at: datetime | None = None
    """When the delayed message that is already queued for this job comes. No second one is sent meanwhile."""


def table_lease(ledger: Ledger, table: TableName) -> TableLease:
    return ledger.stored_or(TableLease(name=f"table#{table}"))


def job_audit_lease(ledger: Ledger, job: str) -> TableLease:
    """For writing one job's rows to the job_steps table."""
    return ledger.stored_or(TableLease(name=f"audit#{job}"))


def feed_leases(ledger: Ledger, feeds: Iterable[str]) -> dict[str, FeedLease]:
    """By feed."""
    new = {feed: FeedLease(name=f"feed#{feed}") for feed in feeds}
    stored = ledger.get_many(FeedLease, (lease.address() for lease in new.values()))
    return {feed: stored.get(lease.address(), lease) for feed, lease in new.items()}


def feed_lease(ledger: Ledger, feed: str) -> FeedLease:
    return feed_leases(ledger, [feed])[feed]


def job_lease(ledger: Ledger, job: str) -> JobLease:
    return ledger.stored_or(JobLease(name=f"job#{job}"))


def digests_lease(ledger: Ledger) -> Lease:
    """For posting digests to Slack."""
    return ledger.stored_or(Lease(name="digests"))
