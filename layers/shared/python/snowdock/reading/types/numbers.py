"""Plans exact casts of numbers, with thousands separators, decimal commas and accountants' signs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from snowdock.columns import MAX_DIGITS, ColumnType, Kind
from snowdock.reading.options import option
from snowdock.reading.types.cast_plan import (
    CELL,
    DIGITS_TO_SHAPE,
    TEXT,
    CastPlan,
    ColumnHints,
    cell_matches,
    provisional_text,
    sql_type,
)
from snowdock.reading.types.notation import Notation

AMBIGUOUS = r"[-−(]?[1-9]\d{0,2}[.,]\d{3}[-)]?"
"""A number such as `1,250` or `1.250`, whose mark could be a decimal mark or a thousands separator."""
_SPACES = " \xa0\u202f\u2009"
_FLOAT_DIGITS = 17
_INT64_DIGITS = 18  # decimals of up to 18 digits fit a 64-bit integer, which is much faster


def _grouped_digits(mark: str) -> str:
    """A pattern for digits in groups of three. With a comma, also the Indian grouping, as in 12,34,567."""
    mark = re.escape(mark) if mark == "." else mark
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "," else ""
    return rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+{indian}"


_NUMBER = {
    mark: re.compile(
        rf"([-−+(]?)({'|'.join(map(_grouped_digits, other + _SPACES + chr(39) + '’'))}|\d*)(?:[{mark}](\d+))?"
        r"(?:[eE]([-+]?\d{1,4}))?([-)]?)",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


@dataclass(slots=True)
class _Number:
    text: str
    sign: str
    """The characters before and after the digits, such as `-` or `()`. A trailing minus is ` -`."""
    group: str
    """The thousands separator, if there is one."""
    whole: str
    fraction: str
    exponent: int | None

    @property
    def digits(self) -> int:
        """The number of significant digits before the decimal point."""
        written = self.whole + self.fraction
        zeros = len(written) - len(written.lstrip("0"))
        return max(0, len(self.whole) - zeros + (self.exponent or 0)) if zeros < len(written) else 0

    def scale(self, *, as_written: bool = False) -> int:
        fraction = self.fraction if as_written and self.exponent is None else self.fraction.rstrip("0")
        return max(0, len(fraction) - (self.exponent or 0))


def _parse(text: str, mark: str, hints: ColumnHints) -> _Number | None:
    match = _NUMBER[mark].fullmatch(text) if len(text) < 400 else None
    if not match:
        return None
    before, whole, fraction, exponent, after = match.groups("")
    sign = before + after if before or not after else " " + after
    group = whole.strip("0123456789")[:1]
    if not (whole or fraction) or sign not in ("", "-", "−", "+", "()", " -") or (exponent and (group or after)):
        return None
    if not _allows_leading_zero_or_plus(hints) and (re.match(r"0\d", whole) or (sign == "+" and not fraction)):
        return None
    if hints.native_numbers and group == "," and re.fullmatch(AMBIGUOUS, text):
        # This is a text cell among a workbook's numbers. Their decimal points do not show what its comma means.
        return None
    if exponent.isdigit() and not (fraction or hints.type_is_fixed or hints.native_numbers):
        return None  # 12E3 may be a product code.
    return _Number(text, sign, group, whole.replace(group, ""), fraction, int(exponent) if exponent else None)


def _allows_leading_zero_or_plus(hints: ColumnHints) -> bool:
    """`007` and `+44` are codes, unless the column's type is fixed or it is known to hold fractions."""
    return hints.type_is_fixed or (hints.type is not None and (hints.type.kind is Kind.FLOAT or hints.type.scale > 0))


def is_number(value: str, hints: ColumnHints) -> bool:
    return bool(_parse(value, ".", hints) or _parse(value, ",", hints))


def plan_numbers(values: Sequence[str], hints: ColumnHints) -> CastPlan | None:
    """Returns None if the column has no known type and some value is not a number."""
    known, given_mark = hints.type, hints.decimal_mark
    if known is None and not is_number(values[0], hints):
        return None
    # Values that differ only in their non-zero digits have the same notation, so keep one of each shape.
    by_shape = {value if "e" in value.lower() else value.translate(DIGITS_TO_SHAPE): value for value in values[::-1]}
    values = list(by_shape.values())
    codes = [value for value in values if re.fullmatch(r"0\d+", value, re.ASCII)] if known else []
    if codes and not _allows_leading_zero_or_plus(hints):
        check = f"CASE WHEN {cell_matches('-?[0-9]+')} THEN {CELL} END"
        return CastPlan(TEXT, check, why="codes with leading zeros have appeared", example=codes[0])
    marks = given_mark if given_mark and hints.decimal_mark_is_certain else ".,"
    parsed_by_mark = {mark: [number for value in values if (number := _parse(value, mark, hints))] for mark in marks}
    most_parsed = max(map(len, parsed_by_mark.values()))
    if known is None and most_parsed < len(values):
        return None
    best_marks = [mark for mark in marks if len(parsed_by_mark[mark]) == most_parsed]
    mark = given_mark if given_mark in best_marks else best_marks[0]
    assert mark
    ambiguous = [value for value in values if re.fullmatch(AMBIGUOUS, value)] if len(marks) > 1 else []
    mark_changed = given_mark is not None and mark != given_mark
    if (
        given_mark
        and mark_changed
        and (ambiguous or not all(_parse(n.text, mark, hints) for n in parsed_by_mark[given_mark]))
    ):
        # One value with the other mark is probably a typing mistake, and must not change what the rest mean.
        mark, mark_changed = given_mark, False
    numbers = parsed_by_mark[mark]
    if known is None and len(numbers) < len(values):
        return None
    notation = Notation("decimal_mark", mark, given_mark or "")
    if len(best_marks) > 1 and ambiguous and not given_mark and (hints.point_is_ambiguous or "," in "".join(ambiguous)):
        notation = replace(notation, value="")
        if known is None:
            why = "its marks could be decimal or thousands marks"
            notice = f"is text because {why}. To load it as numbers, set {option('decimal_mark')}"
            return replace(provisional_text(rf"{AMBIGUOUS}|-?\d+", why, ambiguous[0], notice), notation=notation)
        numbers = [number for number in numbers if number.text not in ambiguous]
    if known is None and not any(number.fraction for number in numbers) and (other := _plan_for_codes(numbers)):
        return other
    unproven = mark_changed or (hints.separators_differ and len(marks) > 1 and "," in "".join(values))
    plan = _plan(numbers, mark, hints, excluded=AMBIGUOUS if unproven else None)
    if plan and len(best_marks) == 1 and len(marks) > 1:
        return replace(plan, proven_decimal_mark=mark, notation=replace(notation, proven=True))
    return replace(plan, notation=notation) if plan and ambiguous else plan


def _plan_for_codes(numbers: list[_Number]) -> CastPlan | None:
    """Text, for values such as `(555)`, `12-`, `555 123 456` and `10.100.200.100`.

    In a column with no fractions they may be codes, phone numbers or IP addresses.
    """
    for number in numbers:
        address = number.group == "." and all(other.text.count(".") == 3 for other in numbers)
        phone = number.group == " " and len({len(other.text) for other in numbers}) == 1 and len(number.whole) > 5
        if address or phone or (number.sign in ("()", " -") and not any(other.group for other in numbers)):
            shapes = {re.sub(r"\d", r"\\d", re.escape(other.text)).replace("\\ ", " ") for other in numbers}
            return provisional_text("|".join(sorted(shapes)), "its values may be codes", number.text)
    return None


def _plan(numbers: list[_Number], mark: str, hints: ColumnHints, excluded: str | None) -> CastPlan | None:
    known = hints.type
    column = known if known and (hints.type_is_fixed or known.kind is Kind.FLOAT) else _decimal_type(numbers, known)
    if column is None:
        if all(number.exponent is None for number in numbers):
            longest = max((number.text for number in numbers), key=len)
            return CastPlan(TEXT, why=f"it needs more than {MAX_DIGITS} digits", example=longest)
        column = ColumnType(Kind.FLOAT)
    check, normalised = _check_and_normalise(numbers, mark, column, hints)
    if excluded:
        check += f" AND NOT {cell_matches(excluded)}"
    value = f"TRY_CAST({normalised} AS {sql_type(column)})"
    if column.kind is Kind.FLOAT:
        digits = f"trim(regexp_replace({CELL}, '[eE].*|[^0-9]', '', 'g'), '0')"
        check += f" AND isfinite({value}) AND (abs({value}) > 1e-307 OR {digits} = '')"
        if not hints.type_is_fixed:
            check += f" AND length({digits}) <= {_FLOAT_DIGITS}"
        if known:
            check += f" OR {cell_matches('(?i)nan|-?inf(inity)?')}"
    decisive = max(numbers, key=lambda number: (number.scale(as_written=True), number.digits), default=None)
    why = "no decimal type can hold every value" if column.kind is Kind.FLOAT else "every value is a number"
    if mark == "," and column.scale:
        why += " with a decimal comma"
    usual = sum(n.sign in ("", "-") and not n.group and len(n.fraction) == column.scale for n in numbers)
    round_trips = column.kind is Kind.NUMBER and mark == "." and not excluded and usual > 0.8 * len(numbers)
    example = decisive.text if decisive else None
    return CastPlan(column, f"CASE WHEN {check} THEN {value} END", round_trips=round_trips, why=why, example=example)


def _decimal_type(numbers: list[_Number], known: ColumnType | None) -> ColumnType | None:
    """The decimal type that holds these numbers, or None if they need more than 38 digits."""
    if known:
        numbers = [
            n for n in numbers if n.digits + max(n.scale(), known.scale) <= MAX_DIGITS and n.scale() < MAX_DIGITS
        ]
    digits = max((number.digits for number in numbers), default=1)
    for as_written in (False,) if known else (True, False):
        scale = max((number.scale(as_written=as_written) for number in numbers), default=0)
        scale = max(scale, known.scale) if known else scale
        if known and scale == known.scale and digits + scale <= known.precision < MAX_DIGITS:
            return known
        if known or max(digits, 1) + scale <= MAX_DIGITS:
            return ColumnType(Kind.NUMBER, _INT64_DIGITS if digits + scale <= _INT64_DIGITS else MAX_DIGITS, scale)
    return None


def _check_and_normalise(numbers: list[_Number], mark: str, column: ColumnType, hints: ColumnHints) -> tuple[str, str]:
    """Returns SQL that checks a cell's notation and that it needs no rounding, and SQL that rewrites it for a cast.

    Both cover only the notations seen so far, so that a column of plain numbers stays fast.
    """
    signs, groups = {number.sign for number in numbers}, sorted({number.group for number in numbers} - {""})
    whole = "|".join([r"\d+" if _allows_leading_zero_or_plus(hints) else r"0|[1-9]\d*", *map(_grouped_digits, groups)])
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
        patterns.append(rf"\+{body}" if _allows_leading_zero_or_plus(hints) else rf"\+(?:{whole})?[{mark}]{places}")
    if signs & {"()", " -"}:
        patterns += [rf"\({body}\)", f"{body}-"]
        normalised = (
            f"CASE WHEN right({CELL}, 1) IN (')', '-') THEN '-' || trim({normalised}, '()-') ELSE {normalised} END"
        )
    check = cell_matches("|".join(patterns))
    if any(number.exponent is not None for number in numbers):
        bare = "?" if hints.type_is_fixed or hints.native_numbers else ""
        scientific = cell_matches(rf"[-+]?(?:\d*[{mark}]\d+[eE][-+]?|\d+[eE][-+]{bare})\d{{1,4}}")
        if column.kind is Kind.NUMBER:
            written = rf"length(regexp_extract({CELL}, '[{mark}](\d*?)0*[eE]', 1))"
            exponent = f"TRY_CAST(regexp_extract({CELL}, '[eE](.*)', 1) AS INTEGER)"
            scientific += f" AND {written} - {exponent} <= {column.scale}"
        check = f"({check} OR {scientific})"
    return check, normalised
