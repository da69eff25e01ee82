"""Proposes a column's cast plan from the sample values seen so far."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from snowdock.columns import ColumnType, Kind
from snowdock.reading.grid import ValueKind
from snowdock.reading.options import option
from snowdock.reading.types import dates, number_syntax, numbers, wrapped
from snowdock.reading.types.cast_plan import (
    CELL,
    NULL_WORDS,
    PADDING,
    TEXT,
    CastPlan,
    ColumnHints,
    cell_matches,
    is_null_word,
    provisional_text,
)
from snowdock.reading.types.declarations import TEMPORAL
from snowdock.reading.types.text_state import NULL_WORD

AMBIGUOUS = f"{number_syntax.AMBIGUOUS}|{dates.AMBIGUOUS}"
_DECLARE = f"To give it a type, declare one with {option('columns')}"
_WITH_UNIT = re.compile(r"[-(]?[$€£¥] ?-?[\d.,]+\)?|-?[\d.,]+\s?[%$€£¥]")
_BOOLEAN = ColumnType(Kind.BOOLEAN)
DECLARED_BOOLEANS = ("true|t|yes|y|1", "false|f|no|n|0")


def propose_plan(
    samples: Sequence[str], value_kind: ValueKind, stored_type: ColumnType | None, hints: ColumnHints
) -> CastPlan:
    known = hints.type
    if stored_type and (known is None or _accepts_stored_type(stored_type, known, hints)):
        can_be_infinite = stored_type.kind in (Kind.DATE, Kind.TIMESTAMP)
        finite = f"CASE WHEN isfinite({CELL}) THEN {CELL} END" if can_be_infinite else None
        return CastPlan(stored_type, finite, uses_stored_value=True, why="the file stores that type")
    trimmed = [sample.strip(PADDING) for sample in samples]
    values = [value for value in trimmed if value and not is_null_word(value)]
    may_be_wrapped = hints.unwraps and value_kind is ValueKind.UNKNOWN
    own = [value for value in values if value not in hints.stand_ins]
    if may_be_wrapped and own and all(map(wrapped.is_wrapped, own)):
        if known:
            return wrapped.unwrapping(_plan_for_known_type(known, wrapped.inside(own), value_kind, hints))
        return wrapped.unwrapping(CastPlan(TEXT, why="every value is text that is wrapped for Excel", example=own[0]))
    if known:
        plan = _plan_for_known_type(known, values, value_kind, hints)
        if plan.type.kind is not known.kind:
            return plan
        if may_be_wrapped and known.kind is Kind.TEXT and not values:
            plan = wrapped.watching_for_wrapped(plan)
        return replace(plan, why="the type is declared, or the table's column has it", example=None)
    if value_kind is ValueKind.NESTED:
        return CastPlan(ColumnType(Kind.VARIANT), why="it has nested values")
    if value_kind is ValueKind.TEXT:
        return CastPlan(TEXT, why="the file has text in it, or values of several kinds")
    if not values:
        if "NA" in trimmed or (value_kind is ValueKind.STRINGS and any(trimmed)):
            return provisional_text(f" *|{NULL_WORDS}", "it has only words for null", max(trimmed), "", [NULL_WORD])
        return CastPlan(ColumnType(Kind.UNTYPED), "NULL::VARCHAR", has_null_words=any(trimmed), why="it has no values")
    if value_kind is ValueKind.STRINGS:
        amounts = any(re.search(r"\d[.,]\d", value) for value in values) and numbers.plan_numbers(values, hints)
        notice = f"is text because the file stores its numbers as text. {_DECLARE}" if amounts else ""
        return dates.plan_dates(values, hints) or CastPlan(TEXT, why="the file stores it as text", notice=notice)
    return _plan_for_unknown_type(values, hints) or _plan_text(values, hints)


def _accepts_stored_type(stored_type: ColumnType, known: ColumnType, hints: ColumnHints) -> bool:
    return stored_type.kind is known.kind and (
        not hints.type_is_fixed or stored_type == known or not (known.precision or known.scale or stored_type.scale)
    )


def _plan_for_unknown_type(values: Sequence[str], hints: ColumnHints) -> CastPlan | None:
    if all(value.lower() in ("true", "false") for value in values):
        return _plan_booleans(hints)
    return numbers.plan_numbers(values, hints) or dates.plan_dates(values, hints)


def _plan_text(values: Sequence[str], hints: ColumnHints) -> CastPlan:
    """A plan for a text column, with the value that rules out any other type as its example."""
    if all(len(value) < 50 and _WITH_UNIT.fullmatch(value) for value in values):
        why = "a number would lose its currency or percent sign"
        return CastPlan(TEXT, why=why, example=values[0], notice=f"is text because {why}")
    untyped = list(islice((value for value in values if not _is_typed(value, hints)), len(values) // 2 + 1))
    if not untyped:
        return CastPlan(TEXT, why="its values are of several kinds")
    mostly_typed = len(untyped) * 2 < len(values) and not any(re.fullmatch(r"[+0]\d+", value) for value in untyped)
    notice = f"is text, although most of its values are numbers or dates. {_DECLARE}"
    return CastPlan(
        TEXT, why="a value is not a number, date or boolean", example=untyped[0], notice=notice if mostly_typed else ""
    )


def _is_typed(value: str, hints: ColumnHints) -> bool:
    return value.lower() in ("true", "false") or number_syntax.is_number(value, hints) or dates.is_date(value, hints)


def _plan_booleans(hints: ColumnHints) -> CastPlan:
    true, false = DECLARED_BOOLEANS if hints.type_is_fixed else ("true", "false")
    quick = f"WHEN {CELL} = 'true' THEN true WHEN {CELL} = 'false' THEN false"
    cast_sql = (
        f"CASE {quick} WHEN {cell_matches(f'(?i){true}')} THEN true WHEN {cell_matches(f'(?i){false}')} THEN false END"
    )
    return CastPlan(_BOOLEAN, cast_sql, why="every value is true or false")


def _plan_for_known_type(
    known: ColumnType, values: Sequence[str], value_kind: ValueKind, hints: ColumnHints
) -> CastPlan:
    plan = None
    if known.kind in (Kind.NUMBER, Kind.FLOAT):
        plan = numbers.plan_numbers(values, hints)
    elif known.kind in TEMPORAL:
        plan = dates.plan_dates(values, hints)
    elif known.kind is Kind.BOOLEAN:
        plan = _plan_booleans(hints)
    elif known.kind is Kind.VARIANT and value_kind is not ValueKind.NESTED:
        plan = CastPlan(known, f"CASE WHEN json_valid({CELL}) THEN {CELL} END")
    elif known.kind is Kind.BINARY:
        plan = CastPlan(known, f"CASE WHEN {cell_matches('([0-9a-fA-F]{2})+')} THEN unhex({CELL}) END")
    elif known.kind is Kind.TEXT and known.precision:
        plan = CastPlan(known, f"CASE WHEN length({CELL}) <= {known.precision} THEN {CELL} END")
    return plan or CastPlan(known)
