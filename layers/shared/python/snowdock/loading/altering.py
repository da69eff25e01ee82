"""Makes a table what a batch needs. DDL commits by itself, so all of it comes before the load's transaction."""

from __future__ import annotations

from snowdock.columns import Kind
from snowdock.loading.dialect import Dialect
from snowdock.loading.model import Outcome, Status
from snowdock.loading.table import StoredColumn, Table
from snowdock.loading.warehouse import BadData, ChangeBlocked, Warehouse

FAMILIES = ({Kind.NUMBER, Kind.FLOAT}, {Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT})


def alter(warehouse: Warehouse, table: Table, wanted: Table) -> dict[StoredColumn, Outcome]:
    """Makes all of the changes, or none and returns those that a person must make."""
    if not table.columns:
        if wanted.columns:
            warehouse.execute(warehouse.sql.create_table(wanted))
        return {}
    added = [column for name, column in wanted.columns.items() if name not in table.columns]
    retyped = [column for name, column in wanted.columns.items() if table.columns.get(name, column) != column]
    if lossy := [column for column in retyped if _would_lose_values(warehouse, table, column)]:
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
            Status.WAITING,
            cause=f'column "{column.name}" of {table.name} must become {column.type}, but {obstacle}',
            fix=obstacle.fix,
        )
        for column in obstacle.columns
    }


def _would_lose_values(warehouse: Warehouse, table: Table, new: StoredColumn) -> bool:
    old = table.columns[new.name]
    kinds = {old.type.kind, new.type.kind}
    if len(kinds) > 1 and Kind.TEXT not in kinds and not any(kinds <= family for family in FAMILIES):
        return True
    try:
        return bool(warehouse.execute(changed_value(warehouse.sql, table, old, new)))
    except BadData:
        return True


def changed_value(sql: Dialect, table: Table, old: StoredColumn, new: StoredColumn) -> str:
    """A query for any value that the new type would round or cut, which both warehouses do silently."""
    value = sql.quote(old.stored_name)
    if (old.type.kind, new.type.kind) == (Kind.TEXT, Kind.NUMBER):
        # 1.5 coming back as 1.50 is no loss.
        fraction = f"LENGTH(RTRIM(SPLIT_PART({value}, '.', 2), '0'))"
        changed = f"{fraction} > {new.type.scale} OR {value} ILIKE '%e%' OR {value}::{new.sql_type} IS NULL"
    else:
        changed = f"{value}::{new.sql_type}::{old.sql_type.partition(' COLLATE')[0]} <> {value}"
    return f"SELECT 1 AS found FROM {sql.table(table.name)} WHERE {value} IS NOT NULL AND ({changed}) LIMIT 1"


def change_notices(table: Table, before: dict[str, str]) -> dict[str, str]:
    """What a person should hear, by column, given the types at the last load."""
    notices = {}
    for column in table.data_columns if before and not table.contract else ():
        was = before.get(column.name)
        if was is None:
            notices[column.name] = f'Column "{column.name}" was added to {table.name}.'
        elif was not in (str(column.type), Kind.UNTYPED):
            notices[column.name] = f'Column "{column.name}" of {table.name} changed from {was} to {column.type}.'
    return notices
