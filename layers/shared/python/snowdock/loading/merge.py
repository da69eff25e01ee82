"""The SQL of a merge. Staged rows are first copied to a temporary table, because COPY can neither join nor filter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from snowdock.columns import LINEAGE, LOAD_ID, SOURCE_ROW
from snowdock.loading.audit import AUDIT
from snowdock.loading.dialect import Dialect, keys_equal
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


def merge_statements(
    sql: Dialect, incoming: str, table: Table, files: Sequence[StagedFile], rules: LoadRules, load_number: int
) -> Iterator[str]:
    """One statement for each run of consecutive files that have the same columns.

    Files with different columns cannot share a statement, because a column that a file lacks must keep its value.
    """
    with_rows = (file for file in files if file[1].parts)
    for names, run in groupby(with_rows, key=lambda file: sorted(column.name for column in file[1].columns)):
        for load_ids in sql.in_lists(source.load_id for source, _ in run):
            rows = f"(SELECT * FROM {incoming} WHERE {sql.quote(table.columns[LOAD_ID].stored_name)} IN {load_ids})"
            yield _merge(sql, rows, _file_orders(sql, table, load_number), table, names, rules)


def _file_orders(sql: Dialect, table: Table, load_number: int) -> str:
    """A subquery for the order of each file that the table has had, including the files of this load.

    A row is as new as the file that it came from. `confirmed` is the order at which that file's name last arrived with
    the same bytes. If contents A, B, A are sent and B loads last, this is how the rows of A still win over those of B.
    """
    return (
        f"(SELECT load_id, file, file_order, MAX(CASE WHEN load_number < {load_number} THEN file_order END)"
        f" OVER (PARTITION BY file, sha256) AS confirmed FROM {sql.table(AUDIT)}"
        f" WHERE table_name = {sql.text(str(table.name))} AND status IN ('loaded', 'unchanged'))"
    )


def _merge(sql: Dialect, incoming: str, file_orders: str, table: Table, names: list[str], rules: LoadRules) -> str:
    """For each key, the best incoming row wins, unless the table's row is better.

    Better means a greater `order_by` value, then a newer file, then a later row in the file.
    """
    quoted = {name: sql.quote(column.stored_name) for name, column in incoming_columns(sql, table).columns.items()}
    columns = [quoted[name] for name in (*names, *LINEAGE) if name in table.columns]
    keys = [quoted[find_column(key, names) or key] for key in rules.key_columns]
    load_id, row = quoted[LOAD_ID], quoted[SOURCE_ROW]

    confirmed = "CASE WHEN old_file.file = new_file.file THEN old_file.confirmed END"
    wins = f"new_file.file_order >= COALESCE({confirmed}, old_file.file_order, '')"
    ranking = f"new_file.file_order DESC, new_file.load_id DESC, new_row.{row} DESC"
    if rules.order_by:
        by = quoted[find_column(rules.order_by, names) or rules.order_by]
        wins = (
            f"new_row.{by} > old_row.{by} OR (old_row.{by} IS NULL AND new_row.{by} IS NOT NULL)"
            f" OR (new_row.{by} IS NOT DISTINCT FROM old_row.{by} AND {wins})"
        )
        ranking = f"new_row.{by} DESC NULLS LAST, {ranking}"

    new_keys = ", ".join(f"new_row.{key}" for key in keys)
    # Keep one row for each key. Given two, Snowflake's MERGE fails if the key exists, and inserts both if it is new.
    winning_ids = (
        f"SELECT new_row.{load_id}, new_row.{row} FROM {incoming} AS new_row"
        f" JOIN {file_orders} AS new_file ON new_file.load_id = new_row.{load_id}"
        f" LEFT JOIN {sql.table(table.name)} AS old_row ON {keys_equal('old_row', 'new_row', keys)}"
        f" LEFT JOIN {file_orders} AS old_file ON old_file.load_id = old_row.{load_id}"
        f" WHERE {wins}"
        f" QUALIFY ROW_NUMBER() OVER (PARTITION BY {new_keys} ORDER BY {ranking}) = 1"
    )
    # Only each row's load id and row number go through the join and the ranking, which is far quicker than whole rows.
    winners = f"SELECT {', '.join(columns)} FROM {incoming} AS new_row WHERE ({load_id}, {row}) IN ({winning_ids})"
    return sql.upsert(table, winners, columns, keys)
