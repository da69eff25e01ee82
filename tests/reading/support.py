"""Reads bytes as a file and gives back what a user would find in the table."""

import io
import json
import re
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import duckdb
import openpyxl
import pytest
import yaml

from snowdock.columns import Column, Kind, TableSchema
from snowdock.errors import Refused
from snowdock.reading.options import ReadOptions
from snowdock.reading.read import read
from snowdock.reading.result import ReadResult
from snowdock.reading.types.declarations import parse_declaration

MANY = 30_000
"""Enough rows to put a value outside the sampled head and tail, and to have DuckDB scan the file directly."""


@dataclass
class Table:
    reading: ReadResult
    rows: list[tuple]
    """Each value as DuckDB casts it to text."""
    rejects: list[tuple]

    @property
    def names(self):
        return [column.name for column in self.reading.columns]

    @property
    def types(self):
        return [column.type.kind.value for column in self.reading.columns]

    @property
    def skipped(self):
        return [(line["line"], line["kind"]) for line in self.reading.decisions.get("skipped_lines", [])]

    @property
    def table_schema(self):
        """The table that this file would make."""
        return TableSchema(self.reading.columns, learned_hints=self.reading.learned_hints)


def table(data, table_schema=None, *, name="file.csv", required=(), **options):
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, name), Path(folder, "out")
        data = data.encode() if isinstance(data, str) else data
        path.write_bytes(data)
        out.mkdir()
        try:
            reading = read(path, out, ReadOptions(**options), table_schema or TableSchema(), required=required)
        except Refused:
            assert not list(out.iterdir())
            raise
        assert path.read_bytes() == data
        assert set(out.iterdir()) == {part.path for part in (*reading.parts, reading.rejects) if part}
        rows = [row for part in reading.parts for row in fetch(part.path, "COLUMNS(*)::VARCHAR")]
        assert len(rows) == reading.rows
        nested = [column.type.kind is Kind.VARIANT for column in reading.columns]
        if any(nested):
            rows = [tuple(json.loads(v) if n and v else v for n, v in zip(nested, row, strict=True)) for row in rows]
        return Table(reading, rows, fetch(reading.rejects.path, "*") if reading.rejects else [])


_DATABASE = duckdb.connect()


def fetch(path, columns):
    with _DATABASE.cursor() as db:
        db.execute("SET TimeZone = 'UTC'")
        return db.execute(f"SELECT {columns} FROM read_parquet('{path}')").fetchall()


def refusal(data, table_schema=None, **options):
    with pytest.raises(Refused) as caught:
        table(data, table_schema, **options)
    assert caught.value.fix
    return caught.value


def advised(refused, condition):
    """The options that a refusal names after these words, as a user would paste them into a feed."""
    sentence = re.search(re.escape(condition) + r"[^`]*, set ((?:`[^`]+`,? )+)", refused.fix)
    assert sentence, refused
    options = yaml.safe_load("\n".join(re.findall("`([^`]+)`", sentence[1])))
    return {name: tuple(value) if isinstance(value, list) else value for name, value in options.items()}


def schema_of(*, user_made=False, learned_hints=None, **types):
    columns = tuple(Column(name, parse_declaration(name, text).type) for name, text in types.items())
    return TableSchema(columns, user_made, learned_hints or {})


def lines(*cells):
    """A file whose column `v` has these cells."""
    return "n,v\n" + "".join(f'{number},"{cell}"\n' for number, cell in enumerate(cells, 1))


def column(*cells, table_schema=None, **options):
    """The type and values that the cells get."""
    result = table(lines(*cells), table_schema, **options)
    return result.types[1], [row[1] for row in result.rows]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def workbook(change=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if change:
        change(book)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def parquet(select):
    with tempfile.TemporaryDirectory() as folder, _DATABASE.cursor() as db:
        db.execute(f"COPY ({select}) TO '{folder}/made.parquet'")
        return Path(folder, "made.parquet").read_bytes()
