"""Generates the files that are timed. The same seed and size give the same bytes."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

import duckdb

ROWS = 2_000_000
"""About 250 MB as CSV."""


def orders(rows: int, seed: int) -> str:
    """A query for ten columns of numbers, dates, codes and text that needs quotes. One row in ten has accents."""

    def pick(column: int, among: int) -> str:
        return f"(hash(i, {seed}, {column}) % {among})::BIGINT"

    return f"""
        SELECT i AS id,
            'C' || lpad({pick(1, 10**6)}::VARCHAR, 6, '0') AS customer,
            lpad({pick(2, 10**5)}::VARCHAR, 5, '0') AS zip,
            DATE '2030-01-01' + {pick(3, 900)}::INTEGER AS due,
            TIMESTAMP '2030-01-01' + to_seconds({pick(4, 9 * 10**7)}) AS seen,
            {pick(5, 500)} AS quantity,
            ({pick(6, 9 * 10**6)} / 100)::DECIMAL(12, 2) AS amount,
            ['open', 'closed', 'held'][1 + {pick(7, 3)}] AS status,
            {pick(8, 2)} = 0 AS paid,
            CASE WHEN {pick(9, 10)} = 0 THEN 'Zoë Müller' ELSE 'The caller' END
                || ', order ' || {pick(10, 10**8)} || ', said "thanks" too' AS note
        FROM range({rows}) AS t(i)"""


@dataclass(frozen=True)
class Sample:
    path: Path
    query: str
    """Gives the table that the file holds."""

    @property
    def megabytes(self) -> float:
        return self.path.stat().st_size / 1e6


def plain_csv(folder: Path, rows: int = ROWS, seed: int = 1) -> Sample:
    sample = Sample(folder / f"orders-{rows}-{seed}.csv", orders(rows, seed))
    with duckdb.connect() as db:
        db.execute(f"COPY ({sample.query}) TO '{sample.path}'")
    return sample


def as_report(plain: Sample) -> Sample:
    """The same rows under a title and over a footnote, in Windows-1252."""
    report = Sample(plain.path.with_suffix(".report.csv"), plain.query)
    with plain.path.open(encoding="utf-8") as source, report.path.open("w", encoding="cp1252") as target:
        target.write("Orders by customer\n\n")
        shutil.copyfileobj(source, target)
        target.write("\nSource: the order desk\n")
    return report


def holds(sample: Sample, result: str) -> bool:
    """Whether the query `result` gives the sample's table: the same count, and the same checksum of every value."""
    with duckdb.connect() as db:
        columns = db.execute(f"DESCRIBE {sample.query}").fetchall()
        checksum = "bit_xor(hash({}))".format(", ".join(f'"{name}"::{kind}' for name, kind, *_ in columns))
        found, wanted = (
            db.execute(f"SELECT count(*), {checksum} FROM ({q})").fetchall() for q in (result, sample.query)
        )
        return found == wanted
