"""Plans the casts of dates and times.

Each sample value yields a strptime format, and each format a regular expression that accepts only that format.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Sequence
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
    open_notice,
    provisional_text,
    sql_type,
)
from snowdock.reading.types.notation import either_setting

AMBIGUOUS = r"(?:0?[1-9]|1[0-2])[-/.](?:0?[1-9]|1[0-2])[-/.]\d{4}(?:\D.*)?"
"""A date in which either of the first two numbers could be the month."""
MONTHS = "january february march april may june july august september october november december"
_CODE_REGEXES = {
    "%Y": r"(?:[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])",
    "%y": r"\d\d",
    **dict.fromkeys(["%m", "%d", "%1", "%2"], r"\d\d?"),
    "%b": f"(?i:{'|'.join(month[:3] for month in MONTHS.split())})",
    "%B": f"(?i:{'|'.join(MONTHS.split())})",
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
    *("%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%d%b%Y", "%b %d, %Y", "%b %d %Y", "%b  %d %Y", "%Y-%b-%d", "%a, %d %b %Y"),
    *("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"),
)
_TIME_OF_DAY = re.compile(
    r"(?:^|(T|,? {1,2}|[-:]))\d\d?([:.])\d\d(\2\d\d(?:([.,:])(\d+))?)?( ?[AaPp][Mm])?"
    r"( ?Z| UTC| GMT| ?[-+]\d\d(?::?\d\d)?(?: UTC)?)?\Z",
    re.ASCII,
)
_SHORT_YEAR = re.compile(r"\d\d?([-/.])\d\d?\1\d\d( .*)?|\d\d?-[A-Za-z]{3}-\d\d( .*)?")
_FRACTION = r"([:.]\d\d[:.]\d\d[.,]\d{6})"
"""A time's minutes, seconds and microseconds."""
_DAYS_AND_MONTHS = {"dmy": ("13", "02"), "mdy": ("02", "13"), "": ("01", "02")}
"""For stand-ins that show each order, or none."""


@dataclass(frozen=True, order=True)
class _DateFormat:
    format: str
    kind: Kind


@dataclass(frozen=True)
class _Order:
    value: str = ""
    separators: Collection[str] = ()
    """Those of the dates that it applies to. Other dates fit only if, like 02/02/2030, they need no order."""
    has_placeholders: bool = False
    """Other dates that could be read either way fit too, because the load will not accept the file as it is."""


def _regex_for(format: str, scale: int) -> str:
    return "".join(regex for _, regex in regex_pieces(format, scale))


def regex_pieces(format: str, scale: int) -> list[tuple[str, str]]:
    """Each code or character of the format, with a regular expression for it that has no groups."""
    fraction = rf"\d{{1,{scale}}}" if scale else "0"
    codes = {**_CODE_REGEXES, "%f": fraction + "0*", " ": " "}
    if re.search("%[Yymd]%[Yymd]|%Y[.]", format):
        # Require two digits where the numbers have no separator, or where 2030.1.5 could be a version number.
        codes |= dict.fromkeys(["%m", "%d"], r"\d\d")
    return [(piece, codes.get(piece) or re.escape(piece)) for piece in re.findall("%.|.", format)]


@functools.cache
def _date_regex(format: str) -> re.Pattern[str]:
    return re.compile(_regex_for(format, 0), re.ASCII)


@functools.lru_cache(maxsize=1024)
def _detect_format(text: str, *, known: bool) -> _DateFormat | None:
    """`known` means that the user has said that it is a date or a time, so that 05:30 and 20300514 count too."""
    clock = _TIME_OF_DAY.search(text)
    day = text[: clock.start()] if clock else text
    time, kind = "", Kind.DATE
    if clock:
        joiner, colon, seconds, point, fraction, am_pm, zone = clock.groups("")
        # Db2 and Oracle write 09.30.00, SAS joins with a colon, and SQL Server puts one before its milliseconds.
        unusual = colon == "." or joiner in ("-", ":") or point in (",", ":")
        if (unusual and not (day and seconds)) or (point == ":" and not (am_pm and len(fraction) == 3)):
            return None
        if joiner == "-" and colon != ".":
            return None
        time = joiner + colon.join(["%I" if am_pm else "%H", "%M", *(["%S"] if seconds else [])])
        time += (point + "%f" if fraction else "") + re.sub(r"\w+", "%p", am_pm) + re.sub(r"[-+][\d:]+", "%z", zone)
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
            formats_seen |= {s for value in values if (s := format_of(value, hints)) and s.format.startswith(_ISO)}
        return _plan(sorted(formats_seen), known, _Order())
    format_by_value: dict[str, _DateFormat] = {}
    for value in values:
        if written := format_of(value, hints):
            format_by_value[value] = written
        elif known is None:
            return _plan_short_years(values)
    column = _column_type(format_by_value, hints)
    if column is None:
        return None
    formats = sorted({written for written in format_by_value.values() if fits_column(written.kind, column.kind)})
    by_order = _dates_by_order(format_by_value)
    mixed = by_order["dmy"] and by_order["mdy"] and not hints.date_order.setting
    if mixed and known is None:
        why = "it mixes day-first and month-first dates"
        return CastPlan(TEXT, why=why, example=next(iter(by_order["mdy"])))
    if mixed and not hints.date_order.value:
        return _plan(formats, column, _Order())

    counts = {order: len(by_order[order]) for order in ("dmy", "mdy")}
    value, basis = hints.date_order.choose(counts, len(by_order[""]))
    separators = {written.format[2] for written in formats if "%1" in written.format}
    shown_with = separators if basis == "option" else set(by_order[value].values() if value else ())
    # 25.04.2030 proves nothing about 3/4/2030: a different separator suggests that another program wrote it.
    order = _Order(value, shown_with | {s for s in separators if value and hints.date_order.vouches_for(value, s)})
    if doubtful := [text for text, separator in by_order[""].items() if separator not in order.separators]:
        if known is None:
            text = _plan_open(formats, by_order, column, doubtful[0])
            return replace(text, notation=hints.date_order.notation("", "open"))
        plan = _plan(formats, column, replace(order, has_placeholders=hints.date_order.load_decides))
        return replace(plan, notation=hints.date_order.notation("", "needed"))
    example = next(iter((value and by_order[value]) or sorted(format_by_value, key=len, reverse=True)), None)
    notation = hints.date_order.notation(value, basis, shown_with) if order.separators else None
    return replace(_plan(formats, column, order, example), notation=notation)


def _dates_by_order(format_by_value: dict[str, _DateFormat]) -> dict[str, dict[str, str]]:
    """The dates that show each order, and under "" those that two orders would read differently, with separators."""
    by_order: dict[str, dict[str, str]] = {order: {} for order in _DAYS_AND_MONTHS}
    for value, written in format_by_value.items():
        if "%1" in written.format:
            first, second = map(int, re.findall(r"\d+", value)[:2])
            if first != second and 1 <= min(first, second) <= 12 and max(first, second) <= 31:
                by_order["dmy" if first > 12 else "mdy" if second > 12 else ""][value] = written.format[2]
    return by_order


def _plan_open(
    formats: list[_DateFormat], by_order: dict[str, dict[str, str]], column: ColumnType, example: str
) -> CastPlan:
    """Text for now. A date that shows something new fails, so that the plan is chosen again."""
    stand_ins, patterns = set(), {_regex_for(w.format, 9) for w in formats if "%1" not in w.format}
    for order, separators in by_order.items():
        for separator in set(separators.values()):
            time = "T00:00Z" if column.kind is Kind.TIMESTAMP_TZ else ""
            stand_ins.add(separator.join([*_DAYS_AND_MONTHS[order], "2001"]) + time)
            # The hour's code stands for any number from 1 to 12.
            first, second = "%d" if order == "dmy" else "%I", "%d" if order == "mdy" else "%I"
            alike = (w.format for w in formats if w.format.startswith("%1" + separator))
            patterns |= {_regex_for(format.replace("%1", first).replace("%2", second), 9) for format in alike}
    patterns.add(r"(?:0?1[-/.]0?1" + "".join(rf"|0?{n}[-/.]0?{n}" for n in range(2, 13)) + r")[-/.]\d{4}(?:\D.*)?")
    why = "its dates could be day-first or month-first"
    if by_order["dmy"] or by_order["mdy"]:
        why = "some of its dates are written another way, and could be day-first or month-first"
    notice = open_notice(why, "dates", either_setting("date_order"))
    return provisional_text("|".join(sorted(patterns)), why, example, notice, stand_ins)


def is_date(value: str, hints: ColumnHints) -> bool:
    return format_of(value, hints) is not None


def format_of(value: str, hints: ColumnHints) -> _DateFormat | None:
    return _detect_format(value.translate(DIGITS_TO_SHAPE), known=hints.type_is_fixed) if len(value) < 60 else None


def _plan_short_years(values: Sequence[str]) -> CastPlan | None:
    if not all(len(value) < 60 and _SHORT_YEAR.fullmatch(value) for value in values):
        return None
    why, declaration = "years of two digits leave the century and the order in doubt", "date DD/MM/YY"
    if re.match(r"\d+-[A-Za-z]", values[0]):
        why, declaration = "years of two digits leave the century in doubt", "date DD-MON-YY"
        if re.search(r" \d\d\.\d\d\.\d\d\.\d+ [AP]M$", values[0]):
            declaration = "timestamp DD-MON-YY HH12.MI.SS.FF AM"
    fix = f"To convert it, earlier rows included, declare its format with {option('columns')}, such as {declaration}"
    return CastPlan(TEXT, why=why, example=values[0], notice=f"is text because {why}. {fix}")


def fits_column(kind: Kind, column: Kind) -> bool:
    return kind is column or {kind, column} == {Kind.DATE, Kind.TIMESTAMP}


def _column_type(format_by_value: dict[str, _DateFormat], hints: ColumnHints) -> ColumnType | None:
    if hints.type and hints.type_is_fixed:
        return hints.type
    kinds = {written.kind for written in format_by_value.values()}
    kind = hints.type.kind if hints.type else min(kinds)
    if kind is Kind.DATE and Kind.TIMESTAMP in kinds:
        kind = Kind.TIMESTAMP
    if hints.type is None and not all(fits_column(other, kind) for other in kinds):
        return None
    nanoseconds = hints.held_as_nanoseconds or any(re.search(_FRACTION + "0*[1-9]", value) for value in format_by_value)
    return ColumnType(kind, scale=0 if kind is Kind.DATE else 9 if nanoseconds else 6)


def _plan(formats_seen: list[_DateFormat], column: ColumnType, order: _Order, example: str | None = None) -> CastPlan:
    branches = [
        f"WHEN {cell_matches(_regex_for(written.format, column.scale))} THEN {_cast_sql(written, column, order)}"
        for written in formats_seen
    ]
    why = f"every value is a {column.kind}"
    if order.separators:
        why += {"dmy": ", day first", "mdy": ", month first"}[order.value]
    cast_sql = f"CASE {' '.join(branches)} END" if branches else f"NULL::{sql_type(column)}"
    formats = [written.format for written in formats_seen]
    round_trips = (column.kind, formats) in ((Kind.DATE, [_ISO]), (Kind.TIMESTAMP, [f"{_ISO} %H:%M:%S"]))
    return CastPlan(column, cast_sql, round_trips=round_trips, why=why, example=example)


def _cast_sql(written: _DateFormat, column: ColumnType, order: _Order) -> str:
    """SQL that parses a cell in this format."""
    format = written.format
    must_be_midnight = column.kind is Kind.DATE and re.search("%[HI]", format)
    target = "TIMESTAMP" if must_be_midnight else sql_type(column)

    def parse(first: str, second: str) -> str:
        ordered = format.replace("%1", first).replace("%2", second)
        text = CELL
        if "%f" in format:
            # strptime takes no more digits than the type has, so drop the zeros that follow them.
            kept = _FRACTION.replace("{6}", "{9}") if column.scale > 6 else _FRACTION
            text = rf"regexp_replace({CELL}, '{kept}0+', '\1')"
            ordered = ordered.replace("%f", "%n") if column.scale > 6 else ordered
        return f"TRY_CAST(try_strptime({text}, {literal(ordered)}) AS {target})"

    if re.fullmatch(rf"({_ISO}[ T]?)?(%H:%M(:%S(\.%f)?(Z| UTC| ?%z)?)?)?", format):
        text = f"replace(replace({CELL}, ' +', '+'), ' -', '-')" if " %z" in format else CELL
        value = f"TRY_CAST({text} AS {target})"
    elif "%1" not in format or format[2] in order.separators:
        value = parse("%m", "%d") if order.value == "mdy" else parse("%d", "%m")
    else:
        test = "IS NOT NULL" if order.has_placeholders else f"= {parse('%d', '%m')}"
        value = f"CASE WHEN {parse('%m', '%d')} {test} THEN {parse('%d', '%m')} END"
    return f"CASE WHEN ({value})::TIME = TIME '00:00' THEN ({value})::DATE END" if must_be_midnight else value
