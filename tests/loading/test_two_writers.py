"""Two sessions load one Snowflake table at the same moment."""

import copy
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from snowdock.errors import SetupFault, Transient
from snowdock.loading.model import FileStatus
from snowdock.loading.snowflake.lock import lock_table
from snowdock.loading.snowflake.warehouse import connect_snowflake

LOADED, UNCHANGED = FileStatus.LOADED, FileStatus.UNCHANGED


@pytest.fixture
def one(stand_in):
    return stand_in


@pytest.fixture
def other(stand_in):
    second = copy.copy(stand_in)
    with stand_in.connect() as second.warehouse:
        yield second


def before(harness, start, action):
    """Runs `action` just before the harness's next statement that begins with `start`."""
    execute = harness.warehouse.execute

    def interrupted(statement):
        if statement.startswith(start):
            harness.warehouse.execute = execute
            action()
        return execute(statement)

    harness.warehouse.execute = interrupted


def overlap(control, first, first_file, at, second, second_file):
    """Stops the first load before the statement `at`, until the second has ended or is waiting for a lock."""
    running = []

    def start_second():
        running.append(pool.submit(second.statuses, second_file))
        while not (running[0].done() or control.waiting_for_locks()):
            time.sleep(0.01)

    with ThreadPoolExecutor(1) as pool:
        before(first, at, start_second)
        return first.statuses(first_file) + running[0].result()


@pytest.mark.parametrize("table", ["new", "loaded before", "the user's"])
@pytest.mark.parametrize(("at", "statuses"), [("BEGIN", [UNCHANGED, LOADED]), ("COMMIT", [LOADED, UNCHANGED])])
def test_a_file_that_both_load_arrives_once(one, other, control, table, at, statuses):
    if table == "loaded before":
        one.fill("id\n")
    elif table == "the user's":
        one.run("CREATE TABLE {t} (id INT)")
    files = [writer.stage("id\n1\n", "a.csv") for writer in (one, other)]
    assert overlap(control, one, files[0], at, other, files[1]) == statuses
    assert one.rows("id") == [(1,)]


@pytest.mark.parametrize("created", ["table", "lock"])
def test_both_create_the_table_or_its_lock(one, other, control, created):
    name = one.name if created == "table" else one.warehouse.sql.table(lock_table(one.table))
    files = [writer.stage("id\n1\n", "a.csv") for writer in (one, other)]
    assert overlap(control, one, files[0], f"CREATE TABLE {name}", other, files[1]) == [UNCHANGED, LOADED]
    assert one.rows("id") == [(1,)]


def test_a_session_that_misses_the_others_commit_doubles_nothing(one, other, control):
    one.fill("id\n0\n")
    files = [writer.stage("id\n1\n", "a.csv") for writer in (one, other)]
    control.miss_next_commit(queries=12)
    assert one.statuses(files[0]) == [LOADED]
    assert len(other.warehouse.execute(f"SELECT id FROM {one.name}")) == 1
    assert other.statuses(files[1]) == [UNCHANGED]
    assert one.rows("id") == [(0,), (1,)]


def test_a_rebuild_waits_for_rows_that_are_not_yet_committed(one, other, control):
    one.fill("id,v\n1,1\n")
    files = one.stage("id,v\n2,2\n"), other.stage("id,v\n3,0.5\n")
    assert overlap(control, one, files[0], "COMMIT", other, files[1]) == [LOADED, LOADED]
    assert one.rows("id, v") == [(1, 1), (2, 2), (3, Decimal("0.5"))]


def test_a_rebuild_keeps_a_column_that_the_other_adds_meanwhile(one, other, control):
    one.fill("id,v\n1,1\n")
    files = one.stage("id,v\n2,0.5\n"), other.stage("id,v,w\n3,3,x\n")
    assert overlap(control, one, files[0], "CREATE OR REPLACE TABLE", other, files[1]) == [LOADED, LOADED]
    assert one.rows("id, v, w") == [(1, 1, None), (2, Decimal("0.5"), None), (3, 3, "x")]


def test_a_file_is_read_again_if_the_other_makes_its_column_text(one, other, control):
    one.fill("id,v\n1,1\n")
    files = one.stage("id,v\n2,1\u00a0000\n"), other.stage("id,v\n3,007\n")
    assert overlap(control, one, files[0], "BEGIN", other, files[1]) == [FileStatus.READ_AGAIN, LOADED]


def test_the_wait_for_the_lock_is_bounded_and_other_tables_do_not_wait(one, other):
    other.warehouse.execute("ALTER SESSION SET LOCK_TIMEOUT = 0")

    def meanwhile():
        with pytest.raises(Transient, match=f"Another load is still writing {one.table}"):
            other.send("id\n2\n")
        with other.another_table():
            other.fill("id\n3\n")

    before(one, "COMMIT", meanwhile)
    one.fill("id\n1\n")
    assert one.rows("id") == [(1,)]


def test_a_second_role_writes_nothing_until_it_is_granted_the_lock(one, other, login):
    def connect(role):
        folder = one.warehouse.sql.stage_folder
        return connect_snowflake(login | {"role": role}, database="RAW", warehouse="W", stage_folder=folder)

    one.run("CREATE TABLE {t} (id INT)")
    with connect("DEV") as one.warehouse, connect("PROD") as other.warehouse:
        one.fill("id\n1\n")
        file = other.stage("id\n2\n")
        with pytest.raises(SetupFault, match="another role or environment") as raised:
            other.load(file)
        assert one.rows("id") == [(1,)]
        one.run(str(raised.value).partition("run: ")[2].partition(";")[0].replace("<this role>", "PROD"))
        assert other.statuses(file) == [LOADED]
