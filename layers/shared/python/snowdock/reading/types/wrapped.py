"""Values written as `="00417"`, which keeps a spreadsheet from changing them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from snowdock.columns import Kind
from snowdock.reading.types.cast_plan import CELL, NULL_WORDS, CastPlan, cell_matches

WRAPPED = r'="(?:[^"]|"")*"'
EMPTY = '=""'


def is_wrapped(value: str) -> bool:
    return value.startswith('="') and bool(re.fullmatch(WRAPPED, value))


def inside(values: Sequence[str]) -> list[str]:
    return [value[2:-1].replace('""', '"') for value in values if value != EMPTY]


def unwrapping(plan: CastPlan) -> CastPlan:
    """Applies the plan to the text inside. A value that is not wrapped fails, so that the plan is chosen again."""
    text = f"nullif(replace({CELL}[3:-2], '\"\"', '\"'), '')"
    cast_sql = f"WHEN {cell_matches(WRAPPED)} THEN {(plan.cast_sql or CELL).replace(CELL, text)}"
    if plan.type.kind is Kind.TEXT:
        cast_sql += f" WHEN {cell_matches(NULL_WORDS)} THEN {CELL}"
    return replace(plan, cast_sql=f"CASE {cast_sql} END", unwraps=True, round_trips=False)


def watching_for_wrapped(plan: CastPlan) -> CastPlan:
    """For a text column whose sample has no value. A wrapped one fails, so that the plan is chosen again."""
    return replace(plan, cast_sql=f"CASE WHEN NOT {cell_matches(WRAPPED)} THEN {plan.cast_sql or CELL} END")
