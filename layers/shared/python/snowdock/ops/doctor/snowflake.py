"""Checks of the Snowflake login, grants, stage and warehouse. None of them needs a running warehouse."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from snowdock.config.model import Config
from snowdock.errors import SetupFault, SnowdockError, Transient
from snowdock.loading.warehouse import Warehouse
from snowdock.ops.doctor.findings import FAILED, OK, SKIPPED, WARNING, CheckResult, Finding, run_check
from snowdock.ops.setup import needed_grants
from snowdock.runtime.services import Services

LOGIN = "Snowflake login"
CREDENTIALS = {"private_key", "password", "token", "authenticator"}
MAX_AUTO_SUSPEND_SECONDS = 60
ONLY_WHEN_DEPLOYED = "Only the deployed functions have the workload identity, so it cannot be tried from here."


class WorkloadIdentityOnly(SetupFault):
    """The secret logs in as the functions' IAM role, which the person who runs doctor does not have."""


def uses_workload_identity(login: Mapping[str, object]) -> bool:
    return str(login.get("authenticator", "")).upper() == "WORKLOAD_IDENTITY"


def check_snowflake(services: Services) -> Iterator[Finding]:
    login, secret = services.secret("snowflake"), f"{services.config.environment}/snowflake"
    if uses_workload_identity(login):
        yield Finding(LOGIN, SKIPPED, ONLY_WHEN_DEPLOYED, "Send a file, and run: snowdock status")
        return
    missing = sorted({"account", "user"} - login.keys())
    if not missing and CREDENTIALS.isdisjoint(login):
        missing = ["private_key"]
    if missing:
        fix = "Add it. `snowdock setup` prints what goes in the secret."
        yield Finding(LOGIN, FAILED, f"{secret} has no {' or '.join(missing)}.", fix)
        return
    try:
        with services.connect() as warehouse:
            role = warehouse.execute("SELECT CURRENT_ROLE() AS name")[0]["name"] or "PUBLIC"
            yield Finding(LOGIN, OK, f"Logged in, with the role {role}.")
            yield run_check("Snowflake grants", lambda: _check_grants(warehouse, services.config, role))
            yield run_check("Snowflake stage", lambda: (OK, f"It holds {len(warehouse.staged_parts()):,} parts."))
            yield run_check(
                "Snowflake warehouse", lambda: _check_warehouse(warehouse, services.config.snowflake.warehouse)
            )
    except Transient as error:
        yield Finding(LOGIN, FAILED, str(error), f"Check `account` in {secret}, and that this network may reach it.")
    except SnowdockError as error:
        yield Finding(LOGIN, FAILED, str(error), f"Correct {secret}. `snowdock setup` prints what goes in it.")


def _check_grants(warehouse: Warehouse, config: Config, role: str) -> CheckResult:
    held, missing = _privileges(warehouse, role), []
    for grant in needed_grants(config):
        on = grant.kind, _unquoted(grant.name)
        absent = tuple(wanted for wanted in grant.privileges if held.isdisjoint({(wanted, *on), ("OWNERSHIP", *on)}))
        if absent:
            missing.append(grant._replace(privileges=absent))
    if not missing:
        return OK, "The role has all that loading needs."
    listed = "; ".join(f"{' and '.join(grant.privileges)} on {_unquoted(grant.name)}" for grant in missing)
    statements = "".join(f"\n{grant.to(warehouse.sql.quote(role))};" for grant in missing)
    fix = f"Have an administrator run this or, if an object does not exist yet, all of `snowdock setup`:{statements}"
    return FAILED, f"{role} lacks {listed}.", fix


def _privileges(warehouse: Warehouse, role: str) -> set[tuple[str, str, str]]:
    """The role's own and inherited privileges, each as (privilege, kind of object, object name)."""
    held: set[tuple[str, str, str]] = set()
    roles = [f"ROLE {warehouse.sql.quote(role)}", "ROLE PUBLIC"]
    for grantee in roles:  # the list grows as it is walked
        for row in warehouse.execute(f"SHOW GRANTS TO {grantee}"):
            kind, name = row["granted_on"].replace("_", " "), row["name"]
            held.add((row["privilege"], kind, _unquoted(name)))
            # Snowflake's own database roles grant nothing on a user's objects, and not all can be inspected.
            inherits = row["privilege"] == "USAGE" and kind in ("ROLE", "DATABASE ROLE")
            if inherits and not name.startswith("SNOWFLAKE.") and f"{kind} {name}" not in roles:
                roles.append(f"{kind} {name}")
    return held


def _unquoted(name: str) -> str:
    return name.replace('"', "")


def _check_warehouse(warehouse: Warehouse, name: str) -> CheckResult:
    shown = next((row for row in warehouse.execute("SHOW WAREHOUSES") if row["name"] == name), None)
    if shown is None:
        return FAILED, f"{name} does not exist, or is not granted.", "Run the SQL that `snowdock setup` prints."
    alter = f"Have an administrator run: ALTER WAREHOUSE {warehouse.sql.quote(name)} SET"
    if str(shown["auto_resume"]).lower() != "true":
        return FAILED, f"{name} does not start by itself.", f"{alter} AUTO_RESUME = TRUE;"
    seconds = int(shown["auto_suspend"] or 0)
    if not 0 < seconds <= MAX_AUTO_SUSPEND_SECONDS:
        detail = f"Each load keeps {name} running, and billed, for {f'{seconds:,} s' if seconds else 'ever'}."
        return WARNING, detail, f"{alter} AUTO_SUSPEND = {MAX_AUTO_SUSPEND_SECONDS};"
    return OK, f"{name} starts by itself, and stops after {seconds} s."
