"""Why a table's column is text, and so whether a later file may give it a type.

A column that is text for want of evidence has stand-ins: made-up values, such as `01/02/2001`, that are in doubt as its
stored ones are. The reader adds them to a later file's samples, and so infers what it would from one file of them all.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass

from snowdock.columns import LearnedHints

FINAL = "final"
"""STORED FORMAT. The user chose text, or some value is text."""
UNFIT = "unfit"
"""Given only to a file that is read again, because the stored values did not fit the type that it brought."""
BLOCKED = "blocked"
"""The same, because the warehouse cannot change the column's type without a loss."""
UNKNOWN, UNKNOWN_WRAPPED = "unknown", "unknown-wrapped"
"""A file reports one of these if it was given no state. The second has values such as `="007"`, kept as written."""
NULL_WORD = "NA"
"""The stand-in for words that mean null."""
_SEPARATOR = "separator-"
"""STORED FORMAT. Among the stand-ins, followed by the field separator, in hex, of a file that had doubtful numbers."""
TEXT_READ_AS = "text-read-as:"
"""STORED FORMAT. Followed by a column's name, this key carries a TextReport among a staged file's learned hints."""


@dataclass(frozen=True)
class TextReport:
    """What a file means for a column that is text in the file or in the table."""

    given: str = ""
    """The state that the reader was given."""
    state: str = ""
    """The state of the file's own text. Empty if the file brings a type, which the stored text is to take."""
    notation: str = ""
    """The date order or decimal mark to read the stored text with, if one is settled."""
    may_take_point: bool = False
    """Nothing suggests decimal commas, so without a notation a stored `1.250` is 1.25."""
    date_format: str | None = None
    null_values: tuple[str, ...] = ()

    @property
    def is_unknown(self) -> bool:
        return self.state in (UNKNOWN, UNKNOWN_WRAPPED)

    @property
    def is_open(self) -> bool:
        """Whether the file's text is text only for want of evidence."""
        return not self.is_unknown and bool(stand_ins(self.state))

    def as_hints(self, column: str) -> dict[str, str]:
        return {TEXT_READ_AS + column: json.dumps(astuple(self))}


def text_reports(hints: LearnedHints) -> dict[str, TextReport]:
    """By column."""
    found = ((key, text) for key, text in hints.items() if key.startswith(TEXT_READ_AS))
    return {key.removeprefix(TEXT_READ_AS): TextReport(*json.loads(text)) for key, text in found}


def stand_ins(state: str) -> tuple[str, ...]:
    if state in (FINAL, UNFIT, BLOCKED):
        return ()
    return tuple(value for value in state.split() if not value.startswith(_SEPARATOR))


def separator_notes(separators: Iterable[str]) -> set[str]:
    return {_SEPARATOR + separator.encode().hex() for separator in separators}


def has_other_separators(state: str, separators: Iterable[str]) -> bool:
    """Whether some of the doubtful numbers came with another field separator, and so maybe from another program."""
    return bool({value for value in state.split() if value.startswith(_SEPARATOR)} - separator_notes(separators))


def combined(*states: str) -> str:
    return FINAL if FINAL in states else " ".join(sorted({value for state in states for value in state.split()}))
