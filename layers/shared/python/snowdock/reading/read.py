"""Reads one file into typed Parquet: unpack, decode, find the table, type, write."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from snowdock.columns import TableSchema
from snowdock.errors import Refused
from snowdock.reading import engine
from snowdock.reading.context import Job
from snowdock.reading.formats.detect import find_tables
from snowdock.reading.grid import Grid
from snowdock.reading.options import ReadOptions, option
from snowdock.reading.output.writer import Writer, within
from snowdock.reading.result import Part, Reading, Reason
from snowdock.reading.types.output_columns import Target, match_columns
from snowdock.reading.unpack import unpack

_MOST_LISTED = 20


def read(
    path: Path,
    out: Path,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    table_schema: TableSchema = TableSchema(),  # noqa: B008
    *,
    name: str | None = None,
    constants: Mapping[str, str] = {},
    required: Sequence[str] = (),
) -> Reading:
    """Writes the file's rows as Parquet parts in the folder `out`. Raises Refused for any fault of the file.

    `shape` is the table that the rows go to, and `name` the sender's name for the file. Each row also gets the
    `constants` as text columns. The `required` columns must exist, and a row with no value in one is a bad row.
    """
    with tempfile.TemporaryDirectory(dir=out, prefix="") as folder, engine.connect() as db:
        job = Job(options, table_schema, Path(folder).absolute(), db)
        members = unpack(path, job)
        grids: list[Grid] = []
        for member in members:
            # Some programs leave an empty part beside those with rows.
            if member.path.stat().st_size or (member is members[-1] and not grids):
                with within(member.name), _offering_members(len(members)):
                    grids += find_tables(member, name or path.name, job)
        targets = match_columns(grids, required, job)
        writer = Writer(grids, targets, constants, job)
        parts, rejects = writer.write_rows(), writer.write_rejects()
        stem = job.scratch.name
        parts = [_keep(part, out / f"part-{stem}-{number:05}.parquet") for number, part in enumerate(parts)]
        rejects = rejects and _keep(rejects, out / f"rejects-{stem}.parquet")
    if rejects:
        first = writer.bad_rows()[0][1]
        rows = "1 bad row was" if rejects.rows == 1 else f"{rejects.rows} bad rows were"
        job.notices.append(f"{rows} set aside. The first is on line {first.line}: {first.cause}.")
    return _reading(grids, targets, parts, rejects, job)


@contextmanager
def _offering_members(count: int) -> Iterator[None]:
    """A member in which no table is found may be a README that was never meant to load."""
    try:
        yield
    except Refused as refusal:
        if count == 1:
            raise
        fix = f"If this member is not data, choose the others with {option('members')}. {refusal.fix}"
        raise Refused(refusal.cause, fix=fix, line=refusal.line, column=refusal.column) from refusal


def _keep(part: Part, path: Path) -> Part:
    return Part(part.path.rename(path), part.rows)


def _reading(grids: list[Grid], targets: list[Target], parts: list[Part], rejects: Part | None, job: Job) -> Reading:
    kept = [target for target in targets if not target.is_padding]
    notices = [notice for target in kept for notice in target.notices]
    learnt = {key: value for target in kept for key, value in target.learned_hints.items()}
    learned_hints = {
        key: value
        for key, value in (job.learned_hints | learnt).items()
        if job.table_schema.learned_hints.get(key) != value
    }
    encodings = dict.fromkeys(str(grid.decisions["encoding"]) for grid in grids if "encoding" in grid.decisions)
    return Reading(
        columns=tuple(target.column for target in kept),
        parts=tuple(parts),
        rejects=rejects,
        encoding=", ".join(encodings) or None,
        decisions=_decisions(grids, targets),
        notices=tuple(dict.fromkeys([*job.notices, *notices[:_MOST_LISTED]])),
        learned_hints=learned_hints,
        reasons={target.name: Reason(target.header, target.plan.why, target.plan.example) for target in kept},
    )


def _decisions(grids: list[Grid], targets: list[Target]) -> dict[str, object]:
    """The first table's layout, with a line on each of the others."""
    renamed = [target for target in targets if target.header != target.name and not target.is_padding]
    learnt = [target for target in targets if target.notation not in ("", ".")]
    decisions = {
        **grids[0].decisions,
        "members": [_summary(grid) for grid in grids[:_MOST_LISTED] if grid.member or len(grids) > 1],
        "more_members": max(0, len(grids) - _MOST_LISTED),
        "renamed": {target.name: engine.printable(target.header[:60]) for target in renamed[:_MOST_LISTED]},
        "more_renamed": max(0, len(renamed) - _MOST_LISTED),
        "empty_columns": sum(target.is_padding for target in targets),
        "notation": {target.name: target.notation for target in learnt[:_MOST_LISTED]},
    }
    return {key: value for key, value in decisions.items() if value or key in ("separator", "header_lines")}


def _summary(grid: Grid) -> dict[str, object]:
    skipped = grid.decisions.get("skipped_lines")
    facts = {key: grid.decisions.get(key) for key in ("sheet", "encoding")}
    lines = [line["line"] for line in skipped] if isinstance(skipped, list) else None
    facts = {"name": engine.printable(grid.member[-80:]), **facts, "skipped_lines": lines}
    return {key: value for key, value in facts.items() if value}
