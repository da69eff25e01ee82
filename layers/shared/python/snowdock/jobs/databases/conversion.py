"""DuckDB's SQL that checks a piece of the source's text and gives it its types. Nothing here runs a statement."""

from __future__ import annotations

import re
from collections.abc import Sequence

from snowdock.columns import MAX_DIGITS, ColumnType, Kind
from snowdock.errors import Refused
from snowdock.jobs.databases.matching import Match

FAST_DIGITS = 18
TYPES = {
    Kind.BOOLEAN: "BOOLEAN",
    Kind.FLOAT: "DOUBLE",
    Kind.DATE: "DATE",
    Kind.TIME: "TIME",
    Kind.TIMESTAMP: "TIMESTAMP",
    Kind.TIMESTAMP_TZ: "TIMESTAMP",
}
# DuckDB's casts take infinities, years BC and 24:00:00, none of which Snowflake has.
_IN_CALENDAR = "{0} LIKE '____-__-__%' AND {0} >= '0001' AND NOT suffix({0}, 'BC')"
GUARDS = {
    Kind.DATE: _IN_CALENDAR,
    Kind.TIMESTAMP: _IN_CALENDAR,
    Kind.TIMESTAMP_TZ: _IN_CALENDAR,
    Kind.TIME: "{0} LIKE '__:__:__%' AND {0} >= '00' AND {0} < '24'",
}
STOPPED = re.compile(r"<(null|decimals|value) (\d+) ([^>]*)>")
MISFITS = {
    r"(?i).*(inf|~).*": "an infinity",
    r"(?i)nan": "NaN",
    r"0000-.*|\d{4}-(00|\d\d-00).*": "a zero date",
    r".*BC|-\d{4}-.*": "a date before the year 1",
    r"\d{5,}-.*": "a date after the year 9999",
    r"-?\d+:\d\d:.*": "a time outside 00:00 to 23:59",
    r"\d{4}-.*": "a date that is not in the calendar",
    r".*": f"a number of more than {MAX_DIGITS} digits",
}


def values(matches: Sequence[Match]) -> list[str]:
    """For each column, the value to stage. A value that would not arrive as it is stops the statement."""
    return [_checked(match, n) for n, match in enumerate(matches)]


def digits(n: int) -> str:
    """The most digits before and after the point."""
    return f"max(length(ltrim(split_part(c{n}, '.', 1), '-0'))), max({_decimals(f'c{n}')})"


def refusal(message: str, matches: Sequence[Match]) -> Refused | None:
    """Words what stopped a statement. It names the kind of value and never the value, since it may be logged."""
    if not (found := STOPPED.search(message)):
        return None
    match = matches[int(found[2])]
    if found[1] == "null":
        cause, fix = "it has a NULL, and is a key or NOT NULL", "Correct the row, or leave it out with where."
    elif found[1] == "decimals":
        cause = f"a value has more digits after the point than the {match.most_decimals} that the table keeps"
        fix = "Round it in a query, or change the table's column."
    else:
        misfit = next(words for form, words in MISFITS.items() if re.fullmatch(form, found[3]))
        cause = f"it holds {misfit}, which a {match.field.type.kind.value} column in Snowflake cannot"
        fix = "In a query, turn such values into NULL or cast the column to text."
    return Refused(cause, column=match.field.name, fix=fix)


def _checked(match: Match, n: int) -> str:
    text, kind = f"({match.field.decode.format(f'c{n}')})", match.column.type.kind
    value, guard = _typed(match, text), GUARDS.get(kind, "true").format(text)

    def stop(reason: str, shown: str = "''") -> str:
        return f"error('<{reason} {n} ' || {shown} || '>')"

    cases = [f"WHEN c{n} IS NULL THEN {stop('null') if match.column.required else 'NULL'}"]
    if match.most_decimals is not None:
        cases.append(f"WHEN {_decimals(text)} > {match.most_decimals} THEN {stop('decimals')}")
    if kind not in (Kind.TEXT, Kind.BINARY, Kind.VARIANT):
        value = f"coalesce(CASE WHEN {guard} THEN {value} END, {stop('value', f'left({text}, 40)')})"
    return f"CASE {' '.join(cases)} ELSE {value} END"


def _typed(match: Match, text: str) -> str:
    """NULL for a value that the type cannot hold."""
    wanted, in_utc = match.column.type, match.field.type.kind is Kind.TIMESTAMP_TZ
    if match.open_ended:
        plain = f"CASE WHEN contains({text}, '.') THEN regexp_replace({text}, '(\\.[0-9]+?)0*$', '\\1') ELSE {text} END"
        return f"CASE WHEN regexp_full_match({text}, '-?[0-9.]+') THEN {plain} END"
    if wanted.kind in (Kind.TEXT, Kind.BINARY, Kind.VARIANT) or match.stays_text:
        return f"CASE WHEN {_IN_CALENDAR.format(text)} THEN {text} || '+00:00' ELSE {text} END" if in_utc else text
    value = f"TRY_CAST({text} AS {_number(wanted) if wanted.kind is Kind.NUMBER else TYPES[wanted.kind]})"
    return f"make_timestamptz(epoch_us({value}))" if in_utc else value


def _number(wanted: ColumnType) -> str:
    # Nineteen digits are PostgreSQL's BIGINT, but also a NUMERIC(19) that 64 bits cannot hold.
    whole = wanted.scale == 0 and wanted.precision <= FAST_DIGITS
    return "BIGINT" if whole else f"DECIMAL({wanted.precision},{wanted.scale})"


def _decimals(text: str) -> str:
    return f"length(rtrim(split_part({text}, '.', 2), '0'))"
