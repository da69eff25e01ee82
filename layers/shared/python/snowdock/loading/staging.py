"""Puts the reader's Parquet parts into the warehouse's stage, and removes them again."""

from __future__ import annotations

import uuid
from collections.abc import Collection, Iterable
from datetime import datetime

from snowdock.loading.dialect import Dialect
from snowdock.loading.model import Staged, StagedPart
from snowdock.loading.warehouse import Warehouse
from snowdock.reading.result import Part


def put_part(warehouse: Warehouse, part: Part, rows_before: int) -> StagedPart:
    # The name is unique to this attempt, so that reading a file again never overwrites a part that a load is using.
    name = f"{uuid.uuid4().hex}_{rows_before}.parquet"
    warehouse.put(part.path.rename(part.path.with_name(name)))
    return StagedPart(name, part.rows)


def source_row(sql: Dialect) -> str:
    """SQL for a staged row's position in its file.

    That is its position in its part, plus the number of rows in earlier parts, which is in the part's name.
    """
    return f"{sql.row_in_part} + SPLIT_PART(SPLIT_PART({sql.part_name}, '_', -1), '.', 1)::BIGINT"


def unstage(warehouse: Warehouse, staged: Iterable[Staged]) -> None:
    warehouse.remove([name for file in staged for name in file.part_names])


def remove_orphans(warehouse: Warehouse, keep: Collection[str], older_than: datetime) -> int:
    """Removes the parts that are not in `keep`, and returns how many there were.

    Recent parts are left alone, because the function that staged one may be about to record it in the ledger.
    """
    orphans = [name for name, put_at in warehouse.staged_parts().items() if name not in keep and put_at < older_than]
    warehouse.remove(orphans)
    return len(orphans)
