"""Each warehouse test runs on DuckDB and the stand-in, and on the account that SNOWDOCK_TEST_CONNECTION names.

That connection needs a database and a schema to create tables in, prepared by `snowdock setup`.
"""

import os
import sys
import uuid
from contextlib import contextmanager

import pytest
from tests.loading.harness import TableHarness

from snowdock.config.file import parse_config
from snowdock.loading.duckdb.warehouse import connect_duckdb
from snowdock.loading.snowflake.login import named_login
from snowdock.loading.snowflake.warehouse import connect_snowflake
from snowdock.localstack.keys import key_pem, new_key
from snowdock.localstack.processes import LOOPBACK, ProcessGroup, free_port
from snowdock.localstack.snowflake.control import SnowflakeControl
from snowdock.ops.setup import setup_statements

REAL = os.environ.get("SNOWDOCK_TEST_CONNECTION")
SNOWFLAKES = ["stand-in", *(["account"] if REAL else [])]


@pytest.fixture(scope="session")
def login():
    """A login to a stand-in that has been set up as the docs say."""
    with ProcessGroup() as processes:
        port = free_port()
        command = [sys.executable, "-m", "snowdock.localstack.snowflake.server", "--port", str(port)]
        processes.start("fakesnow", command).wait_for_port(port)
        login = {"account": "local", "user": "tester", "host": LOOPBACK, "port": port, "protocol": "http"}
        login |= {"password": "any", "login_timeout": 2}
        config = parse_config(
            {"environment": "dev", "snowflake": {"database": "RAW", "schema": "LND", "warehouse": "W"}}
        )
        with connect_snowflake(login, database="RAW", warehouse="W", stage_folder="dev") as admin:
            for statement in setup_statements(config):
                admin.execute(statement)
        yield login


@pytest.fixture
def key_login(login):
    return {name: value for name, value in login.items() if name != "password"} | {"private_key": key_pem(new_key())}


@pytest.fixture
def control(login):
    return SnowflakeControl(login["port"])


@contextmanager
def open_harness(request, kind, tmp_path):
    if kind == "duckdb":
        harness = TableHarness(lambda: connect_duckdb(tmp_path / "warehouse.duckdb"), "lnd", tmp_path)
    else:
        place = {"database": "RAW", "schema": "LND", "warehouse": "W"}
        login = named_login(REAL) if kind == "account" else request.getfixturevalue("login") | place
        where = {"database": login["database"], "warehouse": login["warehouse"], "stage_folder": f"_{uuid.uuid4().hex}"}
        harness = TableHarness(lambda: connect_snowflake(login, **where), login["schema"], tmp_path)
    with harness.warehouse:
        yield harness
    if kind == "account":
        with harness.connect() as warehouse:
            warehouse.execute(f"DROP TABLE IF EXISTS {harness.name}")
            warehouse.remove(list(warehouse.staged_parts()))


@pytest.fixture(params=["duckdb", *SNOWFLAKES])
def harness(request, tmp_path):
    with open_harness(request, request.param, tmp_path) as harness:
        yield harness


@pytest.fixture(params=SNOWFLAKES)
def snowflake_harness(request, tmp_path):
    with open_harness(request, request.param, tmp_path) as harness:
        yield harness


@pytest.fixture
def stand_in(request, tmp_path):
    """For tests that inspect the stand-in's statements, or make it fail."""
    with open_harness(request, "stand-in", tmp_path) as harness:
        yield harness


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """These modules have many cases, and each takes several times as long on the stand-in as on DuckDB."""
    many_cases = ("test_against_a_model.py", "test_dates_ahead.py", "test_duplicates.py", "test_merge_order.py")
    many_cases += ("test_changing_columns.py", "test_notations.py", "test_text_columns.py")
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if item.path.name in many_cases and parameters.get("harness") == "stand-in":
            item.add_marker(pytest.mark.slow)
