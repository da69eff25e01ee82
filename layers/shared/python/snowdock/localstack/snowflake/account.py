"""The stand-in's sessions, transactions and locks, and the table metadata that DuckDB does not keep."""

from __future__ import annotations

import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

import duckdb
from fakesnow.conn import FakeSnowflakeConnection
from snowflake.connector.errors import ProgrammingError
from sqlglot import exp

TableKey = tuple[str, str, str]
LOCK_TIMEOUT_SECONDS = 5
NO_ROLE = "PUBLIC"
"""The role of a login that names none. It stands for an administrator, and its tables are open to all."""
_ids = count(186_000_000_000_001)


def snowflake_error(errno: int, message: str) -> ProgrammingError:
    return ProgrammingError(msg=message, errno=errno, sqlstate="42000", done_format_msg=True, send_telemetry=False)


@dataclass(frozen=True)
class ResultSet:
    columns: Sequence[str] = ("status",)
    rows: Sequence[Sequence[str | int | None]] = (("Statement executed successfully.",),)


@dataclass
class Fault:
    pattern: str
    errno: int
    times: int
    after_running: bool


@dataclass
class TableMetadata:
    kind: str = "TABLE"
    owner: str = NO_ROLE
    comment: str = ""
    retention: int = 1
    change_tracking: bool = False
    types: dict[str, str] = field(default_factory=dict)
    """Column types as declared, where DuckDB loses a detail: the length of a VARCHAR or the precision of a time."""
    clauses: list[str] = field(default_factory=list)
    """Policies, tags and keys, which show in GET_DDL and do nothing else."""
    grants: list[tuple[str, str]] = field(default_factory=list)
    copied: set[str] = field(default_factory=set)


class Session:
    def __init__(self, connection: FakeSnowflakeConnection) -> None:
        self.id = next(_ids)
        self.connection, self.duck = connection, connection._duck_conn
        # fakesnow's own handling of AUTOCOMMIT is left off; transactions are begun and ended here.
        self.autocommit, connection._autocommit = connection._autocommit, True
        self.transaction: int | None = None
        self.locks: set[TableKey] = set()
        self.temporary_tables: set[str] = set()
        self.ended = False
        self.role = NO_ROLE
        self.lock_timeout: float = LOCK_TIMEOUT_SECONDS
        self.has_written = False
        self.old_view: duckdb.DuckDBPyConnection | None = None
        self.stale_queries = 0
        """How many more of its queries read `old_view`, and so miss another session's commit."""

    def key(self, table: exp.Table) -> TableKey:
        *qualifiers, name = (part.name if part.args.get("quoted") else part.name.upper() for part in table.parts)
        defaults = [self.connection.database or "", self.connection.schema or ""]
        database, schema = defaults[: 2 - len(qualifiers)] + qualifiers
        return database, schema, name

    def begin(self) -> None:
        if self.transaction is None:
            self.duck.begin()
            self.transaction = next(_ids)

    def finish(self, *, commit: bool) -> None:
        if self.transaction is None:
            return
        if commit and self.has_written:
            ACCOUNT.hide_commit_from_others(self)
        self.transaction, self.locks, self.has_written = None, set(), False
        ACCOUNT.statement_lock.notify_all()
        try:
            if commit:
                # After a failed statement, Snowflake commits the ones that worked. DuckDB cannot, so the SELECT is
                # there to raise an error, rather than let the COMMIT seem to succeed.
                self.duck.execute("SELECT 1; COMMIT").fetchall()
        finally:
            with suppress(duckdb.TransactionException):
                self.duck.rollback()

    def see_commits(self) -> None:
        """In Snowflake each statement sees what is committed. DuckDB can follow only until the transaction writes."""
        if self.transaction is not None and not self.has_written:
            with suppress(duckdb.TransactionException):
                self.duck.rollback()
            self.duck.begin()

    def lock(self, table: TableKey, privilege: str) -> None:
        """UPDATE, DELETE and MERGE need a privilege, and wait for each other's transactions, table by table."""
        metadata = ACCOUNT.tables[table]
        owns = self.role == metadata.owner or NO_ROLE in (self.role, metadata.owner)
        if not owns and (privilege, self.role) not in metadata.grants:
            raise snowflake_error(3001, f"Insufficient privileges to operate on table '{table[2]}'")

        def free() -> bool:
            return not any(table in other.locks for other in ACCOUNT.sessions.values() if other is not self)

        ACCOUNT.waiting += 1
        is_free = ACCOUNT.statement_lock.wait_for(free, self.lock_timeout)
        ACCOUNT.waiting -= 1
        if not is_free or self.transaction is None:
            raise snowflake_error(625, f"Statement has waited too long for a lock on table {table[2]}.")
        self.locks.add(table)
        self.see_commits()

    def unlock(self, table: TableKey) -> None:
        self.locks.discard(table)
        ACCOUNT.statement_lock.notify_all()

    def end(self) -> None:
        self.finish(commit=False)
        while self.temporary_tables:
            self.duck.execute(f"DROP TABLE IF EXISTS {self.temporary_tables.pop()}").fetchall()
        self.ended = True


class Account:
    def __init__(self) -> None:
        self.statement_lock = threading.Condition()
        """Held for each statement. Transactions interleave, but a statement is atomic, however it is carried out."""
        self.sessions: dict[FakeSnowflakeConnection, Session] = {}
        self.tables: dict[TableKey, TableMetadata] = defaultdict(TableMetadata)
        self.statements: list[tuple[str, bool]] = []
        self.faults: list[Fault] = []
        self.logins = 0
        self.refuses_logins = False
        self.offline_until = 0.0
        self.waiting = 0
        """The number of statements that are waiting for a lock."""
        self.queries_missing_next_commit = 0

    def hide_commit_from_others(self, writer: Session) -> None:
        """A session that is already open may miss another's fresh commit."""
        queries, self.queries_missing_next_commit = self.queries_missing_next_commit, 0
        for session in self.sessions.values() if queries else ():
            if session is not writer and session.connection.database:
                session.old_view, session.stale_queries = writer.duck.cursor(), queries
                # DuckDB takes its snapshot when a transaction first uses a database.
                session.old_view.execute("BEGIN; SELECT count(*) FROM duckdb_tables()").fetchall()

    def open_session(self, connection: FakeSnowflakeConnection) -> Session:
        with self.statement_lock:
            self.logins += 1
            self.sessions[connection] = Session(connection)
            return self.sessions[connection]

    def close_session(self, connection: FakeSnowflakeConnection) -> None:
        with self.statement_lock:
            if session := self.sessions.pop(connection, None):
                session.end()
                connection.close()

    def raise_injected_fault(self, statement: str, *, after_running: bool) -> None:
        for fault in self.faults:
            if fault.times and fault.after_running == after_running and re.search(fault.pattern, statement):
                fault.times -= 1
                raise snowflake_error(fault.errno, "The stand-in was told to fail this statement.")


ACCOUNT = Account()


def show_transactions(_session: Session) -> ResultSet:
    running = [(s.transaction, s.id, "running") for s in ACCOUNT.sessions.values() if s.transaction]
    return ResultSet(("id", "session", "state"), running)


def abort(_session: Session, what: str, number: str) -> ResultSet:
    for session in ACCOUNT.sessions.values():
        if what.upper() == "SESSION" and session.id == int(number) and not session.ended:
            session.end()
            return ResultSet()
        if what.upper() == "TRANSACTION" and session.transaction == int(number):
            session.finish(commit=False)
            return ResultSet()
    raise snowflake_error(2003, f"{what.title()} {number} does not exist or not authorized.")


def set_lock_timeout(session: Session, seconds: str) -> ResultSet:
    session.lock_timeout = int(seconds)
    return ResultSet()


def set_autocommit(session: Session, value: str) -> ResultSet:
    session.finish(commit=True)
    session.autocommit = value.upper() == "TRUE"
    return ResultSet()
