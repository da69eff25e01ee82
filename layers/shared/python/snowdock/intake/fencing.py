"""Snowflake will not stop a second writer, so whoever holds a table's lease loads through here."""

from __future__ import annotations

from snowdock.intake.load_times import LoadTime
from snowdock.intake.nudges import TableLease
from snowdock.loading.load import load_batch
from snowdock.loading.model import Batch, BatchResult, TableName
from snowdock.loading.rules import LoadRules
from snowdock.loading.warehouse import Warehouse
from snowdock.services import Services


def sole_session(services: Services, lease: TableLease) -> Warehouse:
    """A session that was opened after the last writer's had ended."""
    if lease.session:
        # A dead Lambda's COMMIT can still land, and a session opened before it landed might not see it.
        with services.connect() as warehouse:
            warehouse.end_session(lease.session)
    return services.connect()


def load_fenced(
    services: Services, lease: TableLease, warehouse: Warehouse, table: TableName, batch: Batch, rules: LoadRules
) -> BatchResult:
    """Records the session first, so that a successor can end it."""
    lease.session, started_at = warehouse.session_id, services.now()
    services.ledger.save(lease)
    result = load_batch(warehouse, table, batch, rules, now=services.now)
    lease.session, lease.memory, lease.loaded_at = "", result.memory, services.now()
    used = LoadTime(table=str(table), turn=lease.turn, started_at=started_at, ended_at=services.now())
    services.ledger.save(lease, used)
    return result
