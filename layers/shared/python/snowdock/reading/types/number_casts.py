"""The type that holds some numbers, and the SQL that casts to it only those that it holds exactly."""

from __future__ import annotations

from snowdock.columns import DOUBLE_DIGITS, MAX_DIGITS, ColumnType, Kind
from snowdock.reading.types.cast_plan import CELL, TEXT, CastPlan, ColumnHints, cell_matches, sql_type
from snowdock.reading.types.number_syntax import Number, grouped_digits

_PRINTED_DIGITS = 17  # as many as any 64-bit float needs
_INT64_DIGITS = 18  # decimals of up to 18 digits fit a 64-bit integer, which is much faster


def plan_cast(numbers: list[Number], mark: str, hints: ColumnHints, condition: str = "") -> CastPlan:
    """`condition` is SQL for anything else that a cell must satisfy."""
    known = hints.type
    column = known if known and (hints.type_is_fixed or known.kind is Kind.FLOAT) else _decimal_type(numbers, known)
    if column is None:
        if all(number.exponent is None for number in numbers):
            longest = max((number.text for number in numbers), key=len)
            return CastPlan(TEXT, why=f"it needs more than {MAX_DIGITS} digits", example=longest)
        column = ColumnType(Kind.FLOAT)
    check, normalised = _check_and_normalise(numbers, mark, column, hints)
    if condition:
        check += f" AND {condition}"
    value = f"TRY_CAST({normalised} AS {sql_type(column)})"
    if column.kind is Kind.FLOAT:
        check += f" AND {_float_keeps(value, column, hints)}"
        if known:
            check += f" OR {cell_matches('(?i)nan|-?inf(inity)?')}"
    decisive = max(numbers, key=lambda number: (number.scale(as_written=True), number.digits), default=None)
    why = "no decimal type can hold every value" if column.kind is Kind.FLOAT else "every value is a number"
    if mark == "," and column.scale:
        why += " with a decimal comma"
    plain = [n for n in numbers if n.sign in ("", "-") and not n.group and len(n.fraction) == column.scale]
    return CastPlan(
        column,
        f"CASE WHEN {check} THEN {value} END",
        round_trips=column.kind is Kind.NUMBER
        and (not column.scale or (mark == "." and not condition))
        and len(plain) > 0.8 * len(numbers),
        why=why,
        example=decisive.text if decisive else None,
        rewrites_digits=column.kind is Kind.NUMBER
        and not column.scale
        and any(number.text != str(int(number.whole or 0) * (-1 if number.sign else 1)) for number in numbers),
    )


def _float_keeps(value: str, column: ColumnType, hints: ColumnHints) -> str:
    """SQL that tests whether the float, printed, has the digits that were sent."""

    def digits_of(text: str) -> str:
        return f"trim(regexp_replace({text}, '[eE].*|[^0-9]', '', 'g'), '0')"

    sent, held = digits_of(CELL), f"TRY_CAST({value} AS FLOAT)" if column.precision else value
    kept = f"length({sent}) <= {column.precision or DOUBLE_DIGITS} OR {digits_of(f'{held}::VARCHAR')} = {sent}"
    if not column.precision:
        # Some programs print more digits than the float needs: 0.1 as 0.10000000000000001, or with 19 in NumPy.
        most = f"CASE WHEN {CELL} ILIKE '%e%' THEN 19 ELSE {_PRINTED_DIGITS} END" if hints.type else _PRINTED_DIGITS
        printed = f"printf('%.*e', least(greatest(length({sent}), 1), {most})::INTEGER - 1, {value})"
        kept += f" OR {digits_of(printed)} = {sent}"
    smallest = "1e-37" if column.precision else "1e-307"
    return f"isfinite({held}) AND (abs({value}) > {smallest} OR {sent} = '') AND ({kept})"


def _decimal_type(numbers: list[Number], known: ColumnType | None) -> ColumnType | None:
    """The decimal type that holds these numbers, or None if they need more than 38 digits."""
    if known:
        numbers = [
            n for n in numbers if n.digits + max(n.scale(), known.scale) <= MAX_DIGITS and n.scale() < MAX_DIGITS
        ]
    digits = max([1, *(number.digits for number in numbers)])
    for as_written in (False,) if known else (True, False):
        scale = max((number.scale(as_written=as_written) for number in numbers), default=0)
        scale = max(scale, known.scale) if known else scale
        if known and scale == known.scale and digits + scale <= known.precision < MAX_DIGITS:
            return known
        if known or digits + scale <= MAX_DIGITS:
            return ColumnType(Kind.NUMBER, _INT64_DIGITS if digits + scale <= _INT64_DIGITS else MAX_DIGITS, scale)
    return None


def _check_and_normalise(numbers: list[Number], mark: str, column: ColumnType, hints: ColumnHints) -> tuple[str, str]:
    """Returns SQL that checks a cell's notation and that it needs no rounding, and SQL that rewrites it for a cast.

    Both cover only the notations seen so far, so that a column of plain numbers stays fast.
    """
    signs, groups = {number.sign for number in numbers}, sorted({number.group for number in numbers} - {""})
    digits = r"\d+" if hints.declared else r"0|[1-9]\d*"
    whole = "|".join([digits, *map(grouped_digits, groups)])
    places = r"\d+" if column.kind is Kind.FLOAT else rf"\d{{1,{column.scale}}}0*" if column.scale else "0+"
    body = f"(?:{whole})"
    if any(number.fraction for number in numbers):
        body = f"(?:{body}|{body}?[{mark}]{places})"
    patterns = [f"-?{body}"]
    normalised = CELL
    for group in groups:
        normalised = f"replace({normalised}, chr({ord(group)}), '')"
    normalised = f"replace({normalised}, ',', '.')" if mark == "," else normalised
    if "−" in signs:
        patterns.append(f"−{body}")
        normalised = f"replace({normalised}, '−', '-')"
    if "+" in signs:
        patterns.append(rf"\+{body}" if hints.declared else rf"\+(?:{whole})?[{mark}]{places}")
    if signs & {"()", " -"}:
        patterns += [rf"\({body}\)", f"{body}-"]
        normalised = (
            f"CASE WHEN right({CELL}, 1) IN (')', '-') THEN '-' || trim({normalised}, '()-') ELSE {normalised} END"
        )
    check = cell_matches("|".join(patterns))
    if any(number.exponent is not None for number in numbers):
        bare = "?" if hints.type_is_fixed or hints.native_numbers else ""
        scientific = cell_matches(rf"[-+]?(?:(?:{digits})?[{mark}]\d+[eE][-+]?|(?:{digits})[eE][-+]{bare})\d{{1,4}}")
        if column.kind is Kind.NUMBER:
            written = rf"length(regexp_extract({CELL}, '[{mark}](\d*?)0*[eE]', 1))"
            exponent = f"TRY_CAST(regexp_extract({CELL}, '[eE](.*)', 1) AS INTEGER)"
            scientific += f" AND {written} - {exponent} <= {column.scale}"
            normalised = f"CASE WHEN {exponent} IS NULL THEN {normalised} ELSE {_without_exponent(mark, column)} END"
        check = f"({check} OR {scientific})"
    return check, normalised


def _without_exponent(mark: str, column: ColumnType) -> str:
    """SQL that writes the cell out in full. DuckDB would first fit the digits before the `e` to the type."""
    fraction = rf"regexp_extract({CELL}, '[{mark}](\d*?)0*[eE]', 1)"
    zeros = f"{column.scale} + TRY_CAST(regexp_extract({CELL}, '[eE](.*)', 1) AS INTEGER) - length({fraction})"
    whole = rf"regexp_extract({CELL}, '^[-+]?(\d*)', 1)"
    digits = f"repeat('0', {MAX_DIGITS}) || {whole} || {fraction} || repeat('0', {zeros})"
    return rf"regexp_extract({CELL}, '^-') || regexp_replace({digits}, '(\d{{{column.scale}}})$', '.\1')"
