"""Each step's audit row, and each failure's error row.

They wait in the ledger until the run ends, and are then written by a message of their own. So a run wakes the warehouse
for them once, and a Snowflake outage neither holds up a step nor repeats one.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Self

from snowdock.chunks import chunks
from snowdock.columns import ColumnType, Kind
from snowdock.intake.fencing import sole_session
from snowdock.intake.nudges import TableLease
from snowdock.jobs.action import Done, OutcomeUnknown, Statement, StepFailed
from snowdock.jobs.records import Run, Status
from snowdock.ledger.records import Change, Record
from snowdock.loading.audit import FORMAT_VERSION, create_own_tables, create_shared_table, insert_errors
from snowdock.loading.dialect import Value
from snowdock.loading.model import OWN_SCHEMA, ErrorRow, TableName
from snowdock.loading.table import Table
from snowdock.ports import Address, Message
from snowdock.runtime.leases import holding
from snowdock.services import LAUNCHER, Services

if TYPE_CHECKING:
    from snowdock.loading.warehouse import Warehouse

JOB_STEPS = TableName(OWN_SCHEMA, "job_steps")
LONGEST_TEXT = 5000
AT_A_TIME = 1000
_TEXT, _COUNT = ColumnType(Kind.TEXT), ColumnType(Kind.NUMBER, 18)
_COLUMNS = {
    **dict.fromkeys(["row_id", "run_id", "job", "cause", "step", "kind", "item", "status"], _TEXT),
    **dict.fromkeys(["started_at", "ended_at"], ColumnType(Kind.INSTANT)),
    "duration_seconds": ColumnType(Kind.NUMBER, 18, 3),
    **dict.fromkeys(["result", "component", "link", "statement_text", "query_id"], _TEXT),
    **dict.fromkeys(["statement_number", "format_version"], _COUNT),
}


class StepRow(Record):
    row_id: str
    run_id: str
    job: str
    cause: str
    step: str
    kind: str = ""
    item: str = ""
    status: Status
    started_at: datetime
    ended_at: datetime
    result: str = ""
    component: str = ""
    link: str = ""
    statement_number: int | None = None
    statement_text: str = ""
    query_id: str = ""

    def address(self) -> Address:
        return _partition(self.job), self.row_id

    @classmethod
    def of(
        cls, services: Services, run: Run, key: str, step: str, outcome: Done | StepFailed, started_at: datetime | None
    ) -> Self:
        if isinstance(outcome, Done):
            status, result, component = Status.SUCCEEDED, outcome.result, ""
        else:
            status = Status.UNKNOWN if isinstance(outcome, OutcomeUnknown) else Status.FAILED
            result, component = str(outcome), outcome.component
        return cls(
            row_id=key,
            run_id=run.id,
            job=run.job,
            cause=run.cause,
            step=step,
            status=status,
            started_at=started_at or services.now(),
            ended_at=services.now(),
            result=_fit(result),
            component=_fit(component),
            link=_fit(outcome.link),
        )

    @property
    def explanation(self) -> str:
        """A failure, as a person is told of it."""
        item = self.item and f" for {self.item}"
        ended = ": outcome unknown." if self.status is Status.UNKNOWN else " failed."
        return f"Step {self.step}{item}{ended} {self.result} {self.link}".strip()


def save_statements(services: Services, step: StepRow, statements: Sequence[Statement]) -> None:
    rows = [
        step.model_copy(
            update={
                "row_id": f"{step.row_id}/{number}",
                "status": Status.FAILED if statement.failed else Status.SUCCEEDED,
                "result": _fit(statement.result),
                "component": "",
                "statement_number": number,
                "statement_text": _fit(statement.text),
                "query_id": statement.query_id,
            }
        )
        for number, statement in enumerate(statements, 1)
    ]
    there = services.ledger.get_many(StepRow, [row.address() for row in rows])
    services.ledger.apply(Change(save=[row]) for row in rows if row.address() not in there)


def nudge_audit(services: Services, job: str) -> None:
    if services.ledger.all(StepRow, _partition(job)):
        services.queues.send(LAUNCHER, [Message({"job": job, "audit": True})])


def write_audit(services: Services, job: str) -> None:
    lease = services.ledger.current(TableLease(name=f"audit#{job}"))
    with holding(services, lease):
        if not (rows := services.ledger.all(StepRow, _partition(job))):
            return
        with sole_session(services, lease) as warehouse:
            lease.session = warehouse.session_id
            services.ledger.save(lease)
            table = _table(warehouse)
            for chunk in chunks(rows, AT_A_TIME):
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
    sql, new = warehouse.sql, {row.row_id: row for row in rows}
    for ids in sql.lists(new):
        for known in warehouse.execute(f"SELECT row_id FROM {sql.table(JOB_STEPS)} WHERE row_id IN {ids}"):
            new.pop(known["row_id"], None)
    errors = [
        ErrorRow(row.row_id, row.run_id, row.job, row.component or row.step, row.explanation, row.ended_at)
        for row in new.values()
        if row.status is not Status.SUCCEEDED and row.statement_number is None
    ]
    with warehouse.transaction():
        for statement in (*sql.insert(table, map(_values, new.values())), *insert_errors(sql, errors)):
            warehouse.execute(statement)


def _values(row: StepRow) -> dict[str, Value]:
    seconds = round((row.ended_at - row.started_at).total_seconds(), 3)
    return {name: value or None for name, value in row} | {
        "duration_seconds": seconds,
        "format_version": FORMAT_VERSION,
    }


def _fit(text: str) -> str:
    return text[:LONGEST_TEXT].encode(errors="backslashreplace").decode()


def _partition(job: str) -> str:
    return f"step-rows#{job}"
