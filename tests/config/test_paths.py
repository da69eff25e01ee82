import random
from datetime import date
from itertools import product

import pytest
from tests.world.world import World

from snowdock.config.paths import Match, pattern

DAY = date(2031, 1, 2)


@pytest.mark.parametrize(
    ("text", "key", "match"),
    [
        ("a/*.csv", "a/x.CSV", Match()),
        ("a/*.csv", "A/x.csv", None),
        ("a/*.csv", "a/b/x.csv", None),
        ("a/*.csv", "a/x.csv.tmp", None),
        ("a/*", "a/", None),
        ("a/*", "a/line\nbreak", Match()),
        ("a/**/*.csv", "a/x.csv", Match()),
        ("a/**/*.csv", "a/b/c/x.csv", Match()),
        ("a[1]/(x)+?.csv", "a[1]/(x)+1.csv", Match()),
        ("a/{date}/*", "a/20310102/x", Match(DAY)),
        ("a/{date:%d.%m.%y}/*", "a/02.01.31/x", Match(DAY)),
        ("a/{date:%Y}/{date:%m}/{date:%d}/*", "a/2031/01/02/x", Match(DAY)),
        ("a/{date}/x_{date}.csv", "a/2031-01-02/x_20310103.csv", Match(DAY)),
        ("a/{table}_{date}.csv", "a/sales_eu_2031-01-02.csv", Match(DAY, "sales_eu")),
    ],
)
def test_matching(text, key, match):
    assert pattern(text).match(key) == match


def test_a_days_prefixes_are_whole_folders():
    assert pattern("a/{date:%Y/%m/%d}/x*").prefixes(DAY) == {"a/2031/01/02/"}
    assert pattern("a/*/{date}/x").prefixes(DAY) == pattern("a/x_{date}.csv").prefixes(DAY) == {"a/"}


def test_two_patterns_overlap_exactly_when_some_key_matches_both():
    rng = random.Random(1)
    keys = ["".join(letters) for length in range(1, 7) for letters in product("ab/", repeat=length)]
    texts = {"".join(rng.choices(["a", "b", "*", "?", "a/", "*/"], k=2)) + rng.choice("ab?") for _ in range(60)}
    matches = {text: {key for key in keys if pattern(text).match(key)} for text in texts if "**" not in text}
    for ours, theirs in product(matches, repeat=2):
        assert pattern(ours).overlaps(pattern(theirs)) == bool(matches[ours] & matches[theirs]), (ours, theirs)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        *(("in/*", f"in/a.csv{end}") for end in (".filepart", ".part", ".tmp", ".TMP", ".crdownload", "._COPYING_")),
        ("in/*", "in/a.csv.5f3c9a1e.partial"),
        ("in/*.xlsx", "in/~$book.xlsx"),
        ("in/*.csv", "in/._a.csv"),
        ("in/*.*", "in/.DS_Store"),
        ("in/*.done", "in/.done"),
        ("*", ".hidden"),
        ("in/{table}", "in/orders.tmp"),
        ("in/**/*.csv", "in/_temporary/0/task_1/part-0001.csv"),
        ("in/*/*.csv", "in/_Temporary/a.csv"),
        ("**/*.csv", "_temporary/a.csv"),
        ("in/**/*.csv", "in/.spark-staging-7f2c/day=1/part-0001.csv"),
        ("in/**/*", "in/.hive-staging_hive_2031-01-02/000000_0"),
        ("in/**/*.csv", "in/__magic_job-7f2c/tasks/part-0001.csv"),
        ("in/*.tmp", "in/.a.tmp"),
        ("in/_temporary/*", "in/_temporary/a.csv.part"),
        ("in/*.part.*", "in/a.part.csv.part"),
        (".in/*", ".in/.a"),
        ("in.tmp/*", "in.tmp/a.tmp"),
    ],
)
def test_a_wildcard_does_not_take_a_temporary_name(text, key):
    assert pattern(text).match(key) is None and pattern(text).ignores(key)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("in/*.tmp", "in/a.TMP"),
        ("in/*.TMP*", "in/a.tmp"),
        ("in/{date}.part", "in/2031-01-02.part"),
        ("in/.done", "in/.done"),
        ("in/**/.*", "in/a/.done"),
        ("in/~$*", "in/~$a"),
        ("in/_temporary/*.csv", "in/_temporary/a.csv"),
        ("in/**/_temporary/**/*.csv", "in/a/_temporary/0/_temporary/a.csv"),
        ("in/.spark-staging-*/*", "in/.spark-staging-1/a.csv"),
        *(("in/*", f"in/{name}") for name in ("report.part.csv", "part-0001", "a.part1", "a.tmp.csv", "counterpart")),
        *(("in/*", f"in/{name}") for name in ("_SUCCESS", "_temporary", "_temporary.csv", "~a.csv", "a~$.csv")),
        *(("in/**/*", f"in/{folder}/a.csv") for folder in (".", ".v2", "tmp", "a.tmp", "staff_temporary", "__magical")),
    ],
)
def test_a_path_that_spells_it_out_does_and_a_name_that_is_only_similar_matches(text, key):
    assert pattern(text).match(key) and not pattern(text).ignores(key)


def test_a_temporary_name_that_the_path_does_not_cover_is_not_counted_as_ignored():
    assert not any(pattern("in/*.csv").ignores(key) for key in ("in/a.csv.tmp", "out/.a.csv", "in/_temporary/"))


def test_temporary_files_neither_load_nor_complete_a_delivery(tmp_path):
    feeds = "{a: {path: a/*, wait_for: {trigger: 'a/*_DONE*'}}, b: {path: b/*, wait_for: {files: ['*stock*']}}}"
    world = World(tmp_path, f"feeds: {feeds}")
    for key in ("a/x.csv", "a/x.csv.filepart", "a/x_DONE.tmp", "b/.stock.csv.Ab12Cd"):
        world.upload(key, f"id\n{len(key)}\n")
    world.run(minutes=20)
    assert world.rows("a") == world.rows("b") == []
    world.upload("a/x_DONE")
    world.upload("b/stock.csv", "id\n1\n")
    world.run(minutes=20)
    assert (world.rows("a"), world.rows("b")) == ([len("a/x.csv")], [1])
