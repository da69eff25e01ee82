"""Finds the values in a grid that do not fit their columns' types.

This is a separate COPY from the conversion. DuckDB could feed both from one scan, but that can hang when it pauses a
thread to limit memory.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from snowdock.reading.engine import Connection, exact_path
from snowdock.reading.grid import Grid
from snowdock.reading.output.parquet_copy import copy_to_parquet
from snowdock.reading.types.cell_sql import cells_of, with_casts
from snowdock.reading.types.infer import AMBIGUOUS
from snowdock.reading.types.output_columns import OutputColumn

_FAILURE_TYPE = "STRUCT(unfit STRUCT(number INTEGER, text VARCHAR)[], text VARCHAR)"


@dataclass(frozen=True)
class CastFailure:
    """A row in which at least one value does not fit."""

    position: int
    """Its 0-based position among the grid's rows."""
    values: dict[str, str]
    """The values that do not fit, by column name."""
    text: str | None
    """The row's cells joined by commas. None if the grid can give the row's original text."""


@dataclass(frozen=True)
class FailureSearch:
    """The result of searching some columns for cast failures. It stays on disk until it is queried."""

    columns: Sequence[OutputColumn]
    row_count: int
    """The number of rows in the whole grid."""
    _failures_sql: str
    _db: Connection

    def sample_values(self) -> dict[str, list[str]]:
        """For each column, the few failed values that are most likely to change its cast plan.

        They are the smallest, the largest, the longest, and one whose date order or decimal mark is not ambiguous.
        """
        values = f"SELECT unnest(unfit, recursive := true) FROM ({self._failures_sql})"
        unambiguous = f"CASE WHEN NOT regexp_full_match(trim(text), '{AMBIGUOUS}') THEN text END"
        picks = f"min(text), max(text), arg_max(text, strlen(text)), min({unambiguous})"
        found = self._db.execute(f"SELECT number, {picks} FROM ({values}) GROUP BY ALL ORDER BY number").fetchall()
        return {self.columns[n].name: [text for text in texts if text is not None] for n, *texts in found}

    def first_failures(self, limit: int) -> list[CastFailure]:
        return [
            CastFailure(position, {self.columns[cell["number"]].name: cell["text"] for cell in unfit}, text)
            for position, unfit, text in self._db.execute(f"{self._failures_sql} LIMIT {limit}").fetchall()
        ]


def columns_that_can_fail(grid: Grid, columns: Sequence[OutputColumn]) -> list[OutputColumn]:
    return [cell.column for cell in cells_of(grid, columns) if cell.can_fail]


def search_for_failures(
    grid: Grid,
    columns: Sequence[OutputColumn],
    searched: Sequence[OutputColumn],
    path: Path,
    *,
    unchecked: bool = False,
) -> FailureSearch:
    """Writes a Parquet file with a row for each row of the grid, which is null unless a `searched` column fails there.

    That file's row numbers then give the failures' positions. Numbering rows in the query would limit it to one thread.
    """
    cells, failed_values = cells_of(grid, columns), ", ".join(f"m{column.indexes[grid]}" for column in searched)
    any_failed = f"coalesce({failed_values}) IS NOT NULL"
    unfit = f"[{{number: n - 1, text: text}} FOR text, n IN [{failed_values}] IF text IS NOT NULL]"
    text = "NULL::VARCHAR" if grid.has_row_text else "concat({})".format(", ',', ".join(c.as_sent for c in cells))
    # Written as JSON text, because a null list takes several times as long to write as a null string.
    failure = f"CASE WHEN {any_failed} THEN to_json({{unfit: {unfit}, text: {text}}})::VARCHAR END AS failure"

    def query(rows: str) -> str:
        return f"SELECT {failure} FROM {with_casts(rows, cells_of(grid, searched))}"

    ((_, row_count, *_),) = copy_to_parquet(grid, query, 1, path, unchecked=unchecked)
    failures_sql = (
        f"SELECT file_row_number, unnest(failure::JSON::{_FAILURE_TYPE}) "
        f"FROM read_parquet({exact_path(path)}, hive_partitioning = false) WHERE failure IS NOT NULL"
    )
    return FailureSearch(searched, row_count, failures_sql, grid.context.db)
