"""One pass over a grid: the rows whose values all fit go to Parquet, and what does not fit to files beside them."""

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
    _folder: Path
    _db: Connection

    def telling_values(self) -> dict[str, list[str]]:
        """Of each column's misfits: the least, the greatest, the longest, and one that settles an order or a mark."""
        if not self._left_out:
            return {}
        values = f"SELECT unnest(unfit, recursive := true) FROM {self._read('misfits')}"
        decisive = f"CASE WHEN NOT regexp_full_match(trim(text), '{IN_DOUBT}') THEN text END"
        picks = f"min(text), max(text), arg_max(text, strlen(text)), min({decisive})"
        found = self._db.execute(f"SELECT number, {picks} FROM ({values}) GROUP BY ALL ORDER BY number").fetchall()
        return {self.checked[n].name: [text for text in texts if text is not None] for n, *texts in found}

    def first_misfits(self, most: int) -> list[Misfit]:
        if not (count := min(most, self._left_out)):
            return []
        faulty = f"SELECT file_row_number FROM {self._read('verdicts')} WHERE faulty LIMIT {count}"
        positions = self._db.execute(faulty).fetchall()
        found = self._db.execute(f"SELECT unfit, text FROM {self._read('misfits')} LIMIT {count}").fetchall()
        assert len(positions) == len(found) == count, "a row is neither in a part nor among the misfits"
        return [
            Misfit(position, {self.checked[cell["number"]].name: cell["text"] for cell in unfit}, text)
            for (position,), (unfit, text) in zip(positions, found, strict=True)
        ]

    @property
    def _left_out(self) -> int:
        return self.rows - sum(part.rows for part in self.parts)

    def _read(self, name: str) -> str:
        return f"read_parquet({exact_path(self._folder / name)}, hive_partitioning = false)"


def convert(grid: Grid, targets: Sequence[Target], constants: Mapping[str, str], folder: Path) -> Converted:
    """Makes the folder, and writes only there."""
    cells = sorted((Cell(target, grid) for target in targets if grid in target.indexes), key=lambda cell: cell.index)
    checked = [cell for cell in cells if cell.can_misfit]
    columns = [_column(target, grid) for target in targets if not target.is_padding] + constant_columns(constants)
    rows_in_group = max(2048, min(_ROW_GROUP_ROWS, _ROW_GROUP_BYTES // grid.row_bytes))
    dictionary = min(_DICTIONARY_VALUES, rows_in_group // 5)
    options = f"{PARQUET}, PRESERVE_ORDER true, ROW_GROUP_SIZE {rows_in_group}, DICTIONARY_SIZE_LIMIT {dictionary}"

    def copy(name: str, query: str, more: str = "") -> str:
        return f"{name} AS (COPY ({query}) TO {literal(str(folder / name))} ({options}{more}))"

    # DuckDB streams the rows to all three at once, so memory stays flat. Row numbers in the pass itself would leave
    # it one thread, so `verdicts` has a row for each, and its own row numbers say where the misfits are.
    good = f"SELECT {', '.join(columns) or 'NULL'} FROM judged WHERE NOT faulty"
    copies = (
        copy("parts", good, f", FILE_SIZE_BYTES {PART_BYTES}"),
        copy("misfits", "SELECT unfit, text FROM judged WHERE faulty"),
        copy("verdicts", "SELECT faulty FROM judged"),
    )

    def statement(rows: str) -> str:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        judged = _judged(rows, cells, checked, grid)
        return f"WITH judged AS MATERIALIZED ({judged}), {', '.join(copies)} FROM parts, verdicts"

    db = grid.job.db
    with single_threaded(db) if len(cells) >= _WIDE else nullcontext():
        ((fitting, rows),) = grid.query(statement)
    parts = _parts(folder / "parts", db) if fitting else []
    return Converted(parts, rows, [cell.target for cell in checked], folder, db)


def constant_columns(constants: Mapping[str, str]) -> list[str]:
    return [f"{literal(value)} AS {identifier(name)}" for name, value in constants.items()]


def _column(target: Target, grid: Grid) -> str:
    value = f"v{target.indexes[grid]}" if grid in target.indexes else f"NULL::{sql_type(target.plan.type)}"
    return f"{value} AS {identifier(target.name)}"


def _judged(rows: str, cells: Sequence[Cell], checked: Sequence[Cell], grid: Grid) -> str:
    """Each row's values and whether it is `faulty`; if so, also its misfits as the list `unfit`, and its `text`."""
    # One flat CASE, as a long chain of ORs would nest too deeply.
    tests = "".join(f" WHEN m{cell.index} IS NOT NULL THEN true" for cell in checked)
    casts, values, misfits = [c.cast for c in cells if c.cast], [c.value for c in cells], [c.misfit for c in checked]
    for step in (casts, values, misfits, [f"CASE WHEN false THEN false{tests} ELSE false END AS faulty"]):
        rows = f"(SELECT {', '.join(['*', *step])} FROM {rows})"
    texts = f"[{', '.join(f'm{cell.index}' for cell in checked)}]::VARCHAR[]"
    unfit = f"[{{number: n - 1, text: text}} FOR text, n IN {texts} IF text IS NOT NULL]"
    joined = "NULL" if grid.has_row_text else "concat({})".format(", ',', ".join(cell.as_sent for cell in cells))
    return (
        f"SELECT {', '.join(f'v{cell.index}' for cell in cells)}, faulty, CASE WHEN faulty THEN {unfit} END AS unfit, "
        f"CASE WHEN faulty THEN {joined}::VARCHAR END AS text FROM {rows}"
    )


def _parts(folder: Path, db: Connection) -> list[Part]:
    paths = sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name))
    counts = (
        db.execute(f"SELECT num_rows FROM parquet_file_metadata({exact_path(path)})").fetchall() for path in paths
    )
    return [Part(path, rows) for path, ((rows,),) in zip(paths, counts, strict=True) if rows]
