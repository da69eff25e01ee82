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
from snowdock.reading.advice import with_advice
from snowdock.reading.context import ReadContext
from snowdock.reading.formats.detect import read_member
from snowdock.reading.grid import Grid
from snowdock.reading.limits import MB
from snowdock.reading.options import ReadOptions, option
from snowdock.reading.output.writer import ParquetWriter
from snowdock.reading.result import Part, ReadResult
from snowdock.reading.summary import summarise
from snowdock.reading.types.matching import match_columns
from snowdock.reading.unpack import ArchiveMember, naming_member, unpack, unpacked_sha256

MAX_CONVERTED_ON_TRIAL = 50 * MB
"""Advice for a larger file is tried on its first and last rows, to keep its refusal quick."""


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

    def try_out(other_options: ReadOptions) -> None:
        with _new_context(out, other_options, table_schema) as context:
            members = unpack(path, context)
            is_small = sum(member.path.stat().st_size for member in members) <= MAX_CONVERTED_ON_TRIAL
            grids = _parse(members, name or path.name, context)
            if is_small:
                _convert(grids, {}, required, context.scratch, context)

    try:
        with _new_context(out, options, table_schema) as context:
            members = unpack(path, context)
            result = _convert(_parse(members, name or path.name, context), constants, required, out, context)
    except Refused as refusal:
        raise with_advice(refusal, options, try_out) from refusal.__cause__
    return replace(result, unpacked_sha256=unpacked_sha256(members))


@contextmanager
def _new_context(out: Path, options: ReadOptions, table_schema: TableSchema) -> Iterator[ReadContext]:
    with tempfile.TemporaryDirectory(dir=out, prefix="") as folder, engine.connect() as db:
        yield ReadContext(options, table_schema, Path(folder).absolute(), db)


def _parse(members: Sequence[ArchiveMember], name: str, context: ReadContext) -> list[Grid]:
    grids: list[Grid] = []
    for member in members:
        # Some programs export an empty part beside those with rows. Skip it, unless every member is empty.
        if member.path.stat().st_size or (member is members[-1] and not grids):
            with naming_member(member.name), _suggesting_members_option(len(members)):
                grids += read_member(member, name, context)
    return grids


def _convert(
    grids: list[Grid], constants: Mapping[str, str], required: Sequence[str], out: Path, context: ReadContext
) -> ReadResult:
    columns = match_columns(grids, required, context)
    writer = ParquetWriter(grids, columns, constants, context)
    parts = writer.write_rows()
    for grid in grids:
        with naming_member(grid.member):
            grid.check_after_scan()
    rejects, stem = writer.write_rejects(), context.scratch.name
    parts = [_move(part, out / f"part-{stem}-{number:05}.parquet") for number, part in enumerate(parts)]
    if rejects:
        rejects = _move(rejects, out / f"rejects-{stem}.parquet")
    if bad_rows := writer.bad_rows():
        _, first = bad_rows[0]
        rows = "1 bad row was" if len(bad_rows) == 1 else f"{len(bad_rows)} bad rows were"
        context.notices.append(f"{rows} set aside. The first is on line {first.line}: {first.cause}.")
    return summarise(grids, columns, parts, rejects, context)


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
