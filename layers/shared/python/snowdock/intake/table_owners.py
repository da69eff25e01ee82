"""Senders choose file names, so `{table}` writes only to tables that its feed made or lists."""

from __future__ import annotations

from snowdock.columns import TableSchema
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


def owns(services: Services, writer: str, table: TableName, table_schema: TableSchema) -> bool:
    """Whether this feed or job made the table. One that does not exist goes to the first that asks."""
    owner = services.ledger.current(TableOwner(table=str(table), feed=writer))
    if not owner.revision and not table_schema.columns:
        services.ledger.save(owner)
    return bool(owner.revision) and owner.feed == writer and not table_schema.contract


def check_may_write(services: Services, feed: str, table: TableName, table_schema: TableSchema) -> None:
    if services.config.writes_table(table) != feed and not owns(services, feed, table, table_schema):
        raise Refused(
            f"its name gives the table {table}, which this feed did not make",
            fix=f"If it belongs there, add {table.name} to the feed's `tables`.",
        )
