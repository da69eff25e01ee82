import random
from datetime import date
from itertools import product

import pytest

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
