"""What the audit table says about a table as a whole: how many loads it has had, and what the last one left."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from snowdock.columns import LOAD_ID, LearnedHints
from snowdock.errors import SetupFault
from snowdock.loading.audit import AUDIT, FORMAT_VERSION, create_own_tables
from snowdock.loading.dialect import Dialect
from snowdock.loading.table import Table
from snowdock.loading.warehouse import Warehouse

STORED_KEYS = {
    "memory": "learned_hints",
    "columns": "columns",
    "replaced_in": "replaced_in",
    "holds": "replaced_with",
    "newest": "newest",
    "feed": "feed",
    "sent_columns": "sent_columns",
    "reported_missing": "reported_missing",
}
"""The keys of the audit's table_state JSON, which are stored format, and the field of TableState that each holds."""


@dataclass(frozen=True)
class TableState:
    """What snowdock knows about a table as a whole. A load that changes it stores it in one of its audit rows."""

    learned_hints: LearnedHints = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    """Each column's type at the last commit.

    DDL commits by itself, so a load can change a column and then crash. The next load compares the table with this,
    and so still announces the change.
    """
    replaced_in: int = 0
    """The number of the last load that replaced the table. No rows from earlier loads are left."""
    replaced_with: str = ""
    """The `file_set_digest` of that load's files. It is cleared when another mode adds a file to the table."""
    newest: str = ""
    """The greatest `Source.order` among the files that were loaded, or that were unchanged under `replace`."""
    feed: str = ""
    sent_columns: list[str] | None = None
    """The columns that some file with rows has had. None in a state that was stored without them."""
    reported_missing: list[str] = field(default_factory=list)
    """Those of them that a warning has named, because a later file lacked them."""

    def as_json(self) -> str:
        return json.dumps({key: getattr(self, name) for key, name in STORED_KEYS.items()}, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> TableState:
        return cls(**{STORED_KEYS[key]: value for key, value in json.loads(text).items() if key in STORED_KEYS})


@dataclass(frozen=True)
class AuditHead:
    """The latest point in a table's history."""

    load_number: int
    """The number of the last committed load. It keeps counting if the table is dropped and created again."""
    state: TableState


def read_head(warehouse: Warehouse, table: Table) -> AuditHead:
    """Creates snowdock's own tables if need be. Raises SetupFault if the table's audit rows have a later format."""
    sql = warehouse.sql
    create_own_tables(warehouse)
    [totals] = warehouse.execute(
        "SELECT loads, version, table_state FROM"
        f" (SELECT MAX(load_number) AS loads, MAX(format_version) AS version FROM {sql.table(AUDIT)}"
        f" WHERE table_name = {sql.text(str(table.name))}) AS totals LEFT JOIN"
        f" (SELECT table_state FROM {sql.table(AUDIT)} WHERE {audit_filter(sql, table)} AND table_state IS NOT NULL"
        " ORDER BY load_number DESC LIMIT 1) AS latest ON TRUE"
    )
    if (totals["version"] or 0) > FORMAT_VERSION:
        raise SetupFault(
            f"{table.name} was loaded by a later snowdock, whose audit rows this one cannot read. Upgrade."
        )
    state = TableState.from_json(totals["table_state"]) if totals["table_state"] else TableState()
    return AuditHead(int(totals["loads"] or 0), state)


def audit_filter(sql: Dialect, table: Table) -> str:
    """A WHERE condition for this table's audit rows. It excludes those of a dropped table of the same name."""
    same = f"table_id = {sql.text(table.id)}" if table.columns else "FALSE"
    if table.user_made and LOAD_ID in table.columns:
        # The user may have replaced snowdock's table with a copy, which has lost the id but still has the rows.
        column = sql.quote(table.columns[LOAD_ID].stored_name)
        same = f"({same} OR load_id IN (SELECT {column}::VARCHAR FROM {sql.table(table.name)}))"
    return f"table_name = {sql.text(str(table.name))} AND {same}"
