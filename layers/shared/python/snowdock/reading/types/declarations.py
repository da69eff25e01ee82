"""Parses the `columns:` option: a type and, for dates and times, an optional format."""

from __future__ import annotations

import re
from dataclasses import dataclass

from snowdock.columns import MAX_DIGITS, ColumnType, Kind
from snowdock.errors import UsageError

_KINDS = {kind.value: kind for kind in Kind if kind not in (Kind.UNTYPED, Kind.BINARY)} | {
    **dict.fromkeys(["string", "varchar"], Kind.TEXT),
    **dict.fromkeys(["integer", "int", "bigint", "decimal", "numeric"], Kind.NUMBER),
    **dict.fromkeys(["datetime", "timestamp_ntz"], Kind.TIMESTAMP),
    **{"timestamp_ltz": Kind.TIMESTAMP_TZ, "double": Kind.FLOAT, "bool": Kind.BOOLEAN, "json": Kind.VARIANT},
}
_DECLARATION = re.compile(r"\s*(\w+)\s*(?:\(\s*(\d{1,9})\s*(?:,\s*(\d{1,9})\s*)?\))?(?:\s+(\S.*?))?\s*")
# Snowflake's format elements, longest first, with their strptime codes.
_ELEMENTS = {
    "TZH:TZM": "%z", "TZHTZM": "%z", "HH24": "%H", "HH12": "%I", "YYYY": "%Y", "MMMM": "%B", "MON": "%b",
    "YY": "%y", "MM": "%m", "DD": "%d", "DY": "%a", "HH": "%H", "MI": "%M", "SS": "%S", "FF": "%f", "AM": "%p",
    "PM": "%p", "%": "%%",
}  # fmt: skip
_ELEMENT = re.compile("|".join(_ELEMENTS), re.IGNORECASE)
TEMPORAL = (Kind.DATE, Kind.TIME, Kind.TIMESTAMP, Kind.TIMESTAMP_TZ)


@dataclass(frozen=True)
class DeclaredType:
    type: ColumnType
    date_format: str | None = None
    """The declared format of a date or time, for strptime."""


def parse_declaration(column: str, text: object) -> DeclaredType:
    """Reads `number(12,2)`, `text` or `date DD/MM/YYYY`. Raises UsageError."""
    match = _DECLARATION.fullmatch(text) if isinstance(text, str) else None
    kind = _KINDS.get(match[1].lower()) if match else None
    if not match or not kind:
        raise UsageError(
            f"columns: {text!r} is not a type for {column}. Use text, text(N), integer, number(P,S), float, boolean, "
            "date, time, timestamp, timestamp_tz or variant; a date or time may be followed by its format."
        )
    size = int(match[2]) if match[2] else None
    scale, written = int(match[3] or 0), match[4]
    if written and kind not in TEMPORAL:
        raise UsageError(f"columns: {column} has a format, which only dates and times take. Remove {written!r}.")
    if kind is Kind.NUMBER:
        digits = MAX_DIGITS if size is None else size
        if not (1 <= digits <= MAX_DIGITS and scale <= min(digits, MAX_DIGITS - 1)):
            raise UsageError(f"columns: {text} is too large for {column}. Use number(P,S) with S <= P <= 38.")
        return DeclaredType(ColumnType(kind, digits, scale))
    if kind is Kind.TEXT:
        return DeclaredType(ColumnType(kind, size or 0))
    if kind in TEMPORAL and kind is not Kind.DATE:
        return DeclaredType(
            ColumnType(kind, scale=6 if size is None else min(size, 9)), _strptime_format(column, kind, written)
        )
    return DeclaredType(ColumnType(kind), _strptime_format(column, kind, written))


def _strptime_format(column: str, kind: Kind, written: str | None) -> str | None:
    if not written:
        return None
    pattern = _ELEMENT.sub(lambda element: _ELEMENTS[element[0].upper()], written.replace('"', ""))
    needed = ["%[HI]"] if kind is Kind.TIME else ["%[Yy]", "%[mbB]"]
    codes = re.findall("%.", pattern)
    once = len(set(codes)) == len(codes) and "%%" not in codes
    if not (once and all(re.search(code, pattern) for code in needed)) or ("%z" in pattern) != (
        kind is Kind.TIMESTAMP_TZ
    ):
        raise UsageError(
            f"columns: {written!r} is not a format for the {kind} {column}. Write it as Snowflake does, such as "
            "DD/MM/YYYY HH24:MI:SS; TZH:TZM is required for timestamp_tz, and not allowed for other types."
        )
    return pattern
