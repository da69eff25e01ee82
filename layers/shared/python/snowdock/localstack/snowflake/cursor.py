"""Runs the stand-in's statements: those that fakesnow lacks or bends are taken here, and the rest passed on.

As in Snowflake, DDL commits, a dead client's transaction stays open, NUMBER holds 38 digits, and MERGE fails on two
rows for one key. Unlike Snowflake, a transaction reads a snapshot and cannot commit after a failed statement, times
hold microseconds, and neither privileges nor text lengths are enforced.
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
from snowdock.localstack.snowflake.account import ACCOUNT, Reply, Session, failure

LONGEST_STATEMENT = 1_000_000
_TEXT = r"'(?:[^'\\]|\\.|'')*'"
_NAME = r'((?:"[^"]*"|[\w$.])+)'
_FILES = rf"('@[^']*'|@\S+)(?: PATTERN ?= ?({_TEXT}))?"
COMMANDS: dict[str, Callable[..., Reply]] = {
    "SHOW TRANSACTIONS": account.show_transactions,
    r"SELECT SYSTEM\$ABORT_(SESSION|TRANSACTION)\((\d+)\)": account.abort,
    r"ALTER SESSION SET AUTOCOMMIT ?= ?(\w+)": account.set_autocommit,
    f"LIST {_FILES}": stage.list_files,
    f"REMOVE {_FILES}": stage.remove,
    f"DESC(?:RIBE)? TABLE {_NAME}": tables.describe,
    f"SHOW TABLES IN SCHEMA {_NAME} STARTS WITH '(.*)'": tables.show_tables,
    r"SELECT GET_DDL\('TABLE', '(.*)'\)(?: AS (\w+))?": tables.get_ddl,
    f"CREATE STREAM .* ON TABLE {_NAME}": tables.track_changes,
    f"ALTER TABLE {_NAME} SET CHANGE_TRACKING ?= ?TRUE": tables.track_changes,
    rf"ALTER TABLE {_NAME} (?:(?:MODIFY|ALTER) COLUMN \S+ SET|ADD|SET) ((?:MASKING POLICY|ROW ACCESS POLICY|TAG) .*)": (
        tables.attach
    ),
    rf"GRANT (\w+) ON TABLE {_NAME} TO ROLE (\w+)": tables.grant,
    f"SHOW GRANTS ON TABLE {_NAME}": tables.show_grants,
    **roles.COMMANDS,
    "(?:GRANT|ALTER SESSION|(?:USE|CREATE|ALTER) (?:ROLE|USER|WAREHOUSE)) .*": lambda _session: Reply(),
}
DDL = re.compile(r"(CREATE|ALTER(?! SESSION)|DROP|COMMENT|GRANT)\b", re.IGNORECASE)
DML = re.compile(r"(INSERT|COPY|UPDATE|DELETE|MERGE|TRUNCATE)\b", re.IGNORECASE)
WAKES = re.compile(rf"{DML.pattern}|(SELECT|WITH)\b.*\bFROM\b|CREATE .* AS SELECT", re.IGNORECASE | re.DOTALL)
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
    transforms.integer_precision = _integers_are_wide
    transforms.to_date = _nanoseconds_of_times
    server.parse_one = _kind_of  # type: ignore[attr-defined]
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


def _integers_are_wide(expression: exp.Expr) -> exp.Expr:
    if isinstance(expression, exp.DataType) and expression.sql("snowflake") in ("INT", "BIGINT", "SMALLINT", "DECIMAL"):
        return exp.DataType.build("DECIMAL(38, 0)")
    return expression


def _command(statement: str) -> tuple[Callable[..., Reply], tuple[str | None, ...]] | None:
    matches = ((handler, re.fullmatch(pattern, statement, re.I | re.S)) for pattern, handler in COMMANDS.items())
    return next(((handler, match.groups()) for handler, match in matches if match), None)


def _bare(statement: str) -> str:
    return statement.strip().removesuffix(";")


def _kind_of(command: str) -> exp.Expr:
    """The server parses a statement only to learn its kind, which must neither fail on ours nor take long."""
    if _command(_bare(command)):
        return exp.Select()
    return exp.Insert() if command.startswith("INSERT") else parse_one(command)


class Cursor(FakeSnowflakeCursor):
    _description: list[tuple[Any, ...]]
    _rowcount: Any
    _sfqid: Any
    _last_transformed: Any

    def execute(self, command: str, params: Any = None, *args: Any, **kwargs: Any) -> Self:
        statement = _bare(command)
        with ACCOUNT.turn:
            session = ACCOUNT.sessions.get(self._conn)
            if session is None or session.ended:
                raise failure(390111, "Session no longer exists. New login required to access the service.")
            ACCOUNT.statements.append((statement[:300], bool(WAKES.match(statement))))
            if len(statement.encode()) > LONGEST_STATEMENT:
                raise failure(1003, "The statement is longer than 1 MB.")
            ACCOUNT.strike(statement, after_running=False)
            try:
                self._in_transaction_as_due(session, statement, kwargs)
            except duckdb.Error as error:
                errno = next(errno for kind, errno in ERRNOS.items() if isinstance(error, kind))
                raise failure(errno, str(error).partition("\n")[0]) from error
            except ProgrammingError as error:
                raise failure(error.errno, error.raw_msg or "") from error
            ACCOUNT.strike(statement, after_running=True)
        return self

    def _in_transaction_as_due(self, session: Session, statement: str, request: dict[str, Any]) -> None:
        if DDL.match(statement):
            session.finish(commit=True)
        alone = bool(DML.match(statement)) and session.autocommit and session.transaction is None
        if DML.match(statement):
            session.begin()
        try:
            reply = self._answer(session, statement, request)
        except (duckdb.Error, ProgrammingError):
            if alone:
                session.finish(commit=False)
            raise
        if reply:
            self._set_result(reply)
        else:
            self._description = super()._describe_last_sql()
        if alone:
            session.finish(commit=True)

    def _answer(self, session: Session, statement: str, request: dict[str, Any]) -> Reply | None:
        """None where fakesnow ran the statement, and holds the result."""
        if command := _command(statement):
            return command[0](session, *command[1])
        parsed = parse_one(self._inline_variables(statement))
        if isinstance(parsed, exp.Transaction):
            session.begin()
            return Reply()
        if isinstance(parsed, exp.Commit | exp.Rollback):
            session.finish(commit=isinstance(parsed, exp.Commit))
            return Reply()
        if isinstance(parsed, exp.Update | exp.Delete | exp.Merge):
            session.lock(session.key(parsed.this))
        if not request.get("binding_params"):
            if isinstance(parsed, exp.Merge):
                return self._merge(parsed)
            if isinstance(parsed, exp.Copy) and (reply := stage.copy_parquet(session, parsed, self._to_duckdb)):
                return reply
            if isinstance(parsed, exp.Insert) and _only_literals(parsed.expression):
                # fakesnow's seventy passes over a thousand audit rows would take seconds, and change nothing.
                return Reply(("number of rows inserted",), session.duck.execute(parsed.sql("duckdb")).fetchall())
        if isinstance(parsed, exp.Comment) and parsed.text("kind").upper() == "COLUMN":
            return tables.comment_on_column(session, parsed)
        if isinstance(parsed, exp.Create | exp.Alter | exp.Drop) and parsed.args.get("kind") == "TABLE":
            tables.change_table(session, parsed, self._run_ddl)
            return Reply()
        if isinstance(parsed, exp.Put):
            statement = re.sub(r"'(@\S+)'", r"\1", statement)  # fakesnow takes no quoted location
        super().execute(statement, **request)
        return None

    def _run_ddl(self, statement: exp.Expr) -> None:
        for step in self._transform_explode(statement):
            self._execute(self._transform(step, None))

    def _to_duckdb(self, statement: exp.Expr) -> str:
        return self._transform(statement, None).sql("duckdb")

    def _merge(self, merge: exp.Merge) -> Reply:
        matches = exp.select("1").from_(merge.this.copy()).join(merge.args["using"].copy(), on=merge.args["on"].copy())
        row = exp.column("rowid", table=merge.this.alias_or_name)
        if self._duck_conn.execute(self._to_duckdb(matches.group_by(row).having("COUNT(*) > 1"))).fetchall():
            raise failure(100090, "Duplicate row detected during DML action")
        actions = self._duck_conn.execute(f"{self._to_duckdb(merge)} RETURNING merge_action").fetchall()
        counts = [actions.count((action,)) for action in ("INSERT", "UPDATE", "DELETE")]
        return Reply([f"number of rows {done}" for done in ("inserted", "updated", "deleted")], [counts])

    def _set_result(self, reply: Reply) -> None:
        columns = [[row[position] for row in reply.rows] for position in range(len(reply.columns))]
        types = ["BIGINT" if values and isinstance(values[0], int) else "VARCHAR" for values in columns]
        self._arrow_table = pyarrow.table(dict(zip(reply.columns, columns, strict=True)))
        self._description = [(name, kind, *[None] * 4) for name, kind in zip(reply.columns, types, strict=True)]
        self._rowcount, self._sfqid, self._last_transformed = len(reply.rows), str(uuid.uuid4()), exp.Select()

    def _describe_last_sql(self) -> list[Any]:
        return self._description

    def _inline_variables(self, sql: str) -> str:
        """A `$name` within quotes is no variable."""
        pieces = re.split(f'({_TEXT}|"[^"]*")', sql, flags=re.DOTALL)
        inline = super()._inline_variables
        return "".join(inline(piece) if "$" in piece and not at % 2 else piece for at, piece in enumerate(pieces))


def _only_literals(values: exp.Expr | None) -> bool:
    cells = (cell for row in values.expressions for cell in row.expressions) if values else ()
    return isinstance(values, exp.Values) and all(isinstance(cell, exp.Literal | exp.Null) for cell in cells)
