"""Runs the reader on a file, with what loading needs of it: lineage values and the merge key."""

from __future__ import annotations

from pathlib import Path

from snowdock.columns import LOAD_ID, SOURCE_FILE, TableSchema
from snowdock.loading.model import Source
from snowdock.loading.rules import LoadRules
from snowdock.reading.names import column_name, find_column
from snowdock.reading.options import ReadOptions
from snowdock.reading.result import ReadResult


def read_for_table(
    source: Source, path: Path, out: Path, options: ReadOptions, rules: LoadRules, table_schema: TableSchema
) -> ReadResult:
    """Writes Parquet parts to the empty folder `out`. Raises Refused if the file is at fault."""
    from snowdock.reading.read import read  # imports DuckDB, which a function should load only when it reads a file

    known = [column.name for column in table_schema.columns]
    return read(
        path,
        out,
        options,
        table_schema,
        name=source.file.rpartition("/")[2],
        constants={SOURCE_FILE: source.file, LOAD_ID: source.load_id},
        required=[find_column(key, known) or column_name(key) for key in rules.key_columns],
    )
