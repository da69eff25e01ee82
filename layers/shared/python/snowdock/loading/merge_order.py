"""How new each file of a merge is, and each file that the table's rows came from.

A row is as new as its file. A file is as new as the moment at which its name came to have its content, bounded by the
clock. So sending or forcing the same bytes again makes nothing newer, while in A, B, A the content A is the newest.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from snowdock.loading.audit import AUDIT
from snowdock.loading.dialect import Dialect, Value
from snowdock.loading.model import FileStatus, Source, Staged
from snowdock.loading.order import bounded
from snowdock.loading.table import Table
from snowdock.loading.table_state import AuditHead, audit_filter
from snowdock.loading.warehouse import Warehouse

FILE_COLUMNS = "columns"
"""The key in the audit's `decisions` that lists a merged file's columns."""


@dataclass(frozen=True)
class MergeOrder:
    incoming: dict[str, str]
    """By load id, the order that each file of this load counts as."""
    rivals: str | None = None
    """A temporary table of this load's files, and at least those loaded files that are newer than one of them.

    Its columns are load_id, file_order, is_incoming and file_columns. None if no loaded file is newer.
    """


def with_column_list(staged: Staged) -> Staged:
    return replace(staged, decisions=staged.decisions | {FILE_COLUMNS: [column.name for column in staged.columns]})


def bounded_sql(order: str, days_ahead: int) -> str:
    """`order.bounded`, in SQL."""
    day, sent = f"SUBSTR({order}, 1, 10)", f"SUBSTR({order}, 12, 10)"
    ahead = f"TRY_CAST({day} AS DATE) - TRY_CAST({sent} AS DATE) > {int(days_ahead)}"
    return (
        f"CASE WHEN {order} LIKE '____-__-__ ____-__-__T%' AND {ahead}"
        f" THEN {sent} || SUBSTR({order}, 11) ELSE {order} END"
    )


def find_merge_order(
    warehouse: Warehouse,
    table: Table,
    head: AuditHead,
    loads: Sequence[Source],
    unchanged: Sequence[Source],
    days_ahead: int,
) -> MergeOrder:
    """It may run DDL. Files that come in order cost one query, which the warehouse can prune by `file_order`."""
    sql, order = warehouse.sql, bounded_sql("file_order", days_ahead)
    audited = (
        f"{sql.table(AUDIT)} WHERE {audit_filter(sql, table)} AND load_number >= {head.state.replaced_in}"
        " AND status IN ('loaded', 'unchanged')"
    )
    incoming = {source.load_id: bounded(source.order, days_ahead) for source in loads}
    oldest = min(incoming.values())
    forced = [source.sha256 for source in loads if source.force]
    for digests in sql.in_lists(forced):
        [first] = warehouse.execute(f"SELECT MIN({order}) AS file_order FROM {audited} AND sha256 IN {digests}")
        oldest = min(oldest, first["file_order"] or oldest)
    since = sql.text(oldest)
    # Bounding never makes an order greater, so the plain comparison rules out nearly every row first.
    newer = f"SELECT 1 FROM {audited} AND file_order >= {since} AND {order} >= {since} LIMIT 1"
    if not (forced or warehouse.execute(newer)):
        return MergeOrder(incoming)

    # Search the whole audit by one column only. The rest can then skip all that came before the first of these names.
    [first] = warehouse.execute(
        f"SELECT MIN(load_number) AS load_number FROM {sql.table(AUDIT)}"
        f" WHERE file IN (SELECT file FROM {audited} AND file_order >= {since})"
    )
    audited += f" AND load_number >= {int(first['load_number'] or head.load_number)}"
    versions, rivals = (sql.temporary(f"{name}_{warehouse.session_id}") for name in ("versions", "rivals"))
    warehouse.execute(f"CREATE OR REPLACE TEMPORARY TABLE {versions} AS {_versions(sql, audited, since)}")
    rows: list[list[Value]] = [
        [source.load_id, source.file, source.sha256, source.order, status.value, 1, None]
        for status, sources in ((FileStatus.LOADED, loads), (FileStatus.UNCHANGED, unchanged))
        for source in sources
    ]
    for query in sql.constant_rows(rows):
        warehouse.execute(f"INSERT INTO {versions} {query}")
    warehouse.execute(f"CREATE OR REPLACE TEMPORARY TABLE {rivals} AS {_rivals(versions, order)}")
    found = warehouse.execute(f"SELECT load_id, file_order FROM {rivals} WHERE is_incoming")
    return MergeOrder({row["load_id"]: row["file_order"] for row in found}, rivals)


def _versions(sql: Dialect, audited: str, since: str) -> str:
    """The arrivals from `since` on, earlier ones with the same name and content, and the last earlier one of each name.

    That last one shows whether the name's next arrival brought new content.
    """
    recent = f"{audited} AND file_order >= {since}"
    return (
        "SELECT load_id, file, sha256, file_order, status, 0 AS in_batch,"
        f" JSON_EXTRACT_PATH_TEXT(decisions, {sql.text(FILE_COLUMNS)})::VARCHAR AS file_columns"
        f" FROM {audited} AND file IN (SELECT file FROM {recent}) AND sha256 IN (SELECT sha256 FROM {recent}) UNION ALL"
        " SELECT NULL, file, MAX_BY(sha256, file_order), MAX(file_order), 'unchanged', 0, NULL"
        f" FROM {audited} AND file_order < {since} AND file IN (SELECT file FROM {recent}) GROUP BY file"
    )


def _rivals(versions: str, bounded_order: str) -> str:
    """Gives each loaded version the order at which its run of equal contents began.

    Rows that are already in the table count from the last such run. If A, B, A are sent and B loads last, the second A
    was skipped as unchanged, and this is how the rows of the first still win over those of B.
    """
    by_name = "PARTITION BY file ORDER BY file_order, in_batch, load_id"
    compared = f"SELECT *, LAG(sha256) OVER ({by_name}) AS previous FROM {versions}"
    runs = (
        "SELECT *, MAX(CASE WHEN previous IS DISTINCT FROM sha256 THEN file_order END)"
        f" OVER ({by_name} ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS began FROM ({compared}) AS compared"
    )
    last_began = "MAX(CASE WHEN in_batch = 0 THEN began END) OVER (PARTITION BY file, sha256)"
    counted = (
        "SELECT load_id, status, in_batch, file_columns,"
        f" CASE WHEN in_batch = 1 THEN began ELSE {last_began} END AS file_order FROM ({runs}) AS runs"
    )
    return (
        f"SELECT load_id, {bounded_order} AS file_order, in_batch = 1 AS is_incoming, file_columns"
        f" FROM ({counted}) AS counted WHERE status = 'loaded'"
    )
