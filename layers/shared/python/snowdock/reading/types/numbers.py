"""Numbers as people write them, read exactly."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from snowdock.columns import MAX_DIGITS, ColumnType, Kind
from snowdock.reading.options import option
from snowdock.reading.types.cast_plan import ALIKE, TEXT, VALUE, Plan, Want, matches, sql_type, text_for_now

IN_DOUBT = r"[-−(]?[1-9]\d{0,2}[.,]\d{3}[-)]?"
"""Either mark could be the decimal one."""
_SPACES = " \xa0\u202f\u2009"
_FLOAT_DIGITS = 17
_QUICK_DIGITS = 18  # what a 64-bit integer holds


def _grouped(mark: str) -> str:
    """In threes, or as in India."""
    mark = re.escape(mark) if mark == "." else mark
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "," else ""
    return rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+{indian}"


_NUMBER = {
    mark: re.compile(
        rf"([-−+(]?)({'|'.join(map(_grouped, other + _SPACES + chr(39) + '’'))}|\d*)(?:[{mark}](\d+))?"
        r"(?:[eE]([-+]?\d{1,4}))?([-)]?)",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


@dataclass(slots=True)
class _Number:
    text: str
    sign: str
    """What stands before and after the digits, such as `-`, `()` or ` -` for a minus that follows."""
    group: str
    whole: str
    fraction: str
    exponent: int | None

    @property
    def digits(self) -> int:
        """Before the point."""
        written = self.whole + self.fraction
        zeros = len(written) - len(written.lstrip("0"))
        return max(0, len(self.whole) - zeros + (self.exponent or 0)) if zeros < len(written) else 0

    def scale(self, *, as_written: bool = False) -> int:
        fraction = self.fraction if as_written and self.exponent is None else self.fraction.rstrip("0")
        return max(0, len(fraction) - (self.exponent or 0))


def _parse(text: str, mark: str, want: Want) -> _Number | None:
    match = _NUMBER[mark].fullmatch(text) if len(text) < 400 else None
    if not match:
        return None
    before, whole, fraction, exponent, after = match.groups("")
    sign = before + after if before or not after else " " + after
    group = whole.strip("0123456789")[:1]
    if not (whole or fraction) or sign not in ("", "-", "−", "+", "()", " -") or (exponent and (group or after)):
        return None
    if not _any_spelling(want) and (re.match(r"0\d", whole) or (sign == "+" and not fraction)):
        return None
    if want.by_program and group == "," and re.fullmatch(IN_DOUBT, text):
        return None  # text among a workbook's numbers, whose own decimal points say nothing of it
    if exponent.isdigit() and not (fraction or want.exact or want.by_program):
        return None
    return _Number(text, sign, group, whole.replace(group, ""), fraction, int(exponent) if exponent else None)


def _any_spelling(want: Want) -> bool:
    """Zeros or a plus in front make a code, except in a column that is known to hold amounts."""
    return want.exact or (want.type is not None and (want.type.kind is Kind.FLOAT or want.type.scale > 0))


def is_number(value: str, want: Want) -> bool:
    return bool(_parse(value, ".", want) or _parse(value, ",", want))


def plan_numbers(values: Sequence[str], want: Want) -> Plan | None:
    """None if the column is free to be any type, and a value is no number."""
    known = want.type
    if known is None and not is_number(values[0], want):
        return None
    # Values that differ only in digits other than 0 say the same.
    values = list(
        {value if "e" in value.lower() else value.translate(ALIKE): value for value in reversed(values)}.values()
    )
    codes = [value for value in values if re.fullmatch(r"0\d+", value, re.ASCII)] if known else []
    if codes and not _any_spelling(want):
        check = f"CASE WHEN {matches('-?[0-9]+')} THEN {VALUE} END"
        return Plan(TEXT, check, why="codes with leading zeros have appeared", example=codes[0])
    marks = want.mark if want.mark and want.mark_is_certain else ".,"
    readings = {mark: [number for value in values if (number := _parse(value, mark, want))] for mark in marks}
    most = max(map(len, readings.values()))
    if known is None and most < len(values):
        return None
    best = [mark for mark in marks if len(readings[mark]) == most]
    mark = want.mark if want.mark in best else best[0]
    assert mark
    doubtful = [value for value in values if re.fullmatch(IN_DOUBT, value)] if len(marks) > 1 else []
    changed = want.mark is not None and mark != want.mark
    if want.mark and changed and (doubtful or not all(_parse(n.text, mark, want) for n in readings[want.mark])):
        # One odd value is a typing mistake, and must not change what the others mean.
        mark, changed = want.mark, False
    numbers = readings[mark]
    if known is None and len(numbers) < len(values):
        return None
    if len(best) > 1 and doubtful and not want.mark and (want.point_in_doubt or "," in "".join(doubtful)):
        if known is None:
            why = "its marks could be decimal or thousands marks"
            notice = f"is text because {why}. {option('decimal_mark')} settles it"
            return text_for_now(rf"{IN_DOUBT}|-?\d+", why, doubtful[0], notice)
        numbers = [number for number in numbers if number.text not in doubtful]
    if known is None and not any(number.fraction for number in numbers) and (other := _other_than_amounts(numbers)):
        return other
    unproven = changed or (want.dialects_differ and len(marks) > 1 and "," in "".join(values))
    plan = _plan(numbers, mark, want, without=IN_DOUBT if unproven else None)
    return plan and replace(plan, learnt={"mark": mark} if len(best) == 1 and len(marks) > 1 else {})


def _other_than_amounts(numbers: list[_Number]) -> Plan | None:
    """With no fraction in sight, `(555)`, `12-`, `555 123 456` and `10.100.200.100` need not be amounts."""
    for number in numbers:
        address = number.group == "." and all(other.text.count(".") == 3 for other in numbers)
        phone = number.group == " " and len({len(other.text) for other in numbers}) == 1 and len(number.whole) > 5
        if address or phone or (number.sign in ("()", " -") and not any(other.group for other in numbers)):
            shapes = {re.sub(r"\d", r"\\d", re.escape(other.text)).replace("\\ ", " ") for other in numbers}
            return text_for_now("|".join(sorted(shapes)), "its values may be codes", number.text)
    return None


def _plan(numbers: list[_Number], mark: str, want: Want, without: str | None) -> Plan | None:
    known = want.type
    column = known if known and (want.exact or known.kind is Kind.FLOAT) else _decimal_type(numbers, known)
    if column is None:
        if all(number.exponent is None for number in numbers):
            longest = max((number.text for number in numbers), key=len)
            return Plan(TEXT, why=f"it needs more than {MAX_DIGITS} digits", example=longest)
        column = ColumnType(Kind.FLOAT)
    check, plain = _notation(numbers, mark, column, want)
    if without:
        check += f" AND NOT {matches(without)}"
    value = f"TRY_CAST({plain} AS {sql_type(column)})"
    if column.kind is Kind.FLOAT:
        digits = f"trim(regexp_replace({VALUE}, '[eE].*|[^0-9]', '', 'g'), '0')"
        check += f" AND isfinite({value}) AND (abs({value}) > 1e-307 OR {digits} = '')"
        check += "" if want.exact else f" AND length({digits}) <= {_FLOAT_DIGITS}"
        check = f"{check} OR {matches('(?i)nan|-?inf(inity)?')}" if known else check
    decisive = max(numbers, key=lambda number: (number.scale(as_written=True), number.digits), default=None)
    why = "no decimal holds every value" if column.kind is Kind.FLOAT else "every value is a number"
    why += " with a decimal comma" if mark == "," and column.scale else ""
    usual = sum(n.sign in ("", "-") and not n.group and len(n.fraction) == column.scale for n in numbers)
    canonical = column.kind is Kind.NUMBER and mark == "." and not without and usual > 0.8 * len(numbers)
    example = decisive.text if decisive else None
    return Plan(column, f"CASE WHEN {check} THEN {value} END", canonical=canonical, why=why, example=example)


def _decimal_type(numbers: list[_Number], known: ColumnType | None) -> ColumnType | None:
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
            return ColumnType(Kind.NUMBER, _QUICK_DIGITS if digits + scale <= _QUICK_DIGITS else MAX_DIGITS, scale)
    return None


def _notation(numbers: list[_Number], mark: str, column: ColumnType, want: Want) -> tuple[str, str]:
    """SQL that checks a cell's spelling and that it needs no rounding, and SQL that respells it plainly.

    Both cover only the spellings that have been seen, which keeps a plain column quick.
    """
    signs, groups = {number.sign for number in numbers}, sorted({number.group for number in numbers} - {""})
    whole = "|".join([r"\d+" if _any_spelling(want) else r"0|[1-9]\d*", *map(_grouped, groups)])
    places = r"\d+" if column.kind is Kind.FLOAT else rf"\d{{1,{column.scale}}}0*" if column.scale else "0+"
    body = f"(?:{whole})"
    if any(number.fraction for number in numbers):
        body = f"(?:{body}|{body}?[{mark}]{places})"
    spellings = [f"-?{body}"]
    plain = VALUE
    for group in groups:
        plain = f"replace({plain}, chr({ord(group)}), '')"
    plain = f"replace({plain}, ',', '.')" if mark == "," else plain
    if "−" in signs:
        spellings.append(f"−{body}")
        plain = f"replace({plain}, '−', '-')"
    if "+" in signs:
        spellings.append(rf"\+{body}" if _any_spelling(want) else rf"\+(?:{whole})?[{mark}]{places}")
    if signs & {"()", " -"}:
        spellings += [rf"\({body}\)", f"{body}-"]
        plain = f"CASE WHEN right({VALUE}, 1) IN (')', '-') THEN '-' || trim({plain}, '()-') ELSE {plain} END"
    check = matches("|".join(spellings))
    if any(number.exponent is not None for number in numbers):
        bare = "?" if want.exact or want.by_program else ""
        scientific = matches(rf"[-+]?(?:\d*[{mark}]\d+[eE][-+]?|\d+[eE][-+]{bare})\d{{1,4}}")
        if column.kind is Kind.NUMBER:
            written = rf"length(regexp_extract({VALUE}, '[{mark}](\d*?)0*[eE]', 1))"
            exponent = f"TRY_CAST(regexp_extract({VALUE}, '[eE](.*)', 1) AS INTEGER)"
            scientific += f" AND {written} - {exponent} <= {column.scale}"
        check = f"({check} OR {scientific})"
    return check, plain
