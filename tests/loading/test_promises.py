"""A table remembers that its files have trailers, however they are batched."""

import duckdb
import pytest
from tests.world.world import World

import snowdock
from snowdock.api import NotLoaded
from snowdock.loading.audit import REJECTS

WHOLE, CUT, NEXT = "n,paid\n1,10.25\n2,7.50\nTRL,2,17.75\n", "n,paid\n3,1.00\n", "n,paid\n4,2.00\nTRL,1,2.00\n"


def load(tmp_path, *texts, **options):
    paths = [tmp_path / f"{abs(hash(text))}.csv" for text in texts]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    try:
        results = snowdock.load(paths, table="t", db=tmp_path / "db.duckdb", **options)
    except NotLoaded as error:
        results = error.results
    return [str(result.status) for result in results]


def loaded(tmp_path):
    with duckdb.connect(tmp_path / "db.duckdb") as db:
        return [n for (n,) in db.execute("SELECT n FROM t ORDER BY n").fetchall()]


def test_a_cut_file_is_refused_in_the_batch_that_makes_the_promise(tmp_path):
    assert load(tmp_path, WHOLE, CUT, NEXT) == ["loaded", "refused", "loaded"]
    assert loaded(tmp_path) == [1, 2, 4]


def test_a_sender_may_start_to_write_trailers(tmp_path):
    assert load(tmp_path, CUT, WHOLE) == ["loaded", "loaded"]


@pytest.mark.parametrize("texts", [(CUT, WHOLE), (WHOLE, CUT)])
def test_every_part_of_a_delivery_needs_a_trailer_if_one_has_it(tmp_path, texts):
    statuses = load(tmp_path, *texts, together=True)
    assert statuses[texts.index(CUT)] == "refused"
    assert "loaded" not in statuses


def test_one_load_with_skip_footer_0_ends_the_promise(tmp_path):
    load(tmp_path, WHOLE)
    assert load(tmp_path, CUT) == ["refused"]
    assert load(tmp_path, CUT, skip_footer=0) == ["loaded"]
    assert load(tmp_path, "n,paid\n5,3.00\n") == ["loaded"]
    assert loaded(tmp_path) == [1, 2, 3, 5]


def test_a_skipped_total_is_kept_in_the_rejects_table_but_not_counted_as_rejected(harness):
    outcome = harness.send("town,paid\nPisa,10.25\nCork,7.50\nTotal,17.75\n")
    assert (outcome.rows, outcome.rejected_rows) == (2, 0)
    assert harness.audit("line, row_text", REJECTS) == [(4, "Total,17.75")]


def test_a_sender_may_start_to_count_its_rows(tmp_path):
    assert load(tmp_path, "n,paid\n1,10.25\nEOF\n") == ["loaded"]
    assert load(tmp_path, NEXT) == ["loaded"]


@pytest.mark.parametrize("pause", [0, 10])
def test_a_feed_refuses_a_cut_file_and_slack_hears(tmp_path, pause):
    world = World(tmp_path, "feeds: {paid: {path: 'in/*.csv'}}")
    for name, text in (("1.csv", WHOLE), ("2.csv", CUT), ("3.csv", NEXT)):
        world.upload(f"in/{name}", text)
        if pause:
            world.run(minutes=pause)
    world.run(minutes=10)
    assert world.rows("paid", "n") == [1, 2, 4]
    assert ["no trailer" in event.message for event in world.told] == [True]
