"""Tells DuckDB's errors apart. No other module of the reader looks inside their messages.

A query stops itself by calling `error()`, which can carry only text, so snowdock's own stops are codes in that text.
"""

from __future__ import annotations

import re

_CAST_FAILURE = "SNOWDOCK_CAST_FAILURE"
_IRREGULAR_ROW = "SNOWDOCK_IRREGULAR_ROW"

STOP_AT_IRREGULAR_ROW = f"error('{_IRREGULAR_ROW}')"
"""SQL that stops a query at a row which DuckDB can parse but which is not data, such as a repeated header."""


def stop_at_cast_failure(column_number: int) -> str:
    """SQL that stops a query at a value which does not fit this column's type."""
    return f"error('{_CAST_FAILURE} {column_number}')"


def failed_column(error: Exception) -> int | None:
    """The number that was given to `stop_at_cast_failure`, or None for any other error."""
    match = re.search(rf"{_CAST_FAILURE} (\d+)", _start(error))
    return int(match[1]) if match else None


def is_cast_failure(error: Exception) -> bool:
    return failed_column(error) is not None


def is_irregular_row(error: Exception) -> bool:
    return _IRREGULAR_ROW in _start(error)


def _start(error: Exception) -> str:
    """The rest of a message may quote the file's own text, which must not be mistaken for a code."""
    return str(error)[:80]
