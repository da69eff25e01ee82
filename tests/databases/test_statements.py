import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snowdock.config.file import parse_config
from snowdock.errors import UsageError
from snowdock.jobs.databases.mysql import MySQL
from snowdock.jobs.databases.oracle import Oracle
from snowdock.jobs.databases.postgres import Postgres
from snowdock.jobs.variables import Variables

VARIABLES = Variables({"day": "it's", "table": "sales.orders", "low": "-5", "ids": ["1", "2"], "nothing": None})


@pytest.mark.parametrize(
    ("database", "written", "sent", "values"),
    [
        (Postgres, "a = :Day AND b::text LIKE 'x%'", "a = %(v0)s AND b::text LIKE 'x%%'", ["it's"]),
        (Postgres, "a = 'on ''${day}'''", "a = %(v0)s", ["on 'it's'"]),
        (Postgres, "FROM ${table} WHERE a -${low} % 2", "FROM sales.orders WHERE a - -5 %% 2", []),
        (Postgres, "a IN (${ids}) OR b = ${nothing}", "a IN (%(v0)s, %(v1)s) OR b = NULL", ["1", "2"]),
        (Postgres, "':day' /* :day */ $x$ :day $x$ E'\\' :day' a[b:c] -- :day ${day}", None, []),
        (MySQL, "'\\' :day' `:day` \":day\" # :day", None, []),
        (Oracle, "x := :day; y := q'[it's :day]' || '5%'", "x := :v0; y := q'[it's :day]' || '5%'", ["it's"]),
    ],
)
def test_values_are_bound_and_the_rest_is_left_alone(database, written, sent, values):
    bound = database.builder.bind(written, {"day": "${day}"}, VARIABLES)
    assert (bound.sql, list(bound.values.values())) == (sent or written, values)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("a = ${day}", "not a plain name or number"),
        ('SELECT "${day}"', "safe only inside"),
        ("DO $$ BEGIN PERFORM ${low}; END $$", "Pass the whole text as an argument"),
        ("a = :missing", ":missing, which is not among the step's arguments"),
    ],
)
def test_a_value_that_cannot_be_bound_is_refused(written, expected):
    with pytest.raises(UsageError, match=expected):
        Postgres.builder.bind(written, {}, VARIABLES)


@pytest.mark.parametrize(
    ("database", "name", "quoted"),
    [
        (Postgres, "Sales.Orders", '"sales"."orders"'),
        (Postgres, 'sales."Orders.""2"""', '"sales"."Orders.""2"""'),
        (Postgres, "orders; DROP TABLE x --", '"orders; DROP TABLE x --"'),
        (MySQL, "Shop.`50%`", "`Shop`.`50%%`"),
        (Oracle, "sales.orders", '"SALES"."ORDERS"'),
    ],
)
def test_names_are_quoted_in_the_case_that_the_database_would_choose(database, name, quoted):
    assert database.builder.qualified(name) == quoted


@pytest.mark.parametrize("name", ["", "a..b", 'a"b', "a.b.c.d", "a\0"])
def test_an_invalid_name_is_refused(name):
    with pytest.raises(UsageError, match="is not a name"):
        Postgres.builder.qualified(name)


@pytest.mark.parametrize("ending", ["", ";", " ;\n", "; -- done", "; /* a */ ;"])
def test_a_closing_semicolon_is_dropped(ending):
    assert Postgres.builder.lexer.without_final_semicolon(f"SELECT '; -- '{ending}") == "SELECT '; -- '"


@settings(derandomize=True, max_examples=200)
@given(st.text(), st.sampled_from([Postgres, MySQL, Oracle]))
def test_no_value_changes_the_statement(value, database):
    def sql(value):
        return database.builder.bind("a = '<${x}>' OR b = :b", {"b": "${x}"}, Variables({"x": value})).sql

    assert sql(value) == sql("plain")


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ({"copy_table": {"database": "erp"}}, "copy_table.table: give either table or query"),
        ({"copy_table": {"database": "erp", "query": "SELECT 1"}}, "into: a query needs"),
        ({"copy_table": {"database": "erp", "table": "a", "into": "a b"}}, 'into: "a b" cannot name a table'),
        ({"copy_table": {"database": "erp", "table": "a", "mode": "merge"}}, "key: mode merge needs"),
        ({"copy_table": {"database": "erp", "table": "a", "mode": "upsert"}}, "mode: 'upsert' is not one of"),
        ({"procedure": {"database": "erp", "statement": "x", "arguments": [1]}}, "arguments: a statement takes"),
        ({"unload": {"query": "SELECT 1", "to": "exports/"}}, "to: this must name one file"),
        ({"unload": {"query": "SELECT 1", "to": "s3://${date}/a.csv"}}, "to: the bucket cannot be a variable"),
    ],
)
def test_a_mistake_in_a_step_is_named_before_deploying(step, expected):
    place = {"environment": "dev", "snowflake": {"database": "RAW", "schema": "LND", "warehouse": "W"}}
    with pytest.raises(UsageError, match=expected):
        parse_config(place | {"jobs": {"sync": {"steps": [step]}}})
