import json
import re
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import pytest

from snowdock.columns import LINEAGE, Kind
from snowdock.errors import Refused
from snowdock.loading.audit import AUDIT
from snowdock.loading.model import FileStatus, Staged
from snowdock.loading.staging import unstage

LOADED, READ_AGAIN, WAITING = FileStatus.LOADED, FileStatus.READ_AGAIN, FileStatus.WAITING


def test_columns_match_by_name_and_new_ones_are_added_with_a_notice(harness):
    harness.fill("id,colour\n1,red\n")
    plain, wider = harness.load(harness.stage("colour,id\nblue,2\n"), harness.stage("size,id\nL,3\n"))
    assert (plain.notices, wider.notices[0]) == ((), f'Column "size" was added to {harness.table}.')
    assert harness.rows("id, colour, size") == [(1, "red", None), (2, "blue", None), (3, None, "L")]


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        ("12", "0.125", [12, Decimal("0.125")]),
        ("1.5", "0.1234567890123", [Decimal("1.5"), Decimal("0.1234567890123")]),
        ("2030-05-06", "2030-05-07 08:09:10", [datetime(2030, 5, 6), datetime(2030, 5, 7, 8, 9, 10)]),
        ("7310", "0731", ["7310", "0731"]),
    ],
)
def test_a_column_widens_when_needed_and_a_notice_says_so(harness, first, second, values):
    harness.fill(f"id,v,z\n1,{first},x\n")
    [notice] = harness.send(f"id,v,z\n2,{second},x\n").notices
    assert notice.startswith(f'Column "v" of {harness.table} changed from')
    assert [v for _, v in harness.rows("id, v")] == values
    assert harness.column_names() == ["id", "v", "z", *LINEAGE]
    assert harness.send(f"id,v,z\n1,{first},x\n", "file100.csv").status is FileStatus.UNCHANGED


def test_narrower_values_change_nothing(harness):
    harness.fill("n,at\n1.25,2030-01-01 10:00:00\n")
    assert harness.send("n,at\n3,2030-01-02\n").notices == ()
    assert harness.rows("n") == [(Decimal("1.25"),), (3,)]


def test_files_of_one_batch_with_different_scales_are_not_rounded(harness):
    values = ["1", "2.5", "3.123456789", "123456789012345678901234"]
    assert harness.statuses(*(harness.stage(f"v\n{value}\n") for value in values)) == [LOADED] * 4
    assert harness.rows("v") == [(Decimal(value),) for value in values]


@pytest.mark.parametrize(("value", "kind"), [("2030-03-04", Kind.DATE), ("word", Kind.TEXT), ("1.5", Kind.NUMBER)])
def test_an_empty_column_takes_its_type_from_its_first_value(harness, value, kind):
    harness.fill("id,v\n1,\n")
    assert harness.kinds()["v"] is Kind.UNTYPED
    assert harness.send(f"id,v\n2,{value}\n").notices == ()
    assert harness.kinds()["v"] is kind


def test_the_column_comments_that_identify_existing_tables_never_change(harness):
    """Users' tables carry this text. If it changed, snowdock would no longer recognise them as its own."""
    harness.fill("id,v\n1,\n")
    columns = harness.warehouse.describe(harness.table).columns
    assert re.fullmatch(
        r"Made by snowdock, which knows the table by this comment\. Table id: [0-9a-f]{32}", columns["_load_id"].comment
    )
    assert columns["v"].comment == "snowdock has seen no value here yet, and will give this column a type."


def test_a_change_is_announced_even_if_the_load_that_made_it_failed(harness):
    harness.fill("id\n1\n")
    source, staged = harness.stage("id,extra\n2,x\n")
    unstage(harness.warehouse, [staged])
    assert harness.statuses((source, staged)) == [READ_AGAIN]
    assert "extra" in harness.load(harness.read(source))[0].notices[0]


def test_a_file_read_before_its_column_became_text_is_read_again_and_keeps_its_exact_text(harness):
    words, numbers = harness.stage("id,v\n1,tbc\n"), harness.stage("id,v\n2,2.50\n3,2.5\n")
    assert harness.statuses(words, numbers) == [LOADED, READ_AGAIN]
    harness.load(harness.read(numbers[0]))
    assert harness.rows("v") == [("2.5",), ("2.50",), ("tbc",)]


@pytest.mark.parametrize(
    ("text", "options"),
    [("id,amount\n2,1O.00\n", {}), ("town,river\nYork,Ouse\n", {}), ("id,amount,x\n2,1,y\n", {"schema": "frozen"})],
)
def test_a_file_in_a_tables_first_batch_is_still_checked_against_the_files_before_it(harness, text, options):
    good, bad = harness.stage("id,amount\n1,9.99\n"), harness.stage(text, **options)
    assert harness.statuses(good, bad) == [LOADED, READ_AGAIN]
    with pytest.raises(Refused):
        harness.read(bad[0])
    assert harness.kinds() == {"id": Kind.NUMBER, "amount": Kind.NUMBER}


def test_the_date_order_is_remembered_in_the_audit(harness):
    harness.fill("id,due\n1,28/02/2030\n")
    harness.learned_hints = {}
    harness.load()
    harness.fill("id,due\n2,01/03/2030\n")
    assert harness.rows("due") == [(date(2030, 2, 28),), (date(2030, 3, 1),)]


def test_declaring_a_type_changes_the_column_on_purpose(harness):
    harness.fill("id,v\n1,25\n")
    assert harness.send("id,v\n2,none\n", columns={"v": "text"}).status is LOADED
    assert harness.rows("v") == [("25",), ("none",)]


@pytest.mark.parametrize(
    ("held", "held_as", "declared", "value"),
    [
        ("1.239", "text", "number(9,2)", "1"),
        ("soon", "text", "number(9,2)", "1"),
        ("03/04/2030", "text", "date", "2030-01-01"),
        ("2030-01-01 09:30:00", "timestamp", "date", "2030-01-01"),
        ("true", "boolean", "date", "2030-01-01"),
        ("9" * 38, "number(38,0)", "number(12,2)", "1.25"),
    ],
)
def test_a_change_that_would_lose_values_waits_while_other_files_load(harness, held, held_as, declared, value):
    harness.send(f"id,v\n1,{held}\n", columns={"v": held_as})
    before = harness.rows("id, v")
    assert harness.statuses(harness.stage(f"id,v\n2,{value}\n", columns={"v": declared}), harness.stage("id\n3\n")) == [
        WAITING,
        LOADED,
    ]
    assert harness.rows("id, v") == [*before, (3, None)]


def test_a_users_table_is_filled_by_loose_names_and_never_altered(harness):
    harness.fill("id\n1\n")
    harness.run("DROP TABLE {t}")
    harness.run(
        "CREATE TABLE {t} (OrderNo INT, NET_PRICE DECIMAL(9,2), origin VARCHAR DEFAULT 'shop', _source_row INT)"
    )
    assert harness.send("order_no,NetPrice\n5,1.50\n").status is LOADED
    assert harness.rows("orderno, net_price, origin, _source_row") == [(5, Decimal("1.5"), "shop", 1)]
    for text in ("order_no,net_price\n6,1.505\n", "order_no,coupon\n6,x\n"):
        with pytest.raises(Refused):
            harness.stage(text)
    assert harness.column_names() == ["orderno", "net_price", "origin", "_source_row"]


@pytest.mark.parametrize("rules", [{"mode": "replace-file"}, {"mode": "merge", "key": "order_no"}])
def test_a_mode_that_needs_lineage_gives_the_alter_and_loads_once_it_is_run(harness, rules):
    harness.fill("id\n1\n")
    harness.run("DROP TABLE {t}")
    harness.run("CREATE TABLE {t} (OrderNo INT, v VARCHAR)")
    harness.use(**rules)
    source, staged = harness.stage("order_no,v\n1,a\n", "a.csv")
    [outcome] = harness.load((source, staged))
    assert outcome.status is WAITING
    harness.run(outcome.fix.removeprefix("Run: ").removesuffix(";"))
    assert harness.statuses((source, staged)) == [LOADED]
    harness.send("order_no,v\n1,b\n", "a.csv")
    assert harness.rows("orderno, v") == [(1, "b")]


def test_files_do_not_load_again_after_the_user_replaces_the_table_with_a_copy(harness):
    harness.send("id\n1\n", "a.csv")
    harness.run("CREATE OR REPLACE TABLE {t} AS SELECT * FROM {t}")
    assert harness.table_schema().user_made
    assert harness.send("id\n1\n", "a.csv").status is FileStatus.UNCHANGED


def test_files_that_the_warehouse_rejects_do_not_stop_the_others(harness):
    harness.fill("id\n1\n")
    harness.run("DROP TABLE {t}")
    harness.run("CREATE TABLE {t} (id INT, v VARCHAR DEFAULT 'x' NOT NULL)")
    files = [
        harness.stage(f"id,v\n{n},{'' if n in (2, 5) else 'a'}\n", delivery="d" if n > 4 else "") for n in range(7)
    ]
    assert harness.statuses(*files) == [
        LOADED,
        LOADED,
        FileStatus.REFUSED,
        LOADED,
        LOADED,
        FileStatus.REFUSED,
        FileStatus.HELD,
    ]
    assert harness.rows("id") == [(0,), (1,), (3,), (4,)]
    assert harness.statuses(*files[5:]) == [FileStatus.REFUSED, FileStatus.HELD]


def test_a_users_bigint_takes_nineteen_digits(harness):
    harness.fill("id\n1\n")
    harness.run("CREATE OR REPLACE TABLE {t} (id BIGINT)")
    harness.fill("id\n1900000000000000001\n")
    assert harness.rows("id") == [(1900000000000000001,)]


def test_many_new_columns_make_few_notices(harness):
    harness.fill("id\n1\n")
    notices = harness.send(f"id,{','.join(f'c{n}' for n in range(30))}\n2{',5' * 30}\n").notices
    assert (len(notices), notices[-1].split()[0]) == (11, "20")


@pytest.mark.parametrize("made_by_user", [False, True])
def test_a_missing_column_is_reported_once(harness, made_by_user):
    if made_by_user:
        make_table(harness, "id INT, qty INT, never_sent INT")
    texts = ["id,qty\n1,1\n", "id\n2\n", "id\n3\n", "id,qty\n4,4\n", "id\n5\n"]
    outcomes = harness.load(*map(harness.stage, texts[:2])) + [harness.send(text) for text in texts[2:]]
    warning = 'The file lacks the column "qty", which earlier files had. This is reported only once.'
    assert [outcome.notices for outcome in outcomes] == [(), (warning,), (), (), ()]
    assert outcomes[1].column_changes == (warning,)


def test_a_likely_rename_names_both_columns_and_a_file_without_rows_is_no_sign_of_one(harness):
    harness.fill("id,qty\n1,1\n")
    assert harness.send("id\n").notices == ()
    _, warning = harness.send("id,quantity\n2,2\n").notices
    assert re.search('lacks the column "qty".*"quantity".*rename', warning)


def test_a_table_whose_state_lists_no_sent_columns_warns_once(harness):
    harness.fill("id,qty\n1,1\n")
    [(state,)] = harness.audit("table_state")
    old = json.dumps({k: v for k, v in json.loads(state).items() if k not in ("sent_columns", "reported_missing")})
    audit = harness.warehouse.sql.table(AUDIT)
    harness.run(f"UPDATE {audit} SET table_state = '{old}' WHERE table_name = '{harness.table}'")
    assert [len(harness.send(f"id\n{n}\n").notices) for n in (2, 3)] == [1, 0]


def make_table(harness, columns):
    harness.fill("id\n0\n")  # DuckDB has no schema until then
    harness.run(f"CREATE OR REPLACE TABLE {{t}} ({columns})")


@pytest.mark.parametrize(
    ("columns", "rules"),
    [
        ("id INT", {}),
        ("id INT", {"mode": "replace"}),
        ("id INT, _source_file VARCHAR", {"mode": "replace-file"}),
        ("id INT, _load_id VARCHAR", {"mode": "merge", "key": "id"}),
    ],
)
def test_an_unchanged_file_says_what_to_run_if_the_user_made_the_table_again(harness, columns, rules):
    make_table(harness, columns)
    harness.use(**rules)
    harness.send("id\n1\n", "a.csv")
    assert harness.send("id\n1\n", "a.csv").notices == ()
    harness.run("DROP TABLE {t}")
    harness.run(f"CREATE TABLE {{t}} ({columns})")
    outcome = harness.send("id\n1\n", "a.csv")
    assert (outcome.status, harness.rows("id")) == (FileStatus.UNCHANGED, [])
    assert "snowdock replay --force" in outcome.notices[0]
    if rules:
        harness.send("id\n1\n", "a.csv", force=True)
        assert harness.rows("id") == [(1,)]


def withdrawal(harness, name):
    return replace(harness.source("", name), withdraws=True), Staged((), ())


@pytest.mark.parametrize("mode", [None, "append", "replace-file", "replace"])
def test_a_withdrawal_neither_creates_nor_changes_columns(harness, mode):
    harness.use(mode=mode, allow_empty=mode == "replace")
    [outcome] = harness.load(withdrawal(harness, "a.csv"))
    assert (outcome.status.is_final, outcome.status.is_bad, harness.column_names()) == (True, False, [])
    harness.send("id\n1\n", "b.csv")
    [outcome] = harness.load(withdrawal(harness, "b.csv"))
    assert (outcome.status, outcome.notices, harness.column_names()) == (LOADED, (), ["id", *LINEAGE])


def test_a_withdrawal_from_a_users_table_needs_the_source_file(harness):
    make_table(harness, "id INT, _load_id VARCHAR")
    harness.use(mode="append")
    harness.send("id\n1\n", "a.csv")
    [outcome] = harness.load(withdrawal(harness, "a.csv"))
    assert (outcome.status, "_source_file" in outcome.cause) == (WAITING, True)


def test_an_unchanged_file_that_never_had_rows_has_lost_none(harness):
    make_table(harness, "id INT, _source_file VARCHAR")
    harness.send("id\n", "a.csv")
    outcome = harness.send("id\n", "a.csv")
    assert (outcome.status, outcome.notices) == (FileStatus.UNCHANGED, ())
