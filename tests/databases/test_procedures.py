import pytest

from snowdock.errors import UsageError
from snowdock.jobs.action import OutcomeUnknown, StepFailed

AWKWARD = "a'); DROP TABLE calls; -- \\' %s :x ${y}"


def define(server, body=""):
    parameters, insert = "(file_key text, amount int)", "INSERT INTO calls VALUES (file_key, amount);"
    server.run(
        "CREATE TABLE calls (file_key text, amount int)",
        f"CREATE PROCEDURE shop.take{parameters} LANGUAGE plpgsql AS $$ BEGIN {insert} {body} END $$"
        if server.engine == "postgres"
        else f"CREATE PROCEDURE shop.take{parameters} BEGIN {insert} SELECT 1; {body} END",
    )


def calls(server):
    return server.run("SELECT * FROM calls")


def test_arguments_arrive_as_values_and_the_call_commits(server, steps):
    define(server)
    steps.procedure(call="shop.take", arguments=["${key}", "${n}"], variables={"key": AWKWARD, "n": "7"})
    steps.procedure(call="shop.take", arguments=["", "${n}"], variables={"n": None})
    assert calls(server) == [(AWKWARD, 7), ("", None)]


def test_postgres_takes_arguments_by_name_and_lets_a_procedure_commit(postgres, steps):
    define(postgres, "COMMIT;")
    steps.procedure(call="shop.take", arguments={"amount": 1, "file_key": "k"})
    assert calls(postgres) == [("k", 1)]


def test_mysql_has_no_names_for_arguments(mariadb, steps):
    with pytest.raises(UsageError, match="as a list"):
        steps.procedure(call="shop.take", arguments={"amount": 1})


def test_a_statement_says_how_many_rows_it_changed(server, steps):
    define(server)
    statement = "INSERT INTO calls VALUES (:key, 1), ('${key}', 2);"
    result = steps.procedure(statement=statement, arguments={"key": "${key}"}, variables={"key": AWKWARD})
    assert (result, calls(server)) == ("2 rows changed.", [(AWKWARD, 1), (AWKWARD, 2)])


def test_an_error_fails_the_step_and_undoes_the_work(server, steps):
    raises = "RAISE" if server.engine == "postgres" else "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT ="
    define(server, f"{raises} 'the period is closed';")
    with pytest.raises(StepFailed, match="the period is closed") as failure:
        steps.procedure(call="shop.take", arguments=["k", 1])
    assert not isinstance(failure.value, OutcomeUnknown)
    assert (failure.value.component, calls(server)) == ("shop.take", [])


def test_a_lost_connection_leaves_the_outcome_unknown(server, steps):
    postgres = server.engine == "postgres"
    define(server, "PERFORM pg_terminate_backend(pg_backend_pid());" if postgres else "KILL connection_id();")
    with pytest.raises(OutcomeUnknown, match="may or may not have committed"):
        steps.procedure(call="shop.take", arguments=["k", 1])


def test_a_call_is_stopped_before_the_launcher_is(server, steps):
    define(server, "PERFORM pg_sleep(600);" if server.engine == "postgres" else "LOOP DO sleep(1); END LOOP;")
    steps.allow(seconds=2)
    with pytest.raises(StepFailed, match="outlasted"):
        steps.procedure(call="shop.take", arguments=["k", 1])
    assert calls(server) == []


def test_a_transaction_that_a_statement_opens_is_committed(postgres, steps):
    define(postgres)
    steps.procedure(statement="BEGIN; INSERT INTO calls VALUES ('k', 1)")
    assert calls(postgres) == [("k", 1)]
