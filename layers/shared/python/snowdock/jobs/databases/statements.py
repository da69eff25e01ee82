"""Users' SQL and names, made ready for a driver. Values are bound and names are quoted, so neither becomes code."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from snowdock.config.step_settings import placeholders
from snowdock.errors import UsageError
from snowdock.jobs.sql_text import Syntax, fill_sql
from snowdock.jobs.variables import Variables, as_text

NEVER = "(?!)"
NAME_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."`]+'
QUOTED_NAME = Syntax(literal=NEVER, comment=NEVER, other_quotes=r'["`].*', escape=str)


@dataclass(frozen=True)
class Bound:
    """A statement in the driver's own style, and its values."""

    sql: str
    values: dict[str, object] = field(default_factory=dict)

    def within(self, before: str, after: str) -> Bound:
        # The line break ends a closing comment.
        return replace(self, sql=f"{before}(\n{self.sql}\n){after}")


@dataclass(frozen=True, kw_only=True)
class Grammar:
    literal: str
    """A regular expression for '...'."""
    odd_quotes: str
    """Other ways to quote text, which take no variables."""
    comment: str
    quote_mark: str = '"'
    fold: Callable[[str], str] = str
    """What the database makes of a name without quotes."""
    marker: str = "%({})s"

    def verbatim(self, sql: str) -> str:
        return sql.replace("%", "%%") if "%" in self.marker else sql

    def quote(self, name: str) -> str:
        return self.quote_mark + name.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark

    def qualified(self, name: str) -> str:
        """A dotted name as the database's own client would take it. A part that is not a plain word is kept exactly."""
        parts = (self.fold(part) if re.fullmatch(r"[\w$#]+", part) else unquote(part) for part in split_name(name))
        return self.verbatim(".".join(map(self.quote, parts)))

    def bind(self, sql: str, arguments: Mapping[str, object], variables: Variables) -> Bound:
        """Binds each `:name`, and each literal that holds a `${name}`. A bare `${name}` must be a name or a number."""
        values: dict[str, object] = {}
        given = {name.lower(): value for name, value in arguments.items()}

        def marker(value: object) -> str:
            values[name := f"v{len(values)}"] = _scalar(value)
            return self.marker.format(name)

        def token(found: re.Match[str]) -> str:
            text, kind = found[0], found.lastgroup
            if kind == "argument" and (name := text[1:].lower()) in given:
                return marker(variables.fill(given[name]))
            if kind == "argument" and name not in ("new", "old"):
                raise UsageError(f"The SQL has {text}, which is not among the step's arguments. Add it there.")
            if kind == "comment" or "${" not in text:
                return self.verbatim(text)
            if kind == "literal" and "\\" not in text:
                return marker(variables.text(text[1:-1].replace("''", "'")))
            if kind == "bare" and isinstance(items := variables.fill(text), list):
                return ", ".join(map(marker, items)) or "NULL"
            if kind in ("bare", "name") or not placeholders(text):
                return self.verbatim(fill_sql(text, variables, QUOTED_NAME))
            raise UsageError(f"A variable cannot stand in {text[:40]}. Pass the whole text as an argument, with :name.")

        kinds = {"comment": self.comment, "odd": self.odd_quotes, "literal": self.literal}
        kinds |= {"name": r'"[^"]*"|`[^`]*`', "bare": r"\$?\$\{[^{}]*\}", "percent": "%"}
        kinds |= {"argument": r"(?<![:\w\]]):[A-Za-z_]\w*"}
        tokens = "|".join(f"(?P<{kind}>{form})" for kind, form in kinds.items())
        return Bound(re.sub(tokens, token, sql, flags=re.DOTALL), values)

    def without_end(self, sql: str) -> str:
        """Drops the semicolon that people type after a statement, even before a closing comment."""
        tokens = rf"{self.comment}|{self.odd_quotes}|{self.literal}|(?P<end>;(?:\s|;|(?>{self.comment}))*\Z)"
        return re.sub(tokens, lambda found: "" if found["end"] else found[0], sql, flags=re.DOTALL).strip()

    def call(self, name: str, arguments: Mapping[str, object] | Sequence[object], variables: Variables) -> Bound:
        """As in `"BILLING"."LOAD"(:v0, "DAY" => :v1)`."""
        named = isinstance(arguments, Mapping)
        pairs = list(arguments.items() if isinstance(arguments, Mapping) else enumerate(arguments))
        values = {f"v{n}": _scalar(variables.fill(value)) for n, (_, value) in enumerate(pairs)}
        labels = (f"{self.qualified(str(label))} => " if named else "" for label, _ in pairs)
        listed = ", ".join(label + self.marker.format(value) for label, value in zip(labels, values, strict=True))
        return Bound(f"{self.qualified(name)}({listed})", values)


def split_name(name: str) -> list[str]:
    if "\0" in name or not re.fullmatch(rf"(?:{NAME_PART})(?:\.(?:{NAME_PART})){{0,2}}", name.strip()):
        raise UsageError(f'{name!r} is not a name. Write it as in orders, sales.orders or sales."Order Items".')
    return re.findall(NAME_PART, name.strip())


def unquote(part: str) -> str:
    return part[1:-1].replace(part[0] * 2, part[0]) if part[0] in '"`' else part


def _scalar(value: object) -> object:
    return as_text(value) if isinstance(value, list) else value
