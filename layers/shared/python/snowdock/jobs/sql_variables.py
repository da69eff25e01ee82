"""Fills `${name}` into SQL so that a value can never become code. What a value may hold depends on where it stands."""

from __future__ import annotations

import re
from collections.abc import Callable

from snowdock.config.step_settings import PLACEHOLDER
from snowdock.errors import UsageError
from snowdock.jobs.variables import Variables, as_text
from snowdock.ledger.job_runs import VariableValue
from snowdock.loading.sql_lexer import SNOWFLAKE_TEMPLATE, Token, TokenKind

Formatter = Callable[[str, VariableValue], str]
"""Takes a variable's name and value, and gives its SQL. Raises UsageError if the value is not safe in that place."""

_NAME = r"[A-Za-z_][A-Za-z0-9_]*(?:\$[A-Za-z0-9_]+)*"
NAME_OR_NUMBER = re.compile(rf"{_NAME}(?:\.{_NAME})*|-?[0-9]+(?:\.[0-9]+)?")
SAFE_IN_ANY_QUOTES = re.compile(r"[A-Za-z0-9_ .:+=@,-]*")
OPENS_IN_LIST = re.compile(r"\bIN\s*\(\s*\Z", re.IGNORECASE)
OPENS_DYNAMIC_SQL = re.compile(r"EXECUTE\s+IMMEDIATE\s*\Z", re.IGNORECASE)
# A dollar sign is written by its character code, so that it cannot end a $$ block around the literal.
_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "$": r"\x24", "\n": r"\n", "\r": r"\r", "\0": r"\x00"})


def fill_sql(sql: str, variables: Variables) -> str:
    """For Snowflake. A value inside a literal is escaped. Elsewhere it must be a plain name, a number or a list."""
    filled, previous = [], None
    for token in SNOWFLAKE_TEMPLATE.tokens(sql):
        text = token.text
        if "${" in text:
            match token.kind:
                case TokenKind.STRING:
                    text = fill_token(text, variables, _string_formatter(sql, token, previous))
                case TokenKind.QUOTED_NAME:
                    text = fill_token(text, variables, format_in_quoted_name)
                case TokenKind.PLACEHOLDER:
                    text = fill_token(text, variables, format_unquoted)
                case TokenKind.DOLLAR_BLOCK:
                    text = f"$${fill_sql(text[2:-2], variables)}$$"
        filled.append(text)
        previous = token
    return "".join(filled)


def sql_placeholders(sql: str) -> set[str]:
    """The variables that some SQL uses, outside its comments."""
    used: set[str] = set()

    class RecordingVariables(Variables):
        def __getitem__(self, name: str) -> VariableValue:
            used.add(name.lower())
            return "x"

    fill_sql(sql, RecordingVariables({}))
    return used


def fill_token(text: str, variables: Variables, formatter: Formatter) -> str:
    def fill(found: re.Match[str]) -> str:
        if found[1] is None:
            return "${"
        if _is_after_backslash(text, found.start()):
            raise UsageError(f"A backslash before {found[0]} would undo its escaping. Double the backslash.")
        return formatter(found[1], variables[found[1]])

    return PLACEHOLDER.sub(fill, text)


def format_unquoted(name: str, value: VariableValue) -> str:
    """A list becomes Snowflake literals with commas between them, for `IN (...)`."""
    if value is None:
        return "NULL"
    if isinstance(value, list):
        return ", ".join(f"'{item.translate(_ESCAPES)}'" for item in value) or "NULL"
    if not NAME_OR_NUMBER.fullmatch(value):
        raise UsageError(f"The value of {name} is not a plain name or number. Put it in quotes: '${{{name}}}'.")
    # Directly after a minus sign, a negative number would start a comment.
    return f" {value}" if value.startswith("-") else value


def format_in_quoted_name(name: str, value: VariableValue) -> str:
    if not SAFE_IN_ANY_QUOTES.fullmatch(text := as_text(value)):
        raise UsageError(f"The value of {name} has characters that are safe only inside a plain '...' literal.")
    return text


def _string_formatter(sql: str, string: Token, previous: Token | None) -> Formatter:
    if previous and previous.kind is TokenKind.OTHER and OPENS_DYNAMIC_SQL.search(previous.text):
        return _format_in_dynamic_sql
    if OPENS_IN_LIST.search(sql[max(string.start - 100, 0) : string.start]):
        return _format_in_list_item
    return _format_in_string


def _format_in_string(name: str, value: VariableValue) -> str:
    return as_text(value).translate(_ESCAPES)


def _format_in_list_item(name: str, value: VariableValue) -> str:
    if isinstance(value, list):
        raise UsageError(f"{name} is a list, which in quotes would match no row. Write IN (${{{name}}}).")
    return _format_in_string(name, value)


def _format_in_dynamic_sql(name: str, value: VariableValue) -> str:
    """EXECUTE IMMEDIATE runs its literal as code, so escaping the value once would not be enough."""
    if not isinstance(value, str) or not NAME_OR_NUMBER.fullmatch(value):
        raise UsageError(f"The value of {name} is not a plain name or number. Use EXECUTE IMMEDIATE $$...$$.")
    return format_unquoted(name, value)


def _is_after_backslash(text: str, position: int) -> bool:
    """Two backslashes escape each other, so only an odd number of them counts."""
    first = position
    while first and text[first - 1] == "\\":
        first -= 1
    return (position - first) % 2 == 1
