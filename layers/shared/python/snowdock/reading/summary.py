"""Builds the result of a read: its columns, notices, learned hints and decisions.

The keys and values of `decisions` are stored format: they go into the audit table, where users query them.
"""

from __future__ import annotations

from snowdock.reading import hint_keys
from snowdock.reading.context import ReadContext
from snowdock.reading.engine import printable
from snowdock.reading.grid import Grid
from snowdock.reading.result import SKIPPED_TO_REJECTS, Part, ReadResult, TypeReason
from snowdock.reading.types.output_columns import OutputColumn

_MAX_LISTED = 20


def summarise(
    grids: list[Grid], columns: list[OutputColumn], parts: list[Part], rejects: Part | None, context: ReadContext
) -> ReadResult:
    kept = [column for column in columns if not column.is_padding]
    column_notices = [notice for column in kept for notice in column.notices]
    column_hints = {key: value for column in kept for key, value in column.learned_hints.items()}
    changed_hints = {
        key: value
        for key, value in (context.learned_hints | column_hints).items()
        if context.table_schema.learned_hints.get(key) != value
    }
    encodings = dict.fromkeys(str(grid.decisions["encoding"]) for grid in grids if "encoding" in grid.decisions)
    return ReadResult(
        columns=tuple(column.as_column() for column in kept),
        parts=tuple(parts),
        rejects=rejects,
        encoding=", ".join(encodings) or None,
        decisions=_decisions(grids, columns),
        notices=tuple(dict.fromkeys([*context.notices, *column_notices[:_MAX_LISTED]])),
        learned_hints=hint_keys.promises(context.table_schema.learned_hints) | changed_hints,
        reasons={column.name: TypeReason(column.header, column.plan.why, column.plan.example) for column in kept},
    )


def _decisions(grids: list[Grid], columns: list[OutputColumn]) -> dict[str, object]:
    """The first grid's decisions in full, and a short entry for each member or sheet."""
    renamed = [column for column in columns if column.header != column.name and not column.is_padding]
    with_notation = [column for column in columns if column.notation not in ("", ".")]
    decisions = {
        **grids[0].decisions,
        "members": [_member_entry(grid) for grid in grids[:_MAX_LISTED] if grid.member or len(grids) > 1],
        "more_members": max(0, len(grids) - _MAX_LISTED),
        "renamed": {column.name: printable(column.header[:60]) for column in renamed[:_MAX_LISTED]},
        "more_renamed": max(0, len(renamed) - _MAX_LISTED),
        SKIPPED_TO_REJECTS: sum(len(grid.skipped_rows) for grid in grids),
        "empty_columns": sum(column.is_padding for column in columns),
        "notation": {column.name: column.notation for column in with_notation[:_MAX_LISTED]},
    }
    return {key: value for key, value in decisions.items() if value or key in ("separator", "header_lines")}


def _member_entry(grid: Grid) -> dict[str, object]:
    skipped = grid.decisions.get("skipped_lines")
    facts = {key: grid.decisions.get(key) for key in ("sheet", "encoding")}
    lines = [line["line"] for line in skipped] if isinstance(skipped, list) else None
    facts = {"name": printable(grid.member[-80:]), **facts, "skipped_lines": lines}
    return {key: value for key, value in facts.items() if value}
