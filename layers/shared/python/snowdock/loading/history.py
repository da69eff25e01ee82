"""Reads the audit table. It is the authority on what is loaded, because its rows commit with the loaded rows."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from snowdock.columns import LOAD_ID, LearnedHints
from snowdock.errors import SetupFault
from snowdock.loading.audit import AUDIT, FORMAT_VERSION, OUTCOME_COLUMNS, create_own_tables, outcome_from_row
from snowdock.loading.dialect import Dialect
from snowdock.loading.model import FileStatus, Outcome, Source
from snowdock.loading.table import Table
from snowdock.loading.warehouse import Warehouse

STORED_KEYS = {
    "memory": "learned_hints",
    "columns": "columns",
    "replaced_in": "replaced_in",
    "holds": "replaced_with",
    "newest": "newest",
    "feed": "feed",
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

    def as_json(self) -> str:
        return json.dumps({key: getattr(self, name) for key, name in STORED_KEYS.items()}, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> TableState:
        return cls(**{STORED_KEYS[key]: value for key, value in json.loads(text).items()})


@dataclass(frozen=True)
class AuditHead:
    """The latest point in a table's history."""

    load_number: int
    """The number of the last committed load. It keeps counting if the table is dropped and created again."""
    state: TableState


@dataclass(frozen=True)
class FileVersion:
    """An earlier arrival of a file name, which was either loaded or skipped because its content was already loaded."""

    order: str
    sha256: str
    load_id: str
    loaded: bool


@dataclass(frozen=True)
class History:
    """What the audit table says about a batch's file names and contents, since the table was last replaced."""

    state: TableState
    versions: dict[str, list[FileVersion]] = field(default_factory=dict)
    """By file name, oldest first. Each list starts at the last version that is older than the whole batch."""
    names_with_rows: frozenset[str] = frozenset()
    """The file names that have loaded at least one row."""
    names_by_content: dict[str, set[str]] = field(default_factory=dict)
    """By SHA-256, up to two names that loaded it. Two are enough to find one that differs from a given name."""


def read_head(warehouse: Warehouse, table: Table) -> AuditHead:
    """Creates snowdock's own tables if need be. Raises SetupFault if the table's audit rows have a later format."""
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
        f"SELECT table_state FROM {sql.table(AUDIT)} WHERE {_audit_filter(sql, table)} AND table_state IS NOT NULL"
        " ORDER BY load_number DESC LIMIT 1"
    )
    state = TableState.from_json(states[0]["table_state"]) if states else TableState()
    return AuditHead(int(totals["loads"] or 0), state)


def read_outcomes(warehouse: Warehouse, load_ids: Iterable[str]) -> dict[str, Outcome]:
    """The latest audited outcome of each of these arrivals, even if their table has been dropped since."""
    select = f"SELECT load_id, {OUTCOME_COLUMNS} FROM {warehouse.sql.table(AUDIT)}"
    return {
        row["load_id"]: outcome_from_row(row)
        for ids in warehouse.sql.in_lists(load_ids)
        for row in warehouse.execute(f"{select} WHERE load_id IN {ids} ORDER BY load_number")
    }


def read_history(warehouse: Warehouse, table: Table, state: TableState, sources: Sequence[Source]) -> History:
    """Finds the earlier arrivals that had the same name, or the same content, as one of these files."""
    if not (sources and table.columns):
        return History(state)
    sql = warehouse.sql
    rows = f"{sql.table(AUDIT)} WHERE {_audit_filter(sql, table)} AND load_number >= {state.replaced_in}"
    # A name that is sent every minute has a long history, so only its recent versions are fetched.
    recent = f"file_order >= {sql.text(min('' if source.force else source.order for source in sources))}"
    versions, with_rows, by_content = defaultdict(list), set(), {}
    for names in sql.in_lists(source.file for source in sources):
        for row in warehouse.execute(
            "SELECT file, file_order, sha256, load_id, status, MAX(rows_loaded) OVER (PARTITION BY file) AS most_rows"
            f" FROM {rows} AND file IN {names} AND status IN ('loaded', 'unchanged', 'duplicate') QUALIFY {recent} OR"
            f" ROW_NUMBER() OVER (PARTITION BY file, {recent} ORDER BY file_order DESC, load_number DESC) = 1"
            " ORDER BY file_order, load_number"
        ):
            loaded = row["status"] == FileStatus.LOADED
            versions[row["file"]].append(FileVersion(row["file_order"], row["sha256"], row["load_id"], loaded))
            if row["most_rows"]:
                with_rows.add(row["file"])
    for digests in sql.in_lists(source.sha256 for source in sources):
        for row in warehouse.execute(
            f"SELECT sha256, MIN(file) AS one, MAX(file) AS another FROM {rows}"
            f" AND sha256 IN {digests} AND rows_loaded > 0 GROUP BY sha256"
        ):
            by_content[row["sha256"]] = {row["one"], row["another"]}
    return History(state, dict(versions), frozenset(with_rows), by_content)


def _audit_filter(sql: Dialect, table: Table) -> str:
    """A WHERE condition for this table's audit rows. It excludes those of a dropped table of the same name."""
    same = f"table_id = {sql.text(table.id)}" if table.columns else "FALSE"
    if table.user_made and LOAD_ID in table.columns:
        # The user may have replaced snowdock's table with a copy, which has lost the id but still has the rows.
        column = sql.quote(table.columns[LOAD_ID].stored_name)
        same = f"({same} OR load_id IN (SELECT {column}::VARCHAR FROM {sql.table(table.name)}))"
    return f"table_name = {sql.text(str(table.name))} AND {same}"
