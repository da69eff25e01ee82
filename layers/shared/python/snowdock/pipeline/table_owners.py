"""Senders choose the file names, so a feed with `{table}` may write only to tables that it made or lists."""

from __future__ import annotations

from snowdock.columns import TableSchema
from snowdock.errors import Refused
from snowdock.ledger.tables import TableOwner
from snowdock.loading.model import TableName
from snowdock.runtime.services import Services


def claim_table(services: Services, writer: str, table: TableName, table_schema: TableSchema) -> bool:
    """Whether the table is this feed's or job's own. A table that does not exist yet goes to the first that asks."""
    record = services.ledger.stored_or(TableOwner(table=str(table), owner=writer))
    if not record.is_saved and not table_schema.columns:
        services.ledger.save(record)
    return record.is_saved and record.owner == writer and not table_schema.user_made


def check_may_write(services: Services, feed: str, table: TableName, table_schema: TableSchema) -> None:
    if services.config.writes_table(table) != feed and not claim_table(services, feed, table, table_schema):
        raise Refused(
            f"its name gives the table {table}, which this feed did not make",
            fix=f"If it belongs there, add {table.name} to the feed's `tables`.",
        )
