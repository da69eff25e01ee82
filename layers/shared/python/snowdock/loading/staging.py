"""Parts on their way from the reader to a table."""

from __future__ import annotations

import uuid
from collections.abc import Collection, Iterable
from datetime import datetime

from snowdock.loading.dialect import Dialect
from snowdock.loading.model import Staged, StagedPart
from snowdock.loading.warehouse import Warehouse
from snowdock.reading.result import Part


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
