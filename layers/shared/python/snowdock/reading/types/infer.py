"""Proposes a column's plan from the values seen so far, and says why a value does not fit it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from snowdock.columns import ColumnType, Kind
from snowdock.reading.grid import Cells
from snowdock.reading.options import option
from snowdock.reading.types import dates, numbers
from snowdock.reading.types.cast_plan import (
    NULLS,
    PADDING,
    TEXT,
    VALUE,
    Plan,
    Want,
    is_null_word,
    matches,
    text_for_now,
)
from snowdock.reading.types.declarations import TEMPORAL

IN_DOUBT = f"{numbers.IN_DOUBT}|{dates.IN_DOUBT}"
_DECLARE = f"{option('columns')} declares a type"
_WITH_UNIT = re.compile(r"[-(]?[$€£¥] ?-?[\d.,]+\)?|-?[\d.,]+\s?[%$€£¥]")
_BOOLEAN = ColumnType(Kind.BOOLEAN)


def propose(samples: Sequence[str], cells: Cells, stored: ColumnType | None, want: Want) -> Plan:
    known = want.type
    if stored and (known is None or _takes_as_stored(stored, known, want)):
        finite = f"CASE WHEN isfinite({VALUE}) THEN {VALUE} END" if stored.kind in TEMPORAL[::2] else None
        return Plan(stored, finite, stored=True, why="the file stores that type")
    trimmed = [sample.strip(PADDING) for sample in samples]
    values = [value for value in trimmed if value and not is_null_word(value)]
    if known:
        plan = _plan_for(known, values, cells, want)
        if plan.type.kind is not known.kind:
            return plan
        return replace(plan, why="it is declared or the table has it", example=None)
    if cells is Cells.NESTED:
        return Plan(ColumnType(Kind.VARIANT), why="it has nested values")
    if cells is Cells.TEXT:
        return Plan(TEXT, why="the file has text in it, or values of several kinds")
    if not values:
        if "NA" in trimmed or (cells is Cells.STRINGS and any(trimmed)):
            return text_for_now(f" *|{NULLS}", "it has only words for null", max(trimmed))
        return Plan(ColumnType(Kind.UNTYPED), "NULL::VARCHAR", null_words=any(trimmed), why="it has no values")
    if cells is Cells.STRINGS:
        amounts = any(re.search(r"\d[.,]\d", value) for value in values) and numbers.plan_numbers(values, want)
        notice = f"is text because the file stores its numbers as text. {_DECLARE}" if amounts else ""
        return dates.plan_dates(values, want) or Plan(TEXT, why="the file stores it as text", notice=notice)
    return _guess(values, want) or _text(values, want)


def _takes_as_stored(stored: ColumnType, known: ColumnType, want: Want) -> bool:
    return stored.kind is known.kind and (
        not want.exact or stored == known or not (known.precision or known.scale or stored.scale)
    )


def _guess(values: Sequence[str], want: Want) -> Plan | None:
    if all(value.lower() in ("true", "false") for value in values):
        return _booleans(want)
    return numbers.plan_numbers(values, want) or dates.plan_dates(values, want)


def _text(values: Sequence[str], want: Want) -> Plan:
    """Text, and the value that forced it."""
    if all(len(value) < 50 and _WITH_UNIT.fullmatch(value) for value in values):
        why = "a number would lose its currency or percent sign"
        return Plan(TEXT, why=why, example=values[0], notice=f"is text because {why}")
    odd = list(islice((value for value in values if not _is_typed(value, want)), len(values) // 2 + 1))
    if not odd:
        return Plan(TEXT, why="its values are of several kinds")
    few = len(odd) * 2 < len(values) and not any(re.fullmatch(r"[+0]\d+", value) for value in odd)
    notice = f"is text, although most of its values are numbers or dates. {_DECLARE}"
    return Plan(TEXT, why="a value is no number, date or boolean", example=odd[0], notice=notice if few else "")


def _is_typed(value: str, want: Want) -> bool:
    return value.lower() in ("true", "false") or numbers.is_number(value, want) or dates.is_date(value, want)


def _booleans(want: Want) -> Plan:
    true, false = ("true|t|yes|y|1", "false|f|no|n|0") if want.exact else ("true", "false")
    quick = f"WHEN {VALUE} = 'true' THEN true WHEN {VALUE} = 'false' THEN false"
    convert = f"CASE {quick} WHEN {matches(f'(?i){true}')} THEN true WHEN {matches(f'(?i){false}')} THEN false END"
    return Plan(_BOOLEAN, convert, why="every value is true or false")


def _plan_for(known: ColumnType, values: Sequence[str], cells: Cells, want: Want) -> Plan:
    plan = None
    if known.kind in (Kind.NUMBER, Kind.FLOAT):
        plan = numbers.plan_numbers(values, want)
    elif known.kind in TEMPORAL:
        plan = dates.plan_dates(values, want)
    elif known.kind is Kind.BOOLEAN:
        plan = _booleans(want)
    elif known.kind is Kind.VARIANT and cells is not Cells.NESTED:
        plan = Plan(known, f"CASE WHEN json_valid({VALUE}) THEN {VALUE} END")
    elif known.kind is Kind.BINARY:
        plan = Plan(known, f"CASE WHEN {matches('([0-9a-fA-F]{2})+')} THEN unhex({VALUE}) END")
    elif known.kind is Kind.TEXT and known.precision:
        plan = Plan(known, f"CASE WHEN length({VALUE}) <= {known.precision} THEN {VALUE} END")
    return plan or Plan(known)


def explain(value: str, plan: Plan, want: Want) -> tuple[str, str]:
    """The cause and the fix for a value that does not fit. Neither repeats the value, as both reach logs."""
    value = value.strip(PADDING)
    column = want.type or plan.type
    redeclare = f"Correct the file, or declare another type with {option('columns')}."
    if not value or (is_null_word(value) and column.kind is not Kind.TEXT):
        return "the value is missing, but the column needs one", ""
    if column.kind is Kind.TEXT:
        return f"the value is longer than the column's {column.precision} characters", redeclare
    if column.kind in TEMPORAL and not want.pattern and re.fullmatch(r"\d\d?[-/.]\d\d?[-/.]\d{4}\b.*", value):
        fix = f"Correct the file, or set {option('date_order')}."
        if want.order:
            return f"the value is not a {column} with the {'day' if want.order == 'dmy' else 'month'} first", fix
        if re.fullmatch(dates.IN_DOUBT, value):
            return "the date could be day-first or month-first", fix
    if column.kind in (Kind.NUMBER, Kind.FLOAT):
        if re.fullmatch(numbers.IN_DOUBT, value) and not want.mark and ("," in value or want.point_in_doubt):
            return "the number's mark could be a decimal or a thousands mark", f"Set {option('decimal_mark')}."
        if re.fullmatch(r"-?\d*[.]?\d+([eE][-+]?\d+)?", value) and want.mark != ",":
            return f"the number does not fit {column} without being rounded or changed", redeclare
        return "the value is not a number like the column's others", redeclare
    if column.kind in TEMPORAL:
        redeclare = f"Correct the file, or declare its format or another type with {option('columns')}."
    return f"the value is not a valid {column}", redeclare
