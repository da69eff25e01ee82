"""Seeded random tests. A failure names its seed, which reproduces it."""

import bz2
import contextlib
import csv
import gzip
import io
import json
import lzma
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from tests.reading.support import parquet, table, workbook, zipped

from snowdock.errors import Refused
from snowdock.reading.formats.csv import scan

LETTERS = "abc xyz,;|\t\"'\\#\n\réüß€"
CHECKSUMMED = [gzip.compress, bz2.compress, lzma.compress, lambda data: zipped({"rows": data})]


def moment(rng):
    return datetime(1990, 1, 1) + timedelta(seconds=rng.randrange(2**31))


MAKERS = [
    lambda rng: rng.randrange(-(10 ** rng.randrange(1, 25)), 10**9),
    lambda rng: Decimal(rng.randrange(-(10**12), 10**12)).scaleb(-2),
    lambda rng: moment(rng).date(),
    moment,
    lambda rng: rng.random() < 0.5,
    lambda rng: f"0{rng.randrange(10**5)}",
    lambda rng: "é" + "".join(rng.choices(LETTERS, k=rng.randrange(12))) + "z",
]


def random_table(rng):
    makers = rng.choices(MAKERS, k=rng.randrange(1, 7))
    count = rng.choice([1, 2, 5, 40, 400, 6000])
    rows = [[n, *(make(rng) if rng.random() < 0.9 else None for make in makers)] for n in range(count)]
    return ["id", *(f"field_{letter}" for letter in "abcdef"[: len(makers)])], rows


def as_text(value):
    return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def as_delimited(rng, names, rows):
    text = io.StringIO(newline="")
    end = rng.choice(["\n", "\r\n", "\r"])
    dialect = {"delimiter": rng.choice(",;|\t"), "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])}
    text.write(rng.choice(["", f"Monthly export{end}{end}"]))
    for row in [names, *rows]:
        line = io.StringIO(newline="")
        csv.writer(line, **dialect).writerow(row)
        text.write(line.getvalue().removesuffix("\r\n") + end)
    text.write(rng.choice(["", end, f"{end}Source: ledger{end}", f"TRAILER{dialect['delimiter']}{len(rows)}"]))
    return text.getvalue()


def as_json(rng, names, rows):
    def record(row):
        values = (str(v) if isinstance(v, Decimal) else json.dumps(v, default=str, ensure_ascii=False) for v in row)
        return "{" + ", ".join(f'"{name}": {value}' for name, value in zip(names, values, strict=True)) + "}"

    opening, between, closing = rng.choice([("", "\n", "\n"), ("[", ",\r\n ", "]"), ("", "", "")])
    return opening + between.join(map(record, rows)) + closing


@pytest.mark.parametrize("seed", range(120))
def test_a_random_table_reads_back_the_same(seed):
    rng = random.Random(seed)
    names, rows = random_table(rng)
    text = rng.choice([as_delimited, as_delimited, as_json])(rng, names, rows)
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
    # Random letters belong to no language, so their code page cannot be detected.
    options = {"encoding": encoding} if encoding == "cp1252" else {}
    result = table(rng.choice([bytes, *CHECKSUMMED])(text.encode(encoding)), **options)
    assert result.names == names
    assert result.rows == [tuple(map(as_text, row)) for row in rows]


def damaged(rng, data):
    at = rng.randrange(len(data))
    byte = bytes([rng.choice([rng.randrange(256), *b'",\r\n\0 '])])
    return rng.choice(
        [
            data[: max(at, 12)],
            data[:at] + byte + data[at + 1 :],
            data[:at] + byte + data[at:],
            data[:at] + data[at + 1 :],
        ]
    )


@pytest.mark.parametrize("seed", range(200))
def test_a_damaged_file_is_read_or_refused_whole(seed):
    rng = random.Random(seed)
    names, rows = random_table(rng)
    rows = rows[:40]
    text = rng.choice([as_delimited, as_json])(rng, names, rows).encode(rng.choice(["utf-8", "utf-16"]))
    packed = rng.choice(CHECKSUMMED)(text)
    book = workbook(Data=[["id", "on"], *([n, moment(rng)] for n in range(9))])
    data = rng.choice([text, text, packed, book, parquet("SELECT range AS id, 'row ' || id AS t FROM range(40)")])
    with contextlib.suppress(Refused):
        result = table(damaged(rng, data))
        if data is packed:
            assert result.rows == [tuple(map(as_text, row)) for row in rows]


@pytest.mark.parametrize("seed", range(150))
def test_duckdb_reads_a_file_directly_just_as_it_reads_the_clean_copy(seed, monkeypatch):
    rng = random.Random(seed)
    end = rng.choice(["\n", "\r\n", "\r"])
    odd = "".join(rng.choices(['"', '"', '""', ",", ",", " ", "a", "\n", "\r", "\r\n", "\t"], k=rng.randrange(1, 9)))
    plain = f"x,y{end}" * rng.choice([1, 300])
    text = f"a,b{end}{plain}{rng.choice(['', 'x,'])}{odd}{rng.choice(['', end + plain * 20])}"

    def outcome():
        try:
            return table(text, separator=",", skip_rows=0, header_rows=1, skip_footer=0).rows
        except Refused as error:
            return error.line

    from_clean_copy = outcome()
    monkeypatch.setattr(scan, "SMALL_FILE_BYTES", 0)
    assert outcome() == from_clean_copy


def test_several_threads_can_read_at_once():
    with ThreadPoolExecutor(4) as pool:
        tables = pool.map(lambda n: table(f"a,b\n{n},x\n").rows, range(40))
    assert list(tables) == [[(str(n), "x")] for n in range(40)]
