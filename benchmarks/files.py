"""Writes a table as each kind of file that is timed. The same table and size give the same rows."""

from __future__ import annotations

import gzip
import shutil
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb

from benchmarks.tables import Table, types


@dataclass(frozen=True)
class Sample:
    files: list[Path]
    query: str
    """The query that gives the expected table."""
    flags: tuple[str, ...] = ()
    """Extra arguments for snowdock's command line."""
    hints: dict[str, Any] = field(default_factory=dict)
    """The settings that the other tools need to read the file, as arguments of DuckDB's read_csv."""
    mode: str = "append"
    earlier: list[Path] = field(default_factory=list)
    """The files that the table holds already."""

    @property
    def megabytes(self) -> float:
        return sum(path.stat().st_size for path in self.files) / 1e6


def _write(query: str, path: Path, options: str = "") -> Path:
    path.parent.mkdir(exist_ok=True)
    with duckdb.connect() as db:
        db.execute(f"COPY ({query}) TO '{path}' {options}")
    return path


def _sample(query: str, path: Path, options: str = "") -> Sample:
    return Sample([_write(query, path, options)], query)


def csv(folder: Path, table: Table, rows: int) -> Sample:
    return _sample(table.query(rows), folder / "a.csv")


def _encoded(plain: Sample, codec: str, above: str = "", below: str = "", **hints: Any) -> Sample:
    path = plain.files[0].with_name("b.csv")
    with plain.files[0].open(encoding="utf-8") as source, path.open("w", encoding=codec) as target:
        target.write(above)
        shutil.copyfileobj(source, target)
        target.write(below)
    return replace(plain, files=[path], hints=hints)


def windows_1252(folder: Path, table: Table, rows: int) -> Sample:
    # DuckDB needs an extension for Windows-1252, but these letters are the same in Latin-1.
    return _encoded(csv(folder, table, rows), "cp1252", encoding="latin-1")


def utf_16(folder: Path, table: Table, rows: int) -> Sample:
    return _encoded(csv(folder, table, rows), "utf-16", encoding="utf-16")


def report(folder: Path, table: Table, rows: int) -> Sample:
    """Windows-1252, with a title above the table and a footnote below it."""
    around = "All rows by id\n\n", "\nSource: the front desk\n"
    return _encoded(csv(folder, table, rows), "cp1252", *around, encoding="latin-1", skip=2, ignore_errors=True)


def gzipped(folder: Path, table: Table, rows: int) -> Sample:
    plain, path = csv(folder, table, rows), folder / "a.csv.gz"
    with plain.files[0].open("rb") as source, gzip.open(path, "wb", compresslevel=4) as target:
        shutil.copyfileobj(source, target)
    return replace(plain, files=[path])


def zipped(folder: Path, table: Table, rows: int) -> Sample:
    plain, path = csv(folder, table, rows), folder / "a.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
        archive.write(plain.files[0], "a.csv")
    return replace(plain, files=[path])


def json_lines(folder: Path, table: Table, rows: int) -> Sample:
    return _sample(table.query(rows), folder / "a.jsonl", "(FORMAT json)")


def json_array(folder: Path, table: Table, rows: int) -> Sample:
    return _sample(table.query(rows), folder / "a.json", "(FORMAT json, ARRAY true)")


def parquet(folder: Path, table: Table, rows: int) -> Sample:
    return _sample(table.query(rows), folder / "a.parquet")


def xlsx(folder: Path, table: Table, rows: int) -> Sample:
    import openpyxl

    query, book = table.query(rows), openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(list(types(query)))
    for row in duckdb.connect().execute(query).fetchall():
        sheet.append(row)
    book.save(folder / "a.xlsx")
    return Sample([folder / "a.xlsx"], query)


def wide(folder: Path, table: Table, rows: int) -> Sample:
    return _sample(table.wide(rows, 1000), folder / "a.csv")


def narrow(folder: Path, table: Table, rows: int) -> Sample:
    return _sample(f"SELECT id, quantity FROM ({table.query(rows)})", folder / "a.csv")


def long_text(folder: Path, table: Table, rows: int) -> Sample:
    return _sample(table.long_text(rows), folder / "a.csv")


def decimal_commas(folder: Path, table: Table, rows: int) -> Sample:
    """With semicolons and day-first dates."""
    query, day, moment = table.query(rows), "%d.%m.%Y", "%d.%m.%Y %H:%M:%S"
    commas = [f"replace({name}::VARCHAR, '.', ',') AS {name}" for name, kind in types(query).items() if "DEC" in kind]
    options = f"(DELIMITER ';', DATEFORMAT '{day}', TIMESTAMPFORMAT '{moment}')"
    path = _write(f"SELECT * REPLACE ({', '.join(commas)}) FROM ({query})", folder / "a.csv", options)
    return Sample([path], query, hints={"sep": ";", "decimal": ",", "date_format": day, "timestamp_format": moment})


def _with_text_quantity(query: str, where: str) -> str:
    return f"SELECT * REPLACE (CASE WHEN {where} THEN 'many' ELSE quantity::VARCHAR END AS quantity) FROM ({query})"


def last_row_type(folder: Path, table: Table, rows: int) -> Sample:
    sample = _sample(_with_text_quantity(table.query(rows), f"id = {rows - 1}"), folder / "a.csv")
    return replace(sample, hints={"sample_size": -1})


def late_type(folder: Path, table: Table, rows: int) -> Sample:
    """One text value in a column of numbers, too far from the end for a sample of the file's tail to find it."""
    sample = _sample(_with_text_quantity(table.query(rows), f"id = {rows * 99 // 100}"), folder / "a.csv")
    return replace(sample, hints={"sample_size": -1})


def _five_ids(rows: int) -> list[int]:
    return [rows * tenth // 10 for tenth in (1, 3, 5, 7, 9)]


def bad_values(folder: Path, table: Table, rows: int) -> Sample:
    """Five rows have text in a column of numbers."""
    query, bad = table.query(rows), f"id IN {_five_ids(rows)}"
    return Sample(
        [_write(_with_text_quantity(query, bad), folder / "a.csv")],
        f"FROM ({query}) WHERE NOT {bad}",
        ("--max-bad-rows", "10", "--column", "quantity=integer"),
        {"ignore_errors": True, "dtype": {"quantity": "BIGINT"}},
    )


def bad_rows(folder: Path, table: Table, rows: int) -> Sample:
    """Five rows have too few fields."""
    plain, path, bad = csv(folder, table, rows), folder / "b.csv", set(_five_ids(rows))
    with plain.files[0].open("rb") as source, path.open("wb") as target:
        for number, line in enumerate(source):
            if number in bad:
                target.write(b"1,cut short\n")
            target.write(line)
    return Sample([path], plain.query, ("--max-bad-rows", "10"), {"ignore_errors": True})


def small_files(folder: Path, table: Table, rows: int) -> Sample:
    """Files of 100 rows each."""
    with duckdb.connect() as db:
        db.execute(f"CREATE TABLE whole AS {table.query(rows)}")
        for first in range(0, rows, 100):
            db.execute(f"COPY (FROM whole WHERE id BETWEEN {first} AND {first + 99}) TO '{folder}/{first:07}.csv'")
    return Sample(sorted(folder.glob("*.csv")), table.query(rows))


def merge(folder: Path, table: Table, rows: int) -> Sample:
    """A file a tenth the size of the table. Half of its keys are new."""
    kept = rows - rows // 20
    changes = table.query(rows // 10, kept, version=1)
    files, earlier = [_write(changes, folder / "b.csv")], csv(folder, table, rows).files
    flags = ("--mode", "merge", "--key", "id")
    return Sample(files, f"{table.query(kept)} UNION ALL {changes}", flags, mode="merge", earlier=earlier)


def replace_file(folder: Path, table: Table, rows: int) -> Sample:
    """A new version of the file that supplied a tenth of the table's rows."""
    kept = rows - rows // 10
    earlier = [*csv(folder, table, kept).files, _write(table.query(rows // 10, kept), folder / "b.csv")]
    again = table.query(rows // 10, kept, version=1)
    files, flags = [_write(again, folder / "again" / "b.csv")], ("--mode", "replace-file")
    return Sample(files, f"{table.query(kept)} UNION ALL {again}", flags, mode="replace-file", earlier=earlier)
