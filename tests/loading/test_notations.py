"""A column gets one date order and one decimal mark, however its files are batched."""

from datetime import date
from decimal import Decimal

import duckdb
import pytest
from tests.world.world import World

import snowdock
from snowdock.errors import Refused
from snowdock.loading.model import FileStatus

LOADED, READ_AGAIN = FileStatus.LOADED, FileStatus.READ_AGAIN
MARKS = ("1.250,50", "1.250", [Decimal("1250"), Decimal("1250.5")])
DATES = ("28/02/2030", "01/03/2030", [date(2030, 2, 28), date(2030, 3, 1)])
CONTRADICTIONS = [("1.250,50", "1,250.50"), ("28/02/2030", "02/27/2030")]


def part(value):
    return f"id|v\n1|{value}\n"


def load_until_settled(harness, files):
    """Returns the statuses, and how many reads had to be repeated."""
    for repeated in range(4):
        statuses = harness.statuses(*files)
        if READ_AGAIN not in statuses:
            return statuses, repeated
        files = [harness.read(f[0]) if s is READ_AGAIN else f for f, s in zip(files, statuses, strict=True)]
    raise AssertionError("Reading again never ends")


@pytest.mark.parametrize(("delivery", "step"), [("", 1), ("monday", 1), ("monday", -1)])
@pytest.mark.parametrize(("proof", "ambiguous", "values"), [MARKS, DATES])
def test_an_ambiguous_file_is_read_as_another_of_its_batch_proves(harness, proof, ambiguous, values, step, delivery):
    files = [harness.stage(part(value), delivery=delivery) for value in (proof, ambiguous)[::step]]
    assert load_until_settled(harness, files) == ([LOADED, LOADED], 1)
    assert harness.rows("v") == [(value,) for value in values]


def test_a_stray_value_in_a_later_file_does_not_multiply_an_earlier_one(harness):
    files = [harness.stage("id,v\n1,1.459\n2,1.479\n"), harness.stage('id,v\n3,"1,5"\n')]
    assert load_until_settled(harness, files)[0] == [LOADED, FileStatus.REFUSED]
    assert [float(value) for (value,) in harness.rows("v")] == [1.459, 1.479]


def test_a_file_is_read_again_if_the_table_has_learned_since(harness):
    harness.fill(part("7"))
    ambiguous = harness.stage(part("1.250"))
    harness.fill(part("1.250,00"))
    assert load_until_settled(harness, [ambiguous]) == ([LOADED], 1)
    assert harness.rows("v") == [(7,), (1250,), (1250,)]


@pytest.mark.parametrize("values", [("1.5", "1.250", "3"), ("28/02/2030", "27/02/2030", "02/02/2030"), ("1,5", "2,5")])
def test_parts_that_agree_are_read_once(harness, values):
    assert set(harness.statuses(*(harness.stage(part(value), delivery="monday") for value in values))) == {LOADED}


@pytest.mark.parametrize(("first", "second"), CONTRADICTIONS)
def test_a_part_that_contradicts_its_delivery_is_refused(harness, first, second):
    held, refused = harness.load(*(harness.stage(part(value), delivery="monday") for value in (first, second)))
    assert (held.status, refused.status) == (FileStatus.HELD, FileStatus.REFUSED)
    assert refused.cause.startswith('column "v" has')
    assert harness.rows("v") == []


def test_separate_files_with_the_other_date_order_are_refused_in_one_batch_too(harness):
    files = [harness.stage(part(value)) for value in CONTRADICTIONS[1]]
    assert harness.statuses(*files) == [LOADED, READ_AGAIN]
    with pytest.raises(Refused, match="day first"):
        harness.read(files[1][0])


def test_a_file_that_contradicts_how_ambiguous_values_were_loaded_is_refused_until_the_mark_is_set(harness):
    harness.send(part("1.250"), "a.csv")
    outcome = harness.send(part("1.250,50"), "b.csv")
    assert (outcome.status, "decimal_mark" in outcome.fix) == (FileStatus.REFUSED, True)
    harness.send(part("1.250"), "a.csv", force=True, decimal_mark=",")
    harness.send(part("1.250,50"), "b.csv", decimal_mark=",")
    assert harness.rows("v") == [(value,) for value in MARKS[2]]


def test_a_sender_that_changes_its_mark_gets_the_same_table_in_one_batch_as_in_several(harness):
    files = [harness.stage(part(value)) for value in ("0,5", "1.250", "2.5", "3.250")]
    assert load_until_settled(harness, files)[0] == [LOADED] * 4
    assert harness.rows("v") == [(Decimal(value),) for value in ("0.5", "2.5", "3.25", "1250")]


def test_an_option_overrides_the_tables_date_order(harness):
    harness.fill(part("28/02/2030"))
    assert harness.send(part("03/01/2030"), date_order="mdy").status is LOADED
    assert harness.rows("v") == [(value,) for value in DATES[2]]


@pytest.mark.parametrize(("proof", "ambiguous", "values"), [MARKS, DATES])
def test_the_deployed_pipeline_reads_a_first_delivery_in_one_notation(tmp_path, proof, ambiguous, values):
    world = World(tmp_path, "feeds: {sales: {path: 'in/{date}/*.csv', wait_for: {trigger: 'in/{date}/_SUCCESS'}}}")
    for name, text in (("1.csv", part(ambiguous)), ("2.csv", part(proof)), ("_SUCCESS", "")):
        world.upload(f"in/2031-01-06/{name}", text)
    world.run(minutes=5)
    assert world.rows("sales", "v") == values


@pytest.mark.parametrize(("proof", "ambiguous", "values"), [MARKS, DATES])
def test_files_that_load_together_get_one_notation(tmp_path, proof, ambiguous, values):
    paths = [tmp_path / "1.csv", tmp_path / "2.csv"]
    for path, value in zip(paths, (ambiguous, proof), strict=True):
        path.write_text(part(value))
    snowdock.load(paths, db=tmp_path / "db.duckdb", table="t", together=True)
    with duckdb.connect(tmp_path / "db.duckdb") as db:
        assert db.execute("SELECT v FROM t ORDER BY v").fetchall() == [(value,) for value in values]
