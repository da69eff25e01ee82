"""Reads one file into typed Parquet: unpack, decode, parse, choose types, write."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from snowdock.columns import TableSchema
from snowdock.errors import Refused
from snowdock.reading import engine
from snowdock.reading.context import ReadContext
from snowdock.reading.formats.detect import read_member
from snowdock.reading.grid import Grid
from snowdock.reading.options import ReadOptions, option
from snowdock.reading.output.writer import ParquetWriter
from snowdock.reading.result import Part, ReadResult
from snowdock.reading.summary import summarise
from snowdock.reading.types.matching import match_columns
from snowdock.reading.unpack import naming_member, unpack, unpacked_sha256


def read(
    path: Path,
    out: Path,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    table_schema: TableSchema = TableSchema(),  # noqa: B008
    *,
    name: str | None = None,
    constants: Mapping[str, str] = {},
    required: Sequence[str] = (),
) -> ReadResult:
    """Writes the file's rows as Parquet parts in the folder `out`. Raises Refused for any fault of the file.

    `table_schema` describes the table that the rows go to, and `name` is the sender's name for the file. Each row also
    gets the `constants` as text columns. The `required` columns must exist, and a row that leaves one empty is bad.
    """
    with tempfile.TemporaryDirectory(dir=out, prefix="") as folder, engine.connect() as db:
        context = ReadContext(options, table_schema, Path(folder).absolute(), db)
        members = unpack(path, context)
        grids: list[Grid] = []
        for member in members:
            # Some programs export an empty part beside those with rows. Skip it, unless every member is empty.
            if member.path.stat().st_size or (member is members[-1] and not grids):
                with naming_member(member.name), _suggesting_members_option(len(members)):
                    grids += read_member(member, name or path.name, context)
        columns = match_columns(grids, required, context)
        writer = ParquetWriter(grids, columns, constants, context)
        parts, rejects = writer.write_rows(), writer.write_rejects()
        stem = context.scratch.name
        parts = [_move(part, out / f"part-{stem}-{number:05}.parquet") for number, part in enumerate(parts)]
        if rejects:
            rejects = _move(rejects, out / f"rejects-{stem}.parquet")
    if rejects:
        _, first = writer.bad_rows()[0]
        rows = "1 bad row was" if rejects.rows == 1 else f"{rejects.rows} bad rows were"
        context.notices.append(f"{rows} set aside. The first is on line {first.line}: {first.cause}.")
    return replace(summarise(grids, columns, parts, rejects, context), unpacked_sha256=unpacked_sha256(members))


@contextmanager
def _suggesting_members_option(member_count: int) -> Iterator[None]:
    """Adds the `members` option to a refusal's fix, since the member may be a README that was never meant to load."""
    try:
        yield
    except Refused as refusal:
        if member_count == 1:
            raise
        fix = f"If this member is not data, choose the others with {option('members')}. {refusal.fix}"
        raise Refused(refusal.cause, fix=fix, line=refusal.line, column=refusal.column) from refusal


def _move(part: Part, path: Path) -> Part:
    return Part(part.path.rename(path), part.rows)
