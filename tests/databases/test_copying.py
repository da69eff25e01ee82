from datetime import timedelta
from functools import partial

import pytest
from tests.world.faults import Once

from snowdock.errors import SnowdockError
from snowdock.jobs.action import StepFailed
from snowdock.jobs.databases.extraction import extract


@pytest.fixture
def orders(server):
    server.run("CREATE TABLE orders (id int, note text)", "INSERT INTO orders VALUES (1, 'a'), (2, 'b')")
    return server


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr("snowdock.jobs.steps.copy_table.extract", partial(extract, piece_bytes=20_000))


def staged(world):
    return list(world.account.stage.glob("*"))


def test_a_copy_replaces_the_table_and_is_audited(orders, steps, world):
    assert steps.copy() == "2 rows are in LND.ORDERS."
    orders.run("DELETE FROM orders WHERE id = 1")
    steps.copy()
    assert world.rows("orders", "id, note, _source_file, _source_row") == [(2, "b", "db://shop/orders", 1)]
    audit = world.query("SELECT feed, status, rows_loaded FROM snowdock.audit ORDER BY load_number")
    assert audit == [("job:sync", "loaded", 2), ("job:sync", "loaded", 1)]
    assert not staged(world)


def test_merge_takes_the_rows_that_where_picks(orders, steps, world):
    steps.copy(mode="merge", key="ID")
    orders.run("UPDATE orders SET note = 'it''s \\\\ 5%'", "INSERT INTO orders SELECT 3, note FROM orders WHERE id = 1")
    [(note,)] = orders.run("SELECT DISTINCT note FROM orders")
    where = "id >= :low AND note = '${note}' AND note LIKE 'it%' -- the changed ones"
    steps.copy(mode="merge", key="id", where=where, arguments={"low": 2}, variables={"note": note})
    assert world.rows("orders", "id, note") == [(1, "a"), (2, note), (3, note)]


@pytest.mark.parametrize("condition", ["", "WHERE 1 = :one"])
def test_a_percent_sign_stays_one_with_or_without_arguments(server, steps, condition):
    steps.copy(query=f"SELECT '5%' AS rate, id % 2 AS odd FROM {server.series(1)} {condition}", arguments={"one": 1})
    assert (steps.column("rate"), steps.column("odd")) == (["5%"], [1])


def test_replace_file_replaces_only_the_same_selection(orders, steps, world):
    for number in ("1", "2", "1"):
        steps.copy(mode="replace-file", where="id = ${n}", variables={"n": number})
    assert world.rows("orders") == [1, 2]


def test_a_table_that_the_job_did_not_make_is_not_replaced_by_default(orders, steps, world):
    world.query("CREATE SCHEMA lnd; CREATE TABLE lnd.orders AS SELECT 7 AS id, 'mine' AS note")
    with pytest.raises(SnowdockError, match="Set mode to replace, append or merge"):
        steps.copy()
    assert world.rows("orders") == [7]


def test_an_empty_source_empties_the_table_only_if_allowed(orders, steps, world):
    steps.copy()
    with pytest.raises(StepFailed, match="allow_empty"):
        steps.copy(where="id < 0")
    assert world.rows("orders") == [1, 2]
    steps.copy(where="id < 0", allow_empty=True)
    assert world.rows("orders") == []


def test_rows_keep_their_numbers_across_parts(server, steps, small_pieces, each_warehouse):
    steps.copy(query=f"SELECT id, repeat('x', 50) AS filler FROM {server.series(5000)};")
    assert steps.column("id") == steps.column("_source_row") == list(range(1, 5001))


def test_a_late_part_can_need_more_decimals_than_the_first(postgres, steps, small_pieces, each_warehouse):
    steps.copy(query=f"SELECT CASE id WHEN 9000 THEN 0.125 ELSE 1000 END AS v FROM {postgres.series(9000)}")
    assert sum(steps.column("v")) == 8_999_000.125


def test_a_large_cell_arrives_whole(server, steps):
    steps.copy(query="SELECT repeat('\"', 8000000) AS note")
    assert steps.column("length(note)") == [8_000_000]


def test_a_row_past_the_limit_is_refused(postgres, steps):
    with pytest.raises(StepFailed, match="a row has more than"):
        steps.copy(query="SELECT repeat('x', 65000000) AS note")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"table": "absent"}, "absent.* (does not|doesn't) exist"),
        ({"table": "orders; DROP TABLE orders", "into": "orders"}, "(does not|doesn't) exist"),
        ({"mode": "merge", "key": "number"}, 'no column "number" to merge by.*id, note'),
        ({"query": "SELECT nullif(id, 2) AS id FROM orders", "mode": "merge", "key": "id"}, "it has a NULL"),
    ],
)
def test_a_mistake_is_named_and_nothing_loads(orders, steps, settings, expected):
    with pytest.raises(StepFailed, match=expected):
        steps.copy(**settings)
    assert steps.types() == {}
    assert len(orders.run("SELECT * FROM orders")) == 2


def test_a_copy_cannot_change_its_source(server, steps):
    server.run("CREATE SEQUENCE tickets")
    ticket = "'tickets'" if server.engine == "postgres" else "tickets"
    with pytest.raises(StepFailed, match=r"(?i)read.only"):
        steps.copy(query=f"SELECT nextval({ticket}) AS id")


def test_a_query_that_never_answers_is_stopped(server, steps):
    sleep = "pg_sleep(600)::text" if server.engine == "postgres" else "sleep(600) + sleep(600)"
    steps.allow(seconds=2)
    with pytest.raises(StepFailed, match="too large or too slow"):
        steps.copy(query=f"SELECT {sleep} AS nap FROM {server.series(2)}")


def test_a_copy_too_large_loads_nothing_and_leaves_no_parts(server, steps, world, small_pieces):
    world.faults = Once("after warehouse.PUT", lambda: setattr(world, "now", world.now + timedelta(minutes=14)))
    with pytest.raises(StepFailed, match=r"Nothing was loaded. Split the copy.*for_each"):
        steps.copy(query=f"SELECT id FROM {server.series(2_000_000_000)}")
    assert staged(world)
    assert steps.types() == {}
    world.run_until(world.now + timedelta(hours=1))
    assert not staged(world)


class TestWhatAVariableMayChoose:
    def copy(self, steps, into, **settings):
        return steps.copy(query="SELECT 1 AS id", into="${into}", variables={"into": into}, **settings)

    def test_a_new_table_and_then_only_for_that_job(self, postgres, steps):
        self.copy(steps, "orders")
        self.copy(steps, "orders")
        with pytest.raises(SnowdockError, match="which this job did not make"):
            self.copy(steps, "orders", job="other")

    def test_an_existing_table_only_if_it_is_listed(self, postgres, steps, world):
        world.query("CREATE SCHEMA lnd; CREATE TABLE lnd.payroll AS SELECT 7 AS id")
        with pytest.raises(SnowdockError, match=r"add LND.PAYROLL to the step's `tables`"):
            self.copy(steps, "payroll")
        assert world.rows("payroll") == [7]
        self.copy(steps, "payroll", tables="payroll", mode="replace")
        assert world.rows("payroll") == [1]

    @pytest.mark.parametrize(
        ("into", "expected"),
        [("prices", "belongs to the feed"), ("snowdock.audit", "holds the audit"), ("a.b.c", "cannot name a table")],
    )
    def test_not_a_feeds_table_the_audit_or_an_invalid_name(self, postgres, steps, world, into, expected):
        world.deploy("feeds: {prices: {path: prices/*.csv}}")
        with pytest.raises(SnowdockError, match=expected):
            self.copy(steps, into)
