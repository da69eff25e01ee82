"""Casts a grid's cells to their columns' types and writes them as Parquet, in one DuckDB COPY."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb

from snowdock.reading import duckdb_errors, limits
from snowdock.reading.engine import identifier
from snowdock.reading.grid import Grid
from snowdock.reading.output.parquet_copy import constant_columns, copy_to_parquet
from snowdock.reading.result import Part
from snowdock.reading.types.cast_plan import sql_type
from snowdock.reading.types.cell_sql import cells_of, with_casts
from snowdock.reading.types.output_columns import OutputColumn

PART_BYTES = 128 * limits.MB


def convert(
    grid: Grid,
    columns: Sequence[OutputColumn],
    constants: Mapping[str, str],
    folder: Path,
    searched: Sequence[OutputColumn],
) -> list[Part] | OutputColumn:
    """Returns the parts, or else the column in which a failed cast stopped the query.

    The failures in the `searched` columns are already known, so their rows are left out and do not stop the query.
    """
    cells, searched_names = cells_of(grid, columns), {column.name for column in searched}
    tests = [f"WHEN m{cell.index} IS NOT NULL THEN false" for cell in cells_of(grid, searched)]
    tests += [
        f"WHEN m{cell.index} IS NOT NULL THEN {duckdb_errors.stop_at_cast_failure(number)}"
        for number, cell in enumerate(cells)
        if cell.can_fail and cell.column.name not in searched_names
    ]
    keep_row = f"CASE {' '.join(tests)} ELSE true END" if tests else "true"
    selected = [_select(column, grid) for column in columns if not column.is_padding] + constant_columns(constants)

    def query(rows: str) -> str:
        # The grid may run the query again, so remove what an earlier attempt wrote.
        shutil.rmtree(folder, ignore_errors=True)
        return f"SELECT {', '.join(selected) or 'NULL'} FROM {with_casts(rows, cells)} WHERE {keep_row}"

    try:
        written = copy_to_parquet(grid, query, len(selected), folder, f", FILE_SIZE_BYTES {PART_BYTES}")
    except duckdb.InvalidInputException as error:
        if (number := duckdb_errors.failed_column(error)) is None:
            raise
        return cells[number].column
    parts = [Part(Path(path), rows) for path, rows, *_ in written if rows]
    return sorted(parts, key=lambda part: (len(part.path.name), part.path.name))


def _select(column: OutputColumn, grid: Grid) -> str:
    value = f"v{column.indexes[grid]}" if grid in column.indexes else f"NULL::{sql_type(column.plan.type)}"
    return f"{value} AS {identifier(column.name)}"
