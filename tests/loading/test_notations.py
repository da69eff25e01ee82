"""A column gets one date order and one decimal mark, however its files are batched."""

from datetime import date
from decimal import Decimal

import duckdb
import pytest
from tests.world.world import World

import snowdock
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
    assert harness.column_names() == []


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "setting", "value"),
    [
        (part("28/02/2030"), part("02/27/2030"), {"date_order": "mdy"}, date(2030, 2, 27)),
        (part("28.02.2030"), part("02/27/2030"), {"date_order": "mdy"}, date(2030, 2, 27)),
        (part("0,5"), part("2.5"), {"decimal_mark": "."}, Decimal("2.5")),
        ("id,v\n1,0.5\n", 'id,v\n1,"1,25"\n3,"1,250"\n', {"decimal_mark": ","}, Decimal("1.25")),
        ("id,v\n1,0.5\n", "id;v\n1;2,5\n", {"decimal_mark": ","}, Decimal("2.5")),
    ],
)
def test_a_file_with_the_other_notation_is_refused_with_the_option_that_loads_it(
    harness, first, second, setting, value, batched
):
    if batched:
        _, refused = harness.settle(harness.stage(first), harness.stage(second, max_bad_rows=5))
    else:
        _, refused = harness.send(first), harness.send(second, max_bad_rows=5)
    [(name, choice)] = setting.items()
    assert (refused.status, f"--{name.replace('_', '-')} {choice})" in refused.fix) == (FileStatus.REFUSED, True)
    assert harness.send(second, **setting).status is LOADED
    assert (value,) in harness.rows("v")
    assert harness.send(second.replace("\n1", "\n2")).status is FileStatus.REFUSED


@pytest.mark.parametrize(
    ("first", "second"), [(part("28.02.2030"), part("1/2/2030")), ("id;v\n1;0,5\n", "id,v\n2,3.125\n")]
)
def test_doubtful_values_from_another_program_are_not_read_by_the_tables_notation(harness, first, second):
    harness.fill(first)
    outcome = harness.send(second)
    assert (outcome.status, outcome.fix.startswith("Set `d")) == (FileStatus.REFUSED, True)


@pytest.mark.parametrize("options", [{}, {"columns": {"v": "number(9,2)"}}])
def test_a_typed_column_waits_for_the_proof_of_a_later_part(harness, options):
    harness.send("id;v;d\n1;7;2030-01-01\n", **options)
    texts = ("id;v;d\n2;1.250;01/03/2030\n", "id;v;d\n3;0,5;28/02/2030\n")
    outcomes = harness.settle(*(harness.stage(text, delivery="monday", **options) for text in texts))
    assert [outcome.status for outcome in outcomes] == [LOADED, LOADED]
    assert harness.rows("id, v, d")[1:] == [(2, 1250, date(2030, 3, 1)), (3, Decimal("0.5"), date(2030, 2, 28))]


@pytest.mark.parametrize(("typed", "doubtful"), [("7", "1,250"), ("2030-01-01", "01/03/2030")])
def test_a_typed_column_never_takes_doubtful_values_without_proof(harness, typed, doubtful):
    harness.fill(part(typed))
    assert harness.send(part(doubtful), max_bad_rows=1).status is FileStatus.REFUSED
    assert len(harness.rows("v")) == 1


CORRECTIONS = [
    ("1.250", "1.250,50", "2.500", 2500),
    ("0.5", "0,5", "2.500", 2500),
    ("28/02/2030", "02/27/2030", "03/01/2030", date(2030, 3, 1)),
]


@pytest.mark.parametrize(("wrong", "corrected", "doubtful", "value"), CORRECTIONS)
def test_a_correction_of_the_only_file_that_a_notation_rests_on_changes_it(harness, wrong, corrected, doubtful, value):
    harness.use(mode="replace-file")
    harness.send(part(wrong), "a.csv")
    harness.send(part(""), "empty.csv")
    assert harness.send(part(corrected), "a.csv").status is LOADED
    harness.fill(part(doubtful))
    assert (value,) in harness.rows("v")
    assert harness.send(part(wrong) + "2|" + wrong.replace("1.250", "0.5"), "a.csv").status is FileStatus.REFUSED


@pytest.mark.parametrize(("first", "odd", "doubtful", "value"), CORRECTIONS[1:])
def test_an_export_may_have_another_notation_but_the_next_must_show_its_own(harness, first, odd, doubtful, value):
    harness.use(mode="replace")
    harness.fill(part(first), part(odd))
    assert harness.send(part(doubtful)).status is FileStatus.REFUSED
    harness.fill(part(odd), part(doubtful))
    assert harness.rows("v") == [(value,)]


def test_a_stray_value_does_not_multiply_the_rest_of_an_export(harness):
    harness.use(mode="replace")
    harness.fill(part("0.5"))
    assert harness.send("id|v\n1|1.459\n2|1.479\n3|0,5\n").status is FileStatus.REFUSED


def test_a_file_that_contradicts_how_ambiguous_values_were_loaded_is_refused_until_the_mark_is_set(harness):
    harness.send(part("1.250"), "a.csv")
    outcome = harness.send(part("1.250,50"), "b.csv")
    assert (outcome.status, "decimal_mark" in outcome.fix) == (FileStatus.REFUSED, True)
    harness.send(part("1.250"), "a.csv", force=True, decimal_mark=",")
    harness.send(part("1.250,50"), "b.csv", decimal_mark=",")
    assert harness.rows("v") == [(value,) for value in MARKS[2]]


def test_one_odd_file_does_not_change_how_later_ones_are_read(harness):
    outcomes = harness.settle(*(harness.stage(part(value)) for value in ("0,5", "1.250", "2.5", "3.250")))
    assert [outcome.status for outcome in outcomes] == [LOADED, LOADED, FileStatus.REFUSED, LOADED]
    assert harness.rows("v") == [(Decimal("0.5"),), (1250,), (3250,)]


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


@pytest.mark.parametrize("files", [1, 2])
@pytest.mark.parametrize(
    ("option", "wrong", "right", "doubtful", "value"),
    [("date_order", "mdy", "dmy", "03/05/2030", date(2030, 5, 3)), ("decimal_mark", ",", ".", "1,250", 1250)],
)
def test_correcting_a_wrong_option_corrects_later_files(tmp_path, option, wrong, right, doubtful, value, files):
    *first, later = paths = [tmp_path / f"{number}.csv" for number in range(files + 1)]
    for number, path in enumerate(paths):
        path.write_text(f"id|v\n{number}|{doubtful}\n")
    for options in ({}, {option: wrong}, {option: right, "force": True}):
        for path in first:
            snowdock.load(path, db=tmp_path / "db.duckdb", table="t", **options)
    snowdock.load(later, db=tmp_path / "db.duckdb", table="t")
    with duckdb.connect(tmp_path / "db.duckdb") as db:
        assert db.execute("SELECT v FROM t").fetchall() == [(value,)] * len(paths)


@pytest.mark.parametrize(
    ("shown", "doubtful", "setting"),
    [("28/02/2030", "03/01/2030", {"date_order": "mdy"}), ("0.5", "1.250", {"decimal_mark": ","})],
)
def test_doubtful_values_are_refused_once_an_option_has_overruled_the_notation(harness, shown, doubtful, setting):
    harness.fill(part(shown))
    harness.send(part(doubtful), **setting)
    assert harness.send(part(doubtful).replace("\n1", "\n2")).status is FileStatus.REFUSED
