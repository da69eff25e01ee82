"""The SQL that applies a column's plan to a grid's cell."""

from __future__ import annotations

from dataclasses import dataclass

from snowdock.columns import Kind
from snowdock.reading.engine import literal
from snowdock.reading.grid import Grid
from snowdock.reading.types.cast_plan import NULLS, PADDING, SURE_NULLS, VALUE, sql_type
from snowdock.reading.types.output_columns import Target


@dataclass(frozen=True)
class Cell:
    """Of a target that the grid has. Each of `cast`, `value` and `misfit` needs the one before as a column."""

    target: Target
    grid: Grid

    @property
    def index(self) -> int:
        return self.target.indexes[self.grid]

    @property
    def as_sent(self) -> str:
        # A stored value is spelt only in the rows where this is asked for, but the grid's text would be in all.
        return f"n{self.index}::VARCHAR" if self.target.plan.stored else f"c{self.index}"

    @property
    def can_misfit(self) -> bool:
        return self.target.plan.convert is not None or self.target.required

    @property
    def cast(self) -> str | None:
        if not (self.can_misfit and self.target.plan.canonical):
            return None
        return f"TRY_CAST({self._text} AS {sql_type(self.target.plan.type)}) AS q{self.index}"

    @property
    def value(self) -> str:
        """The typed value, or null if the cell has none or does not fit."""
        value = self._convert(self._clean())
        if self.can_misfit and self._is_parsed:
            # Most cells fit as they are or are empty. Only the rest pay for trimming.
            value = f"coalesce({self._convert(self._text)}, CASE WHEN {self._text} <> '' THEN {value} END)"
        if self.cast:
            kind = self.target.plan.type.kind
            # DuckDB also spells infinity, and years before 1 or after 9999.
            sized = "" if kind is Kind.NUMBER else f" AND strlen({self._text}) = {10 if kind is Kind.DATE else 19}"
            value = f"CASE WHEN q{self.index}::VARCHAR = {self._text}{sized} THEN q{self.index} ELSE {value} END"
        return f"{value} AS v{self.index}"

    @property
    def misfit(self) -> str:
        """The cell's text if it does not fit, or else null."""
        unfit = f"v{self.index} IS NULL"
        if self.target.required:
            text = self.as_sent if self.target.plan.stored else self._text
            return f"CASE WHEN {unfit} THEN coalesce({text}, '') END AS m{self.index}"
        return f"CASE WHEN {unfit} THEN CASE WHEN {self._present()} THEN {self.as_sent} END END AS m{self.index}"

    @property
    def _text(self) -> str:
        """The cell as the file has it, unless the options make it null."""
        cell = f"c{self.index}"
        if nulls := self.grid.job.options.null_values:
            return f"CASE WHEN NOT list_contains([{', '.join(map(literal, nulls))}], trim({cell}, ' ')) THEN {cell} END"
        return cell

    @property
    def _is_parsed(self) -> bool:
        plan = self.target.plan
        widened = plan.type.kind is Kind.TEXT and self.target.want.type and self.target.want.type.kind is Kind.NUMBER
        return not plan.stored and (plan.type.kind not in (Kind.TEXT, Kind.VARIANT) or bool(widened))

    def _convert(self, cell: str) -> str:
        return f"({(self.target.plan.convert or VALUE).replace(VALUE, cell)})"

    def _clean(self) -> str:
        if self.target.plan.stored:
            return f"n{self.index}"
        text = self._text
        if self._is_parsed:
            return f"trim({text}, '{PADDING}')"
        if not self.grid.trims:
            return text
        return f"CASE WHEN {text} < '!' OR ends_with({text}, ' ') THEN nullif(trim({text}, ' '), '') ELSE {text} END"

    def _present(self) -> str:
        if not self._is_parsed:
            return f"{self._clean()} IS NOT NULL"
        plan = self.target.plan
        words = SURE_NULLS * plan.null_words if plan.type.kind is Kind.UNTYPED else NULLS
        return f"CASE WHEN {self._text} <> '' THEN NOT regexp_full_match({self._clean()}, '|{words}') END"
