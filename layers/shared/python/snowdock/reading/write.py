"""Stage 5: converts every value and writes Parquet in one pass, and goes round again if a value disproves a plan."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import duckdb

from snowdock.errors import Refused
from snowdock.reading import limits
from snowdock.reading.engine import identifier, literal, printable, single_threaded
from snowdock.reading.job import BadRow, Job
from snowdock.reading.result import Part
from snowdock.reading.tables.grid import MISFIT, Grid
from snowdock.reading.values.cells import Cell
from snowdock.reading.values.infer import IN_DOUBT, explain
from snowdock.reading.values.targets import Target, check_against_table

PART_BYTES = 128 * limits.MB
_ROW_GROUP_ROWS, _ROW_GROUP_BYTES = 122_880, 16 * limits.MB
PARQUET = "FORMAT parquet, COMPRESSION snappy, PARQUET_VERSION v1, WRITE_BLOOM_FILTER false"
_DICTIONARY_VALUES = 4096  # a column with more seldom gains from a dictionary, and filling one is slow
_WIDE = 400  # with more columns, threads that keep rows in order run far ahead of the writer, and fill the memory
_MOST_ROW_TEXT = 100_000


@contextmanager
def within(member: str) -> Iterator[None]:
    """Makes a refusal say which of an archive's members it is about."""
    try:
        yield
    except Refused as refusal:
        if not member:
            raise
        cause = f"{refusal.cause} (in {printable(member)[:200]!r})"
        raise Refused(cause, fix=refusal.fix, line=refusal.line, column=refusal.column) from refusal


class Writer:
    def __init__(
        self, grids: Sequence[Grid], targets: Sequence[Target], constants: Mapping[str, str], job: Job
    ) -> None:
        self.grids, self.targets, self.job = [grid for grid in grids if grid.fields], targets, job
        self._constants = [f"{literal(value)} AS {identifier(name)}" for name, value in constants.items()]
        self._misfits: dict[Grid, list[BadRow]] = {}
        self._rows: dict[Grid, int] = {}
        self._all_grids = grids

    def write_rows(self) -> list[Part]:
        folder = self.job.new_file()
        while True:
            check_against_table(self.targets, self.job)
            folder.mkdir()
            parts: list[Part] = []
            for number, grid in enumerate(self.grids):
                with within(grid.member):
                    written = self._copy(grid, folder / str(number))
                    if written is None:
                        break
                    self.job.tolerate([row for _, row in self.bad_rows()] if self.job.options.max_bad_rows else [])
                parts += written
            else:
                return parts
            shutil.rmtree(folder)
            # Other members may disprove plans too. Asking them all now saves a round for each.
            for later in self.grids[number + 1 :]:
                with within(later.member):
                    self._learn(later, self._misfit_values(later))
            self._misfits.clear()

    def _copy(self, grid: Grid, folder: Path) -> list[Part] | None:
        """The grid's parts, or None if a plan has changed."""
        try:
            return self._convert(grid, folder, "true")
        except duckdb.InvalidInputException as error:
            if MISFIT not in str(error)[:80]:
                raise
        misfits = self._misfit_values(grid)
        if self._learn(grid, misfits):
            return None
        # With no value at fault, a required one is missing, or the error came from a parse that was later withdrawn.
        cells = [cell for cell in self._checked(grid) if cell.target.name in misfits or cell.target.required]
        if cells and self._set_aside(grid, cells):
            return None
        return self._convert(grid, folder, f"NOT ({_any_misfit(cells)})" if cells else "true")

    def _convert(self, grid: Grid, folder: Path, condition: str) -> list[Part]:
        kept = [target for target in self.targets if not target.is_padding]
        values = [f"{Cell(target, grid).value()} AS {identifier(target.name)}" for target in kept]
        checks = [f"{Cell(target, grid).value()} IS NULL" for target in self.targets if target.is_padding]
        where = f"CASE WHEN {condition} THEN {' AND '.join(checks) or 'true'} END"
        rows_in_group = max(2048, min(_ROW_GROUP_ROWS, _ROW_GROUP_BYTES // grid.row_bytes))

        def statement(rows: str) -> str:
            shutil.rmtree(folder, ignore_errors=True)
            return (
                f"COPY (SELECT {', '.join(values + self._constants) or 'NULL'} "
                f"FROM {_with_casts(rows, self._checked(grid))} WHERE {where}) "
                f"TO {literal(str(folder))} ({PARQUET}, ROW_GROUP_SIZE {rows_in_group}, "
                f"DICTIONARY_SIZE_LIMIT {min(_DICTIONARY_VALUES, rows_in_group // 5)}, "
                f"FILE_SIZE_BYTES {PART_BYTES}, PRESERVE_ORDER true, RETURN_STATS)"
            )

        with single_threaded(self.job.db) if len(kept) >= _WIDE else nullcontext():
            parts = [Part(Path(path), count) for path, count, *_ in grid.query(statement) if count]
        return sorted(parts, key=lambda part: (len(part.path.name), part.path.name))

    def _checked(self, grid: Grid) -> list[Cell]:
        return [cell for target in self.targets if (cell := Cell(target, grid)).can_misfit]

    def _misfit_values(self, grid: Grid) -> dict[str, list[str]]:
        """For each column whose plan does not hold every value, a few of those values."""
        cells = self._checked(grid)
        if not cells:
            return {}
        misfits = ", ".join(f"CASE WHEN {cell.misfit()} THEN {cell.text} END AS m{n}" for n, cell in enumerate(cells))
        picks = ", ".join(_telling_values(f"m{n}") for n in range(len(cells)))
        ((self._rows[grid], *found),) = grid.query(
            lambda rows: f"SELECT count(*), {picks} FROM (SELECT {misfits} FROM {_with_casts(rows, cells)})"
        )
        values = ([value for value in picked if value is not None] for picked in found)
        return {cell.target.name: picked for cell, picked in zip(cells, values, strict=True) if picked}

    def _learn(self, grid: Grid, values: dict[str, list[str]]) -> bool:
        """Shows the plans values that they do not hold, and says whether to go round again."""
        worded = sum(any(value[:1].isalpha() for value in misfits) for misfits in values.values())
        # Words in most typed columns may be a second table's header, which only tidying can tell.
        if worded and worded * 2 >= len(self._checked(grid)) and grid.tidy():
            return True
        changes = [target.reconsider(values[target.name]) for target in self.targets if target.name in values]
        return any(changes)

    def _set_aside(self, grid: Grid, cells: list[Cell]) -> bool:
        """Records the rows that do not fit. Returns True, and records none, if they turn out to change a plan."""
        grid.prepare_to_locate(self._rows[grid])
        texts = ", ".join(f"c{n}" for n in range(len(grid.fields)))
        flags = ", ".join(cell.misfit() for cell in cells)
        found = grid.query(
            lambda rows: (
                f"SELECT position, [{texts}], [{flags}] "
                f"FROM (SELECT row_number() OVER () - 1 AS position, * FROM {_with_casts(rows, cells)}) "
                f"WHERE {_any_misfit(cells)} LIMIT {self.job.options.max_bad_rows + 1}"
            )
        )
        found.sort()
        changes = [
            cell.target.reconsider(values)
            for n, cell in enumerate(cells)
            if (values := [row[cell.target.indexes[grid]] or "" for _, row, unfit in found if unfit[n]])
        ]
        if any(changes):
            return True
        self._misfits[grid] = bad_rows = []
        for (_, row, unfit), (line, text) in zip(found, grid.locate([row[0] for row in found]), strict=True):
            target = cells[unfit.index(True)].target
            value = (row[target.indexes[grid]] or "").strip(" ")
            cause, fix = explain("" if value in self.job.options.null_values else value, target.plan, target.want)
            whole = ",".join(cell or "" for cell in row) if text is None else text
            bad_rows.append(BadRow(line, cause, whole, fix, target.name))
        self.job.tolerate(grid.bad_rows + bad_rows)
        return False

    def bad_rows(self) -> list[tuple[Grid, BadRow]]:
        return [
            (grid, row)
            for grid in self._all_grids
            for row in sorted(grid.bad_rows + self._misfits.get(grid, []), key=lambda row: row.line)
        ]

    def write_rejects(self) -> Part | None:
        if not (bad_rows := self.bad_rows()):
            return None
        from snowdock.reading.tables.spool import Spool

        spool, path = Spool(self.job.new_file()), self.job.new_file()
        for start in range(0, len(bad_rows), 100):
            batch = bad_rows[start : start + 100]
            spool.add(
                {
                    "line": [row.line for _, row in batch],
                    "column_name": [row.column and printable(row.column) for _, row in batch],
                    "cause": [
                        printable(row.cause + f" (in {grid.member!r})" * bool(grid.member)) for grid, row in batch
                    ],
                    "row_text": [_readable(row.text) for _, row in batch],
                }
            )
        columns = ", ".join(["line::BIGINT AS line", "column_name", "cause", "row_text", *self._constants])
        rows = spool.rows_sql(["line", "column_name", "cause", "row_text"])
        self.job.db.execute(f"COPY (SELECT {columns} FROM {rows}) TO {literal(str(path))} ({PARQUET})")
        return Part(path, len(bad_rows))


def _with_casts(rows: str, cells: Sequence[Cell]) -> str:
    return f"(SELECT {', '.join(['*', *(cell.cast for cell in cells if cell.cast)])} FROM {rows})"


def _any_misfit(cells: Sequence[Cell]) -> str:
    # One flat CASE, as a long chain of ORs would nest too deeply.
    return f"CASE {' '.join(f'WHEN {cell.misfit()} THEN true' for cell in cells)} ELSE false END"


def _telling_values(misfit: str) -> str:
    """The least, the greatest, the longest, and one that can settle a date order or a decimal mark."""
    decisive = f"CASE WHEN NOT regexp_full_match(trim({misfit}), '{IN_DOUBT}') THEN {misfit} END"
    return f"[min({misfit}), max({misfit}), arg_max({misfit}, strlen({misfit})), min({decisive})]"


def _readable(text: str) -> str:
    return printable(text[:_MOST_ROW_TEXT]).replace("\0", "\\0").replace("\x1f", ",")
