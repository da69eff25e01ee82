"""How a column's dates or numbers were read, so that the load can give a table's column one notation."""

from __future__ import annotations

import json
from dataclasses import astuple, dataclass, replace
from typing import Literal

from snowdock.columns import LearnedHints
from snowdock.reading import hint_keys

READ_AS = "read-as:"
"""STORED FORMAT. Followed by a column's name, this key carries a Notation among a staged file's learned hints.

It describes only that file, so the table does not keep it.
"""


@dataclass(frozen=True)
class Notation:
    option: Literal["date_order", "decimal_mark"]
    value: str
    """`dmy`, `mdy`, `.` or `,`. Empty if the values were too ambiguous to be given a type."""
    given: str = ""
    """The table's hint, if the reader was given one that applied."""
    proven: bool = False
    """The file's own values show it."""
    separators: str = ""
    """Those within its dates, or those between the file's fields. A hint applies only to the same ones."""

    def hint_keys(self, column: str) -> tuple[str, str]:
        """The keys under which a table keeps the value and the separators."""
        if self.option == "date_order":
            return hint_keys.date_order(column), hint_keys.date_separators(column)
        return hint_keys.decimal_mark(column), hint_keys.decimal_mark_separator(column)

    def as_hints(self, column: str) -> dict[str, str]:
        return dict(zip(self.hint_keys(column), (self.value, self.separators), strict=True))

    def hint_in(self, hints: LearnedHints, column: str) -> str:
        """The value that the reader would take from these hints for this file, or an empty string."""
        value_key, separators_key = self.hint_keys(column)
        known = hints.get(separators_key, self.separators)
        applies = set(self.separators) <= set(known) if self.option == "date_order" else self.separators == known
        return hints.get(value_key, "") if applies else ""

    def report(self, column: str, field_separators: str) -> dict[str, str]:
        notation = replace(self, separators=field_separators) if self.option == "decimal_mark" else self
        return {READ_AS + column: json.dumps(astuple(notation))}


def reported_notations(hints: LearnedHints) -> dict[str, Notation]:
    """By column."""
    return {
        key.removeprefix(READ_AS): Notation(*json.loads(text)) for key, text in hints.items() if key.startswith(READ_AS)
    }
