"""Reads many small files with the same layout as one file, because a query costs far more than a hundred rows do.

The caller reads the first file alone, then reads it joined with the others. It may use the joined result only if that
made the same decisions, and each line gave exactly one row.
"""

from __future__ import annotations

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from snowdock.columns import SOURCE_ROW, TableSchema
from snowdock.errors import Refused
from snowdock.reading import engine
from snowdock.reading.context import ReadContext
from snowdock.reading.encoding.decode import Utf8Text
from snowdock.reading.encoding.detect import may_be_seven_bit
from snowdock.reading.engine import exact_path, identifier, literal
from snowdock.reading.formats.csv.body import CsvBody
from snowdock.reading.formats.csv.head_and_tail import parse_head_and_tail
from snowdock.reading.formats.csv.scan import ScannedGrid
from snowdock.reading.formats.lines import as_text, count_lines, line_at
from snowdock.reading.layout.cell_types import match_types
from snowdock.reading.layout.edges import find_data
from snowdock.reading.layout.policy import Policy
from snowdock.reading.layout.totals import TOTAL_WORDS, is_label_and_amounts
from snowdock.reading.options import ReadOptions
from snowdock.reading.output.parquet_copy import PARQUET_OPTIONS
from snowdock.reading.read import read
from snowdock.reading.result import Part, ReadResult


@dataclass(frozen=True)
class JoinedFiles:
    reading: ReadResult
    """The result for the first file and those that were joined to it."""
    rows: dict[Path, int]
    """The row count of each of those files, in order."""

    def split(self, constants: Mapping[Path, Mapping[str, str]], out: Path) -> dict[Path, Part]:
        """Splits the joined rows into a part for each file except the first, and adds that file's constants."""
        paths, (whole,) = list(self.rows), self.reading.parts
        lists = {name: [literal(constants[path][name]) for path in paths] for name in constants[paths[0]]}
        named = "".join(f", unnest([{', '.join(values)}]) AS {identifier(name)}" for name, values in lists.items())
        files = f"SELECT unnest(range({len(paths)})) AS _file, unnest({list(self.rows.values())}) AS _rows{named}"
        owners = f"SELECT * EXCLUDE (_rows), unnest(range(1, _rows + 1)) AS {SOURCE_ROW} FROM ({files})"
        rows = f"read_parquet({exact_path(whole.path)}, hive_partitioning = false) POSITIONAL JOIN ({owners})"
        with engine.connect() as db:
            db.execute(
                f"COPY (FROM {rows} WHERE _file > 0) TO {literal(str(out / 'split'))} "
                f"({PARQUET_OPTIONS}, PARTITION_BY _file, ORDER_BY ({SOURCE_ROW}))"
            )
        written = {path: list((out / f"split/_file={n}").iterdir()) for n, path in enumerate(paths) if n}
        return {path: Part(files[0], self.rows[path]) for path, files in written.items() if len(files) == 1}


def join(
    paths: Sequence[Path], out: Path, options: ReadOptions, table_schema: TableSchema, required: Sequence[str]
) -> JoinedFiles | None:
    """Reads the files as one, leaving out any that differ from the first. Returns None if they cannot be joined.

    The first file must be UTF-8 delimited text with its header on line 1.
    """
    first = paths[0].read_bytes()
    try:
        with engine.connect() as db:
            start = len(codecs.BOM_UTF8) if first.startswith(codecs.BOM_UTF8) else 0
            context = ReadContext(options, table_schema, out, db)
            body = parse_head_and_tail(first, start, "utf-8", context, None).body
            header, ending = first[: body.start], first[body.end :]
            texts = {path: rows for path in paths if (rows := _joinable_rows(path, header, ending, body, context))}
        if paths[0] not in texts or len(texts) < 2:
            return None
        (out / "joined").write_bytes(b"".join([header, *texts.values(), ending]))
        reading = read(out / "joined", out, options, table_schema, required=required)
    except Refused:
        return None
    lines = {path: count_lines(text) for path, text in texts.items()}
    return JoinedFiles(reading, lines) if reading.rows == sum(lines.values()) and len(reading.parts) == 1 else None


def _joinable_rows(path: Path, header: bytes, ending: bytes, like: CsvBody, context: ReadContext) -> bytes:
    """The text between `header` and the blank lines in `ending`. Empty if the file must be read alone."""
    data = path.read_bytes()
    text = data[len(header) : len(data) - len(ending)]
    rows = text.rstrip(b"\r\n")
    is_framed_alike = data.startswith(header) and data.endswith(ending) and count_lines(text[len(rows) :]) < 2
    if not (is_framed_alike and rows) or may_be_seven_bit(data):
        return b""
    start, end = len(header), len(header) + len(text)
    last = like.dialect.parse_row(data, start + 1 + max(rows.rfind(b"\n"), rows.rfind(b"\r")), end)
    first = like.dialect.parse_row(data, start, end)
    if not (first.filled and last.filled) or match_types(first, like.cell_types).unlike:
        return b""
    # Most rules need only the first and last rows. Those for subtotals may need the others too.
    lowered = as_text(rows).lower()
    needs_every_row = is_label_and_amounts(first, like) or any(word in lowered for word in TOTAL_WORDS.split("|"))
    sample = [row for row in like.dialect.parse_rows(data, start, end) if row.filled] if needs_every_row else [first]
    body = replace(like, data=data, start=start, end=end, header=replace(like.header, body=sample))
    alone = ReadContext(context.options, context.table_schema, context.scratch, context.db)
    policy = Policy(alone, lambda row: line_at(data, row.start))
    try:
        find_data(ScannedGrid(Utf8Text(path, 0, "utf-8", ""), body, alone), [last], start, end, policy)
    except Refused:
        return b""
    return rows + body.line_end if not (policy.skipped or alone.notices) else b""
