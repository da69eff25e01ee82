"""The SQL that applies a column's cast plan to the cells of a grid.

For the grid's field 0, `c0` is the text and `n0` the stored value, if the format has one. This module adds `q0`, the
quick cast; `v0`, the typed value; and `m0`, the text of a value that failed to cast.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from snowdock.columns import Kind
from snowdock.reading.engine import literal
from snowdock.reading.grid import Grid
from snowdock.reading.types.cast_plan import CELL, CERTAIN_NULL_WORDS, NULL_WORDS, PADDING, sql_type
from snowdock.reading.types.output_columns import OutputColumn
from snowdock.reading.types.wrapped import EMPTY


@dataclass(frozen=True)
class CellSql:
    """SQL for one column of one grid. `value` refers to `quick_cast`, and `failure` to `value`: see `with_casts`."""

    column: OutputColumn
    grid: Grid

    @property
    def index(self) -> int:
        return self.column.indexes[self.grid]

    @property
    def as_sent(self) -> str:
        # Cast the stored value here, so that it is done only for failed rows. Using the grid's text column would make
        # DuckDB compute it for every row.
        return f"n{self.index}::VARCHAR" if self.column.plan.uses_stored_value else f"c{self.index}"

    @property
    def can_fail(self) -> bool:
        return self.column.plan.cast_sql is not None or self.column.required

    @property
    def quick_cast(self) -> str | None:
        """A plain cast, which is trusted if casting the result back gives the same text."""
        if not (self.can_fail and self.column.plan.round_trips):
            return None
        return f"TRY_CAST({self._text} AS {sql_type(self.column.plan.type)}) AS q{self.index}"

    @property
    def value(self) -> str:
        """The typed value, or null if the cell has none or does not fit."""
        value = self._apply_plan(self._trimmed())
        if self.can_fail and self._is_parsed:
            # Most cells cast as they are, or are empty. Trim only the rest, because trimming is slow.
            value = f"coalesce({self._apply_plan(self._text)}, CASE WHEN {self._text} <> '' THEN {value} END)"
        if self.quick_cast:
            kind = self.column.plan.type.kind
            # Check the length too, because `infinity` and years outside 1 to 9999 also survive the round trip.
            sized = "" if kind is Kind.NUMBER else f" AND strlen({self._text}) = {10 if kind is Kind.DATE else 19}"
            value = f"CASE WHEN q{self.index}::VARCHAR = {self._text}{sized} THEN q{self.index} ELSE {value} END"
        return f"{value} AS v{self.index}"

    @property
    def failure(self) -> str:
        """The cell's text if it does not fit, or else null."""
        is_null = f"v{self.index} IS NULL"
        if self.column.required:
            text = self.as_sent if self.column.plan.uses_stored_value else self._text
            return f"CASE WHEN {is_null} THEN coalesce({text}, '') END AS m{self.index}"
        return f"CASE WHEN {is_null} THEN CASE WHEN {self._has_value()} THEN {self.as_sent} END END AS m{self.index}"

    @property
    def _text(self) -> str:
        """The cell's text, or null if it is one of the `null_values`."""
        cell = f"c{self.index}"
        if nulls := self.grid.context.options.null_values:
            return f"CASE WHEN NOT list_contains([{', '.join(map(literal, nulls))}], trim({cell}, ' ')) THEN {cell} END"
        return cell

    @property
    def _is_parsed(self) -> bool:
        """Whether the text is parsed as a number, date or the like, so that padding and null words are ignored."""
        plan = self.column.plan
        widened = plan.type.kind is Kind.TEXT and self.column.hints.type and self.column.hints.type.kind is Kind.NUMBER
        return not plan.uses_stored_value and (plan.type.kind not in (Kind.TEXT, Kind.VARIANT) or bool(widened))

    def _apply_plan(self, cell: str) -> str:
        return f"({(self.column.plan.cast_sql or CELL).replace(CELL, cell)})"

    def _trimmed(self) -> str:
        if self.column.plan.uses_stored_value:
            return f"n{self.index}"
        text = self._text
        if self._is_parsed:
            return f"trim({text}, '{PADDING}')"
        if not self.grid.trims_values:
            return text
        may_be_padded = f"{text} < '!' OR ends_with({text}, ' ') OR {text} = '\xa0'"
        return f"CASE WHEN {may_be_padded} THEN nullif(nullif(trim({text}, ' '), ''), '\xa0') ELSE {text} END"

    def _has_value(self) -> str:
        plan = self.column.plan
        if not self._is_parsed:
            return f"{self._trimmed()} <> '{EMPTY}'" if plan.unwraps else f"{self._trimmed()} IS NOT NULL"
        words = f"{NULL_WORDS}|{EMPTY}" if plan.unwraps else NULL_WORDS
        if plan.type.kind is Kind.UNTYPED:
            words = CERTAIN_NULL_WORDS if plan.has_null_words else ""
        return f"CASE WHEN {self._text} <> '' THEN NOT regexp_full_match({self._trimmed()}, '|{words}') END"


def cells_of(grid: Grid, columns: Sequence[OutputColumn]) -> list[CellSql]:
    """SQL for those of the columns that the grid has, in the grid's order."""
    return sorted((CellSql(column, grid) for column in columns if grid in column.indexes), key=lambda cell: cell.index)


def with_casts(rows: str, cells: Sequence[CellSql]) -> str:
    """Wraps the subquery `rows`, adding each cell's typed value and its text if the cast failed."""
    quick_casts, values = [cell.quick_cast for cell in cells if cell.quick_cast], [cell.value for cell in cells]
    for step in (quick_casts, values, [cell.failure for cell in cells if cell.can_fail]):
        rows = f"(SELECT {', '.join(['*', *step])} FROM {rows})"
    return rows
