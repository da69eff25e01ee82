"""Parts on their way from the reader to a table."""

from __future__ import annotations

import uuid
from collections.abc import Collection, Iterable
from datetime import datetime
from itertools import accumulate
from pathlib import Path

from snowdock.columns import LOAD_ID, SOURCE_FILE, TableSchema
from snowdock.loading.dialect import Dialect
from snowdock.loading.model import Source, Staged, StagedPart
from snowdock.loading.rules import LoadRules
from snowdock.loading.shapes import digest
from snowdock.loading.warehouse import Warehouse
from snowdock.reading.names import column_name, find
from snowdock.reading.options import ReadOptions
from snowdock.reading.result import Part


def prepare(
    warehouse: Warehouse,
    source: Source,
    path: Path,
    scratch: Path,
    options: ReadOptions,
    rules: LoadRules,
    table_schema: TableSchema,
) -> Staged:
    """Reads a file against its table's shape, and stages the rows. Raises Refused if the file is at fault.

    `scratch` is an empty folder. No warehouse time is used.
    """
    # Imported here so that the loader, which only removes parts, starts without the reader.
    from snowdock.reading.read import read

    known = [column.name for column in table_schema.columns]
    reading = read(
        path,
        scratch,
        options,
        table_schema,
        name=source.file.rpartition("/")[2],
        constants={SOURCE_FILE: source.file, LOAD_ID: source.load_id},
        required=[find(key, known) or column_name(key) for key in rules.key_columns],
    )
    offsets = accumulate((part.rows for part in reading.parts), initial=0)
    return Staged(
        columns=reading.columns,
        parts=tuple(put_part(warehouse, part, offset) for part, offset in zip(reading.parts, offsets, strict=False)),
        read_against=digest(table_schema),
        frozen=options.schema == "frozen",
        rejects=put_part(warehouse, reading.rejects, 0) if reading.rejects else None,
        encoding=reading.encoding,
        decisions=reading.decisions,
        notices=reading.notices,
        memory=reading.learned_hints,
    )


def put_part(warehouse: Warehouse, part: Part, rows_before: int) -> StagedPart:
    # Unique to this attempt, so that a repeated read never touches parts that a load is using.
    name = f"{uuid.uuid4().hex}_{rows_before}.parquet"
    warehouse.put(part.path.rename(part.path.with_name(name)))
    return StagedPart(name, part.rows)


def source_row(sql: Dialect) -> str:
    """A staged row's position in its file: its position in the part, after the rows that the part's name counts."""
    return f"{sql.row_in_part} + SPLIT_PART(SPLIT_PART({sql.part_name}, '_', -1), '.', 1)::BIGINT"


def unstage(warehouse: Warehouse, staged: Iterable[Staged]) -> None:
    warehouse.remove([name for file in staged for name in file.part_names])


def remove_orphans(warehouse: Warehouse, keep: Collection[str], older_than: datetime) -> int:
    """Removes, and counts, the parts that nothing refers to. A young one may be about to be recorded."""
    orphans = [name for name, put_at in warehouse.staged_parts().items() if name not in keep and put_at < older_than]
    warehouse.remove(orphans)
    return len(orphans)
