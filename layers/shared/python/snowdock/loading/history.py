"""Reads the audit table, which is the truth about what is loaded because it commits with the rows."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from snowdock.columns import LOAD_ID, LearnedHints
from snowdock.errors import SetupFault
from snowdock.loading.audit import AUDIT, FORMAT_VERSION, OUTCOME_COLUMNS, create_own_tables, outcome_in
from snowdock.loading.dialect import Dialect
from snowdock.loading.model import FileStatus, Outcome, Source
from snowdock.loading.table import Table
from snowdock.loading.warehouse import Warehouse

STORED_KEYS = {
    "memory": "learned_hints",
    "columns": "columns",
    "replaced_in": "replaced_in",
    "holds": "holds",
    "newest": "newest",
    "feed": "feed",
}
"""The keys of the audit's table_state JSON, which are stored format, and the field of TableState that each holds."""


@dataclass(frozen=True)
class TableState:
    """Kept in an audit row of each load that changes it."""

    learned_hints: LearnedHints = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    """Their types at the last commit. DDL commits by itself, so this is how a change is announced after a crash."""
    replaced_in: int = 0
    """The last load that replaced the table. No earlier file's rows are left."""
    holds: str = ""
    """A digest of the files of that load, until another is added."""
    newest: str = ""
    """The greatest order among the files that were loaded, or that confirmed a replaced table."""
    feed: str = ""

    def as_json(self) -> str:
        return json.dumps({key: getattr(self, name) for key, name in STORED_KEYS.items()}, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> TableState:
        return cls(**{STORED_KEYS[key]: value for key, value in json.loads(text).items()})


@dataclass(frozen=True)
class AuditHead:
    """Where a table's history stands."""

    load_number: int
    """Counts the commits for tables of this name."""
    state: TableState


@dataclass(frozen=True)
class Version:
    """An earlier arrival of a name, whose content the table took or already had."""

    order: str
    sha256: str
    load_id: str
    loaded: bool


@dataclass(frozen=True)
class History:
    state: TableState
    versions: dict[str, list[Version]] = field(default_factory=dict)
    """By name, oldest first: back to the last before any file in question."""
    names_with_rows: frozenset[str] = frozenset()
    names_by_content: dict[str, set[str]] = field(default_factory=dict)


def read_head(warehouse: Warehouse, table: Table) -> AuditHead:
    sql = warehouse.sql
    create_own_tables(warehouse)
    [totals] = warehouse.execute(
        f"SELECT MAX(load_number) AS loads, MAX(format_version) AS version FROM {sql.table(AUDIT)}"
        f" WHERE table_name = {sql.text(str(table.name))}"
    )
    if (totals["version"] or 0) > FORMAT_VERSION:
        raise SetupFault(
            f"{table.name} was loaded by a later snowdock, whose audit rows this one cannot read. Upgrade."
        )
    states = warehouse.execute(
        f"SELECT table_state FROM {sql.table(AUDIT)} WHERE {_about(sql, table)} AND table_state IS NOT NULL"
        " ORDER BY load_number DESC LIMIT 1"
    )
    state = TableState.from_json(states[0]["table_state"]) if states else TableState()
    return AuditHead(int(totals["loads"] or 0), state)


def read_outcomes(warehouse: Warehouse, load_ids: Iterable[str]) -> dict[str, Outcome]:
    """The latest audited outcome of each of these arrivals, even if their table has been dropped since."""
    select = f"SELECT load_id, {OUTCOME_COLUMNS} FROM {warehouse.sql.table(AUDIT)}"
    return {
        row["load_id"]: outcome_in(row)
        for ids in warehouse.sql.lists(load_ids)
        for row in warehouse.execute(f"{select} WHERE load_id IN {ids} ORDER BY load_number")
    }


def read_history(warehouse: Warehouse, table: Table, state: TableState, sources: Sequence[Source]) -> History:
    """What the table has had under these files' names, and with their content."""
    if not (sources and table.columns):
        return History(state)
    sql = warehouse.sql
    rows = f"{sql.table(AUDIT)} WHERE {_about(sql, table)} AND load_number >= {state.replaced_in}"
    # A name that is sent every minute has a long history, of which only the end matters.
    recent = f"file_order >= {sql.text(min('' if source.force else source.order for source in sources))}"
    versions, with_rows, by_content = defaultdict(list), set(), {}
    for names in sql.lists(source.file for source in sources):
        for row in warehouse.execute(
            "SELECT file, file_order, sha256, load_id, status, MAX(rows_loaded) OVER (PARTITION BY file) AS most_rows"
            f" FROM {rows} AND file IN {names} AND status IN ('loaded', 'unchanged', 'duplicate') QUALIFY {recent} OR"
            f" ROW_NUMBER() OVER (PARTITION BY file, {recent} ORDER BY file_order DESC, load_number DESC) = 1"
            " ORDER BY file_order, load_number"
        ):
            loaded = row["status"] == FileStatus.LOADED
            versions[row["file"]].append(Version(row["file_order"], row["sha256"], row["load_id"], loaded))
            if row["most_rows"]:
                with_rows.add(row["file"])
    for digests in sql.lists(source.sha256 for source in sources):
        for row in warehouse.execute(
            f"SELECT sha256, MIN(file) AS one, MAX(file) AS another FROM {rows}"
            f" AND sha256 IN {digests} AND rows_loaded > 0 GROUP BY sha256"
        ):
            by_content[row["sha256"]] = {row["one"], row["another"]}
    return History(state, dict(versions), frozenset(with_rows), by_content)


def _about(sql: Dialect, table: Table) -> str:
    """Picks this table's audit rows, and not those of a dropped table of its name."""
    same = f"table_id = {sql.text(table.id)}" if table.columns else "FALSE"
    if table.user_made and LOAD_ID in table.columns:
        # A copy of snowdock's table that the user put in its place still holds the rows.
        column = sql.quote(table.columns[LOAD_ID].stored_name)
        same = f"({same} OR load_id IN (SELECT {column}::VARCHAR FROM {sql.table(table.name)}))"
    return f"table_name = {sql.text(str(table.name))} AND {same}"
