"""Random files, batched, repeated and reordered, must give the table that loading each once and in order gives."""

import random
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

import pytest

from snowdock.loading.model import FileStatus

RULES = [
    {"mode": "append"},
    {"mode": "replace-file"},
    {"mode": "replace"},
    {"mode": "replace", "allow_empty": True},
    {"mode": "merge", "key": "id"},
    {"mode": "merge", "key": "id", "order_by": "rev"},
]


@dataclass(frozen=True)
class File:
    name: str
    rows: tuple

    @property
    def text(self):
        return "id,rev,v\n" + "".join(f"{key},{rev},{value}\n" for key, rev, value in self.rows)


def random_files(rng):
    def row():
        return rng.randrange(4), rng.randrange(3), Decimal(rng.randrange(1, 99)) / rng.choice([1, 1, 1, 4, 128])

    contents = [tuple(row() for _ in range(rng.choice([0, 1, 2, 4]))) for _ in range(4)]
    return [File(rng.choice(["a.csv", "b.csv", "c.csv"]), rng.choice(contents)) for _ in range(rng.randint(3, 9))]


def expected(files, mode, key=None, order_by=None, allow_empty=False):
    table, last = [], {}
    for file in files:
        rows = [(*row, file.name) for row in file.rows]
        if mode == "replace":
            table = rows if rows or allow_empty else table
        elif last.get(file.name) == file.rows:
            continue
        elif mode == "merge":
            for row in rows:
                if not any(order_by and old[0] == row[0] and old[1] > row[1] for old in table):
                    table = [old for old in table if old[0] != row[0]] + [row]
        else:
            table = [old for old in table if mode == "append" or old[3] != file.name] + rows
        last[file.name] = file.rows
    return Counter(table)


def arrival_order(rng, files, mode):
    """Any order in the replace modes. In the others, each name's versions stay in order, which decides what is new."""
    shuffled = rng.sample(range(len(files)), len(files))
    if mode.startswith("replace"):
        return shuffled
    versions = {file.name: iter([n for n, other in enumerate(files) if other.name == file.name]) for file in files}
    return [next(versions[files[n].name]) for n in shuffled]


def check(harness, rules, seed):
    rng = random.Random(f"{rules} {seed}")
    harness.use(**rules)
    files = random_files(rng)
    coming, staged, done = arrival_order(rng, files, rules["mode"]), [], []
    while coming or staged:
        for _ in range(min(len(coming), rng.randint(0, 3))):
            order = coming.pop(0)
            staged.append(harness.stage(files[order].text, files[order].name, order=order))
        size = rng.randint(1, 4)
        batch = staged[:size] + rng.sample(done, min(len(done), rng.randint(0, 1)))
        outcomes = dict(zip((source for source, _ in batch), harness.statuses(*batch), strict=True))
        done += [file for file in staged[:size] if outcomes[file[0]].is_final]
        again = [file for file in staged[:size] if not outcomes[file[0]].is_final]
        staged[:size] = [
            harness.read(file[0]) if outcomes[file[0]] is FileStatus.READ_AGAIN else file for file in again
        ]
    rows = harness.rows("id, rev, v, _source_file") if harness.column_names() else []
    assert Counter((*row[:3], row[3].rpartition("/")[2]) for row in rows) == expected(files, **rules)
    assert sorted(harness.audit("load_id")) == sorted((source.load_id,) for source, _ in done)


@pytest.mark.parametrize("rules", RULES, ids=lambda rules: "-".join(map(str, rules.values())))
def test_any_schedule_gives_the_models_table(harness, rules):
    for seed in range(2 if harness.on_snowflake else 8):
        with harness.another_table():
            check(harness, rules, seed)
