"""Says why a value does not fit its column, and what to do about it."""

from __future__ import annotations

import re
from dataclasses import replace

from snowdock.columns import Kind
from snowdock.reading.options import option
from snowdock.reading.types import dates
from snowdock.reading.types.cast_plan import PADDING, CastPlan, ColumnHints, is_null_word
from snowdock.reading.types.declarations import TEMPORAL
from snowdock.reading.types.notation import WORDS, KnownNotation, either_setting
from snowdock.reading.types.number_syntax import AMBIGUOUS, is_number, parse_number
from snowdock.reading.types.wrapped import EMPTY, inside, is_wrapped

_REDECLARE = f"Correct the file, or declare another type with {option('columns')}."


def explain_failure(value: str, plan: CastPlan, hints: ColumnHints) -> tuple[str, str]:
    """Returns the cause and the fix. Neither quotes the value, because both end up in logs."""
    value = value.strip(PADDING)
    if plan.unwraps and is_wrapped(value):
        value = "" if value == EMPTY else inside([value])[0]
    column = hints.type or plan.type
    if not value or (is_null_word(value) and column.kind is not Kind.TEXT):
        if hints.is_key:
            return "the value is missing, but the column is the merge key", "Correct the file, or merge by another key."
        return "the value is missing, but the column needs one", ""
    if column.kind is Kind.TEXT:
        return f"the value is longer than the column's {column.precision} characters", _REDECLARE
    if column.kind in (Kind.NUMBER, Kind.FLOAT):
        return _explain_number(value, plan, hints)
    if column.kind not in TEMPORAL:
        return f"the value is not a valid {column}", _REDECLARE
    if not hints.date_format and (day := re.fullmatch(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}(?:\D.*)?", value)):
        order = plan.notation.value if plan.notation else ""
        if not order and re.fullmatch(dates.AMBIGUOUS, value) and int(day[1]) != int(day[2]):
            return (
                "the date could be day-first or month-first",
                f"Correct the file, or set {either_setting('date_order')}.",
            )
        month, other_month, other = (day[2], day[1], "mdy") if order == "dmy" else (day[1], day[2], "dmy")
        if order and int(other_month) <= 12 < int(month):
            return _contradiction("date", other, order, hints.date_order)
    if plan.type.scale > 6 and (year := re.search(r"\d{4}", value)) and not 1678 <= int(year[0]) <= 2261:
        return "a timestamp with nanoseconds holds only the years from 1678 to 2261", _REDECLARE
    fix = f"Correct the file, or declare its format or another type with {option('columns')}."
    return f"the value is not a valid {column}", fix


def _explain_number(value: str, plan: CastPlan, hints: ColumnHints) -> tuple[str, str]:
    column, known = hints.type or plan.type, hints.decimal_mark
    as_number_or_text = f"declare the column with {option('columns')}: as a number if %s, or else as text."
    if not is_number(value, hints):
        if is_number(value, replace(hints, declared=True)):
            cause = f"the value starts with a zero or a plus sign, which {column} would drop"
            return cause, f"Correct the file, or {as_number_or_text % 'that is no loss'}"
        return "the value is not a number, or is not written like the column's other numbers", _REDECLARE
    mark = "." if hints.native_numbers else (plan.notation.value if plan.notation else known.setting or known.value)
    if plan.notation and not mark:
        doubt = "a thousands mark" if re.fullmatch(AMBIGUOUS, value) else "part of a list"
        if re.search("[.,]", value):
            return f"the number's mark could be a decimal mark or {doubt}", f"Set {either_setting('decimal_mark')}."
    elif mark and not hints.native_numbers and not parse_number(value, mark, hints):
        return _contradiction("number", "," if mark == "." else ".", mark, known)
    number = parse_number(value, mark or ".", hints)
    if hints.is_key and not hints.type_is_fixed and number:
        cause = "the merge key could be written in another way too, as 1.10 and 1.1 are, and the two would be one row"
        return cause, f"To go on, {as_number_or_text % 'they are the same key'}"
    if number and plan.type.kind is not Kind.TEXT and (number.fraction or number.sign not in ("()", " -")):
        return f"the number does not fit {column} without being rounded or changed", _REDECLARE
    return "the value is not written like the column's other numbers", _REDECLARE


def _contradiction(what: str, found: str, expected: str, known: KnownNotation) -> tuple[str, str]:
    source = "earlier files had" if known.value == expected else "the column's other values have"
    if known.setting:
        source = f"{known.option} says"
    fix = f"Correct the file. If all of it has {WORDS[found]}, load it with {option(known.option, found)}."
    return f"the {what} has {WORDS[found]}, but {source} {WORDS[expected]}", fix
