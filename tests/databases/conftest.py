import os
from contextlib import ExitStack

import oracledb
import pytest
from tests.databases.fake_oracle import FakeOracle
from tests.databases.servers import MariaDB, NotInstalled, Postgres
from tests.databases.steps import Steps
from tests.jobs.job_world import JobWorld
from tests.loading.conftest import login  # noqa: F401

from snowdock.loading.snowflake.warehouse import open_connection


@pytest.fixture(scope="session")
def start():
    started = {}

    def start(kind):
        try:
            started[kind] = started.get(kind) or stack.enter_context(kind.running())
        except NotInstalled as missing:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(missing))
        started[kind].reset()
        return started[kind]

    with ExitStack() as stack:
        yield start


@pytest.fixture
def world(tmp_path):
    with JobWorld(tmp_path, "{}") as world:
        yield world


@pytest.fixture
def snowflake(world, login):  # noqa: F811
    """Runs a statement on the stand-in, where the jobs' own queries go."""
    world.secrets["snowflake"] = login
    with open_connection(login, database="RAW", schema="LND", autocommit=True) as connection:
        yield connection.execute_string


@pytest.fixture
def steps(world):
    return Steps(world)


@pytest.fixture(params=["duckdb", "stand-in"])
def each_warehouse(request, steps):
    if request.param == "stand-in":
        steps.use_snowflake(request.getfixturevalue("login"))


def known_as_shop(world, server):
    world.secrets["shop"] = server.secret
    return server


@pytest.fixture
def postgres(start, world):
    return known_as_shop(world, start(Postgres))


@pytest.fixture
def mariadb(start, world):
    return known_as_shop(world, start(MariaDB))


@pytest.fixture(params=[Postgres, MariaDB], ids=lambda kind: kind.engine)
def server(request, start, world):
    return known_as_shop(world, start(request.param))


@pytest.fixture
def oracle(monkeypatch, world):
    monkeypatch.setattr(oracledb, "connect", (fake := FakeOracle()).connect)
    address = {"engine": "oracle-ee", "host": "127.0.0.1", "dbname": "sales"}
    world.secrets["shop"] = address | {"username": "reader", "password": "tiger-lily"}
    return fake
