"""The SQL of a merge. Staged rows are first copied to a temporary table, because COPY can neither join nor filter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from snowdock.columns import LINEAGE, LOAD_ID, SOURCE_ROW
from snowdock.loading.audit import AUDIT
from snowdock.loading.dialect import Dialect, same_key
from snowdock.loading.model import StagedFile
from snowdock.loading.rules import LoadRules
from snowdock.loading.schema_plan import LINEAGE_TYPES
from snowdock.loading.table import Table
from snowdock.reading.names import find_column


def incoming_columns(sql: Dialect, table: Table) -> Table:
    """The table's columns, and the row number that tells a file's last row even where the table does not keep it."""
    row = table.columns.get(SOURCE_ROW) or sql.column(SOURCE_ROW, LINEAGE_TYPES[SOURCE_ROW])
    return table.with_columns([row])


def create_incoming(sql: Dialect, name: str, table: Table) -> str:
    columns = incoming_columns(sql, table).columns.values()
    definitions = ", ".join(f"{sql.quote(column.stored_name)} {column.sql_type}" for column in columns)
    return f"CREATE OR REPLACE TEMPORARY TABLE {name} ({definitions})"


def merges(
    sql: Dialect, incoming: str, table: Table, files: Sequence[StagedFile], rules: LoadRules, load_number: int
) -> Iterator[str]:
    """One statement for each run of files with the same columns, since a column that a file lacks keeps its value."""
    with_rows = (file for file in files if file[1].parts)
    for names, run in groupby(with_rows, key=lambda file: sorted(column.name for column in file[1].columns)):
        for load_ids in sql.lists(source.load_id for source, _ in run):
            rows = f"(SELECT * FROM {incoming} WHERE {sql.quote(table.columns[LOAD_ID].stored_name)} IN {load_ids})"
            yield _merge(sql, rows, _loads(sql, table, load_number), table, names, rules)


def _loads(sql: Dialect, table: Table, load_number: int) -> str:
    """A row's age is that of its file, which the audit has, this load's files included.

    A name that came again with the same bytes confirms its rows against any version in between that comes late.
    """
    return (
        f"(SELECT load_id, file, file_order, MAX(CASE WHEN load_number < {load_number} THEN file_order END)"
        f" OVER (PARTITION BY file, sha256) AS confirmed FROM {sql.table(AUDIT)}"
        f" WHERE table_name = {sql.text(str(table.name))} AND status IN ('loaded', 'unchanged'))"
    )


def _merge(sql: Dialect, incoming: str, loads: str, table: Table, names: list[str], rules: LoadRules) -> str:
    quoted = {name: sql.quote(column.stored_name) for name, column in incoming_columns(sql, table).columns.items()}
    columns = [quoted[name] for name in (*names, *LINEAGE) if name in table.columns]
    keys = [quoted[find_column(key, names) or key] for key in rules.key_columns]
    load_id, row = quoted[LOAD_ID], quoted[SOURCE_ROW]

    confirmed = "CASE WHEN theirs.file = ours.file THEN theirs.confirmed END"
    wins = f"ours.file_order >= COALESCE({confirmed}, theirs.file_order, '')"
    ranking = f"ours.file_order DESC, ours.load_id DESC, fresh.{row} DESC"
    if rules.order_by:
        by = quoted[find_column(rules.order_by, names) or rules.order_by]
        wins = (
            f"fresh.{by} > held.{by} OR (held.{by} IS NULL AND fresh.{by} IS NOT NULL)"
            f" OR (fresh.{by} IS NOT DISTINCT FROM held.{by} AND {wins})"
        )
        ranking = f"fresh.{by} DESC NULLS LAST, {ranking}"

    # Snowflake fails a MERGE that has two rows for a known key, and inserts both for a new one.
    places = (
        f"SELECT fresh.{load_id}, fresh.{row} FROM {incoming} AS fresh"
        f" JOIN {loads} AS ours ON ours.load_id = fresh.{load_id}"
        f" LEFT JOIN {sql.table(table.name)} AS held ON {same_key('held', 'fresh', keys)}"
        f" LEFT JOIN {loads} AS theirs ON theirs.load_id = held.{load_id}"
        f" WHERE {wins}"
        f" QUALIFY ROW_NUMBER() OVER (PARTITION BY {', '.join(f'fresh.{key}' for key in keys)} ORDER BY {ranking}) = 1"
    )
    # Only the rows' places are joined and ranked, which is far quicker than doing so with all of their values.
    winners = f"SELECT {', '.join(columns)} FROM {incoming} AS fresh WHERE ({load_id}, {row}) IN ({places})"
    return sql.upsert(table, winners, columns, keys)
