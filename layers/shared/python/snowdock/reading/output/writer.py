"""Converts every grid to Parquet, and decides what happens to values that do not fit their column's type.

Such a value first gets the chance to change the column's cast plan, in which case the conversion starts again. If the
plan stays the same, the value's row is a bad row.
"""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from snowdock.reading.context import BadRow, ReadContext
from snowdock.reading.grid import Grid
from snowdock.reading.output.cast_failures import FailureSearch, columns_that_can_fail, search_for_failures
from snowdock.reading.output.convert import convert
from snowdock.reading.output.rejects import write_rejects
from snowdock.reading.result import Part
from snowdock.reading.types.explain import explain_failure
from snowdock.reading.types.matching import check_against_table
from snowdock.reading.types.output_columns import OutputColumn
from snowdock.reading.unpack import naming_member


class ParquetWriter:
    def __init__(
        self, grids: Sequence[Grid], columns: Sequence[OutputColumn], constants: Mapping[str, str], context: ReadContext
    ) -> None:
        self.grids, self.columns, self.context = [grid for grid in grids if grid.fields], columns, context
        self._constants = constants
        self._failed_rows: dict[Grid, list[BadRow]] = {}
        self._all_grids = grids

    def write_rows(self) -> list[Part]:
        folder = self.context.new_file()
        while (parts := self._try_all_grids(folder)) is None or self._discount_bad_rows():
            shutil.rmtree(folder)
        return parts

    def write_rejects(self) -> Part | None:
        rows = self.bad_rows() + [(grid, row) for grid in self._all_grids for row in grid.skipped_rows]
        return write_rejects(rows, self._constants, self.context) if rows else None

    def bad_rows(self) -> list[tuple[Grid, BadRow]]:
        """The malformed rows and the rows with a failed cast, in file order."""
        return [
            (grid, row)
            for grid in self._all_grids
            for row in sorted(grid.bad_rows + self._failed_rows.get(grid, []), key=lambda row: row.line)
        ]

    def _discount_bad_rows(self) -> bool:
        """A row that is set aside is no evidence of a date order or a decimal mark. Returns True if a plan changed."""
        texts = [row.text for _, row in self.bad_rows()]
        changes = [column.discount_rows(texts) for column in self.columns]
        return any(changes)

    def _try_all_grids(self, folder: Path) -> list[Part] | None:
        """Returns every grid's parts, or None if a cast plan or a grid changed and the conversion must start again."""
        check_against_table(self.columns, self.context)
        folder.mkdir()
        self._failed_rows.clear()
        parts: list[Part] = []
        for number, grid in enumerate(self.grids):
            with naming_member(grid.member):
                if (written := self._try_grid(grid, folder / str(number))) is None:
                    break
                if self.context.options.max_bad_rows:
                    self.context.check_bad_row_limit([row for _, row in self.bad_rows()])
            parts += written
        else:
            return parts
        # The remaining grids may change cast plans too. Searching them all now saves starting again for each.
        for later in self.grids[number + 1 :]:
            if can_fail := columns_that_can_fail(later, self.columns):
                with naming_member(later.member):
                    self._learn_from(later, search_for_failures(later, self.columns, can_fail, folder / "search"))
        return None

    def _try_grid(self, grid: Grid, folder: Path) -> list[Part] | None:
        searched: Sequence[OutputColumn] = ()
        searched_sql = None
        while isinstance(result := convert(grid, self.columns, self._constants, folder, searched), OutputColumn):
            shutil.rmtree(folder, ignore_errors=True)
            search = self._search(grid, None if searched else result, folder.with_name("search"))
            if self._learn_from(grid, search) or self._set_aside(grid, search):
                return None
            searched, searched_sql = search.columns, grid.rows_sql()
        # If the grid was cleaned after the search, the rows left out may differ from those recorded as bad.
        return result if searched_sql in (None, grid.rows_sql()) else None

    def _search(self, grid: Grid, failed: OutputColumn | None, path: Path) -> FailureSearch:
        """Tries the `failed` column alone first: a few bad values are usually all in one column, and that is faster."""
        allowance = self.context.options.max_bad_rows - len(grid.bad_rows)
        if failed and failed.hints.type and allowance > 0:
            search = search_for_failures(grid, self.columns, [failed], path, unchecked=True)
            if len(search.first_failures(allowance + 1)) <= allowance:
                return search
        return search_for_failures(grid, self.columns, columns_that_can_fail(grid, self.columns), path)

    def _learn_from(self, grid: Grid, search: FailureSearch) -> bool:
        """Revises the cast plans with a sample of the failed values. Returns True if a plan or the grid changed."""
        values = search.sample_values()
        with_words = sum(any(value.lstrip()[:1].isalpha() for value in failed) for failed in values.values())
        # Words in most of the typed columns may be a second table's header, which only cleaning the grid detects.
        if with_words and with_words * 2 >= len(columns_that_can_fail(grid, self.columns)) and grid.clean():
            return True
        return self._revise_plans(values)

    def _revise_plans(self, values: Mapping[str, Sequence[str]]) -> bool:
        changes = [column.revise_plan(values[column.name]) for column in self.columns if values.get(column.name)]
        return any(changes)

    def _set_aside(self, grid: Grid, search: FailureSearch) -> bool:
        """Records the failures as bad rows, unless they change a plan or the grid: then it returns True."""
        self._failed_rows[grid] = bad_rows = []
        if not (failures := search.first_failures(self.context.options.max_bad_rows + 1)):
            return False
        columns = {column.name: column for column in search.columns}
        values = {name: [row.values[name] for row in failures if name in row.values] for name in columns}
        if self._revise_plans(values):
            return True
        if not (locations := grid.locate([row.position for row in failures], search.row_count)):
            return True
        for row, (line, text) in zip(failures, locations, strict=True):
            name, value = next(iter(row.values.items()))
            cause, fix = explain_failure(value, columns[name].plan, columns[name].hints)
            bad_rows.append(BadRow(line, cause, text if row.text is None else row.text, fix, name))
        self.context.check_bad_row_limit(grid.bad_rows + bad_rows)
        return False
