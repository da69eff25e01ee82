"""A text column takes a type when that is settled, and no change of type alters a value in silence."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial

import duckdb
import pytest
from tests.reading.support import parquet
from tests.world.world import World

import snowdock
from snowdock.columns import Kind
from snowdock.errors import Refused
from snowdock.loading.audit import AUDIT
from snowdock.loading.model import FileStatus
from snowdock.loading.staging import unstage

LOADED, READ_AGAIN, WAITING = FileStatus.LOADED, FileStatus.READ_AGAIN, FileStatus.WAITING
MARCH_1, FEBRUARY_28 = date(2030, 3, 1), date(2030, 2, 28)


def part(*cells, start=1):
    return "id,v\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells, start))


def values(harness):
    return [value for _, value in harness.rows("id, v")]


@pytest.mark.parametrize(
    ("stored", "later", "options", "expected"),
    [
        (["1/3/2030", "n/a", "", "2030-03-01"], "28/02/2030", {}, [MARCH_1, None, None, MARCH_1, FEBRUARY_28]),
        (["03/01/2030"], "02/01/2030", {"date_order": "mdy"}, [MARCH_1, date(2030, 2, 1)]),
        (["03/01/2030 12:05 AM"], "02/28/2030", {}, [datetime(2030, 3, 1, 0, 5), datetime(2030, 2, 28)]),
        (["1,250", "-3", "(2,000)"], "0.5", {}, [1250, -3, -2000, Decimal("0.5")]),
        (["1,255"], "0,5", {}, [Decimal("1.255"), Decimal("0.5")]),
        (["1,3", "1,30"], "", {"decimal_mark": ","}, [Decimal("1.3"), Decimal("1.3"), None]),
        (["(5)", "7"], "1.5", {}, [-5, 7, Decimal("1.5")]),
        (["NA", "NULL"], "5", {}, [None, None, 5]),
        (["NA"], "TRUE", {}, [None, True]),
    ],
)
def test_text_that_lacked_evidence_is_converted_when_it_comes(harness, stored, later, options, expected):
    harness.fill(part(*stored))
    assert harness.kinds()["v"] is Kind.TEXT
    [notice] = harness.send(part(later, start=9), **options).notices
    assert "earlier rows were converted" in notice
    assert values(harness) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["01/03/2030", "2030-03-02", "02/03/2030"],
        ["01/03/2030", "soon", "28/02/2030"],
        ["01/03/2030", "28.02.2030"],
        ["01/03/2030", "1.5"],
        ["1,250", "7"],
        ["1,250", "007", "0.5"],
        ["1,3", "1,30", "2,10"],
        ["NA", "FR", "5"],
        ["1,3", "3,12", "12,3"],
    ],
)
def test_a_file_that_settles_nothing_leaves_the_text_as_it_was_sent(harness, cells):
    harness.fill(*(part(cell, start=n) for n, cell in enumerate(cells)))
    assert values(harness) == cells


@pytest.mark.parametrize("chosen", [{"types": "text"}, {"columns": {"v": "text"}}])
@pytest.mark.parametrize("was_open", [False, True])
def test_text_that_the_user_chose_never_changes(harness, chosen, was_open):
    harness.fill(part("01/03/2030" if was_open else "", start=0))
    harness.send(part("02/03/2030"), **chosen)
    harness.send(part("28/02/2030", start=2), date_order="dmy")
    assert values(harness)[1:] == ["02/03/2030", "28/02/2030"]


def test_a_users_text_column_never_changes(harness):
    harness.fill("id\n0\n")
    harness.run("CREATE OR REPLACE TABLE {t} (id INT, v VARCHAR)")
    harness.fill(part("01/03/2030"))
    harness.send(part("28/02/2030", start=2), date_order="dmy")
    assert values(harness) == ["01/03/2030", "28/02/2030"]


@pytest.mark.parametrize("stored", ["checked", "30/02/2030", "02/28/2030"])
def test_the_column_stays_text_if_a_stored_value_does_not_fit(harness, stored):
    harness.fill(part("01/03/2030", "02/03/2030"))
    harness.run(f"UPDATE {{t}} SET v = '{stored}' WHERE id = 2")
    [outcome] = harness.settle(harness.stage(part("28/02/2030", start=3)))
    assert "stays text" in outcome.notices[0]
    assert harness.send(part("27/02/2030", start=4)).notices == ()
    assert values(harness) == ["01/03/2030", stored, "28/02/2030", "27/02/2030"]


@pytest.mark.parametrize("delivery", ["", "monday"])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("other", "expected"),
    [("02/03/2030", [MARCH_1, date(2030, 3, 2), FEBRUARY_28]), ("NA", [MARCH_1, None, FEBRUARY_28]), ("soon", None)],
)
def test_rows_that_were_staged_as_text_agree_with_the_conversion(harness, other, expected, step, delivery):
    harness.fill(part("01/03/2030"))
    texts = [part(other, start=2), part("28/02/2030", start=3)][::step]
    outcomes = harness.settle(*(harness.stage(text, delivery=delivery) for text in texts))
    assert [outcome.status for outcome in outcomes] == [LOADED, LOADED]
    assert values(harness) == (expected or ["01/03/2030", other, "28/02/2030"])


def test_a_delivery_whose_parts_disagree_converts_nothing(harness):
    harness.fill(part("01/03/2030"))
    harness.load(*(harness.stage(part(cell), delivery="monday") for cell in ("28/02/2030", "02/27/2030")))
    assert values(harness) == ["01/03/2030"]


def test_parts_with_other_doubts_than_the_table_has_are_not_read_for_ever(harness):
    harness.fill("id;v\n1;1.250\n")
    harness.settle(harness.stage("id;v\n2;1,250\n"), harness.stage("id;v\n3;0.5\n"))
    assert values(harness) == [Decimal("1.25"), 1250, Decimal("0.5")]


@pytest.mark.parametrize("commits", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("01/03/2030", "28/02/2030", [MARCH_1, FEBRUARY_28]), ('=""007""', '=""08""', ["007", "08"])],
)
def test_a_reader_that_has_not_heard_of_the_first_load_gives_the_same_table(harness, first, second, expected, commits):
    file = harness.stage(part(first))
    if not commits:
        unstage(harness.warehouse, [file[1]])
    harness.load(file)
    harness.learned_hints = {}
    if not commits:
        harness.settle(harness.read(file[0]))
    harness.settle(harness.stage(part(second, start=2)))
    assert values(harness) == expected


@pytest.mark.parametrize("mode", [None, "replace"])
@pytest.mark.parametrize("options", [{"date_order": "dmy"}, {"columns": {"v": "date DD/MM/YYYY"}}])
def test_loading_the_same_file_with_the_option_converts_its_column(tmp_path, options, mode):
    (path := tmp_path / "a.csv").write_text(part("01/03/2030"))
    load = partial(snowdock.load, path, db=tmp_path / "db.duckdb", table="t", mode=mode)
    assert "--date-order" in load()[0].notices[0]
    [result] = load(**options)
    assert (result.status, "converted" in result.notices[0]) == ("unchanged", True)
    assert not load(**options)[0].notices
    with duckdb.connect(tmp_path / "db.duckdb") as db:
        assert db.execute("SELECT v FROM t").fetchall() == [(MARCH_1,)]


def test_a_conversion_binds_the_column_even_if_its_load_never_commits(harness):
    harness.fill(part("01/03/2030"))
    harness.run("COMMENT ON COLUMN {t}.v IS 'Due date.'")
    source, staged = harness.stage(part("28/02/2030", start=2))
    unstage(harness.warehouse, [staged])
    assert harness.statuses((source, staged)) == [READ_AGAIN]
    assert harness.send(part("02/27/2030", start=3)).status is FileStatus.REFUSED
    assert "earlier rows were converted" in harness.send(part("02/03/2030", start=4)).notices[0]
    assert values(harness) == [MARCH_1, date(2030, 3, 2)]
    assert harness.warehouse.describe(harness.table).columns["v"].comment.startswith("Due date.")


@pytest.mark.parametrize(
    ("declared", "stored", "expected"),
    [
        ("date DD/MM/YY", ["01/03/30", "1/3/69", "NULL"], [MARCH_1, date(1969, 3, 1), None]),
        ("date", ["20300301", "1 March 2030", "2030-03-01 00:00:00"], [MARCH_1] * 3),
        ("date", ["01/03/2030", "28/02/2030"], [MARCH_1, FEBRUARY_28]),
        (
            "timestamp DD-MON-YY HH12.MI.SS.FF AM",
            ["01-MAR-30 12.05.06.250000000 PM"],
            [datetime(2030, 3, 1, 12, 5, 6, 250000)],
        ),
        (
            "timestamp_tz",
            ["2030-03-01T01:00:00+0530", "2030-03-01 01:00:00 UTC"],
            [datetime(2030, 2, 28, 19, 30, tzinfo=UTC), datetime(2030, 3, 1, 1, tzinfo=UTC)],
        ),
        ("time", ["5:30", "1:02:03 pm"], [time(5, 30), time(13, 2, 3)]),
        ("number(9,2)", ["007", "1.250,50", "2,5-"], [7, Decimal("1250.5"), Decimal("-2.5")]),
        ("number(9,3)", ["1.250"], [Decimal("1.25")]),
        ("number(9,3)", ["2.50e-2", "-1E+3", ".5"], [Decimal("0.025"), -1000, Decimal("0.5")]),
        ("float", ["1.5e+300", "-2"], [1.5e300, -2]),
        ("boolean", ["Y", "0"], [True, False]),
    ],
)
def test_declaring_a_type_converts_a_text_column(harness, declared, stored, expected):
    harness.send(part(*stored), types="text")
    assert harness.send(part("", start=9), columns={"v": declared}).status is LOADED
    found = harness.rows("id, v::VARCHAR" if declared == "timestamp_tz" else "id, v")
    read = datetime.fromisoformat if declared == "timestamp_tz" else lambda value: value
    assert [value if value is None else read(value) for _, value in found] == [*expected, None]


@pytest.mark.parametrize(
    ("declared", "stored", "why"),
    [
        ("date DD/MM/YY", ["01/03/30", "30/02/30", "soon"], "in 2 rows"),
        ("date", ["01/03/2030"], "--date-order"),
        ("date", ["2030-03-01 00:00:01"], "in 1 row"),
        ("timestamp", ["2030-03-01 24:00:00"], "in 1 row"),
        ("timestamp", ["2030-03-01 01:00:00Z"], "in 1 row"),
        ("number(9,2)", ["1,250"], "--decimal-mark"),
        ("number(9,2)", ["1.239"], "in 1 row"),
        ("number(3,2)", ["10"], "in 1 row"),
        ("float", ["9007199254740993"], "in 1 row"),
        ("variant", ["{"], "in 1 row"),
    ],
)
def test_a_declaration_that_stored_text_does_not_fit_changes_nothing_and_says_why(harness, declared, stored, why):
    harness.send(part(*stored), types="text")
    outcome = harness.send(part("", start=9), columns={"v": declared})
    assert (outcome.status, why in outcome.message, values(harness)) == (WAITING, True, stored)


def test_a_conversion_that_a_stream_forbids_waits_with_sql_that_works(stand_in):
    stand_in.fill(part("01/03/2030"))
    stand_in.run("CREATE STREAM changes ON TABLE {t}")
    file = stand_in.stage(part("28/02/2030", start=2), date_order="dmy")
    [waiting] = stand_in.load(file)
    for step in waiting.fix.partition("had: ")[2].split(";")[:-1]:
        stand_in.run(step.strip())
    assert (stand_in.statuses(file), values(stand_in)) == ([LOADED], [MARCH_1, FEBRUARY_28])


@pytest.mark.parametrize(
    ("stored", "expected"),
    [(["01/03/2030"], [MARCH_1, FEBRUARY_28]), (["01/03/2030", "1/3/2030"], ["01/03/2030", "1/3/2030", "28/02/2030"])],
)
def test_a_merge_key_is_converted_only_if_its_values_stay_apart(harness, stored, expected):
    harness.use(mode="merge", key="v")
    harness.fill(part(*stored))
    harness.settle(harness.stage(part("01/03/2030") + '9,"28/02/2030"\n'))
    assert values(harness) == expected


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("keys", [("1.1", "1.10"), ("1.0", "1"), ("1000", "1,000"), ("1,000", "1000.0"), ("7", "007")])
def test_merge_keys_that_differ_as_sent_stay_apart(harness, keys, batched):
    harness.use(mode="merge", key="v")
    texts = [part(key, start=n) for n, key in enumerate(keys)]
    if batched:
        harness.settle(*(harness.stage(text, delivery="monday") for text in texts))
    else:
        harness.fill(*texts)
    assert values(harness) == list(keys)


@pytest.mark.parametrize("batched", [False, True])
def test_whole_numbers_that_lost_their_marks_do_not_become_text(harness, batched):
    harness.fill(part("7"))
    marked, code = part("1,000,000", start=2), part("007", start=3)
    with pytest.raises(Refused, match="starts with a zero"):
        harness.settle(harness.stage(marked), harness.stage(code)) if batched else harness.fill(marked, code)
    assert values(harness) == [7, 1_000_000]


def test_decimals_that_are_declared_text_gain_no_zeros_and_a_notice_warns(harness):
    harness.fill(part("1.5", "20", "0.25"))
    [notice] = harness.send(part("x", start=4), columns={"v": "text"}).notices
    assert (values(harness), "as they were sent" in notice) == (["1.5", "20", "0.25", "x"], True)


def test_a_float_of_32_bits_takes_only_what_it_keeps(harness):
    if harness.on_snowflake:
        pytest.skip("Every float in Snowflake has 64 bits.")
    harness.fill("id\n0\n")
    harness.run("CREATE OR REPLACE TABLE {t} (id INT, v REAL)")
    harness.fill(part("0.1", "16777216"), parquet("SELECT 3 AS id, 0.3::FLOAT AS v"))
    for data in (part("16777217"), part("1e+39"), parquet("SELECT 4 AS id, 0.123456789::DOUBLE AS v")):
        with pytest.raises(Refused, match="rounded"):
            harness.stage(data)
    assert harness.rows("id, v::VARCHAR") == [(1, "0.1"), (2, "16777216.0"), (3, "0.3")]


def test_a_feed_that_starts_early_in_a_month_gets_dates(tmp_path):
    world = World(tmp_path, "feeds: {sales: {path: 'in/*.csv'}}")
    for day in (11, 12, 13, 1):
        world.upload(f"in/{day}.csv", part(f"{day}/03/2030", start=day))
        world.run(minutes=5)
    assert world.rows("sales", "v") == [date(2030, 3, day) for day in (1, 11, 12, 13)]


@pytest.mark.parametrize("reader_remembers", [False, True])
def test_text_is_not_converted_once_the_audit_has_forgotten_it(harness, reader_remembers):
    harness.send(part("1.10", "1.1", "NA"), columns={"v": "text"})
    harness.run(f"DELETE FROM {harness.warehouse.sql.table(AUDIT)}")
    harness.learned_hints = {"text:v": "NA"} if reader_remembers else {}
    harness.settle(harness.stage(part("2.5", start=4)))
    harness.settle(harness.stage(part("3.5", start=5)))
    assert values(harness) == ["1.10", "1.1", "NA", "2.5", "3.5"]


@pytest.mark.parametrize(
    ("stored", "later", "separators"),
    [
        (["1,250", "2,500"], ["0,5"], ",;"),
        (["1.250", "980"], ["2.5"], ";,"),
        (["1,3", "1,30", "2"], ["4,5"], ",;"),
        (["1,3", "2", "2,4"], ["12,3"], ",,"),
        (["1,250", "12,000"], ["3,100", "4,200", "2,05"], ",,"),
        (["1,250"], ["3,125", "4,275", "1,0500"], ",,"),
    ],
)
def test_weak_evidence_does_not_convert_stored_numbers(harness, stored, later, separators):
    for cells, separator, start in zip((stored, later), separators, (1, 5), strict=True):
        harness.fill(part(*cells, start=start).replace(',"', f'{separator}"').replace(",v", f"{separator}v"))
    assert values(harness) == stored + later


def test_a_conversion_that_nobody_asked_for_gives_way_to_a_stream(stand_in):
    stand_in.fill(part("NA"))
    stand_in.run("CREATE STREAM arrivals ON TABLE {t}")
    [outcome] = stand_in.settle(stand_in.stage(part("5", start=2)))
    assert "stays text" in outcome.notices[0]
    assert stand_in.send(part("6", start=3)).notices == ()
    assert values(stand_in) == ["NA", "5", "6"]


@pytest.mark.parametrize(
    "later",
    [lambda: parquet("SELECT 2::DOUBLE AS id, 'new' AS v"), lambda: '{"id": 2.0, "v": "new"}\n'],
)
def test_a_key_that_is_stored_as_a_float_merges_with_the_whole_number(harness, later):
    harness.use(mode="merge", key="id")
    harness.fill(parquet("SELECT 2::BIGINT AS id, 'old' AS v"), later())
    assert harness.rows("id, v") == [(2, "new")]


def test_a_key_that_may_be_a_stored_number_written_another_way_is_refused(harness):
    harness.use(mode="merge", key="v")
    harness.fill(part("2"))
    with pytest.raises(Refused, match="merge key") as refusal:
        harness.stage(part("2.0", start=2))
    assert "--column" in refusal.value.fix
    harness.send(part("2.0", start=2), columns={"v": "integer"})
    assert harness.rows("id, v") == [(2, 2)]


@pytest.mark.parametrize("far", ["9999-12-31 00:00:00", "9999-12-31", "31 Dec 9999"])
def test_a_year_that_a_column_of_nanoseconds_cannot_hold_is_a_bad_row(harness, far):
    harness.fill(part("2030-05-01 10:00:00.123456789"))
    if harness.on_snowflake:
        assert harness.send(part(far, start=2)).status is LOADED
        return
    with pytest.raises(Refused, match="1678 to 2261") as refusal:
        harness.stage(part("2030-05-02 10:00:00", far, start=2))
    assert refusal.value.line == 3


@pytest.mark.parametrize("bad", ["x,28/02/2030", "3,28/02/2030,extra"])
@pytest.mark.parametrize(
    ("good", "expected"), [("02/03/2030", ["01/03/2030", "02/03/2030"]), ("27/02/2030", [MARCH_1, date(2030, 2, 27)])]
)
def test_a_row_that_is_set_aside_is_no_evidence(harness, bad, good, expected):
    harness.fill(part("01/03/2030"))
    harness.send(f"id,v\n2,{good}\n{bad}\n", max_bad_rows=1)
    assert values(harness) == expected


def test_a_typed_column_does_not_take_doubtful_values_on_the_word_of_a_bad_row(harness):
    harness.fill(part("2030-03-01"))
    assert harness.send("id,v\n2,02/03/2030\nx,28/02/2030\n", max_bad_rows=1).status is FileStatus.REFUSED
