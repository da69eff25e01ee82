"""The base of every section of snowdock.yaml, and the kinds of value that sections share."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainSerializer, WithJsonSchema

from snowdock.config.paths import pattern

STRICT = ConfigDict(extra="forbid", coerce_numbers_to_str=True, use_attribute_docstrings=True)
UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


class Section(BaseModel):
    model_config = STRICT | ConfigDict(frozen=True)


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    text = str(value).lower().replace(" ", "")
    if not re.fullmatch(r"(\d{1,6}[dhms])+", text):
        raise ValueError(f'"{value}" is not a length of time. Write it with a unit, as in 45s, 30m, 2h or 1d')
    return timedelta(seconds=sum(int(count) * UNITS[unit] for count, unit in re.findall(r"(\d+)(\w)", text)))


def format_duration(duration: timedelta) -> str:
    seconds = int(duration.total_seconds())
    return next(f"{seconds // size}{unit}" for unit, size in UNITS.items() if seconds % size == 0)


def as_list(value: object) -> object:
    """Accepts a single item where a list is expected."""
    return value if isinstance(value, list | tuple) else [value]


def matching(expression: str, wanted: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(expression, value):
            raise ValueError(f'"{value}" is not valid. Use {wanted}')
        return value

    return AfterValidator(check)


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone. Use a name such as Europe/London or UTC') from None
    return name


_IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_$]{0,254}"

Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration, when_used="json"),
    WithJsonSchema({"type": "string", "examples": ["45s", "30m", "2h"]}),
]
Zone = Annotated[str, AfterValidator(_zone)]
KeyPattern = Annotated[str, AfterValidator(lambda text: pattern(text).text)]
Name = Annotated[str, matching(r"[A-Za-z][\w-]{0,63}", "up to 64 letters, digits, _ and -, starting with a letter")]
Identifier = Annotated[str, matching(_IDENTIFIER, "letters, digits, _ and $"), AfterValidator(str.upper)]
Table = Annotated[
    str, matching(rf"({_IDENTIFIER}\.)?{_IDENTIFIER}", "TABLE or SCHEMA.TABLE"), AfterValidator(str.upper)
]


class Slack(Section):
    channel: str | None = None
    """A channel for the bot token, or the key of another webhook in the Slack secret."""
    successes: bool | None = None
    """Also post successful loads and job runs."""
