"""Runs the stand-in's statements. Those that fakesnow lacks or gets wrong are handled here, and it runs the rest.

As in Snowflake, DDL commits, a dead client's transaction stays open, NUMBER holds 38 digits, and MERGE fails on two
rows for one key. DML that matches no row takes no lock. Unlike Snowflake, a transaction reads a snapshot from its first
write on and cannot commit after a failed statement, times hold microseconds, text lengths are not enforced, and nor are
privileges, except to change the rows of another role's table.
"""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable
from typing import Any, Self

import duckdb
import fakesnow.arrow
import fakesnow.conn
import fakesnow.server as server
import pyarrow
from fakesnow import transforms
from fakesnow.cursor import FakeSnowflakeCursor
from fakesnow.dialect import parse_one
from snowflake.connector.errors import ProgrammingError
from sqlglot import exp

from snowdock.localstack.snowflake import account, roles, stage, tables
from snowdock.localstack.snowflake.account import ACCOUNT, ResultSet, Session, snowflake_error

MAX_STATEMENT_BYTES = 1_000_000
_TEXT = r"'(?:[^'\\]|\\.|'')*'"
_NAME = r'((?:"[^"]*"|[\w$.])+)'
_FILES = rf"('@[^']*'|@\S+)(?: PATTERN ?= ?({_TEXT}))?"
COMMANDS: dict[str, Callable[..., ResultSet]] = {
    "SHOW TRANSACTIONS": account.show_transactions,
    r"SELECT SYSTEM\$ABORT_(SESSION|TRANSACTION)\((\d+)\)": account.abort,
    r"ALTER SESSION SET AUTOCOMMIT ?= ?(\w+)": account.set_autocommit,
    r"ALTER SESSION SET LOCK_TIMEOUT ?= ?(\d+)": account.set_lock_timeout,
    f"LIST {_FILES}": stage.list_files,
    f"REMOVE {_FILES}": stage.remove,
    f"DESC(?:RIBE)? TABLE {_NAME}": tables.describe,
    f"SHOW TABLES IN SCHEMA {_NAME} STARTS WITH '(.*)'": tables.show_tables,
    r"SELECT GET_DDL\('TABLE', '(.*)'\)(?: AS (\w+))?": tables.get_ddl,
    f"CREATE STREAM .* ON TABLE {_NAME}": tables.track_changes,
    f"ALTER TABLE {_NAME} SET CHANGE_TRACKING ?= ?TRUE": tables.track_changes,
    rf"ALTER TABLE {_NAME} (?:(?:MODIFY|ALTER) COLUMN \S+ SET|ADD|SET) ((?:MASKING POLICY|ROW ACCESS POLICY|TAG) .*)": (
        tables.add_clause
    ),
    rf"GRANT ([\w, ]+) ON TABLE {_NAME} TO ROLE (\w+)": tables.grant,
    f"SHOW GRANTS ON TABLE {_NAME}": tables.show_grants,
    **roles.COMMANDS,
    "(?:GRANT|ALTER SESSION|(?:USE|CREATE|ALTER) (?:ROLE|USER|WAREHOUSE)) .*": lambda _session: ResultSet(),
}
DDL = re.compile(r"(CREATE|ALTER(?! SESSION)|DROP|COMMENT|GRANT)\b", re.IGNORECASE)
DML = re.compile(r"(INSERT|COPY|UPDATE|DELETE|MERGE|TRUNCATE)\b", re.IGNORECASE)
READS = re.compile(r"(SELECT|SHOW|DESC|DESCRIBE|LIST|BEGIN)\b", re.IGNORECASE)
NEEDS_WAREHOUSE = re.compile(rf"{DML.pattern}|(SELECT|WITH)\b.*\bFROM\b|CREATE .* AS SELECT", re.IGNORECASE | re.DOTALL)
ERRNOS: dict[type[duckdb.Error], int] = {
    duckdb.ConstraintException: 100072,
    duckdb.DataError: 100038,
    duckdb.InvalidInputException: 100069,
    duckdb.TransactionException: 625,
    duckdb.CatalogException: 2003,
    duckdb.BinderException: 904,
    duckdb.Error: 1003,
}


def patch_fakesnow() -> None:
    fakesnow.conn.FakeSnowflakeCursor = Cursor  # type: ignore[attr-defined]
    transforms.integer_precision = _widen_integers
    transforms.to_date = _nanoseconds_of_times
    transforms.trim_cast_varchar = _trim_as_text
    server.parse_one = _parse_statement_kind  # type: ignore[attr-defined]
    fakesnow.arrow.timestamp_to_sf_struct = _timestamps_with_nulls


def _timestamps_with_nulls(ts: Any, convert: Callable[[Any], Any] = fakesnow.arrow.timestamp_to_sf_struct) -> Any:
    """fakesnow sends a null timestamp as the start of 1970."""
    sent = convert(ts)
    return pyarrow.StructArray.from_arrays(sent.flatten(), fields=list(sent.type), mask=ts.combine_chunks().is_null())


def _nanoseconds_of_times(
    expression: exp.Expr, otherwise: Callable[[exp.Expr], exp.Expr] = transforms.to_date
) -> exp.Expr:
    """fakesnow finds DATE_PART(NANOSECOND, x) by way of a timestamp, which a TIME cannot become."""
    if isinstance(expression, exp.Extract) and expression.name.upper() == "NANOSECOND":
        return exp.paren(exp.Anonymous(this="nanosecond", expressions=[expression.expression]) % 10**9)
    return otherwise(expression)


def _trim_as_text(expression: exp.Expr) -> exp.Expr:
    """fakesnow forgets which characters to trim, and from which end."""
    if isinstance(expression, exp.Trim):
        expression.set("this", exp.cast(expression.this, "VARCHAR"))
    return expression


def _widen_integers(expression: exp.Expr) -> exp.Expr:
    if isinstance(expression, exp.DataType) and expression.sql("snowflake") in ("INT", "BIGINT", "SMALLINT", "DECIMAL"):
        return exp.DataType.build("DECIMAL(38, 0)")
    return expression


def _match_command(statement: str) -> tuple[Callable[..., ResultSet], tuple[str | None, ...]] | None:
    matches = ((handler, re.fullmatch(pattern, statement, re.I | re.S)) for pattern, handler in COMMANDS.items())
    return next(((handler, match.groups()) for handler, match in matches if match), None)


def _strip_statement(statement: str) -> str:
    return statement.strip().removesuffix(";")


def _parse_statement_kind(command: str) -> exp.Expr:
    """fakesnow's server parses only to learn a statement's kind. Skip that for COMMANDS, and for slow INSERTs."""
    if _match_command(_strip_statement(command)):
        return exp.Select()
    return exp.Insert() if command.startswith("INSERT") else parse_one(command)


class Cursor(FakeSnowflakeCursor):
    _description: list[tuple[Any, ...]]
    _arrow_table: Any
    _rowcount: Any
    _sfqid: Any
    _last_transformed: Any

    def execute(self, command: str, params: Any = None, *args: Any, **kwargs: Any) -> Self:
        statement = _strip_statement(command)
        with ACCOUNT.statement_lock:
            session = ACCOUNT.sessions.get(self._conn)
            if session is None or session.ended:
                raise snowflake_error(390111, "Session no longer exists. New login required to access the service.")
            ACCOUNT.statements.append((statement[:300], bool(NEEDS_WAREHOUSE.match(statement))))
            if len(statement.encode()) > MAX_STATEMENT_BYTES:
                raise snowflake_error(1003, "The statement is longer than 1 MB.")
            ACCOUNT.raise_injected_fault(statement, after_running=False)
            try:
                self._run_in_transaction(session, statement, kwargs)
            except duckdb.Error as error:
                errno = next(errno for kind, errno in ERRNOS.items() if isinstance(error, kind))
                raise snowflake_error(errno, str(error).partition("\n")[0]) from error
            except ProgrammingError as error:
                raise snowflake_error(error.errno, error.raw_msg or "") from error
            ACCOUNT.raise_injected_fault(statement, after_running=True)
        return self

    def _run_in_transaction(self, session: Session, statement: str, request: dict[str, Any]) -> None:
        if DDL.match(statement):
            session.finish(commit=True)
        autocommits = bool(DML.match(statement)) and session.autocommit and session.transaction is None
        if DML.match(statement):
            session.begin()
        session.see_commits()
        self._duck_conn, locks = session.duck, set(session.locks)
        if session.old_view and session.stale_queries and statement.startswith("SELECT"):
            self._duck_conn, session.stale_queries = session.old_view, session.stale_queries - 1
        try:
            result = self._dispatch(session, statement, request)
        except (duckdb.Error, ProgrammingError):
            if autocommits:
                session.finish(commit=False)
            raise
        if result:
            self._set_result(result)
        else:
            self._description = super()._describe_last_sql()
        taken = session.locks - locks
        if taken and not any(column[0].as_py() for column in self._arrow_table.columns):
            session.unlock(taken.pop())
        elif session.transaction and not READS.match(statement):
            session.has_written = True
        if autocommits:
            session.finish(commit=True)

    def _dispatch(self, session: Session, statement: str, request: dict[str, Any]) -> ResultSet | None:
        """Runs the statement. Returns None if fakesnow ran it, in which case fakesnow holds the result."""
        if command := _match_command(statement):
            return command[0](session, *command[1])
        parsed = parse_one(self._inline_variables(statement))
        if isinstance(parsed, exp.Transaction):
            session.begin()
            return ResultSet()
        if isinstance(parsed, exp.Commit | exp.Rollback):
            session.finish(commit=isinstance(parsed, exp.Commit))
            return ResultSet()
        if isinstance(parsed, exp.Update | exp.Delete | exp.Merge):
            session.lock(session.key(parsed.this), "DELETE" if isinstance(parsed, exp.Delete) else "UPDATE")
        if not request.get("binding_params"):
            if isinstance(parsed, exp.Merge):
                return self._merge(parsed)
            if isinstance(parsed, exp.Copy) and (result := stage.copy_parquet(session, parsed, self._to_duckdb)):
                return result
            if isinstance(parsed, exp.Insert) and _only_literals(parsed.expression):
                # fakesnow's seventy passes over a thousand audit rows would take seconds, and change nothing.
                return ResultSet(("number of rows inserted",), session.duck.execute(parsed.sql("duckdb")).fetchall())
        if isinstance(parsed, exp.Comment) and parsed.text("kind").upper() == "COLUMN":
            return tables.comment_on_column(session, parsed)
        if isinstance(parsed, exp.Create | exp.Alter | exp.Drop) and parsed.args.get("kind") == "TABLE":
            tables.change_table(session, parsed, self._run_ddl)
            return ResultSet()
        if isinstance(parsed, exp.Put):
            statement = re.sub(r"'(@\S+)'", r"\1", statement)  # fakesnow takes no quoted location
        super().execute(statement, **request)
        return None

    def _run_ddl(self, statement: exp.Expr) -> None:
        for step in self._transform_explode(statement):
            self._execute(self._transform(step, None))

    def _to_duckdb(self, statement: exp.Expr) -> str:
        return self._transform(statement, None).sql("duckdb")

    def _merge(self, merge: exp.Merge) -> ResultSet:
        matches = exp.select("1").from_(merge.this.copy()).join(merge.args["using"].copy(), on=merge.args["on"].copy())
        row = exp.column("rowid", table=merge.this.alias_or_name)
        if self._duck_conn.execute(self._to_duckdb(matches.group_by(row).having("COUNT(*) > 1"))).fetchall():
            raise snowflake_error(100090, "Duplicate row detected during DML action")
        actions = self._duck_conn.execute(f"{self._to_duckdb(merge)} RETURNING merge_action").fetchall()
        counts = [actions.count((action,)) for action in ("INSERT", "UPDATE", "DELETE")]
        return ResultSet([f"number of rows {done}" for done in ("inserted", "updated", "deleted")], [counts])

    def _set_result(self, result: ResultSet) -> None:
        columns = [[row[position] for row in result.rows] for position in range(len(result.columns))]
        types = ["BIGINT" if values and isinstance(values[0], int) else "VARCHAR" for values in columns]
        self._arrow_table = pyarrow.table(dict(zip(result.columns, columns, strict=True)))
        self._description = [(name, kind, *[None] * 4) for name, kind in zip(result.columns, types, strict=True)]
        self._rowcount, self._sfqid, self._last_transformed = len(result.rows), str(uuid.uuid4()), exp.Select()

    def _describe_last_sql(self) -> list[Any]:
        return self._description

    def _inline_variables(self, sql: str) -> str:
        """A `$name` within quotes is not a variable."""
        pieces = re.split(f'({_TEXT}|"[^"]*")', sql, flags=re.DOTALL)
        inline = super()._inline_variables
        return "".join(inline(piece) if "$" in piece and not at % 2 else piece for at, piece in enumerate(pieces))


def _only_literals(values: exp.Expr | None) -> bool:
    cells = (cell for row in values.expressions for cell in row.expressions) if values else ()
    return isinstance(values, exp.Values) and all(isinstance(cell, exp.Literal | exp.Null) for cell in cells)
