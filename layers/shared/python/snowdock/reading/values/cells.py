"""The SQL that applies a column's plan to a grid's cell."""

from __future__ import annotations

from dataclasses import dataclass

from snowdock.columns import Kind
from snowdock.reading.engine import literal
from snowdock.reading.tables.grid import MISFIT, Grid
from snowdock.reading.values.plan import NULLS, PADDING, SURE_NULLS, VALUE, sql_type
from snowdock.reading.values.targets import Target


@dataclass(frozen=True)
class Cell:
    target: Target
    grid: Grid

    @property
    def text(self) -> str:
        """The cell as the file has it, unless the options make it null."""
        cell = f"c{self._index}"
        if nulls := self.grid.job.options.null_values:
            return f"CASE WHEN NOT list_contains([{', '.join(map(literal, nulls))}], trim({cell}, ' ')) THEN {cell} END"
        return cell

    @property
    def can_misfit(self) -> bool:
        return self.grid in self.target.indexes and (self.target.plan.convert is not None or self.target.required)

    def value(self) -> str:
        """The typed value. The query stops with MISFIT at one that does not fit."""
        if self.grid not in self.target.indexes:
            return f"NULL::{sql_type(self.target.plan.type)}"
        if not self.can_misfit:
            return self._clean()
        stop = f"error('{MISFIT}')"
        otherwise = stop if self.target.required else f"CASE WHEN {self._absent()} THEN NULL ELSE {stop} END"
        if not self._is_parsed:
            return f"coalesce({self._convert(self._clean())}, {otherwise})"
        # Most cells fit as they are or are empty. Only the rest pay for trimming.
        rest = f"coalesce({self._convert(self._clean())}, {otherwise})"
        if not self.target.required:
            rest = f"CASE WHEN {self.text} <> '' THEN {rest} END"
        return self._unless_canonical(f"q{self._index}", f"coalesce({self._convert(self.text)}, {rest})")

    def _unless_canonical(self, canonical: str, otherwise: str) -> str:
        if not self.cast:
            return otherwise
        kind = self.target.plan.type.kind
        # DuckDB also spells infinity, and years before 1 or after 9999.
        sized = "" if kind is Kind.NUMBER else f" AND strlen({self.text}) = {10 if kind is Kind.DATE else 19}"
        return f"CASE WHEN q{self._index}::VARCHAR = {self.text}{sized} THEN {canonical} ELSE {otherwise} END"

    @property
    def _index(self) -> int:
        return self.target.indexes[self.grid]

    @property
    def cast(self) -> str | None:
        """A column that `value` and `misfit` need beside the grid's own, so that the cast is worked out only once."""
        if not (self.can_misfit and self.target.plan.canonical):
            return None
        return f"TRY_CAST({self.text} AS {sql_type(self.target.plan.type)}) AS q{self._index}"

    def misfit(self) -> str:
        unfit = f"{self._convert(self._clean())} IS NULL" + (
            "" if self.target.required else f" AND NOT {self._absent()}"
        )
        if not self._is_parsed:
            return unfit
        return self._unless_canonical(
            "false", f"CASE WHEN {self._convert(self.text)} IS NULL THEN {unfit} ELSE false END"
        )

    @property
    def _is_parsed(self) -> bool:
        plan = self.target.plan
        widened = plan.type.kind is Kind.TEXT and self.target.want.type and self.target.want.type.kind is Kind.NUMBER
        return not plan.stored and (plan.type.kind not in (Kind.TEXT, Kind.VARIANT) or bool(widened))

    def _convert(self, cell: str) -> str:
        return f"({(self.target.plan.convert or VALUE).replace(VALUE, cell)})"

    def _clean(self) -> str:
        if self.target.plan.stored:
            return f"n{self._index}"
        text = self.text
        if self._is_parsed:
            return f"trim({text}, '{PADDING}')"
        if not self.grid.trims:
            return text
        return f"CASE WHEN {text} < '!' OR ends_with({text}, ' ') THEN nullif(trim({text}, ' '), '') ELSE {text} END"

    def _absent(self) -> str:
        if not self._is_parsed:
            return f"({self._clean()} IS NULL)"
        plan = self.target.plan
        words = SURE_NULLS * plan.null_words if plan.type.kind is Kind.UNTYPED else NULLS
        return f"coalesce(regexp_full_match({self._clean()}, '|{words}'), true)"
