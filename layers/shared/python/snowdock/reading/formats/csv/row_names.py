"""R's `write.table` starts each row with its name, and leaves that column out of the header."""

from __future__ import annotations

from dataclasses import replace

from snowdock.reading.formats.lines import FileBytes
from snowdock.reading.layout.cell_types import guess_column_types, match_types
from snowdock.reading.layout.rows import TextRow


def with_row_names(head: list[TextRow], data: FileBytes) -> list[TextRow]:
    """Gives the header an empty first cell, if all its names and all first fields are quoted, and those differ."""
    rows = [row for row in head[1:] if row.filled]
    if not rows or any(len(row.cells) != len(head[0].cells) + 1 for row in rows):
        return head
    header = head[0]
    names_are_quoted = data[header.start : header.end].count(b'"') >= 2 * len(header.cells)
    row_names = {row.cells[0] for row in rows if data[row.start : row.start + 1] == b'"'}
    # A quoted title above a quoted header looks the same, so the second row must be a record.
    alike, unlike = match_types(rows[0], guess_column_types(rows[1:] or rows))
    is_record = not unlike and (alike > 0 or len(header.cells) > 2)
    if names_are_quoted and is_record and len(row_names) == len(rows):
        return [replace(header, cells=["", *header.cells]), *head[1:]]
    return head
