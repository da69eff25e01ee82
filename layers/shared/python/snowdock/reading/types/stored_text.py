"""SQL that reads a table's stored text as another type, by the reader's rules, in any warehouse.

Warehouses differ in their regular expressions and date formats. So the values are grouped by shape: the text with every
digit turned into 1. Python parses each shape, and the SQL only picks characters by position to put them in ISO form.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from snowdock.columns import DOUBLE_DIGITS, MAX_DIGITS, ColumnType, Kind
from snowdock.reading.types import dates
from snowdock.reading.types.cast_plan import PADDING, ColumnHints, is_null_word
from snowdock.reading.types.infer import DECLARED_BOOLEANS
from snowdock.reading.types.number_syntax import parse_number

_MONTH_NUMBERS = {name[:3]: f"'{number:02}'" for number, name in enumerate(dates.MONTHS.split(), 1)}
_MAXIMUMS = {"%H": "23", "%I": "12", "%M": "59", "%S": "59"}


def shape_sql(value: str) -> str:
    return f"TRANSLATE({value}, '023456789', '111111111')"


def means_null(shape: str) -> bool:
    return not shape.strip(PADDING) or is_null_word(shape.strip(PADDING))


@dataclass
class _Rewrite:
    """How to put the values of one shape in the form that every warehouse casts alike."""

    type: ColumnType
    """The type that they need."""
    pieces: list[str]
    conditions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class StoredText:
    value: str
    """SQL for the text."""
    literal: Callable[[str], str]
    type: ColumnType
    declared: bool
    date_format: str | None

    def normalised(self, shapes: Sequence[str], notation: str) -> tuple[str, list[ColumnType]]:
        """SQL for text that is ready to cast, or null where a value does not fit. Also the types that values need."""
        if self.type.kind is Kind.VARIANT:
            return self.value, []
        if self.type.kind is Kind.BOOLEAN:
            words = DECLARED_BOOLEANS if self.declared else ("true", "false")
            true, false = (", ".join(map(self.literal, listed.split("|"))) for listed in words)
            word = f"LOWER(TRIM({self.value}))"
            return f"CASE WHEN {word} IN ({true}) THEN 'true' WHEN {word} IN ({false}) THEN 'false' END", []
        parse = self._number if self.type.kind in (Kind.NUMBER, Kind.FLOAT) else self._date
        rewrites = {shape: rewrite for shape in sorted(shapes) if (rewrite := parse(shape, notation))}
        branches = []
        for shape, rewrite in rewrites.items():
            text, conditions = " || ".join(rewrite.pieces), " AND ".join(rewrite.conditions)
            text = f"CASE WHEN {conditions} THEN {text} END" if conditions else text
            branches.append(f"WHEN {self.literal(shape)} THEN {text}")
        sql = f"CASE {shape_sql(self.value)} {' '.join(branches)} END" if branches else "NULL::VARCHAR"
        return sql, [rewrite.type for rewrite in rewrites.values()]

    @property
    def _hints(self) -> ColumnHints:
        return ColumnHints(type_is_fixed=self.declared, declared=self.declared)

    def _cut(self, start: int, end: int) -> str:
        return f"SUBSTR({self.value}, {start + 1}, {end - start})"

    def _fraction(self, start: int, end: int, rewrite: _Rewrite) -> str:
        """SQL for as many of these digits as the type keeps. The rest must be zeros."""
        kept = min(end, start + rewrite.type.scale)
        if kept < end:
            rewrite.conditions.append(f"{self._cut(kept, end)} = '{'0' * (end - kept)}'")
        return f"'.' || {self._cut(start, kept)}" if kept > start else "''"

    def _number(self, shape: str, mark: str) -> _Rewrite | None:
        if not (number := parse_number(shape.strip(PADDING), mark or ".", self._hints)):
            return None
        runs = [run.span() for run in re.finditer("1+", shape)]
        exponent = runs.pop() if number.exponent is not None else None
        fraction = runs.pop() if number.fraction else None
        whole = " || ".join(self._cut(*run) for run in runs) or "'0'"
        rewrite = _Rewrite(self.type, ["''" if number.sign in ("", "+") else "'-'"])
        if number.group or (len(number.whole) > 1 and not self.declared):
            rewrite.conditions.append(f"{self._cut(runs[0][0], runs[0][0] + 1)} <> '0'")
        after = self._cut(*fraction) if fraction else "''"
        power = f"'{'-' if (number.exponent or 0) < 0 else ''}' || {self._cut(*exponent)}" if exponent else "'0'"
        if self.type.kind is Kind.FLOAT:
            rewrite.conditions.append(f"LENGTH(TRIM({whole} || {after}, '0')) <= {DOUBLE_DIGITS}")
            rewrite.conditions.append(
                f"ABS(TRY_CAST({power} AS INTEGER)) <= {307 - len(number.whole + number.fraction)}"
            )
            rewrite.pieces += [whole, "'.'", after, "'0e'", power]
        elif exponent:
            scale, after = self.type.scale, f"RTRIM({after}, '0')"
            zeros = f"TRY_CAST({power} AS TINYINT) - LENGTH({after}) + {scale}"
            digits = f"LTRIM({whole} || {after} || REPEAT('0', GREATEST({zeros}, 0)), '0')"
            padded = f"LPAD({digits}, {MAX_DIGITS + 1}, '0')"
            rewrite.conditions += [f"{zeros} >= 0", f"LENGTH({digits}) <= {MAX_DIGITS}"]
            rewrite.pieces += [f"LEFT({padded}, {MAX_DIGITS + 1 - scale})", "'.'", f"RIGHT({padded}, {scale})"]
        else:
            if not self.declared:
                if (digits_needed := len(number.whole) + len(number.fraction)) >= MAX_DIGITS + bool(number.whole):
                    return None
                rewrite.type = ColumnType(Kind.NUMBER, digits_needed, len(number.fraction))
            rewrite.pieces += [whole, self._fraction(*fraction, rewrite) if fraction else "''"]
        return rewrite

    def _date(self, shape: str, order: str) -> _Rewrite | None:
        spans = self._spans(self.date_format, shape) if self.date_format else None
        kind = self.type.kind
        if not spans:
            written = dates.format_of(shape.strip(PADDING), self._hints)
            if not written or not dates.fits_column(written.kind, kind):
                return None
            if self.date_format and not written.format.startswith("%Y-%m-%d"):
                return None
            first, second = ("%m", "%d") if order == "mdy" else ("%d", "%m")
            spans = self._spans(written.format.replace("%1", first).replace("%2", second), shape)
            if written.kind is Kind.TIMESTAMP and not self.declared:
                kind = Kind.TIMESTAMP
        if not spans:
            return None
        rewrite = _Rewrite(self.type, [])
        if not self.declared and kind is not Kind.DATE:
            start, end = spans.get("%f", (0, 0))
            rewrite.type = ColumnType(kind, scale=9 if end - start > 6 else 6)
        day, time = self._day(shape, spans, rewrite), self._time(shape, spans, rewrite)
        if kind is Kind.DATE:
            at_midnight = [f"{time} = '00:00:00'"] if spans.keys() & {"%H", "%I"} else []
            return replace(rewrite, pieces=[day], conditions=rewrite.conditions + at_midnight)
        if kind is Kind.TIME:
            return replace(rewrite, pieces=[time])
        zone = [self._zone(shape, spans, rewrite)] if kind is Kind.TIMESTAMP_TZ else []
        return replace(rewrite, pieces=[day, "' '", time, *zone])

    @staticmethod
    def _spans(format: str, shape: str) -> dict[str, tuple[int, int]] | None:
        """Where each of the format's codes is in the shape."""
        pieces = dates.regex_pieces(format, 99)
        padding = f"[{PADDING}]*"
        match = re.fullmatch(padding + "".join(f"({regex})" for _, regex in pieces) + padding, shape, re.ASCII)
        return {code: match.span(n) for n, (code, _) in enumerate(pieces, 1)} if match else None

    def _two_digits(self, span: tuple[int, int] | None, default: str) -> str:
        if not span:
            return f"'{default}'"
        return self._cut(*span) if span[1] - span[0] == 2 else f"'0' || {self._cut(*span)}"

    def _day(self, shape: str, spans: dict[str, tuple[int, int]], rewrite: _Rewrite) -> str:
        year = "'1900'"
        if "%Y" in spans:
            year = self._cut(*spans["%Y"])
            rewrite.conditions.append(f"{year} <> '0000'")
        elif "%y" in spans:
            short = self._cut(*spans["%y"])
            year = f"CASE WHEN {short} >= '69' THEN '19' ELSE '20' END || {short}"
        name = spans.get("%b") or spans.get("%B")
        month = _MONTH_NUMBERS[shape[name[0] :][:3].lower()] if name else self._two_digits(spans.get("%m"), "01")
        return f"{year} || '-' || {month} || '-' || {self._two_digits(spans.get('%d'), '01')}"

    def _time(self, shape: str, spans: dict[str, tuple[int, int]], rewrite: _Rewrite) -> str:
        parts = {code: self._two_digits(spans.get(code), "00") for code in _MAXIMUMS}
        rewrite.conditions += [f"{parts[code]} <= '{most}'" for code, most in _MAXIMUMS.items() if code in spans]
        hour = parts["%H"]
        if "%I" in spans:
            afternoon = "%p" in spans and shape[spans["%p"][0]] in "pP"
            rewrite.conditions.append(f"{parts['%I']} <> '00'")
            hour = f"LPAD((MOD(TRY_CAST({parts['%I']} AS INTEGER), 12) + {12 * afternoon})::VARCHAR, 2, '0')"
        fraction = f" || {self._fraction(*spans['%f'], rewrite)}" if "%f" in spans else ""
        return f"{hour} || ':' || {parts['%M']} || ':' || {parts['%S']}{fraction}"

    def _zone(self, shape: str, spans: dict[str, tuple[int, int]], rewrite: _Rewrite) -> str:
        if "%z" not in spans:
            return "'+00:00'"
        start, end = spans["%z"]
        hours, minutes = self._cut(start + 1, start + 3), self._cut(end - 2, end) if end - start > 3 else "'00'"
        rewrite.conditions += [f"{hours} <= '14'", f"{minutes} <= '59'"]
        return f"'{shape[start]}' || {hours} || ':' || {minutes}"
