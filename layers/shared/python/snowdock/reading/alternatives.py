"""The options for each way of reading a doubtful row. `advice.py` tries them, and names those that work."""

from __future__ import annotations

from typing import Any

Options = dict[str, Any]
Alternatives = dict[str, Options]
"""For each condition, such as "If it is data", the options to set. Empty options are never advised."""

ONE_COLUMN: Alternatives = {"If each line is one value": {"separator": "none"}}
NO_QUOTES: Alternatives = {"If quotes are ordinary characters": {"quote": "none"}}
HEADER_OR_DATA: Alternatives = {"If it is the header": {"header_rows": 1}, "If it is data": {"header_rows": 0}}
SKIP_TOTALS: Alternatives = {"To skip it, and any others like it": {"totals": "skip"}}
PROSE: Alternatives = {"To load the file as one row": {"format": "text"}} | HEADER_OR_DATA


def for_header_rows(count: int) -> Alternatives:
    return {"If it is part of the header": {"header_rows": count}, "If it is data": {"header_rows": 1}}


def for_title(header_line: int, *, has_header: bool) -> Alternatives:
    otherwise: Alternatives = {"If it is the header": {"skip_rows": 0, "header_rows": 1}}
    return {"If it is one": {"skip_rows": header_line - 1}} | (
        otherwise if has_header else {"If it is data": {"skip_rows": 0}}
    )


def for_header_record(line: int, *, has_trailer: bool) -> Alternatives:
    skip = {"skip_rows": line, "header_rows": 0} | ({"skip_footer": 1} if has_trailer else {})
    return {"If it is one, and the file is whole": skip, "If it is data": {"skip_rows": line - 1, "header_rows": 0}}


def for_second_table(line: int, lines_from_there: int) -> Alternatives:
    return {
        "To load only the first": {"skip_footer": lines_from_there},
        "To load only the second": {"skip_rows": line - 1},
        "If it is data": {"skip_footer": 0},
    }


def to_skip_footer(lines: int) -> Alternatives:
    return {"To skip it": {"skip_footer": lines}}


def to_load(kind: str, footer_lines: int) -> Alternatives:
    """`footer_lines` is the number of lines at the end that must still be skipped."""
    return {
        "If it is data": {"totals": "load"}
        if kind in ("totals", "subtotal") and footer_lines
        else {"skip_footer": footer_lines}
    }
