"""Tells decimal commas from lists of two numbers: `1,3` and `1,30` are different lists, but the same decimal."""

from __future__ import annotations

import re
from collections.abc import Sequence

from snowdock.reading.types.cast_plan import ColumnHints

_PAIR = re.compile(r"(\d+),([1-9]\d*)", re.ASCII)
_WHOLE = re.compile(r"\d+", re.ASCII)
_RISING = "|".join(f"{first},[{first + 1}-9]" for first in range(1, 9))
"""How answers to a question with several choices look."""
_MAX_ITEM_DIGITS = 5
_SINGLE_ITEM = "1111"
"""The stand-in for whole numbers that came among values that may be lists."""


def decimal_evidence(values: Sequence[str], hints: ColumnHints) -> str | None:
    """For values that all parse with a decimal comma: None if they may be lists.

    Otherwise a pattern that every other value must match for the evidence to hold, or an empty one if it holds anyway.
    """
    pairs = {value: match.groups() for value in values if (match := _PAIR.fullmatch(value))}
    # A sign, a thousands mark, an exponent or a fraction such as ,05 is in no list.
    if hints.type_is_fixed or hints.separators == {";"} or not all(v in pairs or _WHOLE.fullmatch(v) for v in values):
        return ""
    places = {len(fraction) for _, fraction in pairs.values()}
    if max(places) > _MAX_ITEM_DIGITS:
        return ""
    # Programs write decimals with fixed places or with no last zero. These have neither. 1,250 may be a thousand.
    if len(places) > 1 and any(fraction.endswith("0") and len(fraction) != 3 for _, fraction in pairs.values()):
        return None
    if hints.comma_is_decimal or any(whole == "0" for whole, _ in pairs.values()):
        return ""
    if "," not in hints.separators:
        are_choices = len(pairs) > 2 and all(re.fullmatch(_RISING, value) for value in pairs)
        return None if are_choices and not all(value.endswith("5") for value in pairs) else ""
    own = {value for value in values if value not in hints.stand_ins}
    own_places, stored_places = (
        {len(value.partition(",")[2]) for value in values if (value in own) is is_own} for is_own in (True, False)
    )
    if len(own_places) != 1 or len(stored_places) > 1 or not (length := own_places.pop()):
        return None
    # Choices have fixed places by chance.
    rising = all(int(pairs[value][0]) < int(pairs[value][1]) for value in own)
    return None if rising and (length == 1 or len(own) == 1) else rf"\d+,\d{{{length}}}"


def stand_in(value: str) -> tuple[str, str]:
    """For a value that may be a list, a made-up one that counts as the same evidence, and a pattern for all such."""
    fraction = value.partition(",")[2]
    last, pattern = ("0", "0") if fraction.endswith("0") else ("1", "[1-9]")
    start = rf"[1-9]\d{{{len(fraction) - 2}}}" if len(fraction) > 1 else ""
    return f"1111,{last.rjust(len(fraction), '1')}", rf"(?:0|[1-9]\d*),{start}{pattern}"


def single_items(values: Sequence[str], hints: ColumnHints) -> list[str]:
    """For values that may be lists, a stand-in if whole numbers among them show that they have no fixed places."""
    return [_SINGLE_ITEM] if {"," in value for value in values if value not in hints.stand_ins} == {True, False} else []


def still_in_doubt(values: Sequence[str], hints: ColumnHints) -> str | None:
    """For values in doubt although they have fixed places, a pattern for all that would leave it so."""
    own = {value for value in values if value not in hints.stand_ins}
    if own and all(re.fullmatch(_RISING, value) for value in own):
        return _RISING
    return own.pop() if len(own) == 1 and _PAIR.fullmatch(min(own)) else None
