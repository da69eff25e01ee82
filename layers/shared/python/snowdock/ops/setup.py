"""The SQL that prepares a Snowflake account for snowdock, with no more privilege than loading needs."""

from __future__ import annotations

from typing import NamedTuple

from snowdock.config.model import Config
from snowdock.loading.model import OWN_SCHEMA
from snowdock.loading.snowflake.sql import STAGE, SnowflakeDialect


class Grant(NamedTuple):
    privileges: tuple[str, ...]
    kind: str
    name: str

    def to(self, role: str) -> str:
        return f"GRANT {', '.join(self.privileges)} ON {self.kind} {self.name} TO ROLE {role}"


def needed_grants(config: Config) -> list[Grant]:
    sql = SnowflakeDialect(config.snowflake.database)
    tables = [name for feed in config.feeds.values() for name in (feed.table, *feed.tables) if name]
    schemas = [config.snowflake.schema_name, *(config.table_named(name).schema for name in tables), OWN_SCHEMA]
    return [
        Grant(("USAGE",), "WAREHOUSE", sql.quote(sql.fold(config.snowflake.warehouse))),
        Grant(("USAGE",), "DATABASE", sql.qualified()),
        *(Grant(("USAGE", "CREATE TABLE"), "SCHEMA", place) for place in dict.fromkeys(map(sql.qualified, schemas))),
        Grant(("READ", "WRITE"), "STAGE", sql.qualified(OWN_SCHEMA, STAGE)),
    ]


def account_name(environment: str) -> str:
    """The name of an environment's role, and of its user."""
    return f"SNOWDOCK_{environment.upper().replace('-', '_')}"


def setup_statements(config: Config, *, public_key: str | None = None, aws_role: str | None = None) -> list[str]:
    """Safe to run again. The user logs in by `public_key` (base64, as in a PEM file) or as the IAM role `aws_role`."""
    sql = SnowflakeDialect(config.snowflake.database)
    name, compute = sql.quote(account_name(config.environment)), sql.quote(sql.fold(config.snowflake.warehouse))
    grants = needed_grants(config)
    logins = (job.snowflake for job in config.jobs.values())
    job_roles = sorted({sql.fold(login.role) for login in logins if login.role and login.secret == "snowflake"})
    statements = [
        "USE ROLE SYSADMIN",
        f"CREATE WAREHOUSE IF NOT EXISTS {compute} WAREHOUSE_SIZE = XSMALL AUTO_SUSPEND = 60 AUTO_RESUME = TRUE"
        " INITIALLY_SUSPENDED = TRUE",
        f"CREATE DATABASE IF NOT EXISTS {sql.qualified()}",
        *(f"CREATE {grant.kind} IF NOT EXISTS {grant.name}" for grant in grants if grant.kind in ("SCHEMA", "STAGE")),
        "USE ROLE SECURITYADMIN",
        f"CREATE ROLE IF NOT EXISTS {name}",
        f"GRANT ROLE {name} TO ROLE SYSADMIN",
        *(grant.to(name) for grant in grants),
        # Environments can share the audit tables, and whichever loads first creates and owns them.
        *(
            f"GRANT SELECT, INSERT ON {which} TABLES IN SCHEMA {sql.qualified(OWN_SCHEMA)} TO ROLE {name}"
            for which in ("ALL", "FUTURE")
        ),
        # Without secondary roles, the loader and a job each have only their own role's privileges.
        f"CREATE USER IF NOT EXISTS {name} TYPE = SERVICE DEFAULT_ROLE = {name} DEFAULT_WAREHOUSE = {compute}"
        " DEFAULT_SECONDARY_ROLES = ()",
        *(f"GRANT ROLE {role} TO USER {name}" for role in (name, *map(sql.quote, job_roles))),
    ]
    if public_key:
        statements.append(f"ALTER USER {name} SET RSA_PUBLIC_KEY = {sql.text(public_key)}")
    if aws_role:
        statements.append(f"ALTER USER {name} SET WORKLOAD_IDENTITY = (TYPE = AWS ARN = {sql.text(aws_role)})")
    return statements
