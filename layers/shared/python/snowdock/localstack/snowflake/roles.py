"""The stand-in's roles and warehouses. It remembers and shows them, and enforces nothing."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable

from snowdock.localstack.snowflake.account import ResultSet, Session

GRANTS: dict[str, set[tuple[str, str, str]]] = defaultdict(set)
WAREHOUSES: dict[str, dict[str, str]] = {}
_PRIVILEGES = r"([\w, ]+) ON (WAREHOUSE|DATABASE|SCHEMA|STAGE) (\S+)"


def _normalized(name: str) -> str:
    return name.replace('"', "").upper()


def _grant(_session: Session, verb: str, privileges: str, kind: str, name: str, role: str) -> ResultSet:
    rows = {(privilege.strip().upper(), kind.upper(), _normalized(name)) for privilege in privileges.split(",")}
    held = GRANTS[_normalized(role)]
    GRANTS[_normalized(role)] = held | rows if verb.upper() == "GRANT" else held - rows
    return ResultSet()


def _grant_role(session: Session, verb: str, name: str, role: str) -> ResultSet:
    return _grant(session, verb, "USAGE", "ROLE", name, role)


def _show_grants(_session: Session, role: str) -> ResultSet:
    return ResultSet(("privilege", "granted_on", "name"), sorted(GRANTS[_normalized(role)]))


def _set_up_warehouse(_session: Session, verb: str, name: str, settings: str) -> ResultSet:
    if verb.upper() == "ALTER" or _normalized(name) not in WAREHOUSES:
        known = WAREHOUSES.setdefault(_normalized(name), {"auto_suspend": "600", "auto_resume": "true"})
        known.update(re.findall(r"(\w+) ?= ?(\w+)", settings.lower()))
    return ResultSet()


def _show_warehouses(_session: Session) -> ResultSet:
    rows = [(name, int(known["auto_suspend"]), known["auto_resume"]) for name, known in WAREHOUSES.items()]
    return ResultSet(("name", "auto_suspend", "auto_resume"), rows)


COMMANDS: dict[str, Callable[..., ResultSet]] = {
    rf"(GRANT|REVOKE) {_PRIVILEGES} (?:TO|FROM) ROLE (\S+)": _grant,
    r"(GRANT|REVOKE) ROLE (\S+) (?:TO|FROM) ROLE (\S+)": _grant_role,
    r"SHOW GRANTS TO ROLE (\S+)": _show_grants,
    r"SELECT CURRENT_ROLE\(\) AS (\w+)": lambda session, name: ResultSet((name.upper(),), [(session.role,)]),
    r"(CREATE|ALTER) WAREHOUSE (?:IF NOT EXISTS )?(\S+)(.*)": _set_up_warehouse,
    "SHOW WAREHOUSES": _show_warehouses,
}
