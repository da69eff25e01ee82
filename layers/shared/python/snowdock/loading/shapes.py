"""What the reader is told of a table."""

from __future__ import annotations

import hashlib

from snowdock.columns import Memory, Shape
from snowdock.loading.model import TableName
from snowdock.loading.table import Table
from snowdock.loading.warehouse import Warehouse


def describe_shape(warehouse: Warehouse, table: TableName, memory: Memory) -> Shape:
    """Uses no warehouse time, which is why the caller must bring the table's memory."""
    return shape_of(warehouse.describe(table), memory)


def shape_of(table: Table, memory: Memory) -> Shape:
    return Shape(table.data_columns, table.contract, memory if table.columns else {})


def digest(shape: Shape) -> str:
    """Changes whenever the table's columns do."""
    columns = [(c.name, c.type.kind.value, c.type.precision, c.type.scale, c.required) for c in shape.columns]
    return hashlib.sha256(ascii((shape.contract, columns)).encode()).hexdigest()[:16]
