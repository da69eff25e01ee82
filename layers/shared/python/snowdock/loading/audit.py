"""snowdock's own tables: audit, errors and rejects. Rows are only ever inserted, so writers never lock each other."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from snowdock.columns import ColumnType, Kind
from snowdock.digest import digest
from snowdock.errors import SetupFault
from snowdock.loading.dialect import Dialect, Value
from snowdock.loading.model import OWN_SCHEMA, ErrorRow, FileStatus, Outcome, ReasonCode, Source, Staged, TableName
from snowdock.loading.table import Table
from snowdock.loading.warehouse import Row, Warehouse

T = TypeVar("T")

FORMAT_VERSION = 1
AUDIT, ERRORS, REJECTS = (TableName(OWN_SCHEMA, name) for name in ("audit", "errors", "rejects"))
OUTCOME_COLUMNS = "status, rows_loaded, rows_rejected, cause, fix, notices, component, decisions"
MAX_MESSAGE_CHARS = 20_000

_VERSION: dict[str, Value] = {"format_version": FORMAT_VERSION}
_TEXT, _COUNT = ColumnType(Kind.TEXT), ColumnType(Kind.NUMBER, 18)
_SECONDS, _INSTANT = ColumnType(Kind.NUMBER, 18, 3), ColumnType(Kind.TIMESTAMP_TZ)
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


# Two keys of `decisions` have fixed places, first and last, so that any warehouse finds them without parsing JSON.
_UNPACKED_AT = len('{"unpacked_sha256": "') + 1
UNPACKED_SQL = f"""CASE WHEN decisions LIKE '{{"unpacked%' THEN SUBSTR(decisions, {_UNPACKED_AT}, 64) END"""
ORIGINAL_KEY_SQL = """CASE WHEN decisions LIKE '%"original"%' THEN LEFT(RIGHT(decisions, 26), 24) END"""
"""The `name_key` of a file's original."""


@dataclass(frozen=True)
class Identity:
    """What later loads must know of a file, beyond its name and its bytes. The fields are keys of `decisions`."""

    unpacked_sha256: str = ""
    original: str = ""
    """The name that this file, or an earlier version of it, was a duplicate of."""
    same_file: bool | None = None
    """Whether it counts as that file, so that a correction under either name replaces the same rows."""
    earlier_rows: str = ""
    """`replaced` or `kept`, if the file had rows already. `overwritten` if a later file of its batch replaced it."""

    @classmethod
    def from_decisions(cls, decisions: Mapping[str, Any]) -> Identity:
        return cls(**{name: decisions[name] for name in cls.__dataclass_fields__ if name in decisions})


@dataclass(frozen=True)
class IdentifiedOutcome(Outcome):
    """An outcome on its way to the audit table, which alone stores the identity."""

    identity: Identity = Identity()


def with_identity(outcome: Outcome, identity: Identity) -> Outcome:
    if identity == Identity():
        return outcome
    return replace(IdentifiedOutcome(**vars(outcome)), identity=identity)


def identity_of(outcome: Outcome) -> Identity:
    return outcome.identity if isinstance(outcome, IdentifiedOutcome) else Identity()


def name_key(file: str) -> str:
    return digest(file.lower())


def own_table(sql: Dialect, name: TableName) -> Table:
    return Table(name).with_columns(sql.column(column, kind, exact=True) for column, kind in _COLUMNS[name].items())


def create_own_tables(warehouse: Warehouse) -> None:
    """Creates the tables if need be. The audit table is created last, so if it exists, they all do."""
    if warehouse.describe(AUDIT).columns:
        return
    for name in _COLUMNS:
        create_shared_table(warehouse, own_table(warehouse.sql, name))


def create_shared_table(warehouse: Warehouse, table: Table) -> None:
    """Creates a table that other processes may be creating at the same moment."""
    try:
        warehouse.execute(warehouse.sql.create_table(table))
    except SetupFault:
        # Another process may have just created it.
        if not warehouse.describe(table.name).columns:
            raise


def audit_row(source: Source, staged: Staged | None, outcome: Outcome, ended_at: datetime) -> dict[str, Value]:
    """The audit columns that describe the file. The caller adds those that describe the table and the load."""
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
        "cause": outcome.cause[:MAX_MESSAGE_CHARS] or None,
        "fix": outcome.fix[:MAX_MESSAGE_CHARS] or None,
        "component": outcome.component,
        "notices": json.dumps(outcome.notices, ensure_ascii=False) if outcome.notices else None,
        "decisions": _decisions(staged, outcome),
        "sha256": source.sha256,
        "file_order": source.order,
        "delivery": source.delivery or None,
        "format_version": FORMAT_VERSION,
    }


def _decisions(staged: Staged | None, outcome: Outcome) -> str | None:
    """The reader's decisions, and the parts of the outcome that have no column of their own.

    They share a column because adding one would break users' `SELECT *` views of the audit table.
    """
    identity = identity_of(outcome)
    decisions: dict[str, object] = {name: value for name, value in vars(identity).items() if value not in ("", None)}
    if staged:
        decisions |= staged.decisions
    if outcome.reason:
        decisions["reason"] = outcome.reason
    if outcome.column_changes:
        decisions["column_changes"] = outcome.column_changes
    if identity.original:
        decisions["original_key"] = name_key(identity.original)
    return json.dumps(decisions, ensure_ascii=False) if staged or decisions else None


def outcome_from_row(row: Row) -> Outcome:
    """The outcome that `audit_row` recorded, from a row with OUTCOME_COLUMNS."""
    decisions = json.loads(row["decisions"] or "{}")
    outcome = Outcome(
        FileStatus(row["status"]),
        rows=int(row["rows_loaded"]),
        rejected_rows=int(row["rows_rejected"]),
        cause=row["cause"] or "",
        fix=row["fix"] or "",
        notices=tuple(json.loads(row["notices"] or "[]")),
        component=row["component"],
        reason=next((code for code in ReasonCode if code == decisions.get("reason")), None),
        column_changes=tuple(decisions.get("column_changes", ())),
    )
    return with_identity(outcome, Identity.from_decisions(decisions))


def file_error(source: Source, outcome: Outcome, failed_at: datetime) -> ErrorRow:
    error_id, message = f"{source.load_id}/{outcome.status}", f"{source.file}: {outcome.message}"
    return ErrorRow(error_id, source.load_id, source.feed, outcome.component, message, failed_at)


def insert_errors(sql: Dialect, errors: Iterable[ErrorRow]) -> Iterable[str]:
    rows = (asdict(replace(e, message=e.message[:MAX_MESSAGE_CHARS])) | _VERSION for e in errors)
    return sql.insert(own_table(sql, ERRORS), rows)


def record_errors(warehouse: Warehouse, errors: Iterable[ErrorRow]) -> None:
    """Records failures that belong to no file. Safe to repeat."""
    create_own_tables(warehouse)
    new = not_yet_in(warehouse, ERRORS, "error_id", {error.error_id: error for error in errors})
    with warehouse.transaction():
        for statement in insert_errors(warehouse.sql, new):
            warehouse.execute(statement)


def not_yet_in(warehouse: Warehouse, table: TableName, id_column: str, rows: Mapping[str, T]) -> list[T]:
    """Given rows by id, returns those not yet in the table. Snowflake enforces no unique key, so a retry must check."""
    sql = warehouse.sql
    queries = (f"SELECT {id_column} FROM {sql.table(table)} WHERE {id_column} IN {ids}" for ids in sql.in_lists(rows))
    present = {found[id_column] for query in queries for found in warehouse.execute(query)}
    return [row for row_id, row in rows.items() if row_id not in present]
