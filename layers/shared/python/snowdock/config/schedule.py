"""A job's schedule: ordinary five-field cron, converted to the cron dialect of EventBridge Scheduler."""

from __future__ import annotations

import re
from typing import NamedTuple, Self

from pydantic import model_validator

from snowdock.config.values import Section, Zone

DAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
MAX_EXPRESSION_LENGTH = 256


class CronField(NamedTuple):
    name: str
    first: int
    last: int
    names: tuple[str, ...] = ()

    def values(self, text: str) -> list[int]:
        return sorted({value for part in text.upper().split(",") for value in self._span(part)})

    def _span(self, part: str) -> range:
        numbered = re.sub(r"[A-Z]+", self._number, re.sub(r"(?<!SUN)-SUN\b", "-7", part))
        if found := re.fullmatch(r"(?:\*|([0-9]+)(?:-([0-9]+))?)(?:/([1-9][0-9]*))?", numbered):
            start, end, step = found.groups()
            first, last = int(start or self.first), int(end or (start if start and not step else self.last))
            if self.first <= first <= last <= self.last:
                return range(first, last + 1, int(step or 1))
        raise ValueError(f'cron: "{part}" is not valid as the {self.name}, which runs from {self.first} to {self.last}')

    def _number(self, name: re.Match[str]) -> str:
        return str(self.names.index(name[0]) + self.first) if name[0] in self.names else name[0]


FIELDS = (
    CronField("minute", 0, 59),
    CronField("hour", 0, 23),
    CronField("day of the month", 1, 31),
    CronField("month", 1, 12, MONTHS),
    CronField("day of the week", 0, 7, DAYS),
)


class Schedule(Section):
    cron: str
    """Minute, hour, day of the month, month and day of the week, as in "30 6 * * mon-fri"."""
    timezone: Zone = "UTC"

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if len(self.expression) > MAX_EXPRESSION_LENGTH:
            raise ValueError("cron: this names too many times for EventBridge Scheduler. Use * or wider steps")
        return self

    @property
    def expression(self) -> str:
        texts = self.cron.split()
        if len(texts) != len(FIELDS):
            raise ValueError('cron: give minute, hour, day of the month, month and weekday, as in "30 6 * * mon-fri"')
        *numbers, weekdays = (field.values(text) for field, text in zip(FIELDS, texts, strict=True))
        minute, hour, day, month = (
            "*" if len(values) > field.last - field.first else ",".join(map(str, values))
            for field, values in zip(FIELDS, numbers, strict=False)
        )
        # Scheduler counts Sunday as 1, where cron has 0 or 7. Names mean the same to both.
        names = [DAYS[number] for number in sorted({number % 7 for number in weekdays})]
        if len(names) == len(DAYS):
            return f"cron({minute} {hour} {day} {month} ? *)"
        if day != "*":
            raise ValueError("cron: give days of the month or days of the week, not both")
        return f"cron({minute} {hour} ? {month} {','.join(names)} *)"
