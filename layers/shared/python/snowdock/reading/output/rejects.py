"""Writes the bad rows as the rejects Parquet file. Its columns are stored format."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from snowdock.reading.context import BadRow, ReadContext
from snowdock.reading.engine import literal, printable
from snowdock.reading.grid import Grid
from snowdock.reading.output.parquet_copy import PARQUET_OPTIONS, constant_columns
from snowdock.reading.result import Part

_MAX_ROW_TEXT_CHARS = 100_000


def write_rejects(bad_rows: Sequence[tuple[Grid, BadRow]], constants: Mapping[str, str], context: ReadContext) -> Part:
    # Imported here so that a file with no bad rows does not pay for loading msgspec.
    from snowdock.reading.spool import Spool

    spool, path = Spool(context.new_file()), context.new_file()
    for start in range(0, len(bad_rows), 100):
        batch = bad_rows[start : start + 100]
        spool.add(
            {
                "line": [row.line for _, row in batch],
                "column_name": [printable(row.column) if row.column else row.column for _, row in batch],
                "cause": [_cause(row, grid.member) for grid, row in batch],
                "row_text": [_readable(row.text) for _, row in batch],
            }
        )
    columns = ", ".join(["line::BIGINT AS line", "column_name", "cause", "row_text", *constant_columns(constants)])
    rows = spool.rows_sql(["line", "column_name", "cause", "row_text"])
    context.db.execute(f"COPY (SELECT {columns} FROM {rows}) TO {literal(str(path))} ({PARQUET_OPTIONS})")
    return Part(path, len(bad_rows))


def _cause(row: BadRow, member: str) -> str:
    return printable(f"{row.cause} (in {member!r})" if member else row.cause)


def _readable(text: str) -> str:
    """Escapes NULs, and shows the internal separator of sheets and fixed-width text as a comma."""
    return printable(text[:_MAX_ROW_TEXT_CHARS]).replace("\0", "\\0").replace("\x1f", ",")
