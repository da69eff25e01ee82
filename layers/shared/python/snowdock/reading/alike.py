"""Reads many small files of one layout as if they were one, since a query costs far more than a hundred rows do.

The first file has been read alone. The others take its result only if, joined to it, they change nothing that was
decided, and each of their lines gives one row.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from snowdock.columns import SOURCE_ROW, TableSchema
from snowdock.errors import Refused
from snowdock.reading import engine
from snowdock.reading.context import Job
from snowdock.reading.engine import exact_path, identifier, literal
from snowdock.reading.formats.csv.clean_copy import Body
from snowdock.reading.formats.csv.dialect import as_text, count_lines
from snowdock.reading.formats.csv.head_and_tail import outline
from snowdock.reading.layout.cell_types import compare
from snowdock.reading.layout.footers import may_end_footer
from snowdock.reading.layout.totals import SUBTOTAL, unknown_total
from snowdock.reading.options import ReadOptions
from snowdock.reading.output.convert import PARQUET
from snowdock.reading.read import read
from snowdock.reading.result import Part, Reading


@dataclass(frozen=True)
class Joined:
    reading: Reading
    """Of the first file and those that joined it."""
    rows: dict[Path, int]
    """Of each of those files, in order."""

    def split(self, constants: Mapping[Path, Mapping[str, str]], out: Path) -> dict[Path, Part]:
        """A part for each file but the first, with that file's constants."""
        paths, (whole,) = list(self.rows), self.reading.parts
        lists = {name: [literal(constants[path][name]) for path in paths] for name in constants[paths[0]]}
        named = "".join(f", unnest([{', '.join(values)}]) AS {identifier(name)}" for name, values in lists.items())
        files = f"SELECT unnest(range({len(paths)})) AS _file, unnest({list(self.rows.values())}) AS _rows{named}"
        owners = f"SELECT * EXCLUDE (_rows), unnest(range(1, _rows + 1)) AS {SOURCE_ROW} FROM ({files})"
        rows = f"read_parquet({exact_path(whole.path)}, hive_partitioning = false) POSITIONAL JOIN ({owners})"
        with engine.connect() as db:
            db.execute(
                f"COPY (FROM {rows} WHERE _file > 0) TO {literal(str(out / 'split'))} "
                f"({PARQUET}, PARTITION_BY _file, ORDER_BY ({SOURCE_ROW}))"
            )
        written = {path: list((out / f"split/_file={n}").iterdir()) for n, path in enumerate(paths) if n}
        return {path: Part(files[0], self.rows[path]) for path, files in written.items() if len(files) == 1}


def join(
    paths: Sequence[Path], out: Path, options: ReadOptions, table_schema: TableSchema, required: Sequence[str]
) -> Joined | None:
    """The first file must be UTF-8 delimited text with its header on line 1. Files unlike it are left out."""
    first = paths[0].read_bytes()
    try:
        with engine.connect() as db:
            start = 3 * first.startswith(b"\xef\xbb\xbf")
            body = outline(first, start, "utf-8", Job(options, table_schema, out, db), None).body
        header = first[: body.start]
        texts = {path: rows for path in paths if (rows := _plain_rows(path.read_bytes(), header, body))}
        if paths[0] not in texts or len(texts) < 2:
            return None
        (out / "joined").write_bytes(b"".join([header, *texts.values()]))
        reading = read(out / "joined", out, options, table_schema, required=required)
    except Refused:
        return None
    lines = {path: count_lines(text) for path, text in texts.items()}
    return Joined(reading, lines) if reading.rows == sum(lines.values()) and len(reading.parts) == 1 else None


def _plain_rows(data: bytes, header: bytes, body: Body) -> bytes:
    """The text below the header; or nothing if, read alone, one of the file's rows might be no data."""
    # An escape character may be the sign of another encoding.
    if not data.startswith(header) or b"\x1b" in data or not (rows := data[len(header) :].rstrip(b"\r\n")):
        return b""
    last_line = 1 + max(rows.rfind(b"\n"), rows.rfind(b"\r"))
    first, last = (body.dialect.record(rows, start, len(rows)) for start in (0, last_line))
    if not last.filled or compare(first, body.looks)[1] or may_end_footer(last, body):
        return b""
    if SUBTOTAL.search(as_text(rows)) or unknown_total(last, body.dialect.records(rows, 0, last_line)):
        return b""
    return rows + body.line_end
