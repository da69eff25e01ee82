"""Formats Snowflake's rows as lossless CSV. Text is always quoted, so an empty field can only be NULL."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


FORMATTERS: dict[type, Callable[[Any], str]] = {
    type(None): lambda _: "",
    str: _quoted,
    bool: lambda truth: "true" if truth else "false",
    Decimal: "{:f}".format,  # str would write 1E-7
    bytes: bytes.hex,
    bytearray: bytearray.hex,
    datetime: lambda moment: moment.isoformat(" "),
}


def csv_lines(rows: Iterable[Sequence[object]], delimiter: str) -> bytes:
    formatter_for = FORMATTERS.get
    lines = (delimiter.join([formatter_for(type(cell), str)(cell) for cell in row]) + "\n" for row in rows)
    return "".join(lines).encode()
