"""Reads the audit table. It is the authority on what is loaded, because its rows commit with the loaded rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from snowdock.loading.audit import AUDIT, OUTCOME_COLUMNS, outcome_from_row
from snowdock.loading.model import FileStatus, Outcome, Source, StagedFile
from snowdock.loading.table import Table
from snowdock.loading.table_state import TableState, audit_filter
from snowdock.loading.warehouse import Warehouse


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


def read_outcomes(warehouse: Warehouse, load_ids: Iterable[str]) -> dict[str, Outcome]:
    """The latest audited outcome of each of these arrivals, even if their table has been dropped since."""
    select = f"SELECT load_id, {OUTCOME_COLUMNS} FROM {warehouse.sql.table(AUDIT)}"
    return {
        row["load_id"]: outcome_from_row(row)
        for ids in warehouse.sql.in_lists(load_ids)
        for row in warehouse.execute(f"{select} WHERE load_id IN {ids} ORDER BY load_number")
    }


def read_history(warehouse: Warehouse, table: Table, state: TableState, files: Sequence[StagedFile]) -> History:
    """Finds the earlier arrivals that had the same name, or the same content, as one of these files."""
    return read_versions(warehouse, table, state, [source for source, _ in files])


def read_versions(warehouse: Warehouse, table: Table, state: TableState, sources: Sequence[Source]) -> History:
    """Finds the earlier arrivals that had the same name, or the same content, as one of these files."""
    if not (sources and table.columns):
        return History(state)
    sql = warehouse.sql
    rows = f"{sql.table(AUDIT)} WHERE {audit_filter(sql, table)} AND load_number >= {state.replaced_in}"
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
