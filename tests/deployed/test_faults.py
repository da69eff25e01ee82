"""Every row arrives once, with no manual step, whatever fails on the way."""

import time
from collections import Counter

import pytest
from tests.deployed.support import audited, column, slack_about

from snowdock.localstack.processes import wait_for

pytestmark = pytest.mark.slow

TABLES = ("storm_a", "storm_b")
FEEDS = {name: {"path": f"{name}/*.csv"} for name in (*TABLES, "locked_out")}
FILES, ROWS_PER_FILE = 500, 3


def send(stack, numbers):
    for number in numbers:
        rows = "".join(f"{number},{row}\n" for row in range(ROWS_PER_FILE))
        stack.upload(f"{TABLES[number % 2]}/{number}.csv", f"file,line\n{rows}".encode())


def kill(stack, function):
    wait_for(lambda: stack.kill_workers(function), f"a running {function} to kill")


def test_500_files_arrive_while_workers_are_killed_and_snowflake_is_unreachable(stack):
    for start in range(0, 300, 100):
        send(stack, range(start, start + 50))
        kill(stack, "inspector")
        send(stack, range(start + 50, start + 100))
    kill(stack, "loader")

    stack.snowflake.go_offline(3600)
    send(stack, range(300, 400))
    time.sleep(35)  # longer than any function's timeout
    stack.snowflake.go_offline(0)

    send(stack, range(400, FILES))
    kill(stack, "inspector")
    kill(stack, "loader")

    for table in TABLES:
        audited(stack, table, FILES // 2, timeout=600)
    stack.settle()
    rows = Counter(tuple(row.values()) for table in TABLES for row in stack.query(f"SELECT file, line FROM {table}"))
    assert rows == {(number, row): 1 for number in range(FILES) for row in range(ROWS_PER_FILE)}
    assert Counter(row["STATUS"] for table in TABLES for row in stack.audit(table)) == {"loaded": FILES}


def test_a_refused_login_reaches_slack_and_the_file_loads_once_it_is_fixed(stack):
    stack.snowflake.refuse_logins()
    try:
        stack.upload("locked_out/a.csv", b"id,name\n1,patient\n")
        slack_about(stack, "JWT token is invalid")
    finally:
        stack.snowflake.refuse_logins(False)

    assert [row["STATUS"] for row in audited(stack, "locked_out", 1)] == ["loaded"]
    assert column(stack, "SELECT name FROM locked_out") == ["patient"]
    assert "PRIVATE KEY" not in str([stack.slack.messages, stack.logs("inspector"), stack.logs("loader")])


def test_a_sweep_of_an_idle_stack_does_not_wake_the_warehouse(stack):
    stack.settle()
    before = stack.snowflake.statements(needing_warehouse=True)
    assert stack.invoke("lookback", {}) is None
    stack.settle()
    assert stack.snowflake.statements(needing_warehouse=True) == before
