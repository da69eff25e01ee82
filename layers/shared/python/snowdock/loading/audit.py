"""snowdock's own tables: audit, errors and rejects. They only ever get INSERTs, which lock nothing."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from datetime import datetime

from snowdock.columns import ColumnType, Kind
from snowdock.errors import SetupFault
from snowdock.loading.dialect import Dialect, Value
from snowdock.loading.model import OWN_SCHEMA, ErrorRow, Outcome, Source, Staged, Status, TableName
from snowdock.loading.table import Table
from snowdock.loading.warehouse import Warehouse

FORMAT_VERSION = 1
AUDIT, ERRORS, REJECTS = (TableName(OWN_SCHEMA, name) for name in ("audit", "errors", "rejects"))
FAILURES = (Status.REFUSED, Status.FAILED, Status.WAITING)
LONGEST_MESSAGE = 20_000

_VERSION: dict[str, Value] = {"format_version": FORMAT_VERSION}
_TEXT, _COUNT = ColumnType(Kind.TEXT), ColumnType(Kind.NUMBER, 18)
_SECONDS, _INSTANT = ColumnType(Kind.NUMBER, 18, 3), ColumnType(Kind.INSTANT)
_COLUMNS = {
    ERRORS: {
        **dict.fromkeys(["error_id", "run_or_load_id", "feed_or_job", "component", "message"], _TEXT),
        "failed_at": _INSTANT,
        "format_version": _COUNT,
    },
    REJECTS: {
        **dict.fromkeys(["load_id", "file", "table_name"], _TEXT),
        "line": _COUNT,
        **dict.fromkeys(["column_name", "cause", "row_text"], _TEXT),
        "rejected_at": _INSTANT,
        "format_version": _COUNT,
    },
    AUDIT: {
        **dict.fromkeys(["load_id", "feed", "file", "table_name", "encoding", "status"], _TEXT),
        **dict.fromkeys(["rows_loaded", "rows_rejected"], _COUNT),
        **dict.fromkeys(["started_at", "ended_at"], _INSTANT),
        "duration_seconds": _SECONDS,
        **dict.fromkeys(["cause", "fix", "component", "notices", "decisions"], _TEXT),
        **dict.fromkeys(["sha256", "file_order", "delivery", "table_id", "table_state"], _TEXT),
        **dict.fromkeys(["load_number", "format_version"], _COUNT),
    },
}


def own_table(sql: Dialect, name: TableName) -> Table:
    return Table(name).with_columns(sql.column(column, kind, exact=True) for column, kind in _COLUMNS[name].items())


def create_own_tables(warehouse: Warehouse) -> None:
    """The audit table is made last, so where it exists they all do."""
    if warehouse.describe(AUDIT).columns:
        return
    for name in _COLUMNS:
        create_shared_table(warehouse, own_table(warehouse.sql, name))


def create_shared_table(warehouse: Warehouse, table: Table) -> None:
    try:
        warehouse.execute(warehouse.sql.create_table(table))
    except SetupFault:
        # Another of its writers may have been quicker.
        if not warehouse.describe(table.name).columns:
            raise


def audit_row(source: Source, staged: Staged | None, outcome: Outcome, ended_at: datetime) -> dict[str, Value]:
    """What the audit row says of the file itself."""
    return {
        "load_id": source.load_id,
        "feed": source.feed or None,
        "file": source.file,
        "encoding": staged.encoding if staged else None,
        "status": outcome.status.value,
        "rows_loaded": outcome.rows,
        "rows_rejected": outcome.rejected_rows,
        "started_at": source.started_at,
        "ended_at": ended_at,
        "duration_seconds": round((ended_at - source.started_at).total_seconds(), 3),
        "cause": outcome.cause[:LONGEST_MESSAGE] or None,
        "fix": outcome.fix[:LONGEST_MESSAGE] or None,
        "component": outcome.component,
        "notices": json.dumps(outcome.notices, ensure_ascii=False) if outcome.notices else None,
        "decisions": json.dumps(staged.decisions, ensure_ascii=False) if staged else None,
        "sha256": source.sha256,
        "file_order": source.order,
        "delivery": source.delivery or None,
        "format_version": FORMAT_VERSION,
    }


def file_error(source: Source, outcome: Outcome, failed_at: datetime) -> ErrorRow:
    error_id, message = f"{source.load_id}/{outcome.status}", f"{source.file}: {outcome.message}"
    return ErrorRow(error_id, source.load_id, source.feed, outcome.component, message, failed_at)


def insert_errors(sql: Dialect, errors: Iterable[ErrorRow]) -> Iterable[str]:
    rows = (asdict(replace(e, message=e.message[:LONGEST_MESSAGE])) | _VERSION for e in errors)
    return sql.insert(own_table(sql, ERRORS), rows)


def record_errors(warehouse: Warehouse, rows: Iterable[ErrorRow]) -> None:
    """Records failures that belong to no file. Those whose id is in the table already are left out."""
    sql, new = warehouse.sql, {row.error_id: row for row in rows}
    if not new:
        return
    create_own_tables(warehouse)
    for ids in sql.lists(new):
        for known in warehouse.execute(f"SELECT error_id FROM {sql.table(ERRORS)} WHERE error_id IN {ids}"):
            new.pop(known["error_id"], None)
    with warehouse.transaction():
        for statement in insert_errors(sql, new.values()):
            warehouse.execute(statement)
