"""A column of the result: its sample values, and the cast plan that they lead to."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from snowdock.columns import Column, Kind
from snowdock.reading import hint_keys
from snowdock.reading.grid import Grid, ValueKind
from snowdock.reading.options import option
from snowdock.reading.types.cast_plan import PADDING, TEXT, CastPlan, ColumnHints
from snowdock.reading.types.infer import propose_plan


@dataclass
class OutputColumn:
    name: str
    header: str
    indexes: dict[Grid, int] = field(default_factory=dict)
    """Its position in each grid that has it. An archive's members may order their columns differently."""
    samples: dict[str, None] = field(default_factory=dict)
    """Distinct values, in the order in which they were seen."""
    hints: ColumnHints = field(default_factory=ColumnHints)
    required: bool = False
    declared: bool = False
    plan: CastPlan = field(default_factory=lambda: CastPlan(TEXT))
    plan_is_final: bool = False
    lost_null_words: bool = False
    """Earlier files had words such as NULL here, which were loaded as null, and the table's column has no type yet."""

    def as_column(self) -> Column:
        return Column(self.name, self.plan.type, declared=self.declared)

    @property
    def is_padding(self) -> bool:
        """Whether it has neither a name nor a value, like the empty columns that spreadsheets export."""
        return not self.header.strip() and self.plan.type.kind is Kind.UNTYPED

    @property
    def separators(self) -> set[str]:
        """The field separators of the grids that have this column."""
        return {str(grid.decisions.get("separator")) for grid in self.indexes}

    @property
    def separators_hint(self) -> str:
        """The separators in the form that a learned hint stores."""
        return " or ".join(sorted(self.separators))

    @property
    def notation(self) -> str:
        """The date order or the decimal mark that its values prove, if any."""
        return self.plan.proven_date_order or self.plan.proven_decimal_mark or ""

    @property
    def learned_hints(self) -> dict[str, str]:
        plan, learned = self.plan, {}
        if plan.proven_date_order:
            learned[hint_keys.date_order(self.name)] = plan.proven_date_order
            learned[hint_keys.date_separators(self.name)] = plan.proven_date_separators
        if plan.proven_decimal_mark:
            learned[hint_keys.decimal_mark(self.name)] = plan.proven_decimal_mark
            learned[hint_keys.decimal_mark_separator(self.name)] = self.separators_hint
        if plan.notation:
            learned |= plan.notation.report(self.name, self.separators_hint)
        if plan.has_null_words:
            learned[hint_keys.null_words(self.name)] = "yes"
        return learned

    @property
    def notices(self) -> list[str]:
        notices = [self.plan.notice] if self.plan.notice else []
        if self.lost_null_words and self.plan.type.kind is Kind.TEXT:
            notices.append(
                "turns out to be text, but earlier files had only words such as NULL or n/a in it, which were loaded "
                f"as null. To keep those words, declare it text with {option('columns')} and load those files again"
            )
        return [f'The column "{self.name}" {notice}.' for notice in notices]

    def choose_plan(self) -> None:
        fields = [grid.fields[index] for grid, index in self.indexes.items()]
        kinds = {
            item.value_kind
            for item in fields
            if item.samples or len(fields) == 1 or item.value_kind is ValueKind.NESTED
        }
        if len(kinds) == 1:
            value_kind = kinds.pop()
        elif kinds & {ValueKind.TEXT, ValueKind.NESTED}:
            value_kind = ValueKind.TEXT
        else:
            value_kind = ValueKind.UNKNOWN
        stored_types = {item.stored_type for item in fields}
        stored_type = stored_types.pop() if len(stored_types) == 1 else None
        hints = replace(self.hints, native_numbers=value_kind is ValueKind.TYPED)
        if hints.native_numbers:
            hints = replace(hints, decimal_mark=".", decimal_mark_is_certain=True)
        self.plan = propose_plan(list(self.samples), value_kind, stored_type, hints)

        if self.hints.type is None and self._may_hold_serial_dates():
            notice = (
                "is a number, but its values may be a spreadsheet's serial dates. If so, ask the sender to format them "
                "as dates"
            )
            self.plan = replace(self.plan, notice=notice)

    def _may_hold_serial_dates(self) -> bool:
        named_as_date = self.plan.type.kind is Kind.NUMBER and {"date", "day"} & set(self.name.split("_"))
        return bool(named_as_date) and all(re.fullmatch(r"([3-5]\d{4}(\.\d+)?)?", value) for value in self.samples)

    def revise_plan(self, failed_values: Sequence[str]) -> bool:
        """Adds values that failed to cast to the samples, and chooses the plan again. Returns True if it changed."""
        before = self.plan
        self.samples |= dict.fromkeys(failed_values)
        if self.plan_is_final:
            return False
        self.choose_plan()
        present = [value for value in failed_values if value.strip(PADDING)]
        if self.plan == before and present and self.hints.type is None and not before.uses_stored_value:
            # The value has the right format but is still invalid, like 30 February, so only text can hold it.
            self.plan = CastPlan(TEXT, why=f"a value is not a valid {before.type}", example=present[0])
            self.plan_is_final = True
        return self.plan != before
