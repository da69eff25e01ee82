"""A round trip through the deployed launcher, with its own layers and grants."""

from decimal import Decimal

import pytest
from tests.databases.conftest import start  # noqa: F401
from tests.databases.servers import Postgres

from snowdock.localstack.processes import wait_for

pytestmark = pytest.mark.slow

JOBS = {
    "round-trip": {
        "steps": [
            {"copy_table": {"database": "warehouse-stock", "table": "stock"}},
            {"unload": {"query": "SELECT sku, price * 2 AS price FROM stock", "to": "stock-out/${run_id}.csv"}},
            {
                "procedure": {
                    "database": "warehouse-stock",
                    "statement": "INSERT INTO inbox VALUES ('${bucket}', 'stock-out/${run_id}.csv')",
                }
            },
        ]
    }
}


def test_rows_go_to_snowflake_and_back(stack, start):  # noqa: F811
    postgres = start(Postgres)
    postgres.run(
        "CREATE TABLE stock AS SELECT '007' AS sku, 1.25 AS price", "CREATE TABLE inbox (bucket text, key text)"
    )
    stack.put_secret("warehouse-stock", postgres.secret)
    run = {"run": stack.invoke("launcher", {"job": "round-trip"})["run"]}
    ended = wait_for(lambda: (told := stack.invoke("launcher", run))["ended_at"] and told, "the run to end")
    assert ended["error"] == ""
    [(bucket, key)] = postgres.run("SELECT * FROM inbox")
    lines = stack.aws.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read().decode().splitlines()
    sku, price = lines[1].split(",")
    assert (sku, Decimal(price)) == ('"007"', Decimal("2.5"))
