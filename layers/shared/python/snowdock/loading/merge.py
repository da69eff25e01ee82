"""The SQL of a merge. Staged rows are first copied to a temporary table, because COPY can neither join nor filter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from snowdock.columns import LINEAGE, LOAD_ID, SOURCE_ROW
from snowdock.loading.dialect import Dialect, keys_equal, statement_chunks
from snowdock.loading.merge_order import MergeOrder
from snowdock.loading.model import StagedFile
from snowdock.loading.rules import LoadRules
from snowdock.loading.schema_plan import LINEAGE_TYPES
from snowdock.loading.table import Table
from snowdock.reading.names import find_column


def incoming_columns(sql: Dialect, table: Table) -> Table:
    """The temporary table's columns: those of the target, and always `_source_row`.

    The merge needs `_source_row` to find a file's last row for each key, even if the target does not store it.
    """
    row = table.columns.get(SOURCE_ROW) or sql.column(SOURCE_ROW, LINEAGE_TYPES[SOURCE_ROW])
    return table.with_columns([row])


def create_incoming(sql: Dialect, name: str, table: Table) -> str:
    columns = incoming_columns(sql, table).columns.values()
    definitions = ", ".join(f"{sql.quote(column.stored_name)} {column.sql_type}" for column in columns)
    return f"CREATE OR REPLACE TEMPORARY TABLE {name} ({definitions})"


@dataclass(frozen=True)
class MergeStep:
    """The merge of consecutive files that have the same columns."""

    sql: Dialect
    table: Table
    incoming: str
    names: list[str]
    files: str
    """A VALUES list of each file's load id, position and order."""
    rules: LoadRules

    def quoted(self, name: str) -> str:
        """The table may lack `_source_row`, which the incoming rows always have."""
        column = self.table.columns.get(name)
        return self.sql.quote(column.stored_name if column else self.sql.fold(name))

    def _configured(self, name: str) -> str:
        return self.quoted(find_column(name, self.names) or name)

    @property
    def keys(self) -> list[str]:
        return [self._configured(key) for key in self.rules.key_columns]

    @property
    def new_rows(self) -> str:
        """A FROM clause with `new_row` and its `new_file`."""
        return (
            f"{self.incoming} AS new_row JOIN ({self.files}) AS new_file(load_id, file_number, file_order)"
            f" ON new_file.load_id = new_row.{self.quoted(LOAD_ID)}"
        )

    def best_for_each(self, *others: str) -> str:
        """A QUALIFY clause. Better means a greater `order_by` value, then a newer file, then a later row in it."""
        ranking = f"new_file.file_number DESC, new_row.{self.quoted(SOURCE_ROW)} DESC"
        if self.rules.order_by:
            ranking = f"new_row.{self._configured(self.rules.order_by)} DESC NULLS LAST, {ranking}"
        each = ", ".join((*(f"new_row.{key}" for key in self.keys), *others))
        return f"QUALIFY ROW_NUMBER() OVER (PARTITION BY {each} ORDER BY {ranking}) = 1"

    def upsert(self, rivals: str | None) -> str:
        """For each key, the best incoming row wins, unless the table's row is better."""
        columns = [self.quoted(name) for name in (*self.names, *LINEAGE) if name in self.table.columns]
        load_id, row = self.quoted(LOAD_ID), self.quoted(SOURCE_ROW)
        rows, wins = self.new_rows, "TRUE"
        if rivals or self.rules.order_by:
            target = self.sql.table(self.table.name)
            rows += f" LEFT JOIN {target} AS old_row ON {keys_equal('old_row', 'new_row', self.keys)}"
        if rivals:
            rows += f" LEFT JOIN {rivals} AS old_file ON old_file.load_id = old_row.{load_id}"
            wins = "new_file.file_order >= COALESCE(old_file.file_order, '')"
        if self.rules.order_by:
            by = self._configured(self.rules.order_by)
            wins = (
                f"new_row.{by} > old_row.{by} OR (old_row.{by} IS NULL AND new_row.{by} IS NOT NULL)"
                f" OR (new_row.{by} IS NOT DISTINCT FROM old_row.{by} AND {wins})"
            )
        # One row for each key. Given two, Snowflake's MERGE fails if the key exists, and inserts both if it is new.
        winning_ids = f"SELECT new_row.{load_id}, new_row.{row} FROM {rows} WHERE {wins} {self.best_for_each()}"
        # Only each row's load id and row number go through the join and the ranking: far quicker than whole rows.
        winners = (
            f"SELECT {', '.join(columns)} FROM {self.incoming} AS new_row WHERE ({load_id}, {row}) IN ({winning_ids})"
        )
        return self.sql.upsert(self.table, winners, columns, self.keys)


def merge_steps(
    sql: Dialect, incoming: str, table: Table, files: Sequence[StagedFile], rules: LoadRules, order: MergeOrder
) -> Iterator[MergeStep]:
    """Oldest first. Files with different columns cannot share a step, as a column that a file lacks keeps its value."""
    with_rows = sorted((file for file in files if file[1].parts), key=lambda file: order.incoming[file[0].load_id])
    for names, run in groupby(with_rows, key=lambda file: sorted(column.name for column in file[1].columns)):
        listed = (
            f"({sql.text(source.load_id)}, {number}, {sql.text(order.incoming[source.load_id])})"
            for number, (source, _) in enumerate(run)
        )
        for chunk in statement_chunks(listed):
            yield MergeStep(sql, table, incoming, names, f"VALUES {', '.join(chunk)}", rules)
