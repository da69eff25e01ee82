"""Plans the casts of dates and times.

Each sample value yields a strptime format, and each format a regular expression that accepts only that format.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from snowdock.columns import ColumnType, Kind
from snowdock.reading.engine import literal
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

AMBIGUOUS = r"(?:0?[1-9]|1[0-2])[-/.](?:0?[1-9]|1[0-2])[-/.]\d{4}(?:\D.*)?"
"""A date in which either of the first two numbers could be the month."""
_MONTHS = "january february march april may june july august september october november december"
_CODE_REGEXES = {
    "%Y": r"(?:[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])",
    "%y": r"\d\d",
    **dict.fromkeys(["%m", "%d", "%1", "%2"], r"\d\d?"),
    "%b": f"(?i:{'|'.join(month[:3] for month in _MONTHS.split())})",
    "%B": f"(?i:{'|'.join(_MONTHS.split())})",
    "%a": "(?i:mon|tue|wed|thu|fri|sat|sun)",
    "%H": r"(?:[01]?\d|2[0-3])",
    "%I": r"(?:0?[1-9]|1[0-2])",
    "%M": r"[0-5]\d",
    "%S": r"[0-5]\d",
    "%p": "(?i:am|pm)",
    "%z": r"[-+](?:0\d|1[0-4])(?::?[0-5]\d)?",
    "%%": "%",
}
_ISO = "%Y-%m-%d"
# %1 and %2 stand for the day and the month, in whichever order the column turns out to have.
_DATE_FORMATS = (
    *(_ISO, "%Y/%m/%d", "%1/%2/%Y", "%1.%2.%Y", "%1-%2-%Y", "%Y.%m.%d", "%Y年%m月%d日"),
    *("%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%d%b%Y", "%b %d, %Y", "%b %d %Y", "%Y-%b-%d", "%a, %d %b %Y"),
    *("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"),
)
_TIME_OF_DAY = re.compile(
    r"(?:^|(T|,? ))\d\d?:\d\d(:\d\d(?:\.(\d+))?)?( ?[AaPp][Mm])?(Z| UTC| GMT| ?[-+]\d\d(?::?\d\d)?)?\Z", re.ASCII
)
_SHORT_YEAR = re.compile(r"\d\d?([-/.])\d\d?\1\d\d( .*)?|\d\d?-[A-Za-z]{3}-\d\d( .*)?")


@dataclass(frozen=True, order=True)
class _DateFormat:
    format: str
    kind: Kind


def _regex_for(format: str, scale: int) -> str:
    fraction = rf"\d{{1,{scale}}}" if scale else "0"
    codes = {**_CODE_REGEXES, "%f": fraction + "0*"}
    if re.search("%[Yymd]%[Yymd]|%Y[.]", format):
        # Require two digits where the numbers have no separator, or where 2030.1.5 could be a version number.
        codes |= dict.fromkeys(["%m", "%d"], r"\d\d")
    pieces = re.findall("%.|.", format)
    return "".join(codes.get(piece) or (re.escape(piece) if piece != " " else piece) for piece in pieces)


@functools.cache
def _date_regex(format: str) -> re.Pattern[str]:
    return re.compile(_regex_for(format, 0), re.ASCII)


@functools.lru_cache(maxsize=1024)
def _detect_format(text: str, *, known: bool) -> _DateFormat | None:
    """`known` means that the column is known to hold dates or times, so that 05:30 and 20300514 count too."""
    clock = _TIME_OF_DAY.search(text)
    day = text[: clock.start()] if clock else text
    time, kind = "", Kind.DATE
    if clock:
        joiner, seconds, fraction, am_pm, zone = clock.groups("")
        time = joiner + ("%I:%M" if am_pm else "%H:%M") + (":%S" if seconds else "") + (".%f" if fraction else "")
        time += re.sub(r"\w+", "%p", am_pm) + re.sub(r"[-+].*", "%z", zone)
        kind = Kind.TIMESTAMP_TZ if zone else Kind.TIMESTAMP
        if not day:
            # 05:30 is as likely to be minutes and seconds.
            return _DateFormat(time, Kind.TIME) if not (zone or joiner) and (seconds or am_pm or known) else None
    if not re.search(r"\d{4}", day):
        return None
    formats = (*_DATE_FORMATS, "%Y%m%d") if known else _DATE_FORMATS
    return next((_DateFormat(format + time, kind) for format in formats if _date_regex(format).fullmatch(day)), None)


def plan_dates(values: Sequence[str], hints: ColumnHints) -> CastPlan | None:
    """Returns None if the column has no known type and some value is not a date or a time."""
    known = hints.type
    if known and hints.date_format:
        # A workbook's date cells arrive in ISO form, whatever format is declared for its text cells.
        formats_seen = {_DateFormat(hints.date_format, known.kind)}
        if not hints.date_format.startswith("%Y-"):
            formats_seen |= {s for value in values if (s := _format_of(value, hints)) and s.format.startswith(_ISO)}
        return _plan(sorted(formats_seen), known, None)
    format_by_value: dict[str, _DateFormat] = {}
    for value in values:
        if written := _format_of(value, hints):
            format_by_value[value] = written
        elif known is None:
            return _plan_short_years(values)
    column = _column_type(format_by_value, hints)
    if column is None:
        return None
    formats_seen = {written for written in format_by_value.values() if _fits_column(written.kind, column.kind)}
    day_month_pairs = {
        value: re.findall(r"\d+", value)[:2] for value, written in format_by_value.items() if "%1" in written.format
    }
    # A number above 12 must be the day.
    day_first = [value for value, (first, _) in day_month_pairs.items() if int(first) > 12]
    month_first = [value for value, (_, second) in day_month_pairs.items() if int(second) > 12]
    proven_order = None
    if day_first or month_first:
        proven_order = "dmy" if len(day_first) >= len(month_first) else "mdy"
    separators = {value: format_by_value[value].format[2] for value in day_month_pairs}
    proven_separators = {separators[value] for value in (*day_first, *month_first)}
    given_order = hints.date_order
    if hints.date_separators is not None and not set(separators.values()) <= set(hints.date_separators):
        # 25.04.2030 proves nothing about 3/4/2030: a different separator suggests that another program wrote it.
        given_order = None
    if proven_order and not given_order and proven_separators != set(separators.values()):
        if known is None:
            why = "some of its dates are written another way, and could be day-first or month-first"
            return CastPlan(TEXT, why=why, notice=_date_order_notice(why))
        proven_order = None
    order = given_order or proven_order
    if not given_order and day_first and month_first:
        if known is None:
            return CastPlan(TEXT, why="it mixes day-first and month-first dates", example=month_first[0])
        order = None
    ambiguous = [value for value, (first, second) in day_month_pairs.items() if int(first) != int(second)]
    notation = None
    if (ambiguous or (order and day_month_pairs)) and not hints.date_order_is_certain:
        proven, seen = bool(order) and order == proven_order, "".join(sorted(set(separators.values())))
        notation = Notation("date_order", order or "", given_order or "", proven, seen)
    if known is None and ambiguous and not order:
        why = "its dates could be day-first or month-first"
        text = provisional_text(rf"{AMBIGUOUS}|\d{{4}}-.*", why, ambiguous[0], _date_order_notice(why))
        return replace(text, notation=notation)
    proof = month_first if order == "mdy" else day_first
    example = next(iter(proof or sorted(format_by_value, key=len, reverse=True)), None)
    plan = replace(_plan(sorted(formats_seen), column, order, example), notation=notation)
    if order and order == proven_order:
        if order == hints.date_order:
            proven_separators |= set(hints.date_separators or "")
        return replace(plan, proven_date_order=order, proven_date_separators="".join(sorted(proven_separators)))
    return plan


def _date_order_notice(why: str) -> str:
    return f"is text because {why}. To load it as dates, set {option('date_order')}"


def is_date(value: str, hints: ColumnHints) -> bool:
    return _format_of(value, hints) is not None


def _format_of(value: str, hints: ColumnHints) -> _DateFormat | None:
    return _detect_format(value.translate(DIGITS_TO_SHAPE), known=hints.type is not None) if len(value) < 60 else None


def _plan_short_years(values: Sequence[str]) -> CastPlan | None:
    if not all(len(value) < 60 and _SHORT_YEAR.fullmatch(value) for value in values):
        return None
    why = "years of two digits leave the century and the order in doubt"
    fix = f"If it holds dates, declare their format with {option('columns')}, such as date DD/MM/YY"
    notice = f"is text because {why}. {fix}"
    return CastPlan(TEXT, why=why, example=values[0], notice=notice)


def _fits_column(kind: Kind, column: Kind) -> bool:
    return kind is column or {kind, column} == {Kind.DATE, Kind.TIMESTAMP}


def _column_type(format_by_value: dict[str, _DateFormat], hints: ColumnHints) -> ColumnType | None:
    if hints.type and hints.type_is_fixed:
        return hints.type
    kinds = {written.kind for written in format_by_value.values()}
    kind = hints.type.kind if hints.type else min(kinds)
    if kind is Kind.DATE and Kind.TIMESTAMP in kinds:
        kind = Kind.TIMESTAMP
    if hints.type is None and not all(_fits_column(other, kind) for other in kinds):
        return None
    nanoseconds = any(re.search(r":\d\d\.\d{6}0*[1-9]", value) for value in format_by_value)
    return ColumnType(kind, scale=0 if kind is Kind.DATE else 9 if nanoseconds else 6)


def _plan(
    formats_seen: list[_DateFormat], column: ColumnType, order: str | None, example: str | None = None
) -> CastPlan:
    branches = [
        f"WHEN {cell_matches(_regex_for(written.format, column.scale))} THEN {_cast_sql(written, column, order)}"
        for written in formats_seen
    ]
    why = f"every value is a {column.kind}"
    if order:
        why += {"dmy": ", day first", "mdy": ", month first"}[order]
    cast_sql = f"CASE {' '.join(branches)} END" if branches else f"NULL::{sql_type(column)}"
    formats = [written.format for written in formats_seen]
    round_trips = (column.kind, formats) in ((Kind.DATE, [_ISO]), (Kind.TIMESTAMP, [f"{_ISO} %H:%M:%S"]))
    return CastPlan(column, cast_sql, round_trips=round_trips, why=why, example=example)


def _cast_sql(written: _DateFormat, column: ColumnType, order: str | None) -> str:
    """SQL that parses a cell in this format. With no date order, only dates such as 02/02/2030 can be parsed."""
    format = written.format
    must_be_midnight = column.kind is Kind.DATE and ":" in format
    target = "TIMESTAMP" if must_be_midnight else sql_type(column)

    def parse(first: str, second: str) -> str:
        ordered = format.replace("%1", first).replace("%2", second)
        text = rf"regexp_replace({CELL}, '(:\d\d\.\d{{6}})0+', '\1')" if "%f" in format else CELL
        ordered = ordered.replace("%f", "%n") if column.scale > 6 else ordered
        return f"TRY_CAST(try_strptime({text}, {literal(ordered)}) AS {target})"

    if re.fullmatch(rf"({_ISO}[ T]?)?(%H:%M(:%S(\.%f)?(Z| UTC| ?%z)?)?)?", format):
        text = f"replace(replace({CELL}, ' +', '+'), ' -', '-')" if " %z" in format else CELL
        value = f"TRY_CAST({text} AS {target})"
    elif order or "%1" not in format:
        value = parse("%m", "%d") if order == "mdy" else parse("%d", "%m")
    else:
        value = f"CASE WHEN {parse('%d', '%m')} = {parse('%m', '%d')} THEN {parse('%d', '%m')} END"
    return f"CASE WHEN ({value})::TIME = TIME '00:00' THEN ({value})::DATE END" if must_be_midnight else value
