"""Dates and times. Each value gives its strptime format, and each format a pattern that admits nothing else."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from snowdock.columns import ColumnType, Kind
from snowdock.reading.engine import literal
from snowdock.reading.options import option
from snowdock.reading.types.cast_plan import ALIKE, TEXT, VALUE, Plan, Want, matches, sql_type, text_for_now

IN_DOUBT = r"(?:0?[1-9]|1[0-2])[-/.](?:0?[1-9]|1[0-2])[-/.]\d{4}(?:\D.*)?"
"""Either of the first two numbers could be the month."""
_MONTHS = "january february march april may june july august september october november december"
_CODES = {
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
# %1 and %2 are the day and the month, in the order that the column proves.
_DATES = (
    *(_ISO, "%Y/%m/%d", "%1/%2/%Y", "%1.%2.%Y", "%1-%2-%Y", "%Y.%m.%d", "%Y年%m月%d日"),
    *("%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%d%b%Y", "%b %d, %Y", "%b %d %Y", "%Y-%b-%d", "%a, %d %b %Y"),
    *("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"),
)
_CLOCK = re.compile(
    r"(?:^|(T|,? ))\d\d?:\d\d(:\d\d(?:\.(\d+))?)?( ?[AaPp][Mm])?(Z| UTC| GMT| ?[-+]\d\d(?::?\d\d)?)?\Z", re.ASCII
)
_SHORT_YEAR = re.compile(r"\d\d?([-/.])\d\d?\1\d\d( .*)?|\d\d?-[A-Za-z]{3}-\d\d( .*)?")


@dataclass(frozen=True, order=True)
class _Spelling:
    format: str
    kind: Kind


def _pattern(format: str, scale: int) -> str:
    fraction = rf"\d{{1,{scale}}}" if scale else "0"
    codes = {**_CODES, "%f": fraction + "0*"}
    if re.search("%[Yymd]%[Yymd]|%Y[.]", format):
        # Where nothing parts the numbers, or they might be a version's, each has both digits.
        codes |= dict.fromkeys(["%m", "%d"], r"\d\d")
    pieces = re.findall("%.|.", format)
    return "".join(codes.get(piece) or (re.escape(piece) if piece != " " else piece) for piece in pieces)


@functools.cache
def _date_pattern(format: str) -> re.Pattern[str]:
    return re.compile(_pattern(format, 0), re.ASCII)


@functools.lru_cache(maxsize=1024)
def _spelling(text: str, *, known: bool) -> _Spelling | None:
    clock = _CLOCK.search(text)
    day = text[: clock.start()] if clock else text
    time, kind = "", Kind.DATE
    if clock:
        joint, seconds, fraction, noon, zone = clock.groups("")
        time = joint + ("%I:%M" if noon else "%H:%M") + (":%S" if seconds else "") + (".%f" if fraction else "")
        time += re.sub(r"\w+", "%p", noon) + re.sub(r"[-+].*", "%z", zone)
        kind = Kind.INSTANT if zone else Kind.TIMESTAMP
        if not day:
            # 05:30 is as likely to be minutes and seconds.
            return _Spelling(time, Kind.TIME) if not (zone or joint) and (seconds or noon or known) else None
    if not re.search(r"\d{4}", day):
        return None
    formats = (*_DATES, "%Y%m%d") if known else _DATES
    return next((_Spelling(format + time, kind) for format in formats if _date_pattern(format).fullmatch(day)), None)


def plan_dates(values: Sequence[str], want: Want) -> Plan | None:
    """None if the column is free to be any type, and a value is no date or time."""
    known = want.type
    if known and want.pattern:
        # A workbook's own dates arrive in ISO form, whatever format the text cells have.
        spellings = {_Spelling(want.pattern, known.kind)}
        if not want.pattern.startswith("%Y-"):
            spellings |= {s for value in values if (s := _spell(value, want)) and s.format.startswith(_ISO)}
        return _plan(sorted(spellings), known, None)
    spelt: dict[str, _Spelling] = {}
    for value in values:
        if spelling := _spell(value, want):
            spelt[value] = spelling
        elif known is None:
            return _short_years(values)
    column = _column_type(spelt, want)
    if column is None:
        return None
    spellings = {spelling for spelling in spelt.values() if _belongs(spelling.kind, column.kind)}
    pairs = {value: re.findall(r"\d+", value)[:2] for value, spelling in spelt.items() if "%1" in spelling.format}
    days = [[value for value, pair in pairs.items() if int(pair[n]) > 12] for n in (0, 1)]
    proven = None if not any(days) else "dmy" if len(days[0]) >= len(days[1]) else "mdy"
    marks = {value: spelt[value].format[2] for value in pairs}
    proven_marks = {marks[value] for value in (*days[0], *days[1])}
    # 25.04.2030 says nothing of 3/4/2030, which another program wrote.
    told = want.order if want.order_marks is None or set(marks.values()) <= set(want.order_marks) else None
    if proven and not told and proven_marks != set(marks.values()):
        if known is None:
            why = "some of its dates are written another way, and could be day-first or month-first"
            return Plan(TEXT, why=why, notice=f"is text because {why}. {option('date_order')} settles it")
        proven = None
    order = told or proven
    if not told and all(days):
        if known is None:
            return Plan(TEXT, why="it mixes day-first and month-first dates", example=days[1][0])
        order = None
    doubtful = [value for value, (first, second) in pairs.items() if int(first) != int(second)]
    if known is None and doubtful and not order:
        why = "its dates could be day-first or month-first"
        notice = f"is text because {why}. {option('date_order')} settles it"
        return text_for_now(rf"{IN_DOUBT}|\d{{4}}-.*", why, doubtful[0], notice)
    example = next(iter(days[order == "mdy"] or sorted(spelt, key=len, reverse=True)), None)
    plan = _plan(sorted(spellings), column, order, example)
    if order and order == proven:
        proven_marks |= set(want.order_marks or "" if order == want.order else "")
        return replace(plan, learnt={"order": order, "order-marks": "".join(sorted(proven_marks))})
    return plan


def is_date(value: str, want: Want) -> bool:
    return _spell(value, want) is not None


def _spell(value: str, want: Want) -> _Spelling | None:
    return _spelling(value.translate(ALIKE), known=want.type is not None) if len(value) < 60 else None


def _short_years(values: Sequence[str]) -> Plan | None:
    if not all(len(value) < 60 and _SHORT_YEAR.fullmatch(value) for value in values):
        return None
    why = "years of two digits leave the century and the order in doubt"
    notice = f"is text because {why}. If it holds dates, declare it with {option('columns')} as, say, date DD/MM/YY"
    return Plan(TEXT, why=why, example=values[0], notice=notice)


def _belongs(kind: Kind, column: Kind) -> bool:
    return kind is column or {kind, column} == {Kind.DATE, Kind.TIMESTAMP}


def _column_type(spelt: dict[str, _Spelling], want: Want) -> ColumnType | None:
    if want.type and want.exact:
        return want.type
    kinds = {spelling.kind for spelling in spelt.values()}
    kind = want.type.kind if want.type else min(kinds)
    if kind is Kind.DATE and Kind.TIMESTAMP in kinds:
        kind = Kind.TIMESTAMP
    if want.type is None and not all(_belongs(other, kind) for other in kinds):
        return None
    nanoseconds = any(re.search(r":\d\d\.\d{6}0*[1-9]", value) for value in spelt)
    return ColumnType(kind, scale=0 if kind is Kind.DATE else 9 if nanoseconds else 6)


def _plan(spellings: list[_Spelling], column: ColumnType, order: str | None, example: str | None = None) -> Plan:
    branches = [
        f"WHEN {matches(_pattern(spelling.format, column.scale))} THEN {_convert(spelling, column, order)}"
        for spelling in spellings
    ]
    why = f"every value is a {column.kind}" + ({"dmy": ", day first", "mdy": ", month first"}[order] if order else "")
    convert = f"CASE {' '.join(branches)} END" if branches else f"NULL::{sql_type(column)}"
    formats = [spelling.format for spelling in spellings]
    canonical = (column.kind, formats) in ((Kind.DATE, [_ISO]), (Kind.TIMESTAMP, [f"{_ISO} %H:%M:%S"]))
    return Plan(column, convert, canonical=canonical, why=why, example=example)


def _convert(spelling: _Spelling, column: ColumnType, order: str | None) -> str:
    format = spelling.format
    at_midnight = column.kind is Kind.DATE and ":" in format
    target = "TIMESTAMP" if at_midnight else sql_type(column)

    def parse(first: str, second: str) -> str:
        ordered = format.replace("%1", first).replace("%2", second)
        text = rf"regexp_replace({VALUE}, '(:\d\d\.\d{{6}})0+', '\1')" if "%f" in format else VALUE
        ordered = ordered.replace("%f", "%n") if column.scale > 6 else ordered
        return f"TRY_CAST(try_strptime({text}, {literal(ordered)}) AS {target})"

    if re.fullmatch(rf"({_ISO}[ T]?)?(%H:%M(:%S(\.%f)?(Z| UTC| ?%z)?)?)?", format):
        text = f"replace(replace({VALUE}, ' +', '+'), ' -', '-')" if " %z" in format else VALUE
        value = f"TRY_CAST({text} AS {target})"
    elif order or "%1" not in format:
        value = parse("%m", "%d") if order == "mdy" else parse("%d", "%m")
    else:
        value = f"CASE WHEN {parse('%d', '%m')} = {parse('%m', '%d')} THEN {parse('%d', '%m')} END"
    return f"CASE WHEN ({value})::TIME = TIME '00:00' THEN ({value})::DATE END" if at_midnight else value
