"""When each load used the warehouse, so that `snowdock status` can tell what the day has cost without waking it."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import ClassVar

from snowdock.ledger.records import Record
from snowdock.ports import Address


class LoadTime(Record):
    PARTITION: ClassVar = "loads"

    table: str
    turn: int
    started_at: datetime
    ended_at: datetime

    def address(self) -> Address:
        return f"loads#{self.table}", str(self.turn)

    def history_address(self) -> Address:
        return self.PARTITION, self.started_at.isoformat()

    def expires(self) -> datetime:
        return self.ended_at + timedelta(days=7)
