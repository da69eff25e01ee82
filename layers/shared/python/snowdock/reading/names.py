"""Turns headers into column names that are snake_case, distinct, and the same from file to file."""

from __future__ import annotations

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from snowdock.columns import LINEAGE, TableSchema
from snowdock.reading import hint_keys

MAX_NAME_LENGTH = 200
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_SYMBOL_WORDS = {"%": "percent", "#": "number", "+": "plus", "-": "minus", "<": "under", ">": "over"}


def column_name(header: str) -> str:
    """The column name for a header, or for a name that a user typed. Empty if it has no letter or digit."""
    if header in LINEAGE:
        return header
    spaced = _WORD_START.sub("_", unicodedata.normalize("NFKC", header)).lower()
    if spaced.isascii():
        return re.sub(r"[^a-z0-9]+", "_", spaced).strip("_")[:MAX_NAME_LENGTH]
    visible = (char for char in spaced if unicodedata.category(char) != "Cf")
    kept = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in visible)
    return "_".join(kept.split())[:MAX_NAME_LENGTH]


def loose_name(name: str) -> str:
    """The name without case, underscores or punctuation, for comparing names loosely."""
    return column_name(name).replace("_", "")


def join_headings(rows: Sequence[Sequence[str]]) -> list[str]:
    """Puts each group's heading before those in the header row under it: `May` over `sold` is `May sold`."""
    headers, groups = [], [""] * len(rows)
    for *above, header in zip_longest(*rows, fillvalue=""):
        for level in reversed(range(len(above))):
            groups[level] = above[level] or (groups[level] if header else "")
            header = f"{groups[level]} {header}".strip()
        headers.append(header)
    return headers


def find_column(name: str, among: Iterable[str]) -> str | None:
    """The name in `among` that a user means by `name`: an exact match, or else the only loose match."""
    names = list(among)
    for wanted in (name, column_name(name)):
        if wanted in names:
            return wanted
    matches = [other for other in names if loose_name(other) == loose_name(name)]
    return matches[0] if len(matches) == 1 else None


def name_columns(headers: Sequence[str], table_schema: TableSchema) -> tuple[list[str], dict[str, str]]:
    """Returns a column name for each header, and the learned hints needed to give the same names next time."""
    spellings = [
        " ".join(unicodedata.normalize("NFC", header).lower().split())[: MAX_NAME_LENGTH * 2] for header in headers
    ]
    plain = [column_name(header) or _symbols_as_words(header) or f"column_{n}" for n, header in enumerate(headers, 1)]
    spelling_counts = Counter(name for name, _ in set(zip(plain, spellings, strict=True)))
    known = {column.name for column in table_schema.columns}
    # `OrderID` and `ORDERID` are the same column, although they give `order_id` and `orderid`.
    absent = {loose_name(name): name for name in known - set(plain)}
    remembered = table_schema.learned_hints
    units = {
        name: _unit_symbols(key)
        for key, name in remembered.items()
        if key.startswith(hint_keys.HEADER_PREFIX) and _unit_symbols(key)
    }
    learned: dict[str, str] = {}
    names: list[str] = []
    for header, name, spelling in zip(headers, plain, spellings, strict=True):
        unit = _unit_symbols(spelling)
        if earlier := remembered.get(exact_header_key(header)) or remembered.get(hint_keys.HEADER_PREFIX + spelling):
            name = earlier
        elif spelling_counts[name] > 1 or (unit and units.get(name, unit) != unit):
            # The suffix comes from the header, not from its position, so that reordered columns keep their names.
            name = learned[spelling] = "_".join(filter(None, [name, _symbols_as_words(spelling)]))
        else:
            name = name if name in known else absent.get(loose_name(name), name)
            if unit:
                learned[spelling] = name
        names.append(f"file{name}" if name in LINEAGE else name)
    # If headers differ only in case, those that the table already knows are named first, so that they keep their
    # columns in any position.
    order = sorted(
        range(len(names)),
        key=lambda n: (exact_header_key(headers[n]) not in remembered, headers[n] not in known),
    )
    distinct = _make_distinct([names[n] for n in order], [spellings[n] for n in order], learned)
    names = [name for _, name in sorted(zip(order, distinct, strict=True))]
    cases, repeats = Counter(header.lower() for header in set(headers)), Counter(headers)
    case_variants = {
        exact_header_key(header): name
        for header, name in zip(headers, names, strict=True)
        if cases[header.lower()] > 1 and repeats[header] == 1
    }
    return names, case_variants | {hint_keys.HEADER_PREFIX + spelling: name for spelling, name in learned.items()}


def exact_header_key(header: str) -> str:
    """The learned-hint key for a header that has appeared beside another which differs only in case."""
    return hint_keys.EXACT_HEADER_PREFIX + header[: MAX_NAME_LENGTH * 2]


def _unit_symbols(header: str) -> set[str]:
    """The header's currency and percent signs. `Cost $` in one file and `Cost %` in the next are two columns."""
    return {char for char in header if char == "%" or unicodedata.category(char) == "Sc"}


def _symbols_as_words(header: str) -> str:
    """The header's symbols as words, to tell apart headers such as `Cost %` and `Cost $`."""
    signs = (char for char in header if char in _SYMBOL_WORDS or unicodedata.category(char)[0] == "S")
    words = (_SYMBOL_WORDS.get(char) or unicodedata.name(char, "").removesuffix(" SIGN") for char in signs)
    return column_name(" ".join(words))


def _make_distinct(names: list[str], spellings: list[str], learned: dict[str, str]) -> list[str]:
    """Adds a suffix to names that are still equal: a checksum if their headers differ, and otherwise a counter."""
    first: dict[str, str] = {}
    for name, spelling in sorted(zip(names, spellings, strict=True), key=lambda pair: (pair[1] != pair[0], pair[1])):
        first.setdefault(name, spelling)
    taken, given, result = set(names), set(), []
    for name, spelling in zip(names, spellings, strict=True):
        if first[name] != spelling and spelling:
            name = learned[spelling] = f"{name}_{zlib.crc32(spelling.encode(errors='replace')) & 0xFFFF:04x}"
        unique, count = name, 1
        while unique in given or (count > 1 and unique in taken):
            count += 1
            unique = f"{name}_{count}"
        given.add(unique)
        result.append(unique)
    return result
