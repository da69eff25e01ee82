"""Says why a value does not fit its column, and what to do about it."""

from __future__ import annotations

import re

from snowdock.columns import Kind
from snowdock.reading.options import option
from snowdock.reading.types import dates, numbers
from snowdock.reading.types.cast_plan import PADDING, CastPlan, ColumnHints, is_null_word
from snowdock.reading.types.declarations import TEMPORAL


def explain_failure(value: str, plan: CastPlan, hints: ColumnHints) -> tuple[str, str]:
    """Returns the cause and the fix. Neither quotes the value, because both end up in logs."""
    value = value.strip(PADDING)
    column = hints.type or plan.type
    redeclare = f"Correct the file, or declare another type with {option('columns')}."
    if not value or (is_null_word(value) and column.kind is not Kind.TEXT):
        return "the value is missing, but the column needs one", ""
    if column.kind is Kind.TEXT:
        return f"the value is longer than the column's {column.precision} characters", redeclare
    if column.kind in TEMPORAL and not hints.date_format and re.fullmatch(r"\d\d?[-/.]\d\d?[-/.]\d{4}\b.*", value):
        fix = f"Correct the file, or set {option('date_order')}."
        if hints.date_order:
            return f"the value is not a {column} with the {'day' if hints.date_order == 'dmy' else 'month'} first", fix
        if re.fullmatch(dates.AMBIGUOUS, value):
            return "the date could be day-first or month-first", fix
    if column.kind in (Kind.NUMBER, Kind.FLOAT):
        if (
            re.fullmatch(numbers.AMBIGUOUS, value)
            and not hints.decimal_mark
            and ("," in value or hints.point_is_ambiguous)
        ):
            return "the number's mark could be a decimal or a thousands mark", f"Set {option('decimal_mark')}."
        if re.fullmatch(r"-?\d*[.]?\d+([eE][-+]?\d+)?", value) and hints.decimal_mark != ",":
            return f"the number does not fit {column} without being rounded or changed", redeclare
        return "the value is not a number, or is not written like the column's other numbers", redeclare
    if column.kind in TEMPORAL:
        redeclare = f"Correct the file, or declare its format or another type with {option('columns')}."
    return f"the value is not a valid {column}", redeclare
