"""Keeps what a table knows of its text columns true, however its files were batched.

That is whether a text column may still take a type, and whether a column of whole numbers may still become text. A file
that changes a column's kind must have been read knowing what all of the other files put in that column.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from snowdock.columns import Column, Kind, LearnedHints
from snowdock.loading.model import Outcome, StagedFile
from snowdock.loading.schema_plan import READ_AGAIN
from snowdock.loading.table import Table
from snowdock.reading import hint_keys
from snowdock.reading.types.text_state import TextReport, combined, stand_ins, text_reports


@dataclass(frozen=True)
class TextCheck:
    hints: dict[str, str]
    """The hints about text and digits that these files add to, as they are once all of them have loaded."""
    rejected: dict[str, Outcome]


def check_text_columns(table: Table, learned: LearnedHints, files: Sequence[StagedFile]) -> TextCheck:
    if table.user_made:
        return TextCheck({}, {})
    files = [(source, staged) for source, staged in files if staged.parts]
    reports = {source.load_id: text_reports(staged.learned_hints) for source, staged in files}
    kinds = {column.name: column.type.kind for column in table.data_columns}
    hints: dict[str, str] = {}
    for source, staged in files:
        for name, report in reports[source.load_id].items():
            key = hint_keys.text_state(name)
            if report.state:
                hints[key] = combined(hints.get(key, learned.get(key, "")), report.state)
        for column in staged.columns:
            if (key := hint_keys.digits(column.name)) in staged.learned_hints:
                was_other = hints.get(key, learned.get(key)) == "other"
                hints[key] = "other" if was_other else staged.learned_hints[key]
    known = {**learned, **hints}
    rejected = {
        source.load_id: READ_AGAIN
        for source, staged in files
        if any(_is_stale(c, kinds.get(c.name), reports[source.load_id].get(c.name), known) for c in staged.columns)
    }
    return TextCheck(hints, rejected)


def _is_stale(column: Column, stored: Kind | None, report: TextReport | None, known: LearnedHints) -> bool:
    if column.declared:
        return False
    if stored is Kind.NUMBER:
        return column.type.kind is Kind.TEXT and known.get(hint_keys.digits(column.name)) == "other"
    state = known.get(hint_keys.text_state(column.name), "") if stored is Kind.TEXT else ""
    if report is None:
        return column.type.kind is Kind.TEXT and bool(stand_ins(state))
    return stored is Kind.TEXT and not report.state and report.given != state
