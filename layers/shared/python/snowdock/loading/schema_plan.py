"""Works out the columns that a batch's files need, and which files cannot load. Nothing here runs a statement."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from snowdock.columns import LOAD_ID, LOADED_AT, MAX_DIGITS, SOURCE_FILE, SOURCE_ROW, Column, ColumnType, Kind
from snowdock.loading.dialect import Dialect
from snowdock.loading.model import FileStatus, Outcome, ReasonCode, Source, Staged, StagedFile
from snowdock.loading.rules import LoadRules
from snowdock.loading.table import TABLE_ID_COMMENT, UNTYPED_COMMENT, StoredColumn, Table
from snowdock.loading.table_schema import schema_digest, schema_of
from snowdock.reading.names import find_column, loose_name
from snowdock.reading.types.notation import either_setting, reported_notations

DEFAULT_DIGITS = 18
LINEAGE_TYPES = {
    SOURCE_FILE: ColumnType(Kind.TEXT),
    SOURCE_ROW: ColumnType(Kind.NUMBER, DEFAULT_DIGITS),
    LOAD_ID: ColumnType(Kind.TEXT),
    LOADED_AT: ColumnType(Kind.TIMESTAMP_TZ),
}
READ_AGAIN = Outcome(
    FileStatus.READ_AGAIN, reason=ReasonCode.TABLE_CHANGED, cause="the table has changed since the file was read"
)


@dataclass
class SchemaPlan:
    table: Table
    """The table as it must become."""
    rejected: dict[str, Outcome] = field(default_factory=dict)
    """By load id, the files that cannot load into it."""
    first_needed_by: dict[str, str] = field(default_factory=dict)
    """For each new or changed column, the load id of the first file that needs it."""


def plan_schema(
    sql: Dialect, table: Table, files: Sequence[StagedFile], rules: LoadRules, blocked: Mapping[StoredColumn, Outcome]
) -> SchemaPlan:
    """Adds and widens columns for each file in order, starting from the table as the earlier files leave it.

    A file is rejected, and changes nothing, if:

    - the table is no longer as the reader saw it, and reading the file again could give other names or values;
    - its mode needs a column that the file or the table lacks; or
    - it needs one of the `blocked` column changes, which have been tried and need a person.
    """
    plan, current_digest = SchemaPlan(table), schema_digest(schema_of(table, {}))
    for source, staged in files:
        if source.withdraws:
            if outcome := _check_lineage_column(sql, table, source, rules):
                plan.rejected[source.load_id] = outcome
            continue
        seen_by_reader = table if staged.schema_digest == current_digest else None
        changes = _column_changes(sql, plan.table, staged, seen_by_reader)
        if changes is None:
            plan.rejected[source.load_id] = READ_AGAIN
        elif outcome := _check_mode_columns(sql, table, source, staged, rules) or _first_blocked(changes, blocked):
            plan.rejected[source.load_id] = outcome
        elif changes or not plan.table.columns:
            lineage = [] if plan.table.columns else _lineage_columns(sql)
            plan.table = plan.table.with_columns(changes + lineage)
            plan.first_needed_by = {column.name: source.load_id for column in changes} | plan.first_needed_by
    return plan


def _lineage_columns(sql: Dialect) -> list[StoredColumn]:
    """The lineage columns of a new table. The comment on `_load_id` gives the table its id."""
    columns = {name: sql.column(name, kind) for name, kind in LINEAGE_TYPES.items()}
    columns[LOAD_ID] = replace(columns[LOAD_ID], comment=TABLE_ID_COMMENT + uuid.uuid4().hex)
    return list(columns.values())


def _first_blocked(changes: Sequence[StoredColumn], blocked: Mapping[StoredColumn, Outcome]) -> Outcome | None:
    return next((blocked[column] for column in changes if column in blocked), None)


def _column_changes(
    sql: Dialect, table: Table, staged: Staged, seen_by_reader: Table | None
) -> list[StoredColumn] | None:
    """The columns to add or change for one file, or None if the file must be read again.

    `table` includes the changes planned for earlier files. `seen_by_reader` is the table before those changes, or None
    if the reader saw a different one. A user's table never changes, and nor does any table for a file with no rows.
    """
    if table.user_made:
        return [] if seen_by_reader else None
    if table.columns and not staged.parts:
        return []
    if seen_by_reader is not table and not _names_still_valid(table, staged):
        return None
    changes = []
    for column in staged.columns:
        stored = table.columns.get(column.name)
        if stored is None:
            changes.append(sql.column(column.name, column.type, exact=column.declared))
            continue
        reader_saw_type = seen_by_reader is not None and seen_by_reader.columns.get(column.name) == stored
        needed = widened(stored.reader_column.type, column, reader_saw_type=reader_saw_type)
        if needed is None:
            return None
        if needed != stored.reader_column.type:
            made = sql.column(column.name, needed, exact=column.declared)
            comment = "" if stored.comment == UNTYPED_COMMENT else stored.comment
            changes.append(replace(stored, sql_type=made.sql_type, type=made.type, comment=comment))
    return changes


def _names_still_valid(table: Table, staged: Staged) -> bool:
    """Whether the reader, given this table, would have accepted the file and chosen the same column names.

    That holds if the file has no new columns. If it has some, it must share a column with the table, the schema must
    not be frozen, and no new name may be a loose match (`order_no` for `orderno`) for a column that the file lacks.
    """
    known, names = {column.name for column in table.data_columns}, {column.name for column in staged.columns}
    if not known or names <= known:
        return True
    renamed = set(map(loose_name, names - known)) & set(map(loose_name, known - names))
    return bool(names & known) and not staged.frozen and not renamed


def widened(old: ColumnType, column: Column, *, reader_saw_type: bool) -> ColumnType | None:
    """The type that holds both the table's values and the file's, or None if the file must be read again.

    - A column with no values yet, on either side, takes the other side's type.
    - Of two types of one kind, the wider wins.
    - A text column takes another type only in `text_conversion.py`, which has had its turn.
    - Otherwise a declared type wins, and a timestamp wins over a date.
    - Whole numbers become text if the reader allowed it, which needs `reader_saw_type`.
    """
    new = column.type
    if old.kind is Kind.UNTYPED or new.kind is Kind.UNTYPED:
        return new if old.kind is Kind.UNTYPED else old
    if old.kind is new.kind:
        return _wider_number(old, new) if new.kind is Kind.NUMBER else max(old, new, key=lambda held: held.scale)
    if old.kind is Kind.TEXT:
        return None
    if column.declared or (old.kind, new.kind) == (Kind.DATE, Kind.TIMESTAMP):
        return new
    if (old.kind, new.kind) == (Kind.TIMESTAMP, Kind.DATE):
        return old
    return new if reader_saw_type and new.kind is Kind.TEXT else None


def _wider_number(old: ColumnType, new: ColumnType) -> ColumnType:
    """The number type with enough digits for both types, before and after the decimal point, up to MAX_DIGITS.

    A column with MAX_DIGITS was created with room to spare, so its values are assumed to need only DEFAULT_DIGITS
    before the point. If they need more, `apply_schema` finds that out and blocks the change, so no digit is lost.
    """
    old_whole = old.precision - old.scale if old.precision < MAX_DIGITS else DEFAULT_DIGITS
    whole, scale = max(old_whole, new.precision - new.scale), max(old.scale, new.scale)
    if scale == old.scale and (whole == old_whole or old.precision == MAX_DIGITS):
        return old
    return ColumnType(Kind.NUMBER, min(whole + scale, MAX_DIGITS), scale)


def _check_mode_columns(sql: Dialect, table: Table, source: Source, staged: Staged, rules: LoadRules) -> Outcome | None:
    """The file's outcome if it, or the table, lacks a column that the mode depends on."""
    return (
        _check_merge_columns(staged, rules)
        or _check_order_by_type(table, staged, rules)
        or _check_lineage_column(sql, table, source, rules)
    )


def _check_merge_columns(staged: Staged, rules: LoadRules) -> Outcome | None:
    """A file that has rows must have the `key` and `order_by` columns."""
    for name in (*rules.key_columns, rules.order_by):
        if name and staged.parts and not find_column(name, (column.name for column in staged.columns)):
            columns = ", ".join(column.name for column in staged.columns[:20])
            return Outcome(
                FileStatus.REFUSED,
                reason=ReasonCode.MERGE_COLUMN_MISSING,
                cause=f'the file has no column "{name}" to merge by',
                fix=f"Correct key or order_by. Its columns are: {columns}.",
            )
    return None


def _check_order_by_type(table: Table, staged: Staged, rules: LoadRules) -> Outcome | None:
    """The `order_by` column may be text only if the user chose that, by declaring it or by creating the table."""
    if not rules.order_by or table.user_made:
        return None
    name = find_column(rules.order_by, (column.name for column in staged.columns))
    if not any(c.name == name and c.type.kind is Kind.TEXT and not c.declared for c in staged.columns):
        return None
    fix = "Declare its type under `columns:` (--column): a date with its format, or text if you want text order."
    if notation := reported_notations(staged.learned_hints).get(name or ""):
        fix = f"Its values can be read in two ways. Set {either_setting(notation.option)}."
    return Outcome(
        FileStatus.REFUSED,
        reason=ReasonCode.ORDER_BY_IS_TEXT,
        cause=f'"{name}" was read as text, where 9 comes after 10, so order_by cannot use it',
        fix=fix,
    )


def _check_lineage_column(sql: Dialect, table: Table, source: Source, rules: LoadRules) -> Outcome | None:
    """A load that replaces only some of a table's rows finds them by a lineage column, which a user's table may lack.

    `merge` and a forced `append` need `_load_id`. `replace-file`, a forced load with no mode and a withdrawal need
    `_source_file`.
    """
    if rules.mode == "replace" or (rules.appends and not (source.force or source.withdraws)):
        return None
    needed = LOAD_ID if rules.mode in ("merge", "append") and not source.withdraws else SOURCE_FILE
    if not table.columns or needed in table.columns:
        return None
    work = "reloading a file" if rules.appends else f"mode {rules.mode}"
    if source.withdraws:
        work = "removing a file's rows"
    return Outcome(
        FileStatus.WAITING,
        reason=ReasonCode.LINEAGE_COLUMN_MISSING,
        cause=f"{work} needs the column {needed}, and snowdock does not alter {table.name}, which it did not make",
        fix=f"Run: {sql.add_columns(table.name, [sql.column(needed, LINEAGE_TYPES[needed])])};",
    )
