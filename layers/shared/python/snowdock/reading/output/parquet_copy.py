"""Runs DuckDB's COPY to Parquet with the settings that keep rows in order and memory bounded."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from snowdock.reading import limits
from snowdock.reading.engine import identifier, limit_write_backlog, literal, single_threaded
from snowdock.reading.grid import Grid

PARQUET_OPTIONS = "FORMAT parquet, COMPRESSION snappy, PARQUET_VERSION v1, WRITE_BLOOM_FILTER false"
_ROW_GROUP_ROWS, _ROW_GROUP_BYTES = 65_536, 32 * limits.MB
# A column with more distinct values seldom gains from a dictionary, and building one is slow.
_MAX_DICTIONARY_VALUES = 4096
# With this many columns, the parsing threads run far ahead of the ordered writer and fill the memory.
_SINGLE_THREAD_WIDTH = 400


def copy_to_parquet(
    grid: Grid,
    query: Callable[[str], str],
    column_count: int,
    path: Path,
    more_options: str = "",
    *,
    unchecked: bool = False,
) -> list[tuple[Any, ...]]:
    """Writes the result of `query` on the grid's rows. Returns a tuple for each file: its path, its row count, ..."""
    rows_in_group = max(2048, min(_ROW_GROUP_ROWS, _ROW_GROUP_BYTES // 2 // grid.row_bytes))
    options = (
        f"{PARQUET_OPTIONS}, ROW_GROUP_SIZE {rows_in_group}, ROW_GROUP_SIZE_BYTES {_ROW_GROUP_BYTES}, "
        f"DICTIONARY_SIZE_LIMIT {min(_MAX_DICTIONARY_VALUES, rows_in_group // 5)}, PRESERVE_ORDER true, "
        f"RETURN_STATS{more_options}"
    )
    limit_write_backlog(grid.context.db, column_count)
    with single_threaded(grid.context.db) if len(grid.fields) >= _SINGLE_THREAD_WIDTH else nullcontext():
        run = grid.query_unchecked if unchecked else grid.query
        return run(lambda rows: f"COPY ({query(rows)}) TO {literal(str(path))} ({options})")


def constant_columns(constants: Mapping[str, str]) -> list[str]:
    return [f"{literal(value)} AS {identifier(name)}" for name, value in constants.items()]
