"""Creates or alters a table to match a schema plan. DDL commits by itself, so it runs before the load's transaction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from snowdock.columns import ColumnType, Kind, LearnedHints
from snowdock.errors import SetupFault
from snowdock.loading.dialect import Dialect
from snowdock.loading.model import FileStatus, Outcome, ReasonCode
from snowdock.loading.table import StoredColumn, Table
from snowdock.loading.warehouse import BadData, ChangeBlocked, Overtaken, TableLock, Warehouse
from snowdock.reading import hint_keys
from snowdock.reading.types.notation import WORDS

MAX_NOTICES = 10
MAX_COLUMNS_PER_CHECK = 100
CASTABLE_KINDS = ({Kind.NUMBER, Kind.FLOAT}, {Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMP_TZ})
"""The kinds in each set can be cast to one another. Any kind can also be cast to and from text."""


def apply_schema(warehouse: Warehouse, table: Table, wanted: Table, lock: TableLock) -> dict[StoredColumn, Outcome]:
    """Changes `table` into `wanted`, and returns an empty dict.

    If some change needs a person, it changes nothing, and returns a WAITING outcome for each such column.
    Raises Overtaken if another writer has created or changed the table.
    """
    if wanted == table:
        return {}
    if not table.columns:
        _create(warehouse, wanted)
        return {}
    with holding_unchanged(warehouse, table, lock):
        return _alter(warehouse, table, wanted)


@contextmanager
def holding_unchanged(warehouse: Warehouse, table: Table, lock: TableLock) -> Iterator[None]:
    """Holds the lock for DDL. Raises Overtaken if the table's columns are no longer these."""
    # Without the lock, a rebuild would lose the rows that another writer has yet to commit, or its new columns.
    with lock.held_for_ddl():
        # A writer that died just after its own change has left no trace in the lock.
        if _types(warehouse.describe(table.name)) != _types(table):
            raise Overtaken
        yield


def _types(table: Table) -> dict[str, ColumnType]:
    return {name: column.reader_column.type for name, column in table.columns.items()}


def _create(warehouse: Warehouse, table: Table) -> None:
    try:
        warehouse.execute(warehouse.sql.create_table(table))
    except SetupFault as error:
        if warehouse.describe(table.name).columns:
            raise Overtaken from error
        raise


def _alter(warehouse: Warehouse, table: Table, wanted: Table) -> dict[StoredColumn, Outcome]:
    added = [column for name, column in wanted.columns.items() if name not in table.columns]
    retyped = [column for name, column in wanted.columns.items() if table.columns.get(name, column) != column]
    impossible = [column for column in retyped if not _can_cast(table.columns[column.name], column)]
    if lossy := impossible or _lossy_columns(warehouse, table, retyped):
        blocked = ChangeBlocked(
            "some of the values that it holds would not come through unchanged",
            "Convert or correct those rows yourself, or declare a type that holds both them and this file.",
            lossy,
        )
        return _waiting_outcomes(table, blocked)
    try:
        if retyped:
            warehouse.retype(
                table, retyped, {new.name: _cast(warehouse.sql, table.columns[new.name], new) for new in retyped}
            )
    except ChangeBlocked as blocked:
        return _waiting_outcomes(table, blocked)
    if added:
        warehouse.execute(warehouse.sql.add_columns(table.name, added))
    return {}


def _cast(sql: Dialect, old: StoredColumn, new: StoredColumn) -> str:
    value = f"{sql.quote(old.stored_name)}::{new.sql_type}"
    if old.type.kind is Kind.NUMBER and old.type.scale and new.type.kind is Kind.TEXT:
        # The zeros that fill the column's scale were never sent.
        return f"RTRIM(RTRIM({value}, '0'), '.')"
    return value


def _waiting_outcomes(table: Table, blocked: ChangeBlocked) -> dict[StoredColumn, Outcome]:
    return {column: waiting_outcome(table, column, blocked) for column in blocked.columns}


def waiting_outcome(table: Table, column: StoredColumn, blocked: ChangeBlocked) -> Outcome:
    return Outcome(
        FileStatus.WAITING,
        reason=ReasonCode.COLUMN_CHANGE_BLOCKED,
        cause=f'column "{column.name}" of {table.name} must become {column.type}, but {blocked}',
        fix=blocked.fix,
    )


def _lossy_columns(warehouse: Warehouse, table: Table, columns: Sequence[StoredColumn]) -> list[StoredColumn]:
    """The columns with a value that the new type would round or truncate, which both warehouses do silently.

    One query checks many columns. If it finds such a value, each half of the columns is checked again.
    """
    if not columns or (len(columns) <= MAX_COLUMNS_PER_CHECK and not _would_lose_values(warehouse, table, columns)):
        return []
    if len(columns) == 1:
        return list(columns)
    half = len(columns) // 2
    return _lossy_columns(warehouse, table, columns[:half]) + _lossy_columns(warehouse, table, columns[half:])


def _would_lose_values(warehouse: Warehouse, table: Table, columns: Sequence[StoredColumn]) -> bool:
    changed = " OR ".join(_changes_value(warehouse.sql, table.columns[new.name], new) for new in columns)
    try:
        return bool(warehouse.execute(f"SELECT 1 FROM {warehouse.sql.table(table.name)} WHERE {changed} LIMIT 1"))
    except BadData:
        return True


def _changes_value(sql: Dialect, old: StoredColumn, new: StoredColumn) -> str:
    """An SQL condition that is true for a row whose value would not survive the change of type."""
    value = sql.quote(old.stored_name)
    return f"{value}::{new.sql_type}::{old.sql_type.partition(' COLLATE')[0]} <> {value}"


def _can_cast(old: StoredColumn, new: StoredColumn) -> bool:
    kinds = {old.type.kind, new.type.kind}
    return len(kinds) == 1 or Kind.TEXT in kinds or any(kinds <= family for family in CASTABLE_KINDS)


def change_notices(table: Table, before: dict[str, str], learned: LearnedHints) -> dict[str, str]:
    """By column, a notice of each one that was added or changed since the last load, whose types are `before`."""
    if not before or table.user_made:
        return {}
    notices = {}
    for column in table.data_columns:
        was = before.get(column.name)
        if was is None:
            notices[column.name] = f'Column "{column.name}" was added to {table.name}.'
        elif was not in (str(column.type), Kind.UNTYPED):
            change = f'Column "{column.name}" of {table.name} changed from {was} to {column.type}.'
            notices[column.name] = change + _effect_on_rows(was, table.columns[column.name], learned)
    shown = dict(islice(notices.items(), MAX_NOTICES))
    if rest := list(notices)[MAX_NOTICES:]:
        shown[rest[0]] = f"{len(rest):,} more of the columns of {table.name} are new or changed."
    return shown


def _effect_on_rows(was: str, column: StoredColumn, learned: LearnedHints) -> str:
    was_text, is_text = was.startswith(Kind.TEXT), column.type.kind is Kind.TEXT
    if was_text and not is_text:
        notation = f", with {WORDS[column.converted_with]}" if column.converted_with else ""
        return f" Its earlier rows were converted too{notation}."
    had_plain_digits = was.endswith(",0)") and learned.get(hint_keys.digits(column.name)) != "other"
    if is_text and not was_text and not had_plain_digits:
        return " Its earlier values may not be written as they were sent: for that, force their files to load again."
    return ""
