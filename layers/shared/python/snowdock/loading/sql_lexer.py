"""Splits SQL into tokens by a database's quoting rules, so that callers can tell code from comments and quoted text.

It is not a parser: keywords, names, operators and white space are all OTHER. Snowflake's rules are here. Each source
database builds its own from the same parts.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple


class TokenKind(Enum):
    COMMENT = auto()
    STRING = auto()
    """An ordinary '...' literal."""
    SPECIAL_STRING = auto()
    """A literal with escaping rules of its own, such as PostgreSQL's E'...' or Oracle's q'[...]'."""
    QUOTED_NAME = auto()
    DOLLAR_BLOCK = auto()
    PLACEHOLDER = auto()
    """`${name}` or its escaped form `$${name}`, outside any quotes."""
    BIND_ARGUMENT = auto()
    OTHER = auto()


class Token(NamedTuple):
    kind: TokenKind
    text: str
    start: int


class Rule(NamedTuple):
    kind: TokenKind
    pattern: str
    """A regular expression for the whole token."""
    opener: str = ""
    """For a token that must be closed: a regular expression for its opening mark.

    If one opener is never closed, the lexer assumes that no later opener with the same text is closed either.
    """


class Lexer:
    """Where several rules match at one position, the first of them wins."""

    def __init__(self, *rules: Rule) -> None:
        self.rules = rules

    def only(self, *kinds: TokenKind) -> Lexer:
        """A lexer that recognises only these kinds of token."""
        return Lexer(*(rule for rule in self.rules if rule.kind in kinds))

    def tokens(self, sql: str) -> Iterator[Token]:
        """The tokens' texts join back to `sql`. A quote or comment mark that is never closed is part of an OTHER."""
        unclosed: set[tuple[TokenKind, str]] = set()
        yielded_to = position = 0
        while opener := self._any_opener.search(sql, position):
            position = opener.start()
            if not (token := self._token_at(sql, position, unclosed)):
                position += 1
                continue
            if yielded_to < position:
                yield Token(TokenKind.OTHER, sql[yielded_to:position], yielded_to)
            yield token
            yielded_to = position = position + len(token.text)
        if yielded_to < len(sql):
            yield Token(TokenKind.OTHER, sql[yielded_to:], yielded_to)

    def without_final_semicolon(self, sql: str) -> str:
        """Drops the semicolon that people type after a statement, and any comments after that semicolon."""
        end = len(sql)
        for token in reversed(list(self.tokens(sql))):
            if token.kind is TokenKind.COMMENT:
                continue
            if token.kind is not TokenKind.OTHER:
                break
            code_length = len(token.text.replace(";", " ").rstrip())
            if (semicolon := token.text.find(";", code_length)) >= 0:
                end = token.start + semicolon
            if code_length:
                break
        return sql[:end].strip()

    def _token_at(self, sql: str, start: int, unclosed: set[tuple[TokenKind, str]]) -> Token | None:
        for kind, opener, pattern in self._compiled:
            if (opened := opener.match(sql, start)) and (kind, opened[0]) not in unclosed:
                if found := pattern.match(sql, start):
                    return Token(kind, found[0], start)
                # Otherwise each repeat of this opener would scan to the end again, which takes quadratic time.
                unclosed.add((kind, opened[0]))
        return None

    @cached_property
    def _any_opener(self) -> re.Pattern[str]:
        return re.compile("|".join(rule.opener or rule.pattern for rule in self.rules))

    @cached_property
    def _compiled(self) -> list[tuple[TokenKind, re.Pattern[str], re.Pattern[str]]]:
        return [(r.kind, re.compile(r.opener or r.pattern), re.compile(r.pattern, re.DOTALL)) for r in self.rules]


# An even run of quotes, such as '', is a whole literal even after an unclosed quote. So it is an opener of its own.
OPENING_QUOTE = r"'(?:'(?:'')*+(?!'))?"

LINE_COMMENT = Rule(TokenKind.COMMENT, r"--[^\r\n]*")
BLOCK_COMMENT = Rule(TokenKind.COMMENT, r"/\*.*?\*/", r"/\*")
STANDARD_STRING = Rule(TokenKind.STRING, r"'(?:[^']|'')*+'", OPENING_QUOTE)
BACKSLASH_STRING = Rule(TokenKind.STRING, r"'(?:[^'\\]|\\.|'')*+'", OPENING_QUOTE)
DOUBLE_QUOTED_NAME = Rule(TokenKind.QUOTED_NAME, r'"[^"]*"', '"')
BACKTICK_NAME = Rule(TokenKind.QUOTED_NAME, r"`[^`]*`", "`")
PLACEHOLDER = Rule(TokenKind.PLACEHOLDER, r"\$\$?\{[^{}]*\}")
BIND_ARGUMENT = Rule(TokenKind.BIND_ARGUMENT, r"(?<![:\w\]]):[A-Za-z_]\w*")  # not a cast, a::b, or a slice, a[b:c]

_SNOWFLAKE_RULES = (
    LINE_COMMENT,
    Rule(TokenKind.COMMENT, r"//[^\r\n]*"),
    BLOCK_COMMENT,
    DOUBLE_QUOTED_NAME,
    BACKSLASH_STRING,
)
SNOWFLAKE = Lexer(*_SNOWFLAKE_RULES, Rule(TokenKind.DOLLAR_BLOCK, r"\$\$.*?\$\$", r"\$\$"))
SNOWFLAKE_TEMPLATE = Lexer(
    *_SNOWFLAKE_RULES, Rule(TokenKind.DOLLAR_BLOCK, r"\$\$(?!\{).*?\$\$(?!\{)", r"\$\$(?!\{)"), PLACEHOLDER
)
"""For SQL whose variables are not filled in yet. There `$${` is an escaped `${`, and does not open or close a block."""
