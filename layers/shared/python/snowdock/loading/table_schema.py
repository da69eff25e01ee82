"""Describes a table to the reader."""

from __future__ import annotations

import hashlib

from snowdock.columns import LearnedHints, TableSchema
from snowdock.loading.model import TableName
from snowdock.loading.table import Table
from snowdock.loading.warehouse import Warehouse
from snowdock.reading.types.cast_plan import HELD_AS_NANOSECONDS


def describe_schema(warehouse: Warehouse, table: TableName, learned_hints: LearnedHints) -> TableSchema:
    """Uses no warehouse time. The caller supplies the learned hints, because querying the audit for them would."""
    return schema_of(warehouse.describe(table), learned_hints)


def schema_of(table: Table, learned_hints: LearnedHints) -> TableSchema:
    hints = {**table.converted_notations, **learned_hints} if table.columns else {}
    hints |= {HELD_AS_NANOSECONDS + name: "yes" for name, c in table.columns.items() if c.sql_type == "TIMESTAMP_NS"}
    return TableSchema(table.data_columns, table.user_made, hints, load_follows=True)


def schema_digest(table_schema: TableSchema) -> str:
    """Changes whenever the table's columns do."""
    columns = [(c.name, c.type.kind.value, c.type.precision, c.type.scale, c.required) for c in table_schema.columns]
    return hashlib.sha256(ascii((table_schema.user_made, columns)).encode()).hexdigest()[:16]
