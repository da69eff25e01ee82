"""The ways in which a number may be written: with thousands separators, a decimal comma or an accountant's sign."""

from __future__ import annotations

import re
from dataclasses import dataclass

from snowdock.reading.types.cast_plan import ColumnHints

AMBIGUOUS = r"[-−+(]?[1-9]\d{0,2}[.,]\d{3}[-)]?"
"""A number such as `1,250` or `1.250`, whose mark could be a decimal mark or a thousands separator."""
PLAIN = r"0|-?[1-9]\d*"
"""A whole number as a warehouse writes it."""
_SPACES = " \xa0\u202f\u2009"


def grouped_digits(mark: str) -> str:
    """A pattern for digits in groups of three. With a comma, also the Indian grouping, as in 12,34,567."""
    mark = re.escape(mark) if mark == "." else mark
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "," else ""
    return rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+{indian}"


_NUMBER = {
    mark: re.compile(
        rf"([-−+(]?)({'|'.join(map(grouped_digits, other + _SPACES + chr(39) + '’'))}|\d*)(?:[{mark}](\d+))?"
        r"(?:[eE]([-+]?\d{1,4}))?([-)]?)",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


@dataclass(slots=True)
class Number:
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


def parse_number(text: str, mark: str, hints: ColumnHints) -> Number | None:
    match = _NUMBER[mark].fullmatch(text) if len(text) < 400 else None
    if not match:
        return None
    before, whole, fraction, exponent, after = match.groups("")
    sign = before + after if before or not after else " " + after
    group = whole.strip("0123456789")[:1]
    if not (whole or fraction) or sign not in ("", "-", "−", "+", "()", " -") or (exponent and (group or after)):
        return None
    if not hints.declared and (re.match(r"0\d", whole) or (sign == "+" and not fraction)):
        return None  # 007 and +44 are codes.
    if hints.native_numbers and group == "," and re.fullmatch(AMBIGUOUS, text):
        # This is a text cell among a workbook's numbers. Their decimal points do not show what its comma means.
        return None
    if exponent.isdigit() and not (fraction or hints.type_is_fixed or hints.native_numbers):
        return None  # 12E3 may be a product code.
    return Number(text, sign, group, whole.replace(group, ""), fraction, int(exponent) if exponent else None)


def is_number(value: str, hints: ColumnHints) -> bool:
    return bool(parse_number(value, ".", hints) or parse_number(value, ",", hints))
