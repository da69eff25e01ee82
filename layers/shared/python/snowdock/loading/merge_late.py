"""Gives a late file's values to the rows of newer files that lacked those columns, as loading in order would have.

The table does not record which file set each value. But the audit lists each file's columns, and if no file from the
late one up to the row's own had a column, the late file's value is the right one. Otherwise the value stays, and a
notice says so where it differs.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from snowdock.columns import LOAD_ID
from snowdock.loading.dialect import keys_equal
from snowdock.loading.merge import MergeStep
from snowdock.loading.missing_columns import quoted_names
from snowdock.loading.warehouse import Warehouse


@dataclass(frozen=True)
class LateColumns:
    warehouse: Warehouse
    rivals: str
    """See `MergeOrder.rivals`."""
    column_lists: list[frozenset[str] | None]
    """The distinct sets of columns of the newer files. None stands for files whose columns were not recorded."""
    added: Collection[str]
    """The columns that the table has gained since its last load, which no loaded file can have had."""

    @classmethod
    def read(cls, warehouse: Warehouse, rivals: str, added: Collection[str]) -> LateColumns:
        rows = warehouse.execute(
            f"SELECT DISTINCT file_columns FROM {rivals} WHERE NOT is_incoming"
            f" AND file_order > (SELECT MIN(file_order) FROM {rivals} WHERE is_incoming)"
        )
        lists = [frozenset(json.loads(row["file_columns"])) if row["file_columns"] else None for row in rows]
        return cls(warehouse, rivals, lists, added)

    def fill(self, step: MergeStep) -> dict[str, list[str]]:
        """Call this after the step's upsert. Returns, by load id, the columns with values that are in doubt."""
        if not (groups := self._groups(step)):
            return {}
        load_id, target = step.quoted(LOAD_ID), step.sql.table(step.table.name)
        late = f"({self._beaten_rows(step, groups)}) AS late"
        same_row = f"{keys_equal('target', 'late', step.keys)} AND target.{load_id} = late._old_load_id"
        columns = {name: (step.quoted(name), number) for number, group in enumerate(groups) for name in group}
        fills: list[str] = []
        doubts: list[str] = []
        for column, number in columns.values():
            # With `order_by`, a value may also be that of an older file which would have beaten the late one.
            fill = f"late._fill{number}" + (f" AND target.{column} IS NULL" if step.rules.order_by else "")
            fills.append(f"{column} = CASE WHEN {fill} THEN late.{column} ELSE target.{column} END")
            doubt = (
                f"target.{column} IS DISTINCT FROM late.{column}"
                f" AND COALESCE(NOT late._has{number}, target.{column} IS NULL)"
            )
            doubts.append(f"MAX(CASE WHEN {doubt} THEN 1 ELSE 0 END) AS doubt{len(doubts)}")
        any_fill = " OR ".join(f"late._fill{number}" for number in range(len(groups)))
        self.warehouse.execute(
            f"UPDATE {target} AS target SET {', '.join(fills)} FROM {late} WHERE {same_row} AND ({any_fill})"
        )
        rows = self.warehouse.execute(
            f"SELECT late.{load_id} AS load_id, {', '.join(doubts)} FROM {late}"
            f" JOIN {target} AS target ON {same_row} GROUP BY late.{load_id}"
        )
        return {row["load_id"]: [name for n, name in enumerate(columns) if row[f"doubt{n}"]] for row in rows}

    def _groups(self, step: MergeStep) -> list[list[str]]:
        """The step's columns that a newer file may lack. Those that always come together share a group."""
        groups = defaultdict(list)
        for name in step.names:
            had = tuple(name in (names or ()) for names in self.column_lists)
            if not all(had) and step.quoted(name) not in step.keys:
                groups[had, name in self.added].append(name)
        return list(groups.values())

    def _beaten_rows(self, step: MergeStep, groups: list[list[str]]) -> str:
        """For each row of a newer file, the best incoming row that lost to it.

        For each group, `_has` says whether the newer file had those columns, and is null if that is not known. `_fill`
        says that neither it nor any file between the two can have had them.
        """
        sql, load_id = step.sql, step.quoted(LOAD_ID)
        facts, flags = [], []
        for number, (name, *_) in enumerate(groups):
            listed = f"CONTAINS(file_columns, {sql.text(json.dumps(name, ensure_ascii=False))})"
            has = "FALSE" if name in self.added else listed
            so_far = f"SUM(CASE WHEN is_incoming OR NOT {has} THEN 0 ELSE 1 END) OVER (ORDER BY file_order)"
            facts.append(f"{has} AS has{number}, {so_far} AS so_far{number}")
            flags.append(
                f"old_file.has{number} AS _has{number},"
                f" old_file.so_far{number} = own_file.so_far{number} AS _fill{number}"
            )
        files = f"(SELECT load_id, file_order, is_incoming, {', '.join(facts)} FROM {self.rivals})"
        values = (*step.keys, load_id, *(step.quoted(name) for group in groups for name in group))
        return (
            f"SELECT {', '.join(f'new_row.{value}' for value in values)}, old_row.{load_id} AS _old_load_id,"
            f" {', '.join(flags)} FROM {step.new_rows} JOIN {files} AS own_file ON own_file.load_id = new_file.load_id"
            f" JOIN {sql.table(step.table.name)} AS old_row ON {keys_equal('old_row', 'new_row', step.keys)}"
            f" JOIN {files} AS old_file ON old_file.load_id = old_row.{load_id}"
            " WHERE NOT old_file.is_incoming AND old_file.file_order > own_file.file_order"
            f" {step.best_for_each(f'old_row.{load_id}')}"
        )


def doubt_notice(columns: Sequence[str]) -> str:
    return (
        f"It loaded after newer files, and some of their rows stay null or keep their value in {quoted_names(columns)},"
        " because snowdock cannot tell whether another file set those. If this file's values should stand, send the"
        " rows again in a new file."
    )
