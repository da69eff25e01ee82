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
from snowdock.loading.table_state import TableState
from snowdock.loading.warehouse import Warehouse
from snowdock.reading import hint_keys
from snowdock.reading.types.text_state import (
    FINAL,
    NULL_WORD,
    UNKNOWN_WRAPPED,
    TextReport,
    combined,
    stand_ins,
    text_reports,
)


@dataclass(frozen=True)
class TextCheck:
    hints: dict[str, str]
    """The hints about text and digits that these files add to, as they are once all of them have loaded."""
    rejected: dict[str, Outcome]
    for_next_read: dict[str, str]


def text_of_unknown_origin(warehouse: Warehouse, table: Table, state: TableState) -> set[str]:
    """The text columns of a table that has rows but no audit, as after a rename. The user may have chosen that text."""
    text = {column.name for column in table.data_columns if column.type.kind is Kind.TEXT}
    if state.columns or table.user_made or not text:
        return set()
    return text if warehouse.execute(f"SELECT 1 FROM {warehouse.sql.table(table.name)} LIMIT 1") else set()


def check_text_columns(table: Table, state: TableState, files: Sequence[StagedFile], unknown: set[str]) -> TextCheck:
    """`unknown` is the table's `text_of_unknown_origin`."""
    if table.user_made:
        return TextCheck({}, {}, {})
    files = [(source, staged) for source, staged in files if staged.parts]
    reports = {source.load_id: text_reports(staged.learned_hints) for source, staged in files}
    kinds = {column.name: column.type.kind for column in table.data_columns}
    # A reader's hints may outlive the audit, and be those of another table that had this name.
    misled = [
        load_id
        for load_id, found in reports.items()
        if any(found[name].given or found[name].is_open for name in unknown & found.keys())
    ]
    if misled:
        return TextCheck({}, dict.fromkeys(misled, READ_AGAIN), {hint_keys.text_state(name): "" for name in unknown})
    known, hints = dict(state.learned_hints), dict[str, str]()
    for source, staged in files:
        for column in staged.columns:
            key, report = hint_keys.text_state(column.name), reports[source.load_id].get(column.name)
            if report and report.state and not report.is_unknown:
                known[key] = hints[key] = combined(known.get(key, ""), report.state)
            elif column.type.kind is Kind.TEXT and not report and stand_ins(known.get(key, "")):
                known[key] = hints[key] = FINAL  # its text did not come through this reader
            if digits := staged.learned_hints.get(key := hint_keys.digits(column.name)):
                known[key] = hints[key] = "other" if known.get(key) == "other" else digits
    # A load that made a column text and then never committed has left it empty, and said nothing of it.
    unused = (name for name in kinds if not state.columns or state.columns.get(name) == Kind.UNTYPED)
    empty = {
        hint_keys.text_state(name): NULL_WORD for name in unused if kinds[name] is Kind.TEXT and name not in unknown
    }
    known = empty | known
    rejected = {
        source.load_id: READ_AGAIN
        for source, staged in files
        if any(_is_stale(c, kinds.get(c.name), reports[source.load_id].get(c.name), known) for c in staged.columns)
    }
    return TextCheck(hints, rejected, {key: known[key] for key in (*empty, *hints)})


def converted_digits(table: Table, state: TableState) -> dict[str, str]:
    """The hints for whole numbers that were text at the last commit: they may have had marks or leading zeros."""
    numbers = (c.name for c in table.data_columns if c.type.kind is Kind.NUMBER and not c.type.scale)
    return {hint_keys.digits(name): "other" for name in numbers if state.columns.get(name) == Kind.TEXT}


def _is_stale(column: Column, stored: Kind | None, report: TextReport | None, known: LearnedHints) -> bool:
    """Whether the reader lacked something that could have changed the column's type or values."""
    if column.declared or report is None:
        return False
    if stored is Kind.NUMBER:
        return column.type.kind is Kind.TEXT and known.get(hint_keys.digits(column.name)) == "other"
    if stored is not Kind.TEXT or not (state := known.get(hint_keys.text_state(column.name), "")):
        return False
    if report.is_unknown:
        return state != FINAL or report.state == UNKNOWN_WRAPPED
    return not report.state and combined(report.given, state) != report.given
