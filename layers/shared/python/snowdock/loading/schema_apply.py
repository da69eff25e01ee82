"""Makes a table what a batch needs. DDL commits by itself, so all of it comes before the load's transaction."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from snowdock.columns import Kind
from snowdock.loading.dialect import Dialect
from snowdock.loading.model import FileStatus, Outcome, ReasonCode
from snowdock.loading.table import StoredColumn, Table
from snowdock.loading.warehouse import BadData, ChangeBlocked, Warehouse

MAX_NOTICES = 10
MAX_CHECKED = 100  # columns in one query
FAMILIES = ({Kind.NUMBER, Kind.FLOAT}, {Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMP_TZ})


def alter(warehouse: Warehouse, table: Table, wanted: Table) -> dict[StoredColumn, Outcome]:
    """Makes all of the changes, or none and returns those that a person must make."""
    if not table.columns:
        if wanted.columns:
            warehouse.execute(warehouse.sql.create_table(wanted))
        return {}
    added = [column for name, column in wanted.columns.items() if name not in table.columns]
    retyped = [column for name, column in wanted.columns.items() if table.columns.get(name, column) != column]
    impossible = [column for column in retyped if not _can_cast(table.columns[column.name], column)]
    if lossy := impossible or _lossy(warehouse, table, retyped):
        obstacle = ChangeBlocked(
            "some of the values that it holds would not come through unchanged",
            "Convert or correct those rows yourself, or declare a type that holds both them and this file.",
            lossy,
        )
        return _waiting(table, obstacle)
    try:
        if retyped:
            warehouse.retype(table, retyped)
    except ChangeBlocked as obstacle:
        return _waiting(table, obstacle)
    if added:
        warehouse.execute(warehouse.sql.add_columns(table.name, added))
    return {}


def _waiting(table: Table, obstacle: ChangeBlocked) -> dict[StoredColumn, Outcome]:
    return {
        column: Outcome(
            FileStatus.WAITING,
            reason=ReasonCode.COLUMN_CHANGE_BLOCKED,
            cause=f'column "{column.name}" of {table.name} must become {column.type}, but {obstacle}',
            fix=obstacle.fix,
        )
        for column in obstacle.columns
    }


def _lossy(warehouse: Warehouse, table: Table, columns: Sequence[StoredColumn]) -> list[StoredColumn]:
    """The columns with a value that the new type would round or cut, which both warehouses do silently."""
    if not columns or (len(columns) <= MAX_CHECKED and not _would_lose_values(warehouse, table, columns)):
        return []
    if len(columns) == 1:
        return list(columns)
    half = len(columns) // 2
    return _lossy(warehouse, table, columns[:half]) + _lossy(warehouse, table, columns[half:])


def _would_lose_values(warehouse: Warehouse, table: Table, columns: Sequence[StoredColumn]) -> bool:
    changed = " OR ".join(_changes_value(warehouse.sql, table.columns[new.name], new) for new in columns)
    try:
        return bool(warehouse.execute(f"SELECT 1 FROM {warehouse.sql.table(table.name)} WHERE {changed} LIMIT 1"))
    except BadData:
        return True


def _changes_value(sql: Dialect, old: StoredColumn, new: StoredColumn) -> str:
    value = sql.quote(old.stored_name)
    if (old.type.kind, new.type.kind) == (Kind.TEXT, Kind.NUMBER):
        # 1.5 coming back as 1.50 is no loss.
        fraction = f"LENGTH(RTRIM(SPLIT_PART({value}, '.', 2), '0'))"
        converts = f"({value} IS NULL) = ({value}::{new.sql_type} IS NULL)"
        return f"({fraction} > {new.type.scale} OR {value} ILIKE '%e%' OR NOT ({converts}))"
    return f"{value}::{new.sql_type}::{old.sql_type.partition(' COLLATE')[0]} <> {value}"


def _can_cast(old: StoredColumn, new: StoredColumn) -> bool:
    kinds = {old.type.kind, new.type.kind}
    return len(kinds) == 1 or Kind.TEXT in kinds or any(kinds <= family for family in FAMILIES)


def change_notices(table: Table, before: dict[str, str]) -> dict[str, str]:
    """What a person should hear, by column, given the types at the last load."""
    notices = {}
    for column in table.data_columns if before and not table.user_made else ():
        was = before.get(column.name)
        if was is None:
            notices[column.name] = f'Column "{column.name}" was added to {table.name}.'
        elif was not in (str(column.type), Kind.UNTYPED):
            notices[column.name] = f'Column "{column.name}" of {table.name} changed from {was} to {column.type}.'
    shown = dict(islice(notices.items(), MAX_NOTICES))
    if rest := list(notices)[MAX_NOTICES:]:
        shown[rest[0]] = f"{len(rest):,} more of the columns of {table.name} are new or changed."
    return shown
