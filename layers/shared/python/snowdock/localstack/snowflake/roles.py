"""The stand-in's roles and warehouses. It remembers and shows them, and enforces nothing."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable

from snowdock.localstack.snowflake.account import Reply, Session

GRANTS: dict[str, set[tuple[str, str, str]]] = defaultdict(set)
WAREHOUSES: dict[str, dict[str, str]] = {}
_PRIVILEGES = r"([\w, ]+) ON (WAREHOUSE|DATABASE|SCHEMA|STAGE) (\S+)"


def _shown(name: str) -> str:
    return name.replace('"', "").upper()


def _grant(_session: Session, verb: str, privileges: str, kind: str, name: str, role: str) -> Reply:
    rows = {(privilege.strip().upper(), kind.upper(), _shown(name)) for privilege in privileges.split(",")}
    held = GRANTS[_shown(role)]
    GRANTS[_shown(role)] = held | rows if verb.upper() == "GRANT" else held - rows
    return Reply()


def _grant_role(session: Session, verb: str, name: str, role: str) -> Reply:
    return _grant(session, verb, "USAGE", "ROLE", name, role)


def _show_grants(_session: Session, role: str) -> Reply:
    return Reply(("privilege", "granted_on", "name"), sorted(GRANTS[_shown(role)]))


def _set_up_warehouse(_session: Session, verb: str, name: str, settings: str) -> Reply:
    if verb.upper() == "ALTER" or _shown(name) not in WAREHOUSES:
        known = WAREHOUSES.setdefault(_shown(name), {"auto_suspend": "600", "auto_resume": "true"})
        known.update(re.findall(r"(\w+) ?= ?(\w+)", settings.lower()))
    return Reply()


def _show_warehouses(_session: Session) -> Reply:
    rows = [(name, int(known["auto_suspend"]), known["auto_resume"]) for name, known in WAREHOUSES.items()]
    return Reply(("name", "auto_suspend", "auto_resume"), rows)


COMMANDS: dict[str, Callable[..., Reply]] = {
    rf"(GRANT|REVOKE) {_PRIVILEGES} (?:TO|FROM) ROLE (\S+)": _grant,
    r"(GRANT|REVOKE) ROLE (\S+) (?:TO|FROM) ROLE (\S+)": _grant_role,
    r"SHOW GRANTS TO ROLE (\S+)": _show_grants,
    r"SELECT CURRENT_ROLE\(\) AS (\w+)": lambda session, name: Reply((name.upper(),), [(session.role,)]),
    r"(CREATE|ALTER) WAREHOUSE (?:IF NOT EXISTS )?(\S+)(.*)": _set_up_warehouse,
    "SHOW WAREHOUSES": _show_warehouses,
}
