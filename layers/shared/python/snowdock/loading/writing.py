"""Copies staged rows into a table, inside the caller's transaction."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from snowdock.columns import LOAD_ID, LOADED_AT, SOURCE_FILE, SOURCE_ROW
from snowdock.errors import Transient
from snowdock.loading.audit import FORMAT_VERSION, REJECTS, own_table
from snowdock.loading.dialect import MAX_LIST_ITEMS, Value
from snowdock.loading.merge import create_incoming, incoming_columns, merge_steps
from snowdock.loading.merge_late import LateColumns, doubt_notice
from snowdock.loading.merge_order import MergeOrder, find_merge_order
from snowdock.loading.model import Source, Staged, StagedFile, StagedPart
from snowdock.loading.modes import Decision, overwritten_files
from snowdock.loading.rules import LoadRules
from snowdock.loading.staging import source_row
from snowdock.loading.table import Table
from snowdock.loading.table_state import AuditHead
from snowdock.loading.warehouse import Warehouse


@dataclass
class RowWriter:
    warehouse: Warehouse
    table: Table
    rules: LoadRules
    head: AuditHead
    loaded_at: datetime
    _order: MergeOrder | None = None

    @property
    def _incoming(self) -> str:
        return self.warehouse.sql.temporary(f"incoming_{self.warehouse.session_id}")

    def prepare(self, files: Sequence[StagedFile], unchanged: Sequence[Source]) -> None:
        """Call this before the transaction begins. It may run DDL, which would commit an open transaction."""
        self.warehouse.expect_rows(self.table.name, sum(staged.rows for _, staged in files))
        if self.rules.mode == "merge":
            self.warehouse.execute(create_incoming(self.warehouse.sql, self._incoming, self.table))
            loads = [source for source, _ in files]
            self._order = find_merge_order(
                self.warehouse, self.table, self.head, loads, unchanged, self.rules.days_ahead
            )

    def write(self, decision: Decision) -> dict[str, str]:
        """Returns, by load id, a notice for each file with values that may not have reached the table."""
        if self._order:
            return self._merge(decision.loads, self._order)
        for statement in self._deletes(decision):
            self.warehouse.execute(statement)
        self._copy_rows(self.warehouse.sql.table(self.table.name), self.table, decision.loads)
        return {}

    def _merge(self, files: Sequence[StagedFile], order: MergeOrder) -> dict[str, str]:
        sql, known = self.warehouse.sql, self.head.state.columns
        self._copy_rows(self._incoming, incoming_columns(sql, self.table), files)
        added = self.table.columns.keys() - known if known and not self.table.user_made else set()
        late = LateColumns.read(self.warehouse, order.rivals, added) if order.rivals else None
        in_doubt: dict[str, list[str]] = {}
        for step in merge_steps(sql, self._incoming, self.table, files, self.rules, order):
            self.warehouse.execute(step.upsert(order.rivals))
            if late:
                in_doubt |= late.fill(step)
        return {load_id: doubt_notice(columns) for load_id, columns in in_doubt.items() if columns}

    def write_rejects(self, files: Sequence[StagedFile]) -> None:
        sql = self.warehouse.sql
        rejects = own_table(sql, REJECTS)
        staged_as = {"load_id": LOAD_ID, "file": SOURCE_FILE}
        fixed: dict[str, Value] = {
            "table_name": str(self.table.name),
            "rejected_at": self.loaded_at,
            "format_version": FORMAT_VERSION,
        }
        values = {
            sql.quote(column.stored_name): f"{sql.literal(fixed[name])}::{column.sql_type}"
            if name in fixed
            else sql.staged_value(staged_as.get(name, name), column)
            for name, column in rejects.columns.items()
        }
        self._copy(sql.table(REJECTS), values, [staged.rejects for _, staged in files if staged.rejects])

    def _deletes(self, decision: Decision) -> Iterator[str]:
        sql = self.warehouse.sql
        delete = f"DELETE FROM {sql.table(self.table.name)}"
        if self.rules.mode == "replace":
            yield delete
        for column, values in ((SOURCE_FILE, overwritten_files(decision, self.rules)), (LOAD_ID, decision.reloaded)):
            for listed in sql.in_lists(values):
                yield f"{delete} WHERE {sql.quote(self.table.columns[column].stored_name)} IN {listed}"

    def _copy_rows(self, target: str, table: Table, files: Sequence[StagedFile]) -> None:
        groups: dict[Hashable, list[Staged]] = defaultdict(list)
        for _, staged in files:
            if staged.parts:
                groups[self.warehouse.sql.copy_group(staged.columns)].append(staged)
        for group in groups.values():
            self._copy(target, self._values(table, group[0]), [part for staged in group for part in staged.parts])

    def _values(self, table: Table, staged: Staged) -> dict[str, str]:
        """The SQL for each column that the file fills, and for those lineage columns that the table has."""
        sql = self.warehouse.sql
        derived = {SOURCE_ROW: f"({source_row(sql)})", LOADED_AT: sql.literal(self.loaded_at)}
        names = [column.name for column in staged.columns]
        names += [name for name in (SOURCE_FILE, LOAD_ID, *derived) if name in table.columns]
        return {
            sql.quote(column.stored_name): f"{derived[column.name]}::{column.sql_type}"
            if column.name in derived
            else sql.staged_value(column.name, column)
            for column in (table.columns[name] for name in names)
        }

    def _copy(self, target: str, values: Mapping[str, str], parts: Sequence[StagedPart]) -> None:
        for start in range(0, len(parts), MAX_LIST_ITEMS):
            chunk = parts[start : start + MAX_LIST_ITEMS]
            copied, staged = self.warehouse.copy(target, values, chunk), sum(part.rows for part in chunk)
            if copied != staged:
                raise Transient(
                    f"{copied} rows reached {self.table.name} where {staged} were staged, so none were kept."
                )
