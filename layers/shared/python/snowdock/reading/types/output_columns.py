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
from snowdock.reading.types.numbers import may_take_point
from snowdock.reading.types.text_state import (
    BLOCKED,
    FINAL,
    NULL_WORD,
    UNFIT,
    UNKNOWN,
    UNKNOWN_WRAPPED,
    TextReport,
    has_other_separators,
    stand_ins,
)
from snowdock.reading.types.wrapped import is_wrapped

_WHY_IT_STAYS = {
    UNFIT: "some of the values that the table holds are not like this file's. To convert it, correct those rows and",
    BLOCKED: "a rebuild would lose something that the table has, such as a stream. For the SQL that converts it,",
}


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
    plan: CastPlan = field(default_factory=lambda: CastPlan(TEXT))
    plan_is_final: bool = False
    lost_null_words: bool = False
    """Earlier files had words such as NULL here, which were loaded as null, and the table's column has no type yet."""
    stored_text: TextReport | None = None
    """Set if the column is text in a table that snowdock may alter. It holds what is known before the file is read."""
    text_is_chosen: bool = False
    """The options say that it is text."""

    def as_column(self) -> Column:
        return Column(self.name, self.plan.type, declared=self.hints.declared)

    @property
    def is_padding(self) -> bool:
        """Whether it has neither a name nor a value, like the empty columns that spreadsheets export."""
        return not self.header.strip() and self.plan.type.kind is Kind.UNTYPED

    @property
    def notation(self) -> str:
        """The date order or the decimal mark that its values prove, if any."""
        notation = self.plan.notation
        return notation.value if notation and notation.basis == "shown" else ""

    @property
    def learned_hints(self) -> dict[str, str]:
        plan, learned = self.plan, dict[str, str]()
        if plan.notation:
            learned |= plan.notation.report(self.name) | (plan.notation.as_hints(self.name) if self.notation else {})
        if plan.has_null_words:
            learned[hint_keys.null_words(self.name)] = "yes"
        if report := self._text_report():
            learned |= report.as_hints(self.name)
        if plan.type.kind is Kind.NUMBER and not plan.type.scale:
            if plan.rewrites_digits:
                learned[hint_keys.digits(self.name)] = "other"
            elif self.hints.is_key and self.hints.type is None:
                learned[hint_keys.digits(self.name)] = "plain"
        return learned

    def _text_report(self) -> TextReport | None:
        stored, plan, hints = self.stored_text, self.plan, self.hints
        if plan.type.kind is Kind.UNTYPED or (hints.type_is_fixed and not hints.declared):
            return None
        if plan.type.kind is Kind.TEXT:
            if stored and stored.given == FINAL:
                return None
            if stored and not hints.unwraps:
                return TextReport(state=UNKNOWN_WRAPPED if self._has_wrapped else UNKNOWN)
            return TextReport(stored.given if stored else "", " ".join(plan.stand_ins) or FINAL)
        if not stored:
            return None
        known = hints.decimal_mark if plan.type.kind in (Kind.NUMBER, Kind.FLOAT) else hints.date_order
        notation = plan.notation.value if plan.notation and plan.notation.is_settled else known.setting or known.value
        takes_point = may_take_point(replace(hints, stand_ins=stand_ins(stored.given)))
        return replace(stored, notation=notation, may_take_point=takes_point, date_format=hints.date_format)

    @property
    def notices(self) -> list[str]:
        # A column that is text already has had its notice.
        notices = [self.plan.notice] if self.plan.notice and not self.stored_text else []
        if self.plan.type.kind is Kind.TEXT and self.hints.unwraps and not self.plan.unwraps and self._has_wrapped:
            notices = ['is loaded as written, because only some of its values are wrapped as ="..."']
        if self.lost_null_words and self.plan.type.kind is Kind.TEXT:
            notices.append(
                "turns out to be text, but earlier files had only words such as NULL or n/a in it, which were loaded "
                f"as null. To keep those words, declare it text with {option('columns')} and load those files again"
            )
        if self.stored_text and self.stored_text.given in _WHY_IT_STAYS and not self.hints.declared:
            why = _WHY_IT_STAYS[self.stored_text.given]
            notices.append(f"stays text, because {why} declare its type with {option('columns')}")
        return [f'The column "{self.name}" {notice}.' for notice in notices]

    @property
    def _has_wrapped(self) -> bool:
        delimited = any(grid.fields[index].value_kind is ValueKind.UNKNOWN for grid, index in self.indexes.items())
        return delimited and any(map(is_wrapped, self.samples))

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
        if stored_type and hints.native_numbers:
            hints = replace(hints, is_key=False)  # the text of a stored number, such as 2.0, is not the sender's
        self.plan = propose_plan([*self.samples, *hints.stand_ins], value_kind, stored_type, hints)
        if self.stored_text and hints.type is None and not self._suits_stored_text():
            self.plan = propose_plan(list(self.samples), value_kind, stored_type, replace(hints, type=TEXT))

        if self.hints.type is None and self._may_hold_serial_dates():
            notice = (
                "is a number, but its values may be a spreadsheet's serial dates. If so, ask the sender to format them "
                "as dates"
            )
            self.plan = replace(self.plan, notice=notice)

    def _suits_stored_text(self) -> bool:
        """Whether the inferred plan may stand. A type does only if the file or an option says how to read that text."""
        plan, doubts = self.plan, set(self.hints.stand_ins)
        is_set = plan.notation is not None and plan.notation.basis == "option"
        if not doubts:
            return is_set and plan.type.kind is not Kind.TEXT
        if plan.type.kind in (Kind.TEXT, Kind.UNTYPED):
            return True
        if plan.type.kind in (Kind.VARIANT, Kind.BINARY):
            return False
        if self.stored_text and has_other_separators(self.stored_text.given, self.hints.separators):
            return is_set
        return doubts == {NULL_WORD} or (plan.notation is not None and plan.notation.is_settled)

    def _may_hold_serial_dates(self) -> bool:
        named_as_date = self.plan.type.kind is Kind.NUMBER and {"date", "day"} & set(self.name.split("_"))
        return bool(named_as_date) and all(re.fullmatch(r"([3-5]\d{4}(\.\d+)?)?", value) for value in self.samples)

    def discount_rows(self, bad_rows: Sequence[str]) -> bool:
        """Takes back a notation that only the text of these rows shows. Returns True if the values must change."""
        shown = self.plan.notation
        if not bad_rows or not shown or shown.basis != "shown" or shown.given:
            return False
        text = "\n".join(bad_rows)
        rest = replace(self, samples={value: None for value in self.samples if value not in text})
        rest.choose_plan()
        basis = rest.plan.notation.basis if rest.plan.notation else ""
        if basis == "shown":
            return False
        is_text = rest.plan.type.kind is Kind.TEXT
        is_other = rest.plan.notation is not None and rest.plan.notation.value != shown.value
        if not (is_text or is_other):
            self.plan = replace(self.plan, notation=replace(shown, basis="taken"))
            return False
        why = "only a bad row shows how to read its other values"
        notice = f"is text because {why}. To convert it, declare its type with {option('columns')}"
        self.plan = rest.plan if self.hints.type else CastPlan(TEXT, why=why, notice=notice)
        self.plan_is_final = True
        return True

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
