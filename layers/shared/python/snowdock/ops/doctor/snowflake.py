"""The Snowflake login, grants, stage and warehouse. None of these statements needs a running warehouse."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from snowdock.config.model import Config
from snowdock.errors import SetupFault, SnowdockError, Transient
from snowdock.loading.warehouse import Warehouse
from snowdock.ops.doctor.findings import FAILED, OK, SKIPPED, WARNING, Finding, Result, attempt
from snowdock.ops.setup import needed_grants
from snowdock.runtime.services import Services

LOGIN = "Snowflake login"
CREDENTIALS = {"private_key", "password", "token", "authenticator"}
THRIFTY_SECONDS = 60
ONLY_WHEN_DEPLOYED = "Only the deployed functions have the workload identity, so it cannot be tried from here."


class WorkloadIdentityOnly(SetupFault):
    """The secret logs in as the functions' IAM role, which the person who runs doctor does not have."""


def by_workload_identity(login: Mapping[str, object]) -> bool:
    return str(login.get("authenticator", "")).upper() == "WORKLOAD_IDENTITY"


def check_snowflake(services: Services) -> Iterator[Finding]:
    login, secret = services.secret("snowflake"), f"{services.config.environment}/snowflake"
    if by_workload_identity(login):
        yield Finding(LOGIN, SKIPPED, ONLY_WHEN_DEPLOYED, "Send a file, and run: snowdock status")
        return
    if lacking := sorted({"account", "user"} - login.keys()) or ([] if CREDENTIALS & login.keys() else ["private_key"]):
        fix = "Add it. `snowdock setup` prints what goes in the secret."
        yield Finding(LOGIN, FAILED, f"{secret} has no {' or '.join(lacking)}.", fix)
        return
    try:
        with services.connect() as warehouse:
            role = warehouse.execute("SELECT CURRENT_ROLE() AS name")[0]["name"] or "PUBLIC"
            yield Finding(LOGIN, OK, f"Logged in, with the role {role}.")
            yield attempt("Snowflake grants", lambda: _grants(warehouse, services.config, role))
            yield attempt("Snowflake stage", lambda: (OK, f"It holds {len(warehouse.staged_parts()):,} parts."))
            yield attempt("Snowflake warehouse", lambda: _warehouse(warehouse, services.config.snowflake.warehouse))
    except Transient as error:
        yield Finding(LOGIN, FAILED, str(error), f"Check `account` in {secret}, and that this network may reach it.")
    except SnowdockError as error:
        yield Finding(LOGIN, FAILED, str(error), f"Correct {secret}. `snowdock setup` prints what goes in it.")


def _grants(warehouse: Warehouse, config: Config, role: str) -> Result:
    held, lacking = _privileges(warehouse, role), []
    for grant in needed_grants(config):
        on = grant.kind, _unquoted(grant.name)
        absent = tuple(wanted for wanted in grant.privileges if held.isdisjoint({(wanted, *on), ("OWNERSHIP", *on)}))
        lacking += [grant._replace(privileges=absent)] if absent else []
    if not lacking:
        return OK, "The role has all that loading needs."
    listed = "; ".join(f"{' and '.join(grant.privileges)} on {_unquoted(grant.name)}" for grant in lacking)
    statements = "".join(f"\n{grant.to(warehouse.sql.quote(role))};" for grant in lacking)
    fix = f"Have an administrator run this or, if an object does not exist yet, all of `snowdock setup`:{statements}"
    return FAILED, f"{role} lacks {listed}.", fix


def _privileges(warehouse: Warehouse, role: str) -> set[tuple[str, str, str]]:
    """The role's own, and those of each role that it inherits."""
    held: set[tuple[str, str, str]] = set()
    roles = [f"ROLE {warehouse.sql.quote(role)}", "ROLE PUBLIC"]
    for grantee in roles:  # the list grows as it is walked
        for row in warehouse.execute(f"SHOW GRANTS TO {grantee}"):
            kind, name = row["granted_on"].replace("_", " "), row["name"]
            held.add((row["privilege"], kind, _unquoted(name)))
            # Snowflake's own database roles grant nothing on a user's objects, and are not all open to inspection.
            inherits = row["privilege"] == "USAGE" and kind in ("ROLE", "DATABASE ROLE")
            if inherits and not name.startswith("SNOWFLAKE.") and f"{kind} {name}" not in roles:
                roles.append(f"{kind} {name}")
    return held


def _unquoted(name: str) -> str:
    return name.replace('"', "")


def _warehouse(warehouse: Warehouse, name: str) -> Result:
    shown = next((row for row in warehouse.execute("SHOW WAREHOUSES") if row["name"] == name), None)
    if shown is None:
        return FAILED, f"{name} does not exist, or is not granted.", "Run the SQL that `snowdock setup` prints."
    alter = f"Have an administrator run: ALTER WAREHOUSE {warehouse.sql.quote(name)} SET"
    if str(shown["auto_resume"]).lower() != "true":
        return FAILED, f"{name} does not start by itself.", f"{alter} AUTO_RESUME = TRUE;"
    seconds = int(shown["auto_suspend"] or 0)
    if not 0 < seconds <= THRIFTY_SECONDS:
        detail = f"Each load keeps {name} running, and billed, for {f'{seconds:,} s' if seconds else 'ever'}."
        return WARNING, detail, f"{alter} AUTO_SUSPEND = {THRIFTY_SECONDS};"
    return OK, f"{name} starts by itself, and stops after {seconds} s."
