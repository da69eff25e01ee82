"""A set of files gives the table that its sender meant, in every order and batching in which all of them load.

`python -m tests.loading.test_any_order 0 500` plays more seeds.
"""

import sys
import tempfile
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

import pytest
from tests.loading.harness import TableHarness

from snowdock.errors import Refused
from snowdock.loading.duckdb.warehouse import connect_duckdb
from snowdock.loading.model import FileStatus

EMPTY = ("", None)


@dataclass
class Sent:
    files: list[list[tuple[str, object]]]
    """Each file's cells, as written and as meant."""
    is_settled: bool = False
    """Some file leaves no doubt, so the column must have the type that was meant, and not be text."""


def dates(random, files):
    mark, day_first, padded = random.choice("/.-"), random.random() < 0.5, random.random() < 0.7

    def cell(last_day, timed):
        day = datetime(2030, random.randint(1, 12), random.randint(1, last_day))
        numbers = [f"{n:02}" if padded else str(n) for n in (day.day, day.month)]
        text = mark.join([*(numbers if day_first else numbers[::-1]), "2030"])
        if random.random() < 0.15:
            text = f"{day:%Y-%m-%d}"
        if not timed:
            return text, day
        day += timedelta(minutes=random.randint(1, 1400))
        return f"{text} {day:%H:%M}", day

    styles = [(random.choice((12, 12, 28)), random.random() < 0.2) for _ in range(files)]
    cells = [[cell(*style) for _ in range(random.randint(1, 3))] for style in styles]
    return Sent(cells, any(day.day > 12 and not text.startswith("2030") for file in cells for text, day in file))


def amounts(random, files, separator):
    point = random.random() < (0.3 if separator == ";" else 0.7)
    grouped = random.random() < 0.6

    def cell(places):
        value = Decimal(random.randint(-99, random.choice((999, 99_999, 99_999, 9_999_999)))).scaleb(-places)
        text = format(value, ",f" if grouped else "f")
        return text if point else text.translate(str.maketrans(".,", ",.")), value

    # Without a semicolon or another value to show otherwise, snowdock documents that it reads 1.250 as 1.25.
    choices = (0, 0, 0, 1, 2, 3, 3, 7) if point or separator == ";" or not grouped else (1, 2, 3, 7)
    places = [random.choice(choices) for _ in range(files)]
    cells = [[cell(n) for _ in range(random.randint(1, 3))] for n in places]
    return Sent(cells, 7 in places or ((point or separator == ";") and bool({1, 2} & set(places))))


def codes(random, files):
    kinds = [
        lambda: str(random.randint(1, 999)),
        lambda: f"{random.randint(0, 99):04}",
        lambda: f"{random.randint(1, 9)}.{random.choice((1, 10, 20))}",
        lambda: random.choice(("abc", "12E3", "+4420", "(555)", "05:30", "20300102", "1,000,000", "12.0")),
    ]
    texts = [[kind() for _ in range(random.randint(1, 2))] for kind in random.choices(kinds, k=files - 1)]
    return Sent([[(text, text) for text in file] for file in [*texts, [random.choice(("abc", "007"))]]])


def choices(random, files):
    def cell():
        return ",".join(map(str, sorted(random.sample(range(1, 10), random.randint(1, 2)))))

    return Sent([[(text, text) for text in ("1,2", cell(), cell())] for _ in range(files)])


def scientific(random, files):
    def cell(exponent):
        text = f"{random.uniform(1, 9):.{random.choice((1, 2, 9))}e}".replace("e+00", f"e{exponent:+03}")
        text = text if exponent else f"{random.random():.12f}"
        return text, Decimal(text)

    return Sent([[cell(random.choice((0, -5, -7, 3))) for _ in range(2)] for _ in range(files)], is_settled=True)


def generate(random):
    count, separator = random.randint(2, 4), random.choice(",,;;|")
    makers = [dates, dates, codes, scientific, *[lambda *args: amounts(*args, separator)] * 3]
    sent = random.choice(makers + ([choices] if separator == "," else []))(random, count)
    for file in sent.files:
        file += [EMPTY] * (random.random() < 0.2)
    sent.files += [[EMPTY]] * (random.random() < 0.3)
    rows = [[(f"r{f}_{n}", *cell) for n, cell in enumerate(file)] for f, file in enumerate(sent.files)]
    texts = [f"row{separator}v\n" + "".join(f'{name}{separator}"{text}"\n' for name, text, _ in file) for file in rows]
    return texts, sorted(row for file in rows for row in file), sent.is_settled


def load(harness, batches, delivery):
    """The column's kind and its values, or None unless every file loads."""
    for batch in batches:
        try:
            outcomes = harness.settle(*(harness.stage(text, delivery=delivery) for text in batch))
        except Refused:
            return None
        if any(outcome.status is not FileStatus.LOADED for outcome in outcomes):
            return None
    values = [value for _, value in harness.rows('"row", v')]
    return harness.kinds()["v"], [datetime(*v.timetuple()[:3]) if type(v) is date else v for v in values]


def check(seed, folder, arrangements):
    random = Random(seed)
    texts, rows, is_settled = generate(random)
    as_written, as_meant = [text or None for _, text, _ in rows], [meant for _, _, meant in rows]
    harness, tables = TableHarness(lambda: connect_duckdb(folder / "db.duckdb"), "lnd", folder), []
    with harness.warehouse:
        for number in range(arrangements):
            order, cut = random.sample(texts, len(texts)), random.randint(1, len(texts))
            batches = [[text] for text in order] if number % 2 else list(filter(None, [order[:cut], order[cut:]]))
            with harness.another_table():
                if table := load(harness, batches, delivery=random.choice(("", "monday"))):
                    kind, values = table
                    assert values == (as_written if kind == "text" and not is_settled else as_meant), batches
                    tables.append(table)
                    assert table == tables[0], batches
    return len(tables)


@pytest.mark.parametrize("first", [0, 6, 12])
def test_files_give_the_table_that_was_meant_in_any_order_and_batching(tmp_path, first):
    loaded = [check(seed, tmp_path, arrangements=4) for seed in range(first, first + 6)]
    assert sum(count > 1 for count in loaded) >= 3


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        with tempfile.TemporaryDirectory() as name:
            try:
                print(seed, check(seed, Path(name), arrangements=6), "of 6 loaded", flush=True)
            except AssertionError as error:
                print(seed, "FAILED", error, flush=True)
