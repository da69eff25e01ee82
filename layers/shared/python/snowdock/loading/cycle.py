"""The two steps of loading: `read_and_stage`, then `load_staged`. A file repeats them if its table changed in between.

The inspector and the loader each run one step, with the ledger in between. `snowdock load` and copy_table run both,
for as long as a file comes back unread. Those callers differ only in where the rows come from and where the state is
kept.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from snowdock.columns import LearnedHints, TableSchema
from snowdock.errors import Refused
from snowdock.loading.file_state import FileProgress
from snowdock.loading.model import Batch, BatchResult, FileStatus, Outcome, ReasonCode, Staged, StagedPart
from snowdock.loading.staging import put_part
from snowdock.loading.table_schema import schema_digest
from snowdock.loading.warehouse import Warehouse
from snowdock.reading.result import Part, ReadResult

PutPart = Callable[[Part], None]
Reader = Callable[[PutPart], ReadResult]
"""Turns a source into Parquet parts. It may return them, or pass each to the given function as soon as it is done."""


class LoadedBatch(NamedTuple):
    outcomes: dict[str, Outcome]
    """By load id."""
    learned_hints: LearnedHints
    to_unstage: list[Staged]
    """What is no longer needed in the stage. The caller removes it."""


def read_and_stage(
    file: FileProgress, warehouse: Warehouse, table_schema: TableSchema, read: Reader, *, frozen: bool = False
) -> None:
    """Leaves an unread file staged, or refused. It uses no warehouse time.

    `table_schema` is the schema that the reader was given. The load checks that the table still has it.
    """
    parts: list[StagedPart] = []

    def put(part: Part) -> None:
        parts.append(put_part(warehouse, part, rows_before=sum(earlier.rows for earlier in parts)))

    try:
        reading = read(put)
    except Refused as refusal:
        file.mark_decided(_refused_outcome(refusal))
        return
    for part in reading.parts:
        put(part)
    file.mark_staged(
        Staged(
            columns=reading.columns,
            parts=tuple(parts),
            schema_digest=schema_digest(table_schema),
            frozen=frozen,
            rejects=put_part(warehouse, reading.rejects, rows_before=0) if reading.rejects else None,
            encoding=reading.encoding,
            decisions=reading.decisions,
            notices=reading.notices,
            learned_hints=reading.learned_hints,
            unpacked_sha256=reading.unpacked_sha256,
        )
    )


def load_staged(files: Sequence[FileProgress], load: Callable[[Batch], BatchResult]) -> LoadedBatch:
    """Loads the staged files, audits the decided ones, and leaves each of them audited, blocked or unread."""
    result = load(
        Batch(
            staged=tuple((file.source, file.staged) for file in files if file.staged and not file.outcome),
            decided=tuple((file.source, file.outcome) for file in files if file.outcome),
        )
    )
    to_unstage = []
    for file in files:
        staged = file.staged
        file.record_load(result.outcomes[file.source.load_id])
        if staged and not file.staged:
            to_unstage.append(staged)
    return LoadedBatch(result.outcomes, result.learned_hints, to_unstage)


def _refused_outcome(refusal: Refused) -> Outcome:
    return Outcome(
        FileStatus.REFUSED,
        reason=ReasonCode.UNREADABLE,
        cause=refusal.located_cause,
        fix=refusal.fix,
        component="inspector",
    )
