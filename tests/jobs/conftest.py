from contextlib import ExitStack

import pytest
from tests.jobs.job_world import JobWorld, snowflake_stand_in

from snowdock.loading.snowflake.warehouse import open_connection


@pytest.fixture
def deploy(tmp_path):
    with ExitStack() as worlds:
        yield lambda config: worlds.enter_context(JobWorld(tmp_path, config))


@pytest.fixture
def job(deploy):
    """A world with one job, `j`, of these steps."""

    def with_steps(*steps, **settings):
        lines = [f"    {key}: {value}" for key, value in settings.items()]
        return deploy("\n".join(["jobs:", "  j:", *lines, "    steps:", *(f"      - {step}" for step in steps)]))

    return with_steps


@pytest.fixture(scope="session")
def snowflake_login():
    with snowflake_stand_in() as login:
        yield login


@pytest.fixture
def snowflake(snowflake_login):
    """Runs a statement on the stand-in where jobs' SQL runs. It starts with an empty table, `notes`."""
    with open_connection(snowflake_login, database="RAW", schema="LND", autocommit=True) as connection:

        def query(sql):
            return connection.cursor().execute(sql).fetchall()

        query("CREATE OR REPLACE TABLE notes (note VARCHAR)")
        yield query
