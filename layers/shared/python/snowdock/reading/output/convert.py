"""The passes over a grid: one that writes its values as Parquet, and one that finds those which do not fit.

Each is a COPY of its own. DuckDB can feed two from one scan, but that may hang when it holds a thread back.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from snowdock.reading import limits
from snowdock.reading.engine import Connection, bound_backlog, exact_path, identifier, literal, single_threaded
from snowdock.reading.grid import MISFIT, Grid
from snowdock.reading.result import Part
from snowdock.reading.types.cast_plan import sql_type
from snowdock.reading.types.cell_sql import Cell
from snowdock.reading.types.infer import IN_DOUBT
from snowdock.reading.types.output_columns import Target

PART_BYTES = 128 * limits.MB
PARQUET = "FORMAT parquet, COMPRESSION snappy, PARQUET_VERSION v1, WRITE_BLOOM_FILTER false"
_ROW_GROUP_ROWS, _ROW_GROUP_BYTES = 65_536, 32 * limits.MB
_DICTIONARY_VALUES = 4096  # a column with more seldom gains from a dictionary, and filling one is slow
_MISFIT_TYPE = "STRUCT(unfit STRUCT(number INTEGER, text VARCHAR)[], text VARCHAR)"
_WIDE = 400  # with more columns, threads that keep rows in order run far ahead of the writer, and fill the memory


@dataclass(frozen=True)
class Misfit:
    position: int
    """Among the grid's rows, from 0."""
    values: dict[str, str]
    """Those that do not fit, by column."""
    text: str | None
    """The whole row, if the grid has no text of its own for it."""


@dataclass(frozen=True)
class Search:
    targets: Sequence[Target]
    rows: int
    """Of the whole grid."""
    _misfits: str
    _db: Connection

    def telling_values(self) -> dict[str, list[str]]:
        """Of each column's misfits: the least, the greatest, the longest, and one that settles an order or a mark."""
        values = f"SELECT unnest(unfit, recursive := true) FROM ({self._misfits})"
        decisive = f"CASE WHEN NOT regexp_full_match(trim(text), '{IN_DOUBT}') THEN text END"
        picks = f"min(text), max(text), arg_max(text, strlen(text)), min({decisive})"
        found = self._db.execute(f"SELECT number, {picks} FROM ({values}) GROUP BY ALL ORDER BY number").fetchall()
        return {self.targets[n].name: [text for text in texts if text is not None] for n, *texts in found}

    def first_misfits(self, most: int) -> list[Misfit]:
        return [
            Misfit(position, {self.targets[cell["number"]].name: cell["text"] for cell in unfit}, text)
            for position, unfit, text in self._db.execute(f"{self._misfits} LIMIT {most}").fetchall()
        ]


def checked(grid: Grid, targets: Sequence[Target]) -> list[Target]:
    """Those whose values may not fit."""
    return [cell.target for cell in _cells(grid, targets) if cell.can_misfit]


def convert(
    grid: Grid, targets: Sequence[Target], constants: Mapping[str, str], folder: Path, suspects: Sequence[Target]
) -> list[Part] | Target:
    """The parts, without the rows where a suspect's value does not fit. Or, if another's does not, that target."""
    cells, left_out = _cells(grid, targets), {target.name for target in suspects}
    tests = [f"WHEN m{cell.index} IS NOT NULL THEN false" for cell in _cells(grid, suspects)]
    tests += [
        f"WHEN m{cell.index} IS NOT NULL THEN error('{MISFIT} {n}')"
        for n, cell in enumerate(cells)
        if cell.can_misfit and cell.target.name not in left_out
    ]
    fits = f"CASE {' '.join(tests)} ELSE true END" if tests else "true"
    columns = [_column(target, grid) for target in targets if not target.is_padding] + constant_columns(constants)

    def query(rows: str) -> str:
        shutil.rmtree(folder, ignore_errors=True)
        return f"SELECT {', '.join(columns) or 'NULL'} FROM {_judged(rows, cells)} WHERE {fits}"

    try:
        written = _copy(grid, query, len(columns), folder, f", FILE_SIZE_BYTES {PART_BYTES}")
    except duckdb.InvalidInputException as error:
        if not (misfit := re.search(rf"{MISFIT} (\d+)", str(error)[:80])):
            raise
        return cells[int(misfit[1])].target
    parts = [Part(Path(path), rows) for path, rows, *_ in written if rows]
    return sorted(parts, key=lambda part: (len(part.path.name), part.path.name))


def search(
    grid: Grid, targets: Sequence[Target], suspects: Sequence[Target], path: Path, *, glance: bool = False
) -> Search:
    """Writes a row for each of the grid's, which is null unless a suspect's value does not fit.

    The file's row numbers then say where the misfits are. Numbering rows in the pass would leave it one thread.
    """
    cells, misfits = _cells(grid, targets), [f"m{target.indexes[grid]}" for target in suspects]
    faulty = f"coalesce({', '.join(misfits)}) IS NOT NULL"
    unfit = f"[{{number: n - 1, text: text}} FOR text, n IN [{', '.join(misfits)}] IF text IS NOT NULL]"
    text = "NULL::VARCHAR" if grid.has_row_text else "concat({})".format(", ',', ".join(c.as_sent for c in cells))
    # As one text, since a list that is null takes several times as long to write.
    misfit = f"CASE WHEN {faulty} THEN to_json({{unfit: {unfit}, text: {text}}})::VARCHAR END AS misfit"
    ((_, rows, *_),) = _copy(
        grid, lambda rows: f"SELECT {misfit} FROM {_judged(rows, _cells(grid, suspects))}", 1, path, glance=glance
    )
    found = (
        f"SELECT file_row_number, unnest(misfit::JSON::{_MISFIT_TYPE}) "
        f"FROM read_parquet({exact_path(path)}, hive_partitioning = false) WHERE misfit IS NOT NULL"
    )
    return Search(suspects, rows, found, grid.job.db)


def constant_columns(constants: Mapping[str, str]) -> list[str]:
    return [f"{literal(value)} AS {identifier(name)}" for name, value in constants.items()]


def _cells(grid: Grid, targets: Sequence[Target]) -> list[Cell]:
    return sorted((Cell(target, grid) for target in targets if grid in target.indexes), key=lambda cell: cell.index)


def _column(target: Target, grid: Grid) -> str:
    value = f"v{target.indexes[grid]}" if grid in target.indexes else f"NULL::{sql_type(target.plan.type)}"
    return f"{value} AS {identifier(target.name)}"


def _judged(rows: str, cells: Sequence[Cell]) -> str:
    """The rows, with each cell's value as `v0`, `v1`, ... and its misfit as `m0`, `m1`, ..."""
    casts, values = [cell.cast for cell in cells if cell.cast], [cell.value for cell in cells]
    for step in (casts, values, [cell.misfit for cell in cells if cell.can_misfit]):
        rows = f"(SELECT {', '.join(['*', *step])} FROM {rows})"
    return rows


def _copy(
    grid: Grid, query: Callable[[str], str], columns: int, path: Path, more: str = "", *, glance: bool = False
) -> list[tuple[Any, ...]]:
    """Writes the rows in order, and gives each file's name and count."""
    rows_in_group = max(2048, min(_ROW_GROUP_ROWS, _ROW_GROUP_BYTES // 2 // grid.row_bytes))
    options = (
        f"{PARQUET}, ROW_GROUP_SIZE {rows_in_group}, ROW_GROUP_SIZE_BYTES {_ROW_GROUP_BYTES}, "
        f"DICTIONARY_SIZE_LIMIT {min(_DICTIONARY_VALUES, rows_in_group // 5)}, PRESERVE_ORDER true, RETURN_STATS{more}"
    )
    bound_backlog(grid.job.db, columns)
    with single_threaded(grid.job.db) if len(grid.fields) >= _WIDE else nullcontext():
        run = grid.glance if glance else grid.query
        return run(lambda rows: f"COPY ({query(rows)}) TO {literal(str(path))} ({options})")
