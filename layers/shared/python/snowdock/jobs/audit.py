"""Each step's audit row, and each failure's error row.

The rows wait in the ledger until the run ends. A separate queue message then has the launcher write them. So they
resume the Snowflake warehouse once per run, and a Snowflake outage neither holds up a step nor repeats one.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from snowdock.chunks import chunks
from snowdock.columns import ColumnType, Kind
from snowdock.jobs.action import Done, OutcomeUnknown, StatementResult, StepFailed
from snowdock.ledger.job_runs import Run, RunStatus, StepRow, pending_step_rows
from snowdock.ledger.leases import job_audit_lease
from snowdock.loading.audit import FORMAT_VERSION, create_own_tables, create_shared_table, insert_errors, not_yet_in
from snowdock.loading.dialect import Value
from snowdock.loading.model import OWN_SCHEMA, ErrorRow, TableName
from snowdock.loading.table import Table
from snowdock.pipeline.fencing import fenced_session
from snowdock.runtime.leases import holding
from snowdock.runtime.ports import Message
from snowdock.runtime.services import LAUNCHER, Services

if TYPE_CHECKING:
    from snowdock.loading.warehouse import Warehouse

JOB_STEPS = TableName(OWN_SCHEMA, "job_steps")
MAX_TEXT_LENGTH = 5000
ROWS_PER_INSERT = 1000
_TEXT, _COUNT = ColumnType(Kind.TEXT), ColumnType(Kind.NUMBER, 18)
_COLUMNS = {
    **dict.fromkeys(["row_id", "run_id", "job", "cause", "step", "kind", "item", "status"], _TEXT),
    **dict.fromkeys(["started_at", "ended_at"], ColumnType(Kind.TIMESTAMP_TZ)),
    "duration_seconds": ColumnType(Kind.NUMBER, 18, 3),
    **dict.fromkeys(["result", "component", "link", "statement_text", "query_id"], _TEXT),
    **dict.fromkeys(["statement_number", "format_version"], _COUNT),
}


def step_row(
    services: Services, run: Run, key: str, step: str, outcome: Done | StepFailed, started_at: datetime | None
) -> StepRow:
    if isinstance(outcome, Done):
        status, result, component = RunStatus.SUCCEEDED, outcome.result, ""
    else:
        status = RunStatus.UNKNOWN if isinstance(outcome, OutcomeUnknown) else RunStatus.FAILED
        result, component = str(outcome), outcome.component
    return StepRow(
        row_id=key,
        run_id=run.id,
        job=run.job,
        cause=run.cause,
        step=step,
        status=status,
        started_at=started_at or services.now(),
        ended_at=services.now(),
        result=_storable(result),
        component=_storable(component),
        link=_storable(outcome.link),
    )


def explain_failure(row: StepRow) -> str:
    item = f" for {row.item}" if row.item else ""
    ended = ": outcome unknown." if row.status is RunStatus.UNKNOWN else " failed."
    return f"Step {row.step}{item}{ended} {row.result} {row.link}".strip()


def save_statements(services: Services, step: StepRow, statements: Sequence[StatementResult]) -> None:
    rows = [
        step.model_copy(
            update={
                "row_id": f"{step.row_id}/{number}",
                "status": RunStatus.FAILED if statement.failed else RunStatus.SUCCEEDED,
                "result": _storable(statement.result),
                "component": "",
                "statement_number": number,
                "statement_text": _storable(statement.text),
                "query_id": statement.query_id,
            }
        )
        for number, statement in enumerate(statements, 1)
    ]
    saved = services.ledger.get_many(StepRow, [row.address() for row in rows])
    services.ledger.save_each(row for row in rows if row.address() not in saved)


def enqueue_audit(services: Services, job: str) -> None:
    if pending_step_rows(services.ledger, job):
        services.queues.send(LAUNCHER, [Message({"job": job, "audit": True})])


def write_audit(services: Services, job: str) -> None:
    lease = job_audit_lease(services.ledger, job)
    with holding(services, lease):
        if not (rows := pending_step_rows(services.ledger, job)):
            return
        with fenced_session(services, lease) as warehouse:
            lease.session = warehouse.session_id
            services.ledger.save(lease)
            table = _table(warehouse)
            for chunk in chunks(rows, ROWS_PER_INSERT):
                _insert_new(warehouse, table, chunk)
                services.ledger.delete(*chunk)
        lease.session = ""


def _table(warehouse: Warehouse) -> Table:
    sql = warehouse.sql
    table = Table(JOB_STEPS).with_columns(sql.column(name, kind, exact=True) for name, kind in _COLUMNS.items())
    create_own_tables(warehouse)
    if not warehouse.describe(JOB_STEPS).columns:
        create_shared_table(warehouse, table)
    return table


def _insert_new(warehouse: Warehouse, table: Table, rows: Sequence[StepRow]) -> None:
    sql, new = warehouse.sql, not_yet_in(warehouse, JOB_STEPS, "row_id", {row.row_id: row for row in rows})
    errors = [
        ErrorRow(row.row_id, row.run_id, row.job, row.component or row.step, explain_failure(row), row.ended_at)
        for row in new
        if row.status is not RunStatus.SUCCEEDED and row.statement_number is None
    ]
    with warehouse.transaction():
        for statement in (*sql.insert(table, map(_values, new)), *insert_errors(sql, errors)):
            warehouse.execute(statement)


def _values(row: StepRow) -> dict[str, Value]:
    seconds = round((row.ended_at - row.started_at).total_seconds(), 3)
    return {name: value or None for name, value in row} | {
        "duration_seconds": seconds,
        "format_version": FORMAT_VERSION,
    }


def _storable(text: str) -> str:
    """Shortens the text, and escapes any lone surrogate, which cannot be written as UTF-8."""
    return text[:MAX_TEXT_LENGTH].encode(errors="backslashreplace").decode()
