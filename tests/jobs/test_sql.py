import json
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot.dialects.snowflake import Snowflake
from tests.jobs.job_world import DBT

from snowdock.errors import Transient, UsageError
from snowdock.jobs.sql_variables import fill_sql
from snowdock.jobs.triggers import find_run
from snowdock.jobs.variables import Variables
from snowdock.localstack.processes import wait_for
from snowdock.localstack.snowflake.control import SnowflakeControl
from snowdock.ops.doctor.jobs import check_jobs

NOTES = "SELECT note FROM notes ORDER BY 1"


@pytest.fixture
def sql_job(job, snowflake, snowflake_login):
    def with_sql(*steps, **settings):
        world = job(*steps, **settings)
        world.secrets["snowflake"] = snowflake_login
        return world

    return with_sql


def sql(text):
    return f"sql: {json.dumps(text)}"


def statements(world):
    columns = "statement_text, status, result"
    return world.query(f"SELECT {columns} FROM snowdock.job_steps WHERE statement_number > 0 ORDER BY statement_number")


def test_a_script_is_read_at_run_time_and_each_statement_is_recorded(sql_job, snowflake):
    world = sql_job("sql: s3://landing/scripts/a.sql", variables="{target: notes, note: }")
    script = """-- it's for ${nobody}; really
        CREATE TEMPORARY TABLE scratch (note VARCHAR);
        INSERT INTO scratch VALUES ('a;b'), ('${note}');
        INSERT INTO ${target} SELECT * FROM scratch;
        SELECT note FROM notes;  -- the end
    """
    world.upload("scripts/a.sql", script.replace("\n", "\r\n").encode("utf-8-sig"))
    note = "o'clock \\'); DROP TABLE notes; -- é\n"
    assert world.run_job(note=note).status == "succeeded"
    assert snowflake(NOTES) == [("a;b",), (note,)]
    assert statements(world)[2:] == [
        ("INSERT INTO notes SELECT * FROM scratch", "succeeded", "number of rows inserted: 2"),
        ("SELECT note FROM notes", "succeeded", "number of rows returned: 2"),
    ]
    world.upload("scripts/a.sql", "DELETE FROM notes")
    world.run_job(note="")
    assert snowflake(NOTES) == []


@pytest.mark.parametrize("wrap", ["{}", "EXECUTE IMMEDIATE $$ {} $$"])
def test_a_scripting_block_is_sent_whole(sql_job, snowflake, wrap):
    block = "BEGIN INSERT INTO notes VALUES ('${job}'); INSERT INTO notes VALUES ('k'); END;"
    assert sql_job(sql(wrap.format(block))).run_job().status == "succeeded"
    assert snowflake(NOTES) == [("j",), ("k",)]


def test_a_failing_statement_is_named_and_ends_the_script_and_its_transaction(sql_job, snowflake):
    world = sql_job(sql("INSERT INTO notes VALUES ('a'); BEGIN; DELETE FROM notes; SELECT * FROM nowhere; COMMIT"))
    run = world.run_job()
    assert "NOWHERE" in run.error and "MULTISTMT" not in run.error and "JavaScript" not in run.error
    assert [status for _, status, _ in statements(world)] == ["succeeded"] * 3 + ["failed"]
    assert world.errors() == [("statement 4",)]
    assert (snowflake(NOTES), snowflake("SHOW TRANSACTIONS")) == ([("a",)], [])


def test_a_script_that_forgets_to_commit_fails(sql_job, snowflake):
    assert "left a transaction open" in sql_job(sql("BEGIN; INSERT INTO notes VALUES ('a')")).run_job().error
    assert snowflake(NOTES) == []


def test_a_script_outlasts_the_invocation_that_began_it(sql_job, snowflake):
    world = sql_job(sql("CALL SYSTEM$WAIT(1); INSERT INTO notes VALUES ('late')"))
    run = world.start()
    world.run(seconds=1)
    assert find_run(world.services(), run).status == "running"
    wait_for(lambda: snowflake(NOTES), "the script to end with no client")
    assert world.finish(run).status == "succeeded"


def test_a_timeout_cancels_the_script(sql_job, snowflake_login):
    world = sql_job("{timeout: 5s, " + sql("CALL SYSTEM$WAIT(600)") + "}")
    assert "was cancelled" in world.run_job().error
    assert any("SYSTEM$CANCEL_QUERY" in sent for sent in SnowflakeControl(snowflake_login["port"]).statements())


@pytest.mark.parametrize("after_running", [False, True])
def test_a_script_whose_request_or_reply_is_lost_runs_once(sql_job, snowflake, snowflake_login, after_running):
    world = sql_job(sql("INSERT INTO notes VALUES ('a'); INSERT INTO notes VALUES ('b')"))
    SnowflakeControl(snowflake_login["port"]).fail("^ASYNC", 603, after_running=after_running)
    assert world.run_job().status == "succeeded"
    assert snowflake(NOTES) == [("a",), ("b",)]


def test_the_job_has_its_own_role_and_schema(sql_job, snowflake):
    snowflake("CREATE SCHEMA IF NOT EXISTS marts")
    world = sql_job(sql("CREATE OR REPLACE TABLE made (n INT)"), snowflake="{role: transformer, schema: marts}")
    assert world.run_job().status == "succeeded"
    assert snowflake("SELECT COUNT(*) FROM marts.made") == [(0,)]
    world = sql_job(
        "slack: ${role}", for_each="{query: SELECT CURRENT_ROLE() AS role}", snowflake="{role: transformer}"
    )
    world.run_job()
    assert world.slack_messages == ["TRANSFORMER"]


@pytest.mark.parametrize(
    ("content", "words"),
    [(None, "is not there"), (b"", "is empty"), ("SELECT 1".encode("utf-16"), "not UTF-8"), (b" " * 2**21, "1 MB")],
    ids=["absent", "empty", "utf-16", "large"],
)
def test_a_script_that_cannot_be_used_is_explained(sql_job, content, words):
    world = sql_job("sql: scripts/a.sql")
    if content is not None:
        world.upload("scripts/a.sql", content)
    assert words in next(check_jobs(world.services())).problem
    assert words in world.run_job().error


def test_a_variable_missing_from_a_script_stops_the_steps_before_it(sql_job):
    world = sql_job("slack: first", "sql: scripts/a.sql")
    world.upload("scripts/a.sql", "SELECT '${typo}'")
    assert ("no variable typo" in world.run_job().error, world.slack_messages) == (True, [])


def test_a_control_tables_rows_are_items_and_a_bad_one_fails_alone(sql_job, snowflake):
    snowflake("CREATE OR REPLACE TABLE control (name VARCHAR, n NUMBER(10, 2), on_ BOOLEAN)")
    snowflake("INSERT INTO control VALUES ('notes', 1.5, TRUE), ('no;tes', 2, TRUE), ('notes', NULL, FALSE)")
    world = sql_job(sql("INSERT INTO ${name} SELECT '${on_} ${n}'"), for_each="{query: SELECT * FROM control}")
    assert "1 of 3 items failed.\nStep 1-sql for no;tes failed. The value of name is not" in world.run_job().error
    assert snowflake(NOTES) == [("false ",), ("true 1.50",)]


def test_resume_uses_a_failed_items_fixed_row(sql_job, snowflake):
    snowflake("CREATE OR REPLACE TABLE control (name VARCHAR, target VARCHAR)")
    snowflake("INSERT INTO control VALUES ('a', 'notes'), ('b', 'ntoes')")
    world = sql_job(sql("INSERT INTO ${target} SELECT '${name}'"), for_each="{query: SELECT * FROM control}")
    run = world.run_job()
    snowflake("UPDATE control SET target = 'notes'")
    assert (world.resume(run).status, snowflake(NOTES)) == ("succeeded", [("a",), ("b",)])


def test_a_control_table_that_is_missing_fails_the_run(sql_job):
    assert "NOWHERE" in sql_job("slack: a", for_each="{query: SELECT * FROM nowhere}").run_job().error


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("a'\\$\"\n\r;-/*{} é", max_size=12))
def test_any_value_stays_one_literal(value):
    filled = fill_sql("/* it's */ SELECT \"it's\", 'x${v}y' -- it's\n, ${all}", Variables({"v": value, "all": [value]}))
    texts = [token.text.replace(r"\x24", "$") for token in Snowflake().tokenize(filled)]
    assert texts == ["SELECT", "it's", ",", f"x{value}y", ",", value]
    assert "$" not in filled


@pytest.mark.parametrize(
    ("template", "value", "filled"),
    [
        ("FROM ${v}", "RAW.LND.T$1", "FROM RAW.LND.T$1"),
        ("5-${v}", "-1.5", "5- -1.5"),
        ("= ${v}", None, "= NULL"),
        ("IN (${v})", [], "IN (NULL)"),
        ('"${v}"', "Unit price", '"Unit price"'),
        ("'$${v}' -- ${v}", "a\nb", "'${v}' -- ${v}"),
        ("$$ SELECT '${v}' $$", "$$'", r"$$ SELECT '\x24\x24\'' $$"),
        ("EXECUTE IMMEDIATE 'DROP TABLE ${v}'", "t", "EXECUTE IMMEDIATE 'DROP TABLE t'"),
    ],
)
def test_a_value_that_is_safe_in_its_place_is_filled_in(template, value, filled):
    assert fill_sql(template, Variables({"v": value})) == filled


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("FROM ${v}", "t; DROP TABLE t"),
        ("FROM ${v}", ""),
        ("FROM ${v}", "t\n"),
        ("= ${v}", "2031-01-06"),
        ("$$ FROM ${v} $$", "t$$"),
        ('"${v}"', 'a"b'),
        (r"'\${v}'", "'"),
        ("execute immediate 'SELECT ''${v}'''", "a' OR '1"),
    ],
)
def test_a_value_that_could_become_code_is_refused(template, value):
    with pytest.raises(UsageError):
        fill_sql(template, Variables({"v": value}))


@pytest.mark.parametrize("jobs", ["{k: {steps: [{slack: renamed}]}}", "{j: {steps: [{slack: changed}]}}"])
def test_a_deploy_does_not_change_where_a_runs_sql_goes(sql_job, snowflake, jobs):
    snowflake("CREATE SCHEMA IF NOT EXISTS marts")
    snowflake("CREATE OR REPLACE TABLE marts.notes (note VARCHAR)")
    world = sql_job(DBT, sql("INSERT INTO notes VALUES ('a')"), snowflake="{role: transformer, schema: marts}")
    world.dbt.seconds = 100
    run = world.start()
    world.run(seconds=10)
    world.deploy(f"jobs: {jobs}")
    assert world.finish(run).status == "succeeded"
    assert (snowflake("SELECT * FROM marts.notes"), snowflake("SELECT * FROM lnd.notes")) == ([("a",)], [])


def test_a_script_that_timed_out_has_its_statements_recorded(sql_job, snowflake):
    world = sql_job("{timeout: 5s, " + sql("INSERT INTO notes VALUES ('a'); CALL SYSTEM$WAIT(600)") + "}")
    run = world.start()
    world.run(seconds=1)
    wait_for(lambda: snowflake(NOTES), "the first statement")
    assert "was cancelled" in world.finish(run).error
    assert statements(world)[0] == ("INSERT INTO notes VALUES ('a')", "succeeded", "number of rows inserted: 1")


def test_a_control_query_that_is_too_slow_fails_the_run(sql_job, monkeypatch):
    world = sql_job("slack: a", for_each="{query: SELECT 1}")

    def cancelled(session, query, seconds):
        world.now += timedelta(seconds=int(seconds))
        raise Transient("Snowflake error 000604: SQL execution was cancelled by the client due to a timeout.")

    monkeypatch.setattr("snowdock.jobs.snowflake_session.JobSession.stream", cancelled)
    assert "query of for_each took more than 360 s" in world.run_job().error


def test_a_control_query_is_tried_again_after_a_transient_error(sql_job, snowflake_login):
    world = sql_job("slack: ${n}", for_each="{query: SELECT 41 AS n}")
    SnowflakeControl(snowflake_login["port"]).fail("SELECT 41", 603)
    assert (world.run_job().status, world.slack_messages) == ("succeeded", ["41"])


def test_a_quoted_list_is_json_but_is_refused_where_it_would_match_nothing():
    variables = Variables({"ids": ["a", "b"], "id": "a"})
    assert fill_sql("PARSE_JSON('${ids}') IN ('${id}')", variables) == """PARSE_JSON('["a", "b"]') IN ('a')"""
    with pytest.raises(UsageError, match=r"Write IN \(\$\{ids\}\)"):
        fill_sql("DELETE FROM t WHERE id in ( '${ids}' )", variables)
