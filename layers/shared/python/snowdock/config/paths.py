"""Patterns of S3 keys: `*`, `?`, `**/`, `{date}`, `{date:FORMAT}` and `{table}`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import product
from typing import NamedTuple

DATE_FORMATS = ("%Y-%m-%d", "%Y%m%d", "%Y_%m_%d")
DATE_FIELDS = {"%Y": 4, "%y": 2, "%m": 2, "%d": 2}
MAX_WILDCARDS = 6  # keeps matching quick on a hostile key
TOKEN = re.compile(r"\*\*/|\*\*|\{[^{}]*\}|.", re.DOTALL)
ANY, IN_FOLDER, DIGIT = ".", "[^/]", "[0-9]"
# What programs call a file, or its folder, while they write it. All are in lower case.
TEMPORARY_STARTS = (".", "~$")
TEMPORARY_ENDS = (".filepart", ".part", ".partial", ".tmp", ".crdownload", "._copying_")
TEMPORARY_FOLDER = re.compile(r"(?:^|/)(_temporary(?=/)|__magic(?=/|_job-)|\.spark-staging|\.hive-staging)")


class Atom(NamedTuple):
    """Matches one character of a key or, if it `repeats`, any number. `allows` is a regular expression."""

    allows: str
    repeats: bool = False
    literal: str = ""
    field: str = ""


@dataclass(frozen=True)
class Match:
    day: date | None = None
    table: str | None = None
    problem: str = ""
    """Why the key is invalid although it matches, such as a 13th month in its date."""


class Pattern:
    """Folders match exactly, as S3 lists them. The file's own name matches in any letter case.

    A temporary name matches only if the pattern spells out each thing that makes it temporary.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        tokens = TOKEN.findall(text)
        _check(text, tokens)
        self.dated = any(token.startswith("{date") for token in tokens)
        self.names_table = "{table}" in tokens
        self.fixed = all(len(token) == 1 and token not in "*?" for token in tokens)
        # {date} and **/ can each match in several ways. A variant is the atoms of one combination of those ways.
        self._variants = [_ignore_case_of_name(sum(parts, ())) for parts in product(*map(_alternatives, tokens))]
        self._expressions = [re.compile("".join(map(_expression, variant)), re.DOTALL) for variant in self._variants]
        self._spelled_out = _temporary_signs(re.sub(r"\*(?=/|$)", "", text))

    @property
    def prefix(self) -> str:
        """The folder that holds every match."""
        return _folder(self._variants[0], None)

    def prefixes(self, day: date) -> set[str]:
        """The folders that hold the matches of one day."""
        return {_folder(variant, day) for variant in self._variants}

    def match(self, key: str) -> Match | None:
        found = self._match_any_name(key)
        return found if found and _temporary_signs(key) <= self._spelled_out else None

    def ignores(self, key: str) -> bool:
        """Whether the key fails to match only because its name is temporary."""
        return not _temporary_signs(key) <= self._spelled_out and self._match_any_name(key) is not None

    def _match_any_name(self, key: str) -> Match | None:
        for variant, expression in zip(self._variants, self._expressions, strict=True):
            if not key.endswith("/") and (found := expression.fullmatch(key)):
                return _read_fields(
                    list(zip((atom.field for atom in variant if atom.field), found.groups(), strict=True))
                )
        return None

    def overlaps(self, other: Pattern) -> bool:
        if not (self.prefix.startswith(other.prefix) or other.prefix.startswith(self.prefix)):
            return False
        return any(_share_a_key(ours, theirs) for ours, theirs in product(self._variants, other._variants))


@cache
def pattern(text: str) -> Pattern:
    return Pattern(text)


def _temporary_signs(path: str) -> set[str]:
    folders, slash, name = path.lower().rpartition("/")
    signs = set(TEMPORARY_FOLDER.findall(folders + slash))
    if name.startswith(TEMPORARY_STARTS) or name.endswith(TEMPORARY_ENDS):
        signs.update(filter(name.startswith, TEMPORARY_STARTS), filter(name.endswith, TEMPORARY_ENDS))
    return signs


def _check(text: str, tokens: list[str]) -> None:
    if not text or text.endswith("/"):
        raise ValueError(f'"{text}" names no files. End it with a name or a wildcard, as in {text}*.csv')
    if text.startswith(("/", "s3://", "./")):
        raise ValueError(f'"{text}" must be relative to the bucket, as in prices/*.csv')
    if "**" in tokens or re.search(r"[^/]\*\*/", text):
        raise ValueError("** stands for any number of whole folders. Write it as in prices/**/*.csv")
    if sum(token in ("*", "**/", "{table}") or token.startswith("{date") for token in tokens) > MAX_WILDCARDS:
        raise ValueError(f'"{text}" has more than {MAX_WILDCARDS} wildcards. Use fewer')
    for token in tokens:
        if token[0] in "{}" and not re.fullmatch(r"\{(table|date|date:.+)\}", token):
            raise ValueError(f'"{token}" is not a placeholder. Use {{date}}, {{date:%Y/%m/%d}} or {{table}}')
    fields = set(re.findall(r"%.?", "".join(token for token in tokens if token.startswith("{date:"))))
    if "{date:" in text and not (fields <= set(DATE_FIELDS) and {"%m", "%d"} < fields):
        raise ValueError("a date format takes %Y (or %y), %m and %d, and needs all three, as in {date:%Y/%m/%d}")


def _literal(text: str) -> tuple[Atom, ...]:
    return tuple(Atom(re.escape(character), literal=character) for character in text)


def _date(date_format: str) -> tuple[Atom, ...]:
    pieces = re.findall(r"%.|.", date_format)
    return sum(((Atom(DIGIT, field=p),) * DATE_FIELDS[p] if p in DATE_FIELDS else _literal(p) for p in pieces), ())


def _alternatives(token: str) -> list[tuple[Atom, ...]]:
    match token:
        case "*":
            return [(Atom(IN_FOLDER, repeats=True),)]
        case "?":
            return [(Atom(IN_FOLDER),)]
        case "**/":
            return [(Atom(ANY, repeats=True), *_literal("/")), ()]
        case "{table}":
            return [(Atom(IN_FOLDER, field="table"), Atom(IN_FOLDER, repeats=True, field="table"))]
        case "{date}":
            return [_date(date_format) for date_format in DATE_FORMATS]
    return [_date(token.removeprefix("{date:")[:-1]) if token.startswith("{date:") else _literal(token)]


def _ignore_case_of_name(variant: tuple[Atom, ...]) -> tuple[Atom, ...]:
    start = max((place + 1 for place, atom in enumerate(variant) if atom.literal == "/"), default=0)
    return variant[:start] + tuple(atom._replace(allows=f"(?i:{atom.allows})") for atom in variant[start:])


def _expression(atom: Atom) -> str:
    expression = f"{atom.allows}*" if atom.repeats else atom.allows
    return f"({expression})" if atom.field else expression


def _read_fields(found: list[tuple[str, str]]) -> Match:
    fields: dict[str, str] = {}
    previous, reading = "", ""
    for field, text in found:
        if field != previous:  # if a field comes twice, such as a date in folder and name, use the first
            reading = "" if field in fields else field
        if reading:
            fields[field] = fields.get(field, "") + text
        previous = field
    if "%d" not in fields:
        return Match(table=fields.get("table"))
    year, month, day = fields.get("%Y") or f"20{fields['%y']}", fields["%m"], fields["%d"]
    try:
        return Match(date(int(year), int(month), int(day)), fields.get("table"))
    except ValueError:
        return Match(table=fields.get("table"), problem=f"its path has year {year}, month {month} and day {day}")


def _folder(variant: tuple[Atom, ...], day: date | None) -> str:
    known, digits = "", ""
    for atom in variant:
        if day and atom.field in DATE_FIELDS:
            digits = digits or day.strftime(atom.field)
            known, digits = known + digits[0], digits[1:]
        elif atom.literal:
            known += atom.literal
        else:
            break
    return known[: known.rfind("/") + 1]


def _share_a_key(ours: tuple[Atom, ...], theirs: tuple[Atom, ...]) -> bool:
    """Whether some key matches both: searches pairs of positions for a way to reach the end of both variants."""
    seen, ahead = set(), [(0, 0)]
    while ahead:
        if (place := ahead.pop()) in seen:
            continue
        seen.add(place)
        i, j = place
        a, b = ours[i] if i < len(ours) else None, theirs[j] if j < len(theirs) else None
        if a and a.repeats:
            ahead.append((i + 1, j))
        if b and b.repeats:
            ahead.append((i, j + 1))
        if (
            a
            and b
            and any(re.fullmatch(a.allows, c) and re.fullmatch(b.allows, c) for c in a.literal + b.literal + "0")
        ):
            ahead.append((i if a.repeats else i + 1, j if b.repeats else j + 1))
    return (len(ours), len(theirs)) in seen
