"""Random files, batched, repeated and reordered, must give the table that loading each once and in order gives."""

import gzip
import random
from collections import Counter
from dataclasses import dataclass, field, replace
from decimal import Decimal

import pytest
from tests.loading.harness import feed_order

from snowdock.loading.model import FileStatus

EACH_FILE_LOADS = [
    {"mode": "append", "duplicates": "load"},
    {"mode": "replace-file", "duplicates": "load", "allow_empty": True},
    {"mode": "replace"},
    {"mode": "replace", "allow_empty": True},
    {"mode": "merge", "key": "id"},
    {"mode": "merge", "key": "id", "order_by": "rev"},
]
CONTENT_LOADS_ONCE = [{"mode": "append"}, {"mode": "replace-file"}, {"mode": "replace-file", "allow_empty": True}]


@dataclass(frozen=True)
class File:
    name: str
    rows: tuple
    order: int | str = 0
    packed: bool = False
    withdraws: bool = False
    flags: dict = field(default_factory=dict)

    def stage(self, harness):
        if self.withdraws:
            return harness.withdrawal(self.name, order=self.order, **self.flags)
        text = "id,rev,v\n" + "".join(f"{key},{rev},{value}\n" for key, rev, value in self.rows)
        content = gzip.compress(text.encode(), mtime=self.order) if self.packed else text
        return harness.stage(content, self.name, order=self.order, **self.flags)


def random_files(rng, names=("a.csv", "b.csv", "c.csv")):
    def row():
        return rng.randrange(4), rng.randrange(3), Decimal(rng.randrange(1, 99)) / rng.choice([1, 1, 1, 4, 128])

    contents = [tuple(row() for _ in range(rng.choice([0, 1, 2, 4]))) for _ in range(4)]
    return [File(rng.choice(names), rng.choice(contents), order) for order in range(rng.randint(3, 9))]


def load_in_random_batches(harness, rng, coming):
    """Gives the load ids of the files that ended. The others wait for a person, and are in every later batch."""
    coming, staged, done, waiting = list(coming), [], [], []
    while coming or staged:
        for _ in range(min(len(coming), rng.randint(0, 4))):
            staged.append(coming.pop(0).stage(harness))
        size = rng.randint(1, 5)
        tried = waiting + staged[:size]
        statuses = harness.statuses(*tried, *rng.sample(done, min(len(done), rng.randint(0, 1))))
        waiting, again = [], []
        for file, status in zip(tried, statuses, strict=False):
            if status is FileStatus.READ_AGAIN:
                again.append(harness.read(file[0]))
            else:
                (done if status.is_final else waiting if status is FileStatus.WAITING else again).append(file)
        staged[:size] = again
    return [source.load_id for source, _ in done]


def table(harness, *, names=True):
    rows = harness.rows("id, rev, v, _source_file") if "id" in harness.column_names() else []
    return Counter((*row[:3], row[3].rpartition("/")[2]) if names else row[:3] for row in rows)


def tables(harness, *seed):
    for number in range(2 if harness.on_snowflake else 8):
        with harness.another_table():
            yield random.Random(f"{seed} {number}")


def by_rules(rules):
    return "-".join(map(str, rules.values()))


def expected(files, mode, key=None, order_by=None, allow_empty=False, duplicates=None):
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


def interleaved(rng, files, group):
    """A random order, in which the files of each group stay in their own."""
    queues = {group(file): iter([other for other in files if group(other) == group(file)]) for file in files}
    return [next(queues[group(file)]) for file in rng.sample(files, len(files))]


@pytest.mark.slow
@pytest.mark.parametrize("rules", EACH_FILE_LOADS, ids=by_rules)
def test_any_schedule_gives_the_models_table(harness, rules):
    harness.use(**rules)
    for rng in tables(harness, rules):
        files = random_files(rng)
        # Any order in the replace modes. In the others, the order of a name's versions decides what is new.
        coming = interleaved(rng, files, lambda file: file.order if "replace" in rules["mode"] else file.name)
        done = load_in_random_batches(harness, rng, coming)
        assert table(harness) == expected(files, **rules)
        assert sorted(harness.audit("load_id")) == sorted((load_id,) for load_id in done)


@dataclass(eq=False)
class Document:
    """What a sender thinks of as one file, whatever names it has had."""

    loads: list = field(default_factory=list)

    def has(self, rows=None):
        return any(file.rows and rows in (None, file.rows) for file in self.loads)


class Desk:
    """A plain model of content that loads once: it takes one file at a time, and forgets nothing."""

    def __init__(self, mode, allow_empty=False):
        self.appends, self.allow_empty, self.documents, self.last = mode == "append", allow_empty, {}, {}

    def take(self, file):
        name = file.name.lower()
        own = self.documents.setdefault(name, Document())
        same = next((other for other in self.documents.values() if other.has(file.rows)), None)
        if file.withdraws:
            del self.documents[name], self.last[name]
            return
        if name in self.last and self.last[name].rows == file.rows:
            pass
        elif self.appends:
            own.loads += [file] if own.has(file.rows) or not same else []
        elif own.has() and not (file.rows or self.allow_empty):
            return
        elif same and not own.has():
            self.documents[name] = same
        elif not own.has(file.rows):
            own.loads = [file]
        self.last[name] = file

    @property
    def loads(self):
        return [file for document in set(self.documents.values()) for file in document.loads]


def careless_files(rng, desk):
    """Files that are copied, compressed, spelt in another case and withdrawn. The desk takes each of them."""
    files = []
    for file in random_files(rng, ("a.csv", "A.csv", "b.csv", "c.csv", "d.csv")):
        last = desk.last.get(file.name.lower())
        sent = replace(file, packed=rng.random() < 0.3, flags={"any_case": True})
        own = {other.rows for other in files if other.name.lower() == file.name.lower()}
        is_copied = any(other.rows in own for other in files if other.name.lower() != file.name.lower())
        if last and not is_copied and rng.random() < 0.5:
            sent = replace(sent, name=last.name, rows=(), withdraws=True)
        desk.take(sent)
        files.append(sent)
    return files


@pytest.mark.parametrize("rules", CONTENT_LOADS_ONCE, ids=by_rules)
def test_content_loads_once_in_any_batches_and_a_forced_replay_changes_nothing(harness, rules):
    harness.use(**rules)
    for rng in tables(harness, rules):
        desk = Desk(**rules)
        load_in_random_batches(harness, rng, careless_files(rng, desk))
        assert table(harness) == Counter((*row, file.name) for file in desk.loads for row in file.rows)

        meant = Counter(row for file in desk.loads for row in file.rows)
        if rng.random() < 0.5:
            harness.run("DROP TABLE IF EXISTS {t}")
            if desk.appends:  # only each name's last version is there to replay
                meant = Counter(row for rows in {file.rows for file in desk.last.values()} for row in rows)
        bucket = rng.sample(list(desk.last.values()), len(desk.last))
        forced = [replace(file, order=50 + n, flags=file.flags | {"force": True}) for n, file in enumerate(bucket)]
        load_in_random_batches(harness, rng, forced)
        assert table(harness, names=False) == meant


def test_misdated_and_chosen_files_give_the_models_table_under_replace(harness):
    harness.use(mode="replace")
    for rng in tables(harness):
        files, counts_as = [], {}
        for sent in range(rng.randint(3, 8)):
            dated, accepted = sent + rng.choice([0, 0, -3, 3, 90]), rng.random() < 0.3
            order = feed_order(f"{sent}.csv", sent=sent, dated=dated)
            files.append(File(f"{sent}.csv", ((sent, 0, 1),), order, flags={"accepted": accepted}))
            if dated <= sent + 4 or accepted:
                counts_as[order] = (dated if dated <= sent + 4 else sent, sent)
        coming = rng.sample(files, len(files))
        candidates = [file for file in files if file.order in counts_as]
        if candidates and rng.random() < 0.5:
            at, chosen = rng.randint(0, len(coming)), rng.choice(candidates)
            candidates = [chosen, *(file for file in coming[at:] if file.order in counts_as)]
            coming.insert(at, replace(chosen, flags={"force": True, "chosen": True}))
        load_in_random_batches(harness, rng, coming)
        winners = sorted(candidates, key=lambda file: counts_as[file.order])[-1:]
        assert table(harness, names=False) == Counter(row for file in winners for row in file.rows)
