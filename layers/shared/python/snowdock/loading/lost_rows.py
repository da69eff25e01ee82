"""Warns when a file is unchanged, but the user's table no longer has its rows.

snowdock's own tables carry an id, so a dropped one is noticed. A user's table that was dropped and made again looks
just like one that is emptied after each load, where loading old files again would be wrong. So a person decides.
"""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from snowdock.columns import SOURCE_FILE
from snowdock.loading.audit import AUDIT
from snowdock.loading.dialect import format_value
from snowdock.loading.model import Source
from snowdock.loading.rules import LoadRules
from snowdock.loading.table import Table
from snowdock.loading.table_state import TableState, audit_filter
from snowdock.loading.warehouse import Warehouse


def lost_rows_notices(
    warehouse: Warehouse, table: Table, state: TableState, unchanged: Sequence[Source], rules: LoadRules
) -> dict[str, str]:
    """By load id. Only unchanged files of a user's table cost a query."""
    if not (table.user_made and unchanged):
        return {}
    sql, name = warehouse.sql, warehouse.sql.table(table.name)
    audited = f"{sql.table(AUDIT)} WHERE {audit_filter(sql, table)} AND load_number >= {state.replaced_in}"
    if SOURCE_FILE in table.columns and rules.mode != "merge":
        column = sql.quote(table.columns[SOURCE_FILE].stored_name)
        present = {
            row["file"]
            for files in sql.in_lists(source.file for source in unchanged)
            for row in warehouse.execute(f"SELECT DISTINCT {column} AS file FROM {name} WHERE {column} IN {files}")
        }
        lost = [source for source in unchanged if format_value(source.file) not in present]
    else:
        [counts] = warehouse.execute(
            f"SELECT (SELECT COUNT(*) FROM {name}) AS held, (SELECT SUM(rows_loaded) FROM {audited}) AS loaded"
        )
        # Outside append, later files rightly take the place of earlier rows.
        expected = (counts["loaded"] or 0) if rules.appends else 1
        lost = list(unchanged) if counts["held"] < expected else []
    had_rows = {
        row["sha256"]
        for digests in sql.in_lists(source.sha256 for source in lost)
        for row in warehouse.execute(f"SELECT sha256 FROM {audited} AND rows_loaded > 0 AND sha256 IN {digests}")
    }
    return {
        source.load_id: f"It was loaded before, but {table.name} has lost rows since. If you dropped or emptied the"
        f" table and want this file in it again, {_how_to_force(source)}."
        for source in lost
        if source.sha256 in had_rows
    }


def _how_to_force(source: Source) -> str:
    return f"run `snowdock replay --force --file {shlex.quote(source.file)}`" if source.feed else "add --force"
