"""Stage 5: converts each grid, goes round again if a value disproves a plan, and sets aside rows that do not fit."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from snowdock.errors import Refused
from snowdock.reading.context import BadRow, Job
from snowdock.reading.engine import literal, printable
from snowdock.reading.grid import Grid
from snowdock.reading.output.convert import PARQUET, Search, checked, constant_columns, convert, search
from snowdock.reading.result import Part
from snowdock.reading.types.infer import explain
from snowdock.reading.types.output_columns import Target, check_against_table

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
        self._constants = constants
        self._misfits: dict[Grid, list[BadRow]] = {}
        self._all_grids = grids

    def write_rows(self) -> list[Part]:
        folder = self.job.new_file()
        while (parts := self._round(folder)) is None:
            shutil.rmtree(folder)
        return parts

    def _round(self, folder: Path) -> list[Part] | None:
        """Every grid's parts, or None if a plan or a grid has changed."""
        check_against_table(self.targets, self.job)
        folder.mkdir()
        self._misfits.clear()
        parts: list[Part] = []
        for number, grid in enumerate(self.grids):
            with within(grid.member):
                if (written := self._write(grid, folder / str(number))) is None:
                    break
                self.job.tolerate([row for _, row in self.bad_rows()] if self.job.options.max_bad_rows else [])
            parts += written
        else:
            return parts
        # Other members may disprove plans too. Asking them all now saves a round for each.
        for later in self.grids[number + 1 :]:
            if suspects := checked(later, self.targets):
                with within(later.member):
                    self._learn(later, search(later, self.targets, suspects, folder / "search"))
        return None

    def _write(self, grid: Grid, folder: Path) -> list[Part] | None:
        suspects: Sequence[Target] = ()
        searched = None
        while isinstance(result := convert(grid, self.targets, self._constants, folder, suspects), Target):
            shutil.rmtree(folder, ignore_errors=True)
            found = self._search(grid, None if suspects else result, folder.with_name("search"))
            if self._learn(grid, found) or self._set_aside(grid, found):
                return None
            suspects, searched = found.targets, grid.rows_sql()
        # If the grid has been tidied since the search, other rows may have been left out than were set aside.
        return result if searched in (None, grid.rows_sql()) else None

    def _search(self, grid: Grid, first: Target | None, path: Path) -> Search:
        """A few bad values are usually all in one column, which is quicker to search than the whole table."""
        spare = self.job.options.max_bad_rows - len(grid.bad_rows)
        if first and first.want.type and spare > 0:
            found = search(grid, self.targets, [first], path, glance=True)
            if len(found.first_misfits(spare + 1)) <= spare:
                return found
        return search(grid, self.targets, checked(grid, self.targets), path)

    def _learn(self, grid: Grid, found: Search) -> bool:
        """Shows the plans values that they do not hold, and says whether to go round again."""
        values = found.telling_values()
        worded = sum(any(value.lstrip()[:1].isalpha() for value in misfits) for misfits in values.values())
        # Words in most typed columns may be a second table's header, which only tidying can tell.
        if worded and worded * 2 >= len(checked(grid, self.targets)) and grid.tidy():
            return True
        return self._reconsider(values)

    def _reconsider(self, values: Mapping[str, Sequence[str]]) -> bool:
        changes = [target.reconsider(values[target.name]) for target in self.targets if values.get(target.name)]
        return any(changes)

    def _set_aside(self, grid: Grid, found: Search) -> bool:
        """Records the rows that do not fit. Returns True, and records none, if it turns out that they may yet."""
        self._misfits[grid] = bad_rows = []
        if not (misfits := found.first_misfits(self.job.options.max_bad_rows + 1)):
            return False
        targets = {target.name: target for target in found.targets}
        values = {name: [row.values[name] for row in misfits if name in row.values] for name in targets}
        if self._reconsider(values) or not (places := grid.locate([row.position for row in misfits], found.rows)):
            return True
        for row, (line, text) in zip(misfits, places, strict=True):
            name, value = next(iter(row.values.items()))
            cause, fix = explain(value, targets[name].plan, targets[name].want)
            bad_rows.append(BadRow(line, cause, text if row.text is None else row.text, fix, name))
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
        from snowdock.reading.spool import Spool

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
        columns = ", ".join(
            ["line::BIGINT AS line", "column_name", "cause", "row_text", *constant_columns(self._constants)]
        )
        rows = spool.rows_sql(["line", "column_name", "cause", "row_text"])
        self.job.db.execute(f"COPY (SELECT {columns} FROM {rows}) TO {literal(str(path))} ({PARQUET})")
        return Part(path, len(bad_rows))


def _readable(text: str) -> str:
    return printable(text[:_MOST_ROW_TEXT]).replace("\0", "\\0").replace("\x1f", ",")
