"""Headers to column names: snake_case, distinct, and the same from file to file."""

from __future__ import annotations

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

from snowdock.columns import LINEAGE, TableSchema

MAX_NAME_LENGTH = 200
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_SIGN_WORDS = {"%": "percent", "#": "number", "+": "plus", "-": "minus", "<": "under", ">": "over"}


def column_name(header: str) -> str:
    """The column that a header, or a name typed by a user, stands for. Empty if it has no letter or digit."""
    if header in LINEAGE:
        return header
    spaced = _WORD_START.sub("_", unicodedata.normalize("NFKC", header)).lower()
    if spaced.isascii():
        return re.sub(r"[^a-z0-9]+", "_", spaced).strip("_")[:MAX_NAME_LENGTH]
    visible = (char for char in spaced if unicodedata.category(char) != "Cf")
    kept = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in visible)
    return "_".join(kept.split())[:MAX_NAME_LENGTH]


def loosely(name: str) -> str:
    """What is left of a name when case, underscores and punctuation are ignored."""
    return column_name(name).replace("_", "")


def find(name: str, among: Iterable[str]) -> str | None:
    """The one of `among` that a user means by `name`."""
    names = list(among)
    for wanted in (name, column_name(name)):
        if wanted in names:
            return wanted
    alike = [other for other in names if loosely(other) == loosely(name)]
    return alike[0] if len(alike) == 1 else None


def name_columns(headers: Sequence[str], table_schema: TableSchema) -> tuple[list[str], dict[str, str]]:
    """Returns a name for each header, and what the table must remember to give the same names next time."""
    spellings = [
        " ".join(unicodedata.normalize("NFC", header).lower().split())[: MAX_NAME_LENGTH * 2] for header in headers
    ]
    plain = [column_name(header) or _signs(header) or f"column_{n}" for n, header in enumerate(headers, 1)]
    rivals = Counter(name for name, _ in set(zip(plain, spellings, strict=True)))
    known = {column.name for column in table_schema.columns}
    # `OrderID` and `ORDERID` are one column, although only the first shows where its words part.
    absent = {loosely(name): name for name in known - set(plain)}
    units = {
        name: _units(key) for key, name in table_schema.learned_hints.items() if key.startswith("name:") and _units(key)
    }
    learnt: dict[str, str] = {}
    names: list[str] = []
    for header, name, spelling in zip(headers, plain, spellings, strict=True):
        if remembered := table_schema.learned_hints.get(case_key(header)) or table_schema.learned_hints.get(
            f"name:{spelling}"
        ):
            name = remembered
        elif rivals[name] > 1 or (_units(spelling) and units.get(name, _units(spelling)) != _units(spelling)):
            # The suffix comes from the header, not from its position, so that reordered columns keep their names.
            name = learnt[spelling] = "_".join(filter(None, [name, _signs(spelling)]))
        else:
            name = name if name in known else absent.get(loosely(name), name)
            learnt |= {spelling: name} if _units(spelling) else {}
        names.append(f"file{name}" if name in LINEAGE else name)
    # Of headers that differ only in case, one that the table has met keeps its column wherever it stands.
    order = sorted(
        range(len(names)),
        key=lambda n: (case_key(headers[n]) not in table_schema.learned_hints, headers[n] not in known),
    )
    distinct = _distinct([names[n] for n in order], [spellings[n] for n in order], learnt)
    names = [name for _, name in sorted(zip(order, distinct, strict=True))]
    cases, repeats = Counter(header.lower() for header in set(headers)), Counter(headers)
    twins = {
        case_key(header): name
        for header, name in zip(headers, names, strict=True)
        if cases[header.lower()] > 1 and repeats[header] == 1
    }
    return names, twins | {f"name:{spelling}": name for spelling, name in learnt.items()}


def case_key(header: str) -> str:
    """Where a table remembers the column of a header that stood beside another differing only in case."""
    return f"case:{header[: MAX_NAME_LENGTH * 2]}"


def _units(header: str) -> set[str]:
    """`Cost $` in one file and `Cost %` in the next are two columns."""
    return {char for char in header if char == "%" or unicodedata.category(char) == "Sc"}


def _signs(header: str) -> str:
    """The header's symbols in words: `Cost %` and `Cost $` differ in nothing else."""
    signs = (char for char in header if char in _SIGN_WORDS or unicodedata.category(char)[0] == "S")
    words = (_SIGN_WORDS.get(char) or unicodedata.name(char, "").removesuffix(" SIGN") for char in signs)
    return column_name(" ".join(words))


def _distinct(names: list[str], spellings: list[str], learnt: dict[str, str]) -> list[str]:
    """Tells apart what is still alike: other spellings by a checksum, outright repeats by a count."""
    first: dict[str, str] = {}
    for name, spelling in sorted(zip(names, spellings, strict=True), key=lambda pair: (pair[1] != pair[0], pair[1])):
        first.setdefault(name, spelling)
    taken, given, result = set(names), set(), []
    for name, spelling in zip(names, spellings, strict=True):
        if first[name] != spelling and spelling:
            name = learnt[spelling] = f"{name}_{zlib.crc32(spelling.encode(errors='replace')) & 0xFFFF:04x}"
        unique, count = name, 1
        while unique in given or (count > 1 and unique in taken):
            count += 1
            unique = f"{name}_{count}"
        given.add(unique)
        result.append(unique)
    return result
