"""One pass over a grid: the rows whose values all fit go to Parquet, and what does not fit to a file beside them."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from snowdock.reading import limits
from snowdock.reading.engine import Connection, exact_path, identifier, literal, single_threaded
from snowdock.reading.result import Part
from snowdock.reading.tables.grid import Grid
from snowdock.reading.values.cells import Cell
from snowdock.reading.values.infer import IN_DOUBT
from snowdock.reading.values.plan import sql_type
from snowdock.reading.values.targets import Target

PART_BYTES = 128 * limits.MB
PARQUET = "FORMAT parquet, COMPRESSION snappy, PARQUET_VERSION v1, WRITE_BLOOM_FILTER false"
_ROW_GROUP_ROWS, _ROW_GROUP_BYTES = 65_536, 16 * limits.MB
_DICTIONARY_VALUES = 4096  # a column with more seldom gains from a dictionary, and filling one is slow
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
class Converted:
    parts: list[Part]
    rows: int
    """With those that do not fit."""
    checked: list[Target]
    _misfits: str | None
    """A query of the rows that do not fit, if there are any."""
    _db: Connection

    def telling_values(self) -> dict[str, list[str]]:
        """Of each column's misfits: the least, the greatest, the longest, and one that settles an order or a mark."""
        if not self._misfits:
            return {}
        values = f"SELECT unnest(unfit, recursive := true) FROM ({self._misfits})"
        decisive = f"CASE WHEN NOT regexp_full_match(trim(text), '{IN_DOUBT}') THEN text END"
        picks = f"min(text), max(text), arg_max(text, strlen(text)), min({decisive})"
        found = self._db.execute(f"SELECT number, {picks} FROM ({values}) GROUP BY ALL ORDER BY number").fetchall()
        return {self.checked[n].name: [text for text in texts if text is not None] for n, *texts in found}

    def first_misfits(self, most: int) -> list[Misfit]:
        found = self._db.execute(f"{self._misfits} LIMIT {most}").fetchall() if self._misfits else []
        return [
            Misfit(position, {self.checked[cell["number"]].name: cell["text"] for cell in unfit}, text)
            for position, unfit, text in found
        ]


def convert(grid: Grid, targets: Sequence[Target], constants: Mapping[str, str], folder: Path) -> Converted:
    """Makes the folder, and writes only there."""
    cells = sorted((Cell(target, grid) for target in targets if grid in target.indexes), key=lambda cell: cell.index)
    checked = [cell for cell in cells if cell.can_misfit]
    columns = [_column(target, grid) for target in targets if not target.is_padding] + constant_columns(constants)
    rows_in_group = max(2048, min(_ROW_GROUP_ROWS, _ROW_GROUP_BYTES // grid.row_bytes))
    # Both files keep the rows' order, and the second has a row for each, so its row numbers are the grid's.
    layout = f"{PARQUET}, PRESERVE_ORDER true, ROW_GROUP_SIZE {rows_in_group}"
    good, bad, db = folder / "parts", folder / "misfits", grid.job.db

    def statement(rows: str) -> str:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        # DuckDB streams the rows to both files at once, so memory stays flat.
        return (
            f"WITH judged AS MATERIALIZED ({_judged(rows, cells, checked, grid)}), "
            f"good AS (COPY (SELECT {', '.join(columns) or 'NULL'} FROM judged WHERE unfit IS NULL) "
            f"TO {literal(str(good))} ({layout}, FILE_SIZE_BYTES {PART_BYTES}, "
            f"DICTIONARY_SIZE_LIMIT {min(_DICTIONARY_VALUES, rows_in_group // 5)})), "
            f"bad AS (COPY (SELECT unfit, text FROM judged) TO {literal(str(bad))} "
            f"({layout}, DICTIONARY_SIZE_LIMIT 0)) FROM good, bad"
        )

    with single_threaded(db) if len(cells) >= _WIDE else nullcontext():
        ((fitting, rows),) = grid.query(statement)
    listed = f"read_parquet({exact_path(bad)}, hive_partitioning = false)"
    misfits = f"SELECT file_row_number, unfit, text FROM {listed} WHERE unfit IS NOT NULL" if fitting < rows else None
    return Converted(_parts(good, db) if fitting else [], rows, [cell.target for cell in checked], misfits, db)


def constant_columns(constants: Mapping[str, str]) -> list[str]:
    return [f"{literal(value)} AS {identifier(name)}" for name, value in constants.items()]


def _column(target: Target, grid: Grid) -> str:
    value = f"v{target.indexes[grid]}" if grid in target.indexes else f"NULL::{sql_type(target.plan.type)}"
    return f"{value} AS {identifier(target.name)}"


def _judged(rows: str, cells: Sequence[Cell], checked: Sequence[Cell], grid: Grid) -> str:
    """Each row's values; and, only for a row with misfits, their list `unfit` and the row's `text`."""
    # One flat CASE, as a long chain of ORs would nest too deeply.
    tests = "".join(f" WHEN m{cell.index} IS NOT NULL THEN true" for cell in checked)
    casts, values, misfits = [c.cast for c in cells if c.cast], [c.value for c in cells], [c.misfit for c in checked]
    for step in (casts, values, misfits, [f"CASE WHEN false THEN false{tests} END AS faulty"]):
        rows = f"(SELECT {', '.join(['*', *step])} FROM {rows})"
    texts = f"[{', '.join(f'm{cell.index}' for cell in checked)}]::VARCHAR[]"
    unfit = f"[{{number: n - 1, text: text}} FOR text, n IN {texts} IF text IS NOT NULL]"
    joined = "NULL" if grid.has_row_text else "concat({})".format(", ',', ".join(cell.as_sent for cell in cells))
    return (
        f"SELECT {', '.join(f'v{cell.index}' for cell in cells)}, CASE WHEN faulty THEN {unfit} END AS unfit, "
        f"CASE WHEN faulty THEN {joined}::VARCHAR END AS text FROM {rows}"
    )


def _parts(folder: Path, db: Connection) -> list[Part]:
    paths = sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name))
    counts = (
        db.execute(f"SELECT num_rows FROM parquet_file_metadata({exact_path(path)})").fetchall() for path in paths
    )
    return [Part(path, rows) for path, ((rows,),) in zip(paths, counts, strict=True) if rows]
