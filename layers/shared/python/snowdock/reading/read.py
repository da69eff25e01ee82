"""Reads one file into typed Parquet."""

from __future__ import annotations

import csv
import gzip
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import chardet
import duckdb

from snowdock.columns import Column, ColumnType, Kind, Shape
from snowdock.errors import Refused
from snowdock.reading.names import name_columns
from snowdock.reading.options import ReadOptions
from snowdock.reading.result import Part, Reading


def read(path: Path, out: Path, options: ReadOptions = ReadOptions(), shape: Shape = Shape(), *, name: str | None = None, constants: Mapping[str, str] = {}, required: Sequence[str] = ()) -> Reading:
    data = path.read_bytes()
    data = gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data
    try:
        text, encoding = data.decode("utf-8-sig"), "utf-8"
    except UnicodeDecodeError:
        encoding = chardet.detect(data)["encoding"] or "cp1252"
        text = data.decode(encoding)
    if not text.strip():
        raise Refused("the file is empty")
    header, *rows = [r for r in csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t|", key=text.split("\n")[0].count)) if r]
    for line, row in enumerate(rows, 2):
        if len(row) != len(header):
            raise Refused(f"the row has {len(row)} fields, but the header has {len(header)}", line=line)
    names, _ = name_columns(header, shape)
    known = {c.name: c.type.kind for c in shape.columns}
    columns, select = [], []
    for i, column in enumerate(names):
        values = [r[i] for r in rows if r[i]]
        kind, sql = ColumnType(Kind.TEXT if values else Kind.UNTYPED), "VARCHAR"
        if values and known.get(column) is not Kind.TEXT:
            if all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", v) for v in values):
                scale = max(len(v.partition(".")[2]) for v in values)
                kind, sql = ColumnType(Kind.NUMBER, 18, scale), f"DECIMAL(18,{scale})"
            elif all(re.fullmatch(r"\d{4}-\d\d-\d\d", v) for v in values):
                kind, sql = ColumnType(Kind.DATE), "DATE"
        columns.append(Column(column, kind))
        select.append(f"nullif(r[{i + 1}], '')::{sql} AS \"{column}\"")
    select += ["'{}' AS {}".format(v.replace("'", "''"), k) for k, v in constants.items()]
    if not rows:
        return Reading(tuple(columns), (), encoding=encoding)
    part = out / "part_0.parquet"
    duckdb.connect().execute(f"COPY (SELECT {', '.join(select)} FROM (SELECT unnest(?) r)) TO '{part}'", [rows])
    return Reading(tuple(columns), (Part(part, len(rows)),), encoding=encoding)
