"""Under merge, the table is what loading each file once and in order gives."""

import random
from dataclasses import replace
from itertools import permutations

import pytest

from snowdock.loading.audit import AUDIT
from snowdock.loading.merge_order import bounded_sql
from snowdock.loading.model import FileStatus
from snowdock.loading.order import bounded

A, B = "id,v\n1,a\n2,a\n", "id,v\n1,b\n"


@pytest.fixture
def merged(harness):
    harness.use(mode="merge", key="id")
    return harness


def load_in_batches(harness, files, sizes):
    for size in sizes:
        batch, files = files[:size], files[size:]
        harness.load(*(harness.stage(text, name, order=order, force=force) for text, name, order, force in batch))


def dated(harness, text, day, sent):
    source, staged = harness.stage(text, f"s_{day}.csv")
    return replace(source, order=f"{day} {sent}T09:00:00+00:00 s_{day}.csv 1", dated=True, accepted=True), staged


def test_sql_bounds_an_order_as_python_does(harness):
    orders = [f"2031-{day} 2031-01-29T23:59:59+00:00 a b.csv 1" for day in ("01-01", "02-02", "02-03", "12-31")]
    orders += ["\t000000000002.000000001", "2031-09-09T00:00:00+00:00", "000100", ""]
    texts = map(harness.warehouse.sql.text, orders)
    [found] = harness.run(f"SELECT {', '.join(f'{bounded_sql(text, 4)} AS o{n}' for n, text in enumerate(texts))}")
    assert list(found) == [bounded(order, 4) for order in orders]


@pytest.mark.parametrize("together", [False, True])
def test_a_file_dated_far_ahead_counts_as_a_file_of_its_upload_day(merged, together):
    files = [
        dated(merged, "id,v\n1,misdated\n2,misdated\n", "2031-06-01", "2031-01-06"),
        dated(merged, "id,v\n1,next day\n", "2031-01-07", "2031-01-07"),
        dated(merged, "id,v\n2,day before\n", "2031-01-05", "2031-01-08"),
    ]
    for batch in [files] if together else [[file] for file in files]:
        merged.load(*batch)
    assert merged.rows("id, v") == [(1, "next day"), (2, "misdated")]


@pytest.mark.parametrize("sizes", [(1, 1, 1, 1), (4,), (2, 2), (1, 3)])
def test_forcing_an_unchanged_file_does_not_make_it_newer(merged, sizes):
    files = [(A, "a.csv", 1, False), (B, "b.csv", 2, False), (A, "a.csv", 3, False), (A, "a.csv", 4, True)]
    load_in_batches(merged, files, sizes)
    assert merged.rows("id, v") == [(1, "b"), (2, "a")]


def test_a_forced_file_replaces_its_own_rows_and_loses_to_a_late_file_that_was_sent_after_it(merged):
    merged.send(A, "a.csv", order=1)
    merged.run("UPDATE {t} SET v = 'damaged'")
    merged.send(A, "a.csv", order=3, force=True)
    merged.send(B, "b.csv", order=2)
    assert merged.rows("id, v") == [(1, "b"), (2, "a")]


@pytest.mark.parametrize("names", [("x", "x", "x"), ("a", "b", "c")])
def test_content_that_is_sent_again_after_other_content_is_the_newest(merged, names):
    files = [(text, f"{name}.csv", n, False) for n, (text, name) in enumerate(zip((A, B, A), names, strict=True))]
    for arrived in [(files[0], files[2], files[1])] if merged.on_snowflake else permutations(files):
        with merged.another_table():
            load_in_batches(merged, arrived, (1, 1, 1))
            assert merged.rows("id, v") == [(1, "a"), (2, "a")]
            merged.send(A, f"{names[2]}.csv", order=9, force=True)
            assert merged.rows("id, v") == [(1, "a"), (2, "a")]


def test_a_late_file_fills_the_columns_that_newer_files_lacked(merged):
    merged.send("id,v,w\n1,first,first\n", order=1)
    merged.send("id,v\n1,new\n2,new\n", order=3)
    merged.send("id,v,w\n3,new,\n", order=4)
    late = merged.send("id,v,w,x\n1,old,old,old\n2,old,old,old\n3,old,old,old\n", order=2)
    assert merged.rows("id, v, w, x") == [(1, "new", "old", "old"), (2, "new", "old", "old"), (3, "new", None, "old")]
    assert late.notices == late.column_changes


def test_a_notice_says_so_if_a_file_in_between_may_have_cleared_the_value(merged):
    merged.send("id,v,w\n1,mid,\n2,mid,mid\n", order=2)
    merged.send("id,v\n1,new\n", order=3)
    [notice] = merged.send("id,v,w\n1,old,old\n", order=1).notices
    assert merged.rows("id, w") == [(1, None), (2, "mid")]
    assert 'stay null or keep their value in the column "w"' in notice


def test_where_the_audit_lists_no_columns_only_a_new_column_is_filled(merged):
    merged.send("id,v,w\n1,new,\n", order=2)
    merged.run(f"UPDATE {merged.warehouse.sql.table(AUDIT)} SET decisions = '{{}}' WHERE table_name = '{merged.table}'")
    late = merged.send("id,v,w,x\n1,old,old,old\n", order=1)
    assert merged.rows("v, w, x") == [("new", None, "old")]
    assert 'in the column "w",' in late.notices[-1]


def test_with_order_by_a_late_file_fills_only_rows_that_it_came_before(merged):
    merged.use(mode="merge", key="id", order_by="rev")
    merged.send("id,rev\n1,9\n", order=1)
    merged.send("id,rev\n2,9\n", order=3)
    merged.send("id,rev,w\n1,5,late\n2,5,late\n", order=2)
    assert merged.rows("id, rev, w") == [(1, 9, None), (2, 9, "late")]


@pytest.mark.parametrize("seed", range(3))
def test_in_any_order_the_table_is_right_or_a_notice_says_why_not(merged, seed):
    for case in range(1 if merged.on_snowflake else 8):
        rng, files, expected = random.Random(f"{seed} {case}"), [], {}
        for order in range(5):
            names = ["v", *rng.sample(["w", "x"], rng.randint(0, 2) if order else 2)]
            rows = {key: [rng.choice([None, f"f{order}"]) for _ in names] for key in rng.sample(range(4), 2)}
            lines = [["id", *names], *([str(key), *(v or "" for v in row)] for key, row in rows.items())]
            files.append(("".join(",".join(line) + "\n" for line in lines), order))
            for key, row in rows.items():
                expected.setdefault(key, dict.fromkeys("vwx")).update(zip(names, row, strict=True))
        rng.shuffle(files)
        with merged.another_table():
            outcomes = []
            for batch in (files[:1], files[1:3], files[3:4], files[4:]):
                outcomes += merged.load(*(merged.stage(text, order=order, types="text") for text, order in batch))
            assert {outcome.status for outcome in outcomes} == {FileStatus.LOADED}
            doubts = " ".join(n for outcome in outcomes for n in outcome.notices if n not in outcome.column_changes)
            for name in "vwx":
                right = [(str(key), row[name]) for key, row in sorted(expected.items())]
                assert merged.rows(f"id, {name}") == right or (name != "v" and f'"{name}"' in doubts)
