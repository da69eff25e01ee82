"""What is stored about a warehouse table, apart from its lease: who made it, and when it was loaded."""

from __future__ import annotations

from datetime import date, datetime, timedelta

from snowdock.ledger.ledger import Ledger, Record
from snowdock.ledger.store import Address

HISTORY_PARTITION = "loads"


class TableOwner(Record):
    """The feed or job that made a table that was named by `{table}` or by a variable."""

    table: str
    owner: str

    def address(self) -> Address:
        return "table-owners", self.table


class LoadTime(Record):
    """When one load used the warehouse, so that `snowdock status` can estimate the day's cost without waking it."""

    table: str
    generation: int
    """That of the table's lease."""
    started_at: datetime
    ended_at: datetime

    def address(self) -> Address:
        return f"loads#{self.table}", str(self.generation)

    def history_address(self) -> Address:
        return HISTORY_PARTITION, self.started_at.isoformat()

    def expires(self) -> datetime:
        return self.ended_at + timedelta(days=7)


def load_times(ledger: Ledger, since: date) -> list[LoadTime]:
    """Those of every table, newest first."""
    return list(ledger.history(LoadTime, HISTORY_PARTITION, since.isoformat()))
