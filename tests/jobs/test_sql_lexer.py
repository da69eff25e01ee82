import random
import re

import pytest

from snowdock.jobs.databases import mysql, oracle, postgres
from snowdock.jobs.sql_variables import fill_sql
from snowdock.jobs.variables import Variables
from snowdock.loading.sql_lexer import SNOWFLAKE, SNOWFLAKE_TEMPLATE, TokenKind

LEXERS = {
    "snowflake": SNOWFLAKE,
    "template": SNOWFLAKE_TEMPLATE,
    "postgres": postgres.LEXER,
    "mysql": mysql.LEXER,
    "oracle": oracle.LEXER,
}
FRAGMENTS = [
    *"'''\"`\\$:;#{}[] \n\raé",
    "--",
    "//",
    "/*",
    "*/",
    "$$",
    "$t$",
    "${v}",
    "$${",
    ":a",
    "E'",
    "N'",
    "q'[",
    "]'",
]


def random_sql(count):
    chance = random.Random(1)
    return ("".join(chance.choices(FRAGMENTS, k=chance.randint(0, 14))) for _ in range(count))


def slow_tokens(lexer, sql):
    """The tokens other than OTHER, found by trying every rule at every position."""
    rules = [(r.kind, re.compile(f"(?={r.opener}){r.pattern}", re.DOTALL)) for r in lexer.rules]
    position = 0
    while position < len(sql):
        for kind, pattern in rules:
            if found := pattern.match(sql, position):
                yield kind, found[0], position
                position = found.end()
                break
        else:
            position += 1


@pytest.mark.parametrize("dialect", LEXERS)
def test_tokens_join_back_to_the_input_and_none_is_missed(dialect):
    lexer = LEXERS[dialect]
    for sql in random_sql(2000):
        tokens = list(lexer.tokens(sql))
        assert "".join(token.text for token in tokens) == sql
        assert all(token.text and sql.startswith(token.text, token.start) for token in tokens)
        assert [token for token in tokens if token.kind is not TokenKind.OTHER] == list(slow_tokens(lexer, sql))


@pytest.mark.parametrize(
    ("dialect", "text", "kind"),
    [
        ("snowflake", r"'it\'s ''a'' -- b'", TokenKind.STRING),
        ("snowflake", "// it's", TokenKind.COMMENT),
        ("snowflake", '"it\'s"', TokenKind.QUOTED_NAME),
        ("snowflake", "$${it's}$$", TokenKind.DOLLAR_BLOCK),
        ("snowflake", "'never closed /* nor this", TokenKind.OTHER),
        ("template", "$$ $${a} $$", TokenKind.DOLLAR_BLOCK),
        ("template", "$${a}", TokenKind.PLACEHOLDER),
        ("postgres", r"'a\'", TokenKind.STRING),
        ("postgres", r"E'it\'s'", TokenKind.SPECIAL_STRING),
        ("postgres", "$a$ $$ $a$", TokenKind.DOLLAR_BLOCK),
        ("postgres", ":day", TokenKind.BIND_ARGUMENT),
        ("postgres", "a::text", TokenKind.OTHER),
        ("mysql", "# it's", TokenKind.COMMENT),
        ("mysql", "5--1", TokenKind.OTHER),
        ("mysql", r'"a\"b"', TokenKind.SPECIAL_STRING),
        ("mysql", r'"a\"', TokenKind.QUOTED_NAME),
        ("oracle", "q'[it's]'", TokenKind.SPECIAL_STRING),
    ],
)
def test_each_dialects_quoting(dialect, text, kind):
    assert list(LEXERS[dialect].tokens(text)) == [(kind, text, 0)]


@pytest.mark.parametrize("name", ['"a--b"', '"a;--b"', '"it\'s"'])
def test_marks_inside_a_quoted_name_do_not_hide_the_final_semicolon(name):
    assert postgres.LEXER.without_final_semicolon(f"SELECT {name}; -- it's done") == f"SELECT {name}"


@pytest.mark.parametrize(
    ("before", "repeated", "after"),
    [
        ("", "SELECT '${v}' -- a\n", "a"),
        ("", "/* a ", "a"),
        ("'", r"it\'s ", "a"),
        ("'", "a ${v} ", "'"),
        ("", "; ", "a"),
    ],
)
def test_a_script_of_1_mb_is_filled_in_even_if_its_marks_are_never_closed(before, repeated, after):
    script = before + repeated * (1_000_000 // len(repeated)) + after
    filled = SNOWFLAKE.without_final_semicolon(fill_sql(f"{script};", Variables({"v": "b"})))
    assert filled == script.replace("${v}", "b")
