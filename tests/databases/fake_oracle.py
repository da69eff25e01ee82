"""python-oracledb as its documentation describes it, traps included. It knows only the SQL that snowdock sends."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace

import oracledb


def error(kind, code, message):
    about = {"full_code": code, "is_session_dead": code == "DPY-4011"}
    return kind(SimpleNamespace(**about, message=f"{code}: {message}\nHelp: https://docs.oracle.com/error-help/db/"))


def column(name, kind, precision=None, scale=None, is_json=False):
    kind = getattr(oracledb, f"DB_TYPE_{kind}")
    return SimpleNamespace(name=name, type_code=kind, precision=precision, scale=scale, is_json=is_json)


@dataclass
class Moment:
    """Oracle's dates go further than Python's."""

    at: datetime
    nanoseconds: int = 0
    before_christ: bool = False


@dataclass
class FakeOracle:
    tables: dict = field(default_factory=dict)
    """For each SELECT, its columns and rows."""
    logins: list = field(default_factory=list)
    received: list = field(default_factory=list)
    committed: list = field(default_factory=list)
    faults: dict = field(default_factory=dict)
    """The error to raise, once, at "connect", "execute", "fetch" or "commit"."""

    def connect(self, **login):
        oracledb.ConnectParams(**login)  # the real driver checks the names and types
        self.logins.append(login)
        self.fail("connect")
        return Connection(self)

    def fail(self, point):
        if point in self.faults:
            raise self.faults.pop(point)


class Connection:
    call_timeout = 0

    def __init__(self, server):
        self.server, self.pending, self.point = server, [], ","

    def cursor(self):
        return Cursor(self)

    def commit(self):
        self.server.committed += self.pending
        self.pending = []
        self.server.fail("commit")

    def close(self):
        self.pending = []


class Cursor:
    arraysize, rowcount = 100, 0

    def __init__(self, connection):
        self.connection, self.server = connection, connection.server

    def execute(self, sql, values, *, fetch_lobs=True):
        assert self.connection.call_timeout > 0
        if set(re.findall(r":(\w+)", re.sub(r"'[^']*'|\"[^\"]*\"", "", sql))) != set(values):
            raise error(oracledb.DatabaseError, "DPY-4008", "the bind names and values differ")
        if sql.endswith(";") != sql.upper().startswith(("BEGIN", "DECLARE")):
            raise error(oracledb.DatabaseError, "ORA-00933", "SQL command not properly ended")
        if sql.startswith(("ALTER SESSION", "SET TRANSACTION")):
            self.connection.point = "." if "NLS_NUMERIC_CHARACTERS = '.,'" in sql else self.connection.point
            return
        self.server.received.append((sql, values))
        self.server.fail("execute")
        if found := re.fullmatch(r"SELECT (.*?) FROM \(\n(.*)\n\) q( WHERE 1 = 0)?", sql, re.DOTALL):
            self._select(*found.groups(), fetch_lobs)
        else:
            self.connection.pending.append((sql, values))
            self.rowcount = 1

    def fetchmany(self):
        self.server.fail("fetch")
        some, self._rows = self._rows[: self.arraysize], self._rows[self.arraysize :]
        return some

    def _select(self, listed, query, empty, fetch_lobs):
        if query not in self.server.tables:
            raise error(oracledb.DatabaseError, "ORA-00942", "table or view does not exist")
        self.description, rows = self.server.tables[query]
        expressions = re.split(r", (?!')", listed)
        self._rows = [
            tuple(self._value(*cell, fetch_lobs) for cell in zip(expressions, self.description, row, strict=True))
            for row in ([] if empty else rows)
        ]

    def _value(self, expression, about, value, fetch_lobs):
        template = expression.replace(f'q."{about.name}"', "x")
        if value is None or value == "":
            return None
        if template == "x":
            return _as_the_driver_fetches(about, value, fetch_lobs)
        if template == "JSON_SERIALIZE(x RETURNING CLOB)":
            return object() if fetch_lobs else value
        if template == "TO_CHAR(x, 'TM9')":
            fixed = re.sub(r"^(-?)0\.", r"\1.", f"{value:f}")
            return (fixed if len(fixed) <= 64 else f"{value:E}").replace(".", self.connection.point)
        if template == "TO_CHAR(x)":
            return f"{value:.16E}".replace(".", self.connection.point) if isinstance(value, float) else value
        in_utc, digits = re.fullmatch(
            r"TO_CHAR\((?:x|(SYS_EXTRACT_UTC\(x\))), 'SYYYY-MM-DD HH24:MI:SS(?:\.FF(\d))?'\)", template
        ).groups()
        at = value.at.astimezone(UTC) if in_utc else value.at
        fraction = f".{at.microsecond:06}{value.nanoseconds:03}"[: int(digits) + 1] if digits else ""
        return f"{'-' if value.before_christ else ' '}{at.year:04}-{at:%m-%d %H:%M:%S}{fraction}"


def _as_the_driver_fetches(about, value, fetch_lobs):
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, Moment):
        return value.at.replace(tzinfo=None)
    return object() if fetch_lobs and about.type_code.name.endswith("LOB") else value
