"""Senders choose file names, so `{table}` writes only to tables that its feed made or lists."""

from __future__ import annotations

from snowdock.columns import Shape
from snowdock.errors import Refused
from snowdock.ledger.records import Record
from snowdock.loading.model import TableName
from snowdock.ports import Address
from snowdock.services import Services


class TableOwner(Record):
    table: str
    feed: str

    def address(self) -> Address:
        return "table-owners", self.table


def check_may_write(services: Services, feed: str, table: TableName, shape: Shape) -> None:
    if services.config.writes_table(table) == feed:
        return
    owner = services.ledger.current(TableOwner(table=str(table), feed=feed))
    if not owner.revision and not shape.columns:
        services.ledger.save(owner)
    elif not owner.revision or owner.feed != feed or shape.contract:
        raise Refused(
            f"its name gives the table {table}, which this feed did not make",
            fix=f"If it belongs there, add {table.name} to the feed's `tables`.",
        )
