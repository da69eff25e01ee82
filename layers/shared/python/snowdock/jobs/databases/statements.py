"""Users' SQL and names, made ready for a driver. Values are bound and names are quoted, so neither becomes code."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from snowdock.config.step_settings import placeholders
from snowdock.errors import UsageError
from snowdock.jobs.sql_variables import fill_token, format_in_quoted_name, format_unquoted
from snowdock.jobs.variables import Variables, as_text
from snowdock.loading import sql_lexer
from snowdock.loading.sql_lexer import Lexer, Rule, Token, TokenKind

NAME_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."`]+'
TRIGGER_ROWS = ("new", "old")  # in the body of an Oracle trigger, :new and :old are not arguments
# In a literal that cannot be bound, `$${` becomes `${` only as a whole `$${name}`, or after a double quote or backtick.
ESCAPED_PLACEHOLDERS = re.compile(r'["`].*|\$\$\{[^{}]*\}', re.DOTALL)


@dataclass(frozen=True)
class BoundStatement:
    """A statement in the driver's own style, and its values."""

    sql: str
    values: dict[str, object] = field(default_factory=dict)

    def within(self, before: str, after: str) -> BoundStatement:
        # The line break ends any line comment at the end of the user's SQL.
        return replace(self, sql=f"{before}(\n{self.sql}\n){after}")


def source_lexer(*own_rules: Rule) -> Lexer:
    """A source database's own rules for literals and line comments, followed by the rules that all of them share."""
    names = (sql_lexer.DOUBLE_QUOTED_NAME, sql_lexer.BACKTICK_NAME)
    return Lexer(*own_rules, sql_lexer.BLOCK_COMMENT, *names, sql_lexer.PLACEHOLDER, sql_lexer.BIND_ARGUMENT)


@dataclass(frozen=True, kw_only=True)
class StatementBuilder:
    lexer: Lexer
    quote_mark: str = '"'
    fold: Callable[[str], str] = str
    """How the database changes the case of a name without quotes."""
    bind_style: str = "%({})s"
    """How the driver wants a bound value to be written, with `{}` for its name."""

    def verbatim(self, sql: str) -> str:
        """Doubles each % for a driver that would otherwise read it as the start of a bound value."""
        return sql.replace("%", "%%") if "%" in self.bind_style else sql

    def quote(self, name: str) -> str:
        return self.quote_mark + name.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark

    def qualified(self, name: str) -> str:
        """Quotes a dotted name. A plain word gets the database's default case, and any other part is kept exactly."""
        parts = (self.fold(part) if re.fullmatch(r"[\w$#]+", part) else unquote(part) for part in split_name(name))
        return self.verbatim(".".join(map(self.quote, parts)))

    def bind(self, sql: str, arguments: Mapping[str, object], variables: Variables) -> BoundStatement:
        """Binds each `:name`, and each literal that holds a `${name}`. A bare `${name}` must be a name or a number."""
        values: dict[str, object] = {}
        given = {name.lower(): value for name, value in arguments.items()}

        def bind_value(value: object) -> str:
            values[name := f"v{len(values)}"] = _scalar(value)
            return self.bind_style.format(name)

        def rewrite(token: Token) -> str:
            text, kind = token.text, token.kind
            if kind is TokenKind.BIND_ARGUMENT:
                if (name := text[1:].lower()) in given:
                    return bind_value(variables.fill(given[name]))
                if name not in TRIGGER_ROWS:
                    raise UsageError(f"The SQL has {text}, which is not among the step's arguments. Add it there.")
            if kind in (TokenKind.COMMENT, TokenKind.OTHER) or "${" not in text:
                return self.verbatim(text)
            if kind is TokenKind.STRING and "\\" not in text:
                return bind_value(variables.text(text[1:-1].replace("''", "'")))
            if kind is TokenKind.PLACEHOLDER:
                if isinstance(items := variables.fill(text), list):
                    return ", ".join(map(bind_value, items)) or "NULL"
                return self.verbatim(fill_token(text, variables, format_unquoted))
            if kind is TokenKind.QUOTED_NAME:
                return self.verbatim(fill_token(text, variables, format_in_quoted_name))
            if placeholders(text):
                raise UsageError(
                    f"A variable cannot stand in {text[:40]}. Pass the whole text as an argument, with :name."
                )
            return self.verbatim(ESCAPED_PLACEHOLDERS.sub(lambda found: variables.text(found[0]), text))

        return BoundStatement("".join(map(rewrite, self.lexer.tokens(sql))), values)

    def call(
        self, name: str, arguments: Mapping[str, object] | Sequence[object], variables: Variables
    ) -> BoundStatement:
        """As in `"BILLING"."LOAD"(:v0, "DAY" => :v1)`."""
        named = isinstance(arguments, Mapping)
        pairs = list(arguments.items() if isinstance(arguments, Mapping) else enumerate(arguments))
        values = {f"v{n}": _scalar(variables.fill(value)) for n, (_, value) in enumerate(pairs)}
        labels = (f"{self.qualified(str(label))} => " if named else "" for label, _ in pairs)
        listed = ", ".join(label + self.bind_style.format(value) for label, value in zip(labels, values, strict=True))
        return BoundStatement(f"{self.qualified(name)}({listed})", values)


def split_name(name: str) -> list[str]:
    if "\0" in name or not re.fullmatch(rf"(?:{NAME_PART})(?:\.(?:{NAME_PART})){{0,2}}", name.strip()):
        raise UsageError(f'{name!r} is not a name. Write it as in orders, sales.orders or sales."Order Items".')
    return re.findall(NAME_PART, name.strip())


def unquote(part: str) -> str:
    return part[1:-1].replace(part[0] * 2, part[0]) if part[0] in '"`' else part


def _scalar(value: object) -> object:
    return as_text(value) if isinstance(value, list) else value
