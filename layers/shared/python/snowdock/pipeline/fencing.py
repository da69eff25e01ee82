"""Snowflake lets two sessions write a table at once. So whoever holds a table's lease loads through here."""

from __future__ import annotations

from snowdock.ledger.leases import TableLease
from snowdock.ledger.tables import LoadTime
from snowdock.loading.load import load_batch
from snowdock.loading.model import Batch, BatchResult, TableName
from snowdock.loading.rules import LoadRules
from snowdock.loading.warehouse import Warehouse
from snowdock.runtime.services import Services


def fenced_session(services: Services, lease: TableLease) -> Warehouse:
    """Ends the previous writer's session, and only then opens a new one."""
    if lease.session:
        # A dead Lambda's COMMIT can still land, and a session that was opened before it landed might not see it.
        with services.connect() as warehouse:
            warehouse.end_session(lease.session)
    return services.connect()


def load_fenced(
    services: Services, lease: TableLease, warehouse: Warehouse, table: TableName, rules: LoadRules, batch: Batch
) -> BatchResult:
    """Records the session in the lease before loading, so that the next holder can end it if this one dies."""
    lease.session, started_at = warehouse.session_id, services.now()
    services.ledger.save(lease)
    result = load_batch(warehouse, table, batch, rules, now=services.now)
    lease.session, lease.learned_hints, lease.loaded_at = "", result.learned_hints, services.now()
    used = LoadTime(table=str(table), generation=lease.generation, started_at=started_at, ended_at=services.now())
    services.ledger.save(lease, used)
    return result
