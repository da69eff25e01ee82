"""The SQL that prepares a Snowflake account for snowdock, with no more privilege than loading needs."""

from __future__ import annotations

from snowdock.config.model import Config
from snowdock.loading.model import OWN_SCHEMA
from snowdock.loading.snowflake_sql import STAGE, SnowflakeDialect


def account_name(environment: str) -> str:
    """The name of an environment's role, and of its user."""
    return f"SNOWDOCK_{environment.upper().replace('-', '_')}"


def setup_statements(config: Config, *, public_key: str | None = None, aws_role: str | None = None) -> list[str]:
    """Safe to run again. The user logs in by `public_key` (base64, as in a PEM file) or as the IAM role `aws_role`."""
    sql = SnowflakeDialect(config.snowflake.database)
    name, compute = sql.quote(account_name(config.environment)), sql.quote(sql.fold(config.snowflake.warehouse))
    tables = [name for feed in config.feeds.values() for name in (feed.table, *feed.tables) if name]
    schemas = [config.snowflake.schema_name, *(config.table_named(name).schema for name in tables), OWN_SCHEMA]
    places = list(dict.fromkeys(map(sql.qualified, schemas)))
    stage = sql.qualified(OWN_SCHEMA, STAGE)
    return [
        "USE ROLE SYSADMIN",
        f"CREATE WAREHOUSE IF NOT EXISTS {compute} WAREHOUSE_SIZE = XSMALL AUTO_SUSPEND = 60 AUTO_RESUME = TRUE"
        " INITIALLY_SUSPENDED = TRUE",
        f"CREATE DATABASE IF NOT EXISTS {sql.qualified()}",
        *(f"CREATE SCHEMA IF NOT EXISTS {schema}" for schema in places),
        f"CREATE STAGE IF NOT EXISTS {stage}",
        "USE ROLE SECURITYADMIN",
        f"CREATE ROLE IF NOT EXISTS {name}",
        f"GRANT ROLE {name} TO ROLE SYSADMIN",
        f"GRANT USAGE ON WAREHOUSE {compute} TO ROLE {name}",
        f"GRANT USAGE ON DATABASE {sql.qualified()} TO ROLE {name}",
        *(f"GRANT USAGE, CREATE TABLE ON SCHEMA {schema} TO ROLE {name}" for schema in places),
        f"GRANT READ, WRITE ON STAGE {stage} TO ROLE {name}",
        # Another environment may have made the audit tables, or may make them first.
        *(
            f"GRANT SELECT, INSERT ON {which} TABLES IN SCHEMA {sql.qualified(OWN_SCHEMA)} TO ROLE {name}"
            for which in ("ALL", "FUTURE")
        ),
        f"CREATE USER IF NOT EXISTS {name} TYPE = SERVICE DEFAULT_ROLE = {name} DEFAULT_WAREHOUSE = {compute}",
        f"GRANT ROLE {name} TO USER {name}",
        *([f"ALTER USER {name} SET RSA_PUBLIC_KEY = {sql.text(public_key)}"] if public_key else []),
        *([f"ALTER USER {name} SET WORKLOAD_IDENTITY = (TYPE = AWS ARN = {sql.text(aws_role)})"] if aws_role else []),
    ]
