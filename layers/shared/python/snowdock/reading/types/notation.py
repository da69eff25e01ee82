"""Chooses a column's date order or decimal mark, and reports it so that the load can give the column only one."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from dataclasses import astuple, dataclass
from typing import Literal

from snowdock.columns import LearnedHints
from snowdock.reading import hint_keys
from snowdock.reading.options import option

READ_AS = "read-as:"
"""STORED FORMAT. Followed by a column's name, this key carries a Notation among a staged file's learned hints.

It describes only that file, so the table does not keep it.
"""
WORDS = {"dmy": "the day first", "mdy": "the month first", ".": "a decimal point", ",": "a decimal comma"}

Option = Literal["date_order", "decimal_mark"]
Basis = Literal["option", "shown", "taken", "open", "needed"]
"""What a notation rests on.

- option: the user set it.
- shown: the file's own values prove it.
- taken: they do not, so it is the table's, or else the usual one.
- open: there is none, and the values are kept as text.
- needed: there is none, and the column has a type. The staged values are placeholders, which must never load.
"""


def hint_keys_for(option: Option, column: str) -> tuple[str, str]:
    """The keys under which a table keeps the notation, and the separators that it was shown with."""
    if option == "date_order":
        return hint_keys.date_order(column), hint_keys.date_separators(column)
    return hint_keys.decimal_mark(column), hint_keys.decimal_mark_separator(column)


def option_for(value: str) -> Option:
    return "date_order" if value in ("dmy", "mdy") else "decimal_mark"


def either_setting(name: Option) -> str:
    """For a message about values that can be read in two ways."""
    one, other = ("dmy", "mdy") if name == "date_order" else (".", ",")
    return f"{option(name, one)} or {option(name, other)}"


@dataclass(frozen=True)
class Notation:
    option: Option
    value: str
    """`dmy`, `mdy`, `.` or `,`. Empty if the values could be read either way, and nothing says which."""
    basis: Basis
    separators: str | None = None
    """For the table to remember: see `KnownNotation.separators`."""
    given: str = ""
    """The `KnownNotation.summary` that the reader had."""

    @property
    def is_settled(self) -> bool:
        """Whether it is more than an assumption."""
        return self.basis in ("option", "shown") or (self.basis == "taken" and bool(self.given))

    def as_hints(self, column: str) -> dict[str, str]:
        value_key, separators_key = hint_keys_for(self.option, column)
        return {value_key: self.value} | ({} if self.separators is None else {separators_key: self.separators})

    def report(self, column: str) -> dict[str, str]:
        return {READ_AS + column: json.dumps(astuple(self))}


@dataclass(frozen=True)
class KnownNotation:
    """What the options and the table say of a column's notation, before the file's values are seen."""

    option: Option
    setting: str = ""
    value: str = ""
    """The table's."""
    separators: str | None = None
    """Those of the dates, or of the files, that have shown `value`. None if they are not known.

    Other separators suggest another program. Its values must have the same notation, but are not assumed to.
    """
    load_decides: bool = False
    """A load follows, which knows the other files. So a file that contradicts `value`, or needs one, is left to it."""

    @classmethod
    def of(cls, option: Option, column: str, hints: LearnedHints) -> KnownNotation:
        value_key, separators_key = hint_keys_for(option, column)
        return cls(option, value=hints.get(value_key, ""), separators=hints.get(separators_key))

    @property
    def summary(self) -> str:
        return f"{self.value} {self.separators}" if self.value else ""

    def choose(self, shown: Mapping[str, int], doubtful: int) -> tuple[str, Basis]:
        """`shown` counts the values that only one notation can read, and `doubtful` those that prove neither."""
        if self.setting:
            return self.setting, "option"
        best = max(shown, key=shown.__getitem__)
        if self.value and (shown[self.value] or not shown[best] or not self.load_decides):
            return self.value, "shown" if shown[self.value] else "taken"
        if not shown[best]:
            return "", "open"
        # Against the table's notation, a few values among many doubtful ones may be typing mistakes.
        return best, "taken" if self.value and shown[best] < doubtful else "shown"

    def vouches_for(self, value: str, separators: Collection[str]) -> bool:
        """Whether doubtful values that come with these separators may be read in this notation."""
        if value != self.value:
            return False
        return self.separators is None or set(separators) <= self._listed(value)

    def notation(self, value: str, basis: Basis, separators: Collection[str] = ()) -> Notation:
        """`separators` are those with which this file settles it."""
        joiner = "" if self.option == "date_order" else " or "
        listed = joiner.join(sorted({*separators, *self._listed(value)})) if separators else self.separators
        return Notation(self.option, value, basis, listed, self.summary)

    def _listed(self, value: str) -> set[str]:
        if value != self.value or not self.separators:
            return set()
        return set(self.separators if self.option == "date_order" else self.separators.split(" or "))


def reported_notations(hints: LearnedHints) -> dict[str, Notation]:
    """By column. A file that an earlier release staged has only the hints for what it showed."""
    notations = {}
    for key, value in hints.items():
        column = key.partition(":")[2]
        if key.startswith(READ_AS):
            notations[column] = Notation(*json.loads(value))
        elif key in (hint_keys.date_order(column), hint_keys.decimal_mark(column)):
            known = KnownNotation.of(option_for(value), column, hints)
            notations.setdefault(column, Notation(known.option, value, "shown", known.separators))
    return notations
