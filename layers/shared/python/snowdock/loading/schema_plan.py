"""Works out the table that a batch's files need, and which of them cannot have it. Nothing here runs a statement."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from snowdock.columns import LOAD_ID, LOADED_AT, MAX_DIGITS, SOURCE_FILE, SOURCE_ROW, Column, ColumnType, Kind
from snowdock.loading.dialect import Dialect
from snowdock.loading.model import FileStatus, Outcome, ReasonCode, Source, Staged, StagedFile
from snowdock.loading.rules import LoadRules
from snowdock.loading.table import MADE_HERE, NO_TYPE_YET, StoredColumn, Table
from snowdock.loading.table_schema import schema_digest, schema_of
from snowdock.reading.names import find_column, loose_name

USUAL_DIGITS = 18
LINEAGE_TYPES = {
    SOURCE_FILE: ColumnType(Kind.TEXT),
    SOURCE_ROW: ColumnType(Kind.NUMBER, USUAL_DIGITS),
    LOAD_ID: ColumnType(Kind.TEXT),
    LOADED_AT: ColumnType(Kind.TIMESTAMP_TZ),
}
READ_AGAIN = Outcome(
    FileStatus.READ_AGAIN, reason=ReasonCode.TABLE_CHANGED, cause="the table has changed since the file was read"
)


@dataclass
class Fit:
    table: Table
    """The table as it must become."""
    turned_away: dict[str, Outcome] = field(default_factory=dict)
    causes: dict[str, str] = field(default_factory=dict)
    """For each new or changed column, the load id of the first file that needs it."""


def fit(
    sql: Dialect, table: Table, files: Sequence[StagedFile], rules: LoadRules, blocked: Mapping[StoredColumn, Outcome]
) -> Fit:
    """Takes the files in order, each against the table as the earlier ones leave it.

    The reader has judged a file against the table that it was told of. Where that table is no longer the real one,
    the file passes only if reading it again could not give other values.
    """
    result, current = Fit(table), schema_digest(schema_of(table, {}))
    for source, staged in files:
        told = table if staged.schema_digest == current else None
        changes = _changes(sql, result.table, staged, told)
        if changes is None:
            result.turned_away[source.load_id] = READ_AGAIN
        elif obstacle := _unmet_need(sql, table, source, staged, rules) or _first_blocked(changes, blocked):
            result.turned_away[source.load_id] = obstacle
        elif changes or not result.table.columns:
            lineage = [] if result.table.columns else _lineage(sql)
            result.table = result.table.with_columns(changes + lineage)
            result.causes = {column.name: source.load_id for column in changes} | result.causes
    return result


def _lineage(sql: Dialect) -> list[StoredColumn]:
    columns = {name: sql.column(name, kind) for name, kind in LINEAGE_TYPES.items()}
    columns[LOAD_ID] = replace(columns[LOAD_ID], comment=MADE_HERE + uuid.uuid4().hex)
    return list(columns.values())


def _first_blocked(changes: Sequence[StoredColumn], blocked: Mapping[StoredColumn, Outcome]) -> Outcome | None:
    return next((blocked[column] for column in changes if column in blocked), None)


def _changes(sql: Dialect, table: Table, staged: Staged, told: Table | None) -> list[StoredColumn] | None:
    """The columns to add or change, or None if the file must be read again."""
    if table.user_made:
        return [] if told else None
    if table.columns and not staged.parts:
        return []
    if told is not table and not _names_stand(table, staged):
        return None
    changes = []
    for column in staged.columns:
        stored = table.columns.get(column.name)
        if stored is None:
            changes.append(sql.column(column.name, column.type, exact=column.declared))
            continue
        needed = _widened(stored.as_read.type, column, judged=bool(told and told.columns.get(column.name) == stored))
        if needed is None:
            return None
        if needed != stored.as_read.type:
            made = sql.column(column.name, needed, exact=column.declared)
            comment = "" if stored.comment == NO_TYPE_YET else stored.comment
            changes.append(replace(stored, sql_type=made.sql_type, type=made.type, comment=comment))
    return changes


def _names_stand(table: Table, staged: Staged) -> bool:
    """Whether the reader, had it been told of this table, would have kept the file and its columns' names."""
    known, names = {column.name for column in table.data_columns}, {column.name for column in staged.columns}
    if not known or names <= known:
        return True
    respelt = set(map(loose_name, names - known)) & set(map(loose_name, known - names))
    return bool(names & known) and not staged.frozen and not respelt


def _widened(old: ColumnType, column: Column, *, judged: bool) -> ColumnType | None:
    """The type that holds a table's values and a file's, or None if only the reader can say."""
    new = column.type
    if old.kind is Kind.UNTYPED or new.kind is Kind.UNTYPED:
        return new if old.kind is Kind.UNTYPED else old
    if old.kind is new.kind:
        return _wider_number(old, new) if new.kind is Kind.NUMBER else max(old, new, key=lambda held: held.scale)
    if column.declared or (old.kind, new.kind) == (Kind.DATE, Kind.TIMESTAMP):
        return new
    if (old.kind, new.kind) == (Kind.TIMESTAMP, Kind.DATE):
        return old
    if judged:
        return old if old.kind in (Kind.TEXT, Kind.FLOAT) and new.kind is not Kind.TEXT else new
    return None


def _wider_number(old: ColumnType, new: ColumnType) -> ColumnType:
    # The widest column is made for its room, and rarely uses it. If it does, the change is stopped, not the digits.
    old_whole = old.precision - old.scale if old.precision < MAX_DIGITS else USUAL_DIGITS
    whole, scale = max(old_whole, new.precision - new.scale), max(old.scale, new.scale)
    if scale == old.scale and (whole == old_whole or old.precision == MAX_DIGITS):
        return old
    return ColumnType(Kind.NUMBER, min(whole + scale, MAX_DIGITS), scale)


def _unmet_need(sql: Dialect, table: Table, source: Source, staged: Staged, rules: LoadRules) -> Outcome | None:
    """The columns that the mode works by must be in the file, and the lineage that it works by in the table."""
    for name in (*rules.key_columns, rules.order_by):
        if name and staged.parts and not find_column(name, (column.name for column in staged.columns)):
            columns = ", ".join(column.name for column in staged.columns[:20])
            cause = f'the file has no column "{name}" to merge by'
            return Outcome(
                FileStatus.REFUSED,
                reason=ReasonCode.MERGE_COLUMN_MISSING,
                cause=cause,
                fix=f"Correct key or order_by. Its columns are: {columns}.",
            )
    ranked_by = find_column(rules.order_by, (column.name for column in staged.columns)) if rules.order_by else None
    if not table.user_made and any(
        c.name == ranked_by and c.type.kind is Kind.TEXT and not c.declared for c in staged.columns
    ):
        cause = f'"{ranked_by}" was read as text, where 9 comes after 10, so order_by cannot use it'
        fix = "Declare its type under `columns:` (--column): a date with its format, or text if that order is meant."
        return Outcome(FileStatus.REFUSED, reason=ReasonCode.ORDER_BY_IS_TEXT, cause=cause, fix=fix)
    if rules.mode == "replace" or (rules.appends and not source.force):
        return None
    needed = LOAD_ID if rules.mode in ("merge", "append") else SOURCE_FILE
    if not table.columns or needed in table.columns:
        return None
    work = "reloading a file" if rules.appends else f"mode {rules.mode}"
    return Outcome(
        FileStatus.WAITING,
        reason=ReasonCode.LINEAGE_COLUMN_MISSING,
        cause=f"{work} needs the column {needed}, and snowdock does not alter {table.name}, which it did not make",
        fix=f"Run: {sql.add_columns(table.name, [sql.column(needed, LINEAGE_TYPES[needed])])};",
    )
