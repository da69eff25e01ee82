"""Fills `${name}` into SQL so that a value can never become code."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from snowdock.config.step_settings import PLACEHOLDER
from snowdock.errors import UsageError
from snowdock.jobs.variables import Variables, as_text
from snowdock.ledger.job_runs import VariableValue

_NAME = r"[A-Za-z_][A-Za-z0-9_]*(?:\$[A-Za-z0-9_]+)*"
PLAIN = re.compile(rf"{_NAME}(?:\.{_NAME})*|-?[0-9]+(?:\.[0-9]+)?")
OPENS_LIST = re.compile(r"\bIN\s*\(\s*\Z", re.IGNORECASE)
HARMLESS = re.compile(r"[A-Za-z0-9_ .:+=@,-]*")


@dataclass(frozen=True)
class Syntax:
    """How a database quotes. The first three are regular expressions without groups."""

    literal: str
    """A quoted text, in which `escape` makes any value safe."""
    comment: str
    other_quotes: str
    """Quoted names and the like, which take only values that could end no kind of quote."""
    escape: Callable[[str], str]
    code_block: str = r"(?!)"
    """Code between a pair of `$$`, which is filled in like the rest."""
    code_literal: str = r"(?!)"
    """A literal that is run as code, where one round of escaping would not be enough."""


_LITERAL = r"'(?:[^'\\]|\\.|'')*+'"
# A dollar is spelt by its code so that it cannot end a $$ block around the literal.
_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "$": r"\x24", "\n": r"\n", "\r": r"\r", "\0": r"\x00"})
SNOWFLAKE = Syntax(
    literal=_LITERAL,
    comment=r"(?:--|//)[^\r\n]*|/\*.*?\*/",
    other_quotes=r'"[^"]*"',
    code_block=r"\$\$(?!\{).*?\$\$(?!\{)",
    code_literal=rf"(?i:EXECUTE\s+IMMEDIATE)\s*{_LITERAL}",
    escape=lambda text: text.translate(_ESCAPES),
)


def fill_sql(sql: str, variables: Variables, syntax: Syntax = SNOWFLAKE) -> str:
    """Escapes a value inside a literal. Elsewhere it must be a plain name or number; a list becomes literals."""

    def within(text: str, spell: Callable[[str, VariableValue], str]) -> str:
        def fill(found: re.Match[str]) -> str:
            if found[1] is None:
                return "${"
            before = text[: found.start()]
            if (len(before) - len(before.rstrip("\\"))) % 2:
                raise UsageError(f"A backslash before {found[0]} would undo its escaping. Double the backslash.")
            return spell(found[1], variables[found[1]])

        return PLACEHOLDER.sub(fill, text)

    def bare(name: str, value: VariableValue) -> str:
        if isinstance(value, list):
            return ", ".join(f"'{syntax.escape(item)}'" for item in value) or "NULL"
        if value is not None and not PLAIN.fullmatch(value):
            raise UsageError(f"The value of {name} is not a plain name or number. Put it in quotes: '${{{name}}}'.")
        # After a minus, a negative number would start a comment.
        return "NULL" if value is None else f" {value}" if value.startswith("-") else value

    def escaped(name: str, value: VariableValue) -> str:
        return syntax.escape(as_text(value))

    def one_value(name: str, value: VariableValue) -> str:
        if isinstance(value, list):
            raise UsageError(f"{name} is a list, which in quotes would match no row. Write IN (${{{name}}}).")
        return escaped(name, value)

    def harmless(name: str, value: VariableValue) -> str:
        if not HARMLESS.fullmatch(text := as_text(value)):
            raise UsageError(f"The value of {name} has characters that are safe only inside a plain '...' literal.")
        return text

    def in_code(name: str, value: VariableValue) -> str:
        if not isinstance(value, str) or not PLAIN.fullmatch(value):
            raise UsageError(f"The value of {name} is not a plain name or number. Use EXECUTE IMMEDIATE $$...$$.")
        return bare(name, value)

    def token(found: re.Match[str]) -> str:
        match found.lastgroup:
            case "literal":
                listed = OPENS_LIST.search(sql[max(found.start() - 100, 0) : found.start()])
                return within(found[0], one_value if listed else escaped)
            case "other":
                return within(found[0], harmless)
            case "code":
                return within(found[0], in_code)
            case "block":
                return f"$${fill_sql(found[0][2:-2], variables, syntax)}$$"
            case "bare":
                return within(found[0], bare)
        return found[0]

    kinds = {"comment": syntax.comment, "other": syntax.other_quotes, "literal": syntax.literal}
    kinds |= {"block": syntax.code_block, "code": syntax.code_literal, "bare": r"\$?\$\{[^{}]*\}"}
    return re.sub("|".join(f"(?P<{kind}>{form})" for kind, form in kinds.items()), token, sql, flags=re.DOTALL)


def sql_placeholders(sql: str) -> set[str]:
    """The variables that some SQL uses, outside its comments."""
    used: set[str] = set()

    class Noting(Variables):
        def __getitem__(self, name: str) -> VariableValue:
            used.add(name.lower())
            return "x"

    fill_sql(sql, Noting({}))
    return used
