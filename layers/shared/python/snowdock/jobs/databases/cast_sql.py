"""Builds the DuckDB SQL that checks the source's values, which arrive as text, and casts them to their types."""

from __future__ import annotations

import re
from collections.abc import Sequence

from snowdock.columns import MAX_DIGITS, ColumnType, Kind
from snowdock.errors import Refused
from snowdock.jobs.databases.column_mapping import ColumnMapping

FAST_DIGITS = 18
TYPES = {
    Kind.BOOLEAN: "BOOLEAN",
    Kind.FLOAT: "DOUBLE",
    Kind.DATE: "DATE",
    Kind.TIME: "TIME",
    Kind.TIMESTAMP: "TIMESTAMP",
    Kind.TIMESTAMP_TZ: "TIMESTAMP",
}
# DuckDB's casts accept infinities, years BC and 24:00:00, none of which Snowflake has.
_IN_CALENDAR = "{0} LIKE '____-__-__%' AND {0} >= '0001' AND NOT suffix({0}, 'BC')"
GUARDS = {
    Kind.DATE: _IN_CALENDAR,
    Kind.TIMESTAMP: _IN_CALENDAR,
    Kind.TIMESTAMP_TZ: _IN_CALENDAR,
    Kind.TIME: "{0} LIKE '__:__:__%' AND {0} >= '00' AND {0} < '24'",
}
FAILED_CHECK = re.compile(r"<(null|decimals|value) (\d+) ([^>]*)>")
"""What `_checked_cast` has DuckDB put in its error: a reason code, the column's number, and the start of the value."""
UNSUPPORTED_VALUES = {
    r"(?i).*(inf|~).*": "an infinity",
    r"(?i)nan": "NaN",
    r"0000-.*|\d{4}-(00|\d\d-00).*": "a zero date",
    r".*BC|-\d{4}-.*": "a date before the year 1",
    r"\d{5,}-.*": "a date after the year 9999",
    r"-?\d+:\d\d:.*": "a time outside 00:00 to 23:59",
    r"\d{4}-.*": "a date that is not in the calendar",
    r".*": f"a number of more than {MAX_DIGITS} digits",
}


def cast_expressions(mappings: Sequence[ColumnMapping]) -> list[str]:
    """The SQL expression to stage for each column. It raises an error for a value that would not arrive unchanged."""
    return [_checked_cast(mapping, n) for n, mapping in enumerate(mappings)]


def digit_counts(n: int) -> str:
    """SQL for the largest number of digits before the decimal point in column `n`, and the largest after it."""
    return f"max(length(ltrim(split_part(c{n}, '.', 1), '-0'))), max({_decimals(f'c{n}')})"


def explain_failed_check(message: str, mappings: Sequence[ColumnMapping]) -> Refused | None:
    """Explains a failed check from DuckDB's error. It names the kind of value, never the value, as it may be logged."""
    if not (found := FAILED_CHECK.search(message)):
        return None
    mapping = mappings[int(found[2])]
    if found[1] == "null":
        cause, fix = "it has a NULL, and is a key or NOT NULL", "Correct the row, or leave it out with where."
    elif found[1] == "decimals":
        cause = f"a value has more digits after the point than the {mapping.max_decimals} that the table keeps"
        fix = "Round it in a query, or change the table's column."
    else:
        unsupported = next(
            description for form, description in UNSUPPORTED_VALUES.items() if re.fullmatch(form, found[3])
        )
        cause = f"it has {unsupported}, which a {mapping.source.type.kind.value} column in Snowflake cannot hold"
        fix = "In a query, turn such values into NULL or cast the column to text."
    return Refused(cause, column=mapping.source.name, fix=fix)


def _checked_cast(mapping: ColumnMapping, n: int) -> str:
    text, kind = f"({mapping.source.decode.format(f'c{n}')})", mapping.column.type.kind
    value, guard = _typed(mapping, text), GUARDS.get(kind, "true").format(text)

    def stop(reason: str, shown: str = "''") -> str:
        return f"error('<{reason} {n} ' || {shown} || '>')"

    cases = [f"WHEN c{n} IS NULL THEN {stop('null') if mapping.column.required else 'NULL'}"]
    if mapping.max_decimals is not None:
        cases.append(f"WHEN {_decimals(text)} > {mapping.max_decimals} THEN {stop('decimals')}")
    if kind not in (Kind.TEXT, Kind.BINARY, Kind.VARIANT):
        value = f"coalesce(CASE WHEN {guard} THEN {value} END, {stop('value', f'left({text}, 40)')})"
    return f"CASE {' '.join(cases)} ELSE {value} END"


def _typed(mapping: ColumnMapping, text: str) -> str:
    """SQL that casts the text, and gives NULL for a value that the type cannot hold."""
    wanted, in_utc = mapping.column.type, mapping.source.type.kind is Kind.TIMESTAMP_TZ
    if mapping.is_unsized_number:
        plain = f"CASE WHEN contains({text}, '.') THEN regexp_replace({text}, '(\\.[0-9]+?)0*$', '\\1') ELSE {text} END"
        return f"CASE WHEN regexp_full_match({text}, '-?[0-9.]+') THEN {plain} END"
    if wanted.kind in (Kind.TEXT, Kind.BINARY, Kind.VARIANT) or mapping.stays_text:
        return f"CASE WHEN {_IN_CALENDAR.format(text)} THEN {text} || '+00:00' ELSE {text} END" if in_utc else text
    value = f"TRY_CAST({text} AS {_number(wanted) if wanted.kind is Kind.NUMBER else TYPES[wanted.kind]})"
    return f"make_timestamptz(epoch_us({value}))" if in_utc else value


def _number(wanted: ColumnType) -> str:
    # BIGINT is used only up to 18 digits. A 19-digit column may be a NUMERIC(19), which 64 bits cannot hold.
    whole = wanted.scale == 0 and wanted.precision <= FAST_DIGITS
    return "BIGINT" if whole else f"DECIMAL({wanted.precision},{wanted.scale})"


def _decimals(text: str) -> str:
    return f"length(rtrim(split_part({text}, '.', 2), '0'))"
