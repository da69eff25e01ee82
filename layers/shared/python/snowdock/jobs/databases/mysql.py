"""MySQL and MariaDB, through PyMySQL."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import pymysql
from pymysql.constants import CR, FIELD_TYPE, FLAG
from pymysql.converters import encoders
from pymysql.cursors import SSCursor

from snowdock.columns import ColumnType, Kind
from snowdock.errors import Refused, SetupFault, SnowdockError, UsageError
from snowdock.jobs.databases.database import (
    CONNECT_SECONDS,
    Database,
    Disconnected,
    OutOfTime,
    SourceColumn,
    StatementRejected,
    number,
)
from snowdock.jobs.databases.login import Login
from snowdock.jobs.databases.statements import BoundStatement, StatementBuilder, source_lexer
from snowdock.jobs.variables import Variables
from snowdock.loading.sql_lexer import BACKSLASH_STRING, Rule, TokenKind

TOO_MANY_CONNECTIONS, SHUTTING_DOWN, KILLED = 1040, 1053, 1927
NO_ANSWER = (
    CR.CR_CONN_HOST_ERROR,
    CR.CR_SERVER_GONE_ERROR,
    CR.CR_SERVER_LOST,
    TOO_MANY_CONNECTIONS,
    SHUTTING_DOWN,
    KILLED,
)
TIMED_OUT = (1969, 3024)  # MariaDB's and MySQL's
TLS_FAILURE_WORDING = "SSL"  # PyMySQL gives a TLS failure the code of an unreachable host, so only its wording differs
BINARY_CHARSET = 63
COLUMN_TYPES = {
    FIELD_TYPE.TINY: SourceColumn("", number(3, 0)),
    FIELD_TYPE.SHORT: SourceColumn("", number(5, 0)),
    FIELD_TYPE.YEAR: SourceColumn("", number(4, 0)),
    FIELD_TYPE.INT24: SourceColumn("", number(8, 0)),
    FIELD_TYPE.LONG: SourceColumn("", number(10, 0)),
    FIELD_TYPE.LONGLONG: SourceColumn("", number(20, 0)),
    FIELD_TYPE.BIT: SourceColumn("", number(20, 0), "CAST({} AS UNSIGNED)"),
    # The server prints only six digits of a FLOAT. So it is fetched as a DOUBLE, and DuckDB gives its shortest form.
    FIELD_TYPE.FLOAT: SourceColumn("", ColumnType(Kind.FLOAT), "{} + 0e0", "{}::FLOAT::VARCHAR"),
    FIELD_TYPE.DOUBLE: SourceColumn("", ColumnType(Kind.FLOAT)),
    FIELD_TYPE.DATE: SourceColumn("", ColumnType(Kind.DATE)),
    FIELD_TYPE.TIME: SourceColumn("", ColumnType(Kind.TIME, scale=6)),
    FIELD_TYPE.DATETIME: SourceColumn("", ColumnType(Kind.TIMESTAMP, scale=6)),
    FIELD_TYPE.TIMESTAMP: SourceColumn("", ColumnType(Kind.TIMESTAMP_TZ, scale=6)),
    FIELD_TYPE.JSON: SourceColumn("", ColumnType(Kind.VARIANT)),
    FIELD_TYPE.NULL: SourceColumn("", ColumnType(Kind.TEXT)),
}
LEXER = source_lexer(
    Rule(TokenKind.COMMENT, r"(?:--(?=\s)|#)[^\r\n]*"),
    BACKSLASH_STRING,
    Rule(TokenKind.SPECIAL_STRING, r'"(?:[^"\\]|\\.)*+"', '"'),
)


class MySQL(Database):
    builder = StatementBuilder(lexer=LEXER, quote_mark="`")
    driver_errors = (pymysql.Error,)

    def connect(self, login: Login) -> Any:
        context = login.tls_context()
        return pymysql.connect(
            host=login.host,
            port=login.port or 3306,
            user=login.username,
            password=login.password.encode(),  # given text, the driver would send Latin-1
            database=login.dbname,
            ssl=context,
            ssl_disabled=context is None,
            connect_timeout=CONNECT_SECONDS,
            read_timeout=max(self.seconds_left(), 0) + 2,  # the server's own limit should come first
            charset="utf8mb4",
            conv=cast(Any, encoders),  # no decoders: values stay the server's text
            program_name="snowdock",
        )

    def classify_error(self, error: pymysql.Error, *, connecting: bool) -> tuple[type[SnowdockError], str]:
        code, message = error.args if len(error.args) == 2 else (0, str(error))
        if connecting:
            return Disconnected if code in NO_ANSWER and TLS_FAILURE_WORDING not in message else SetupFault, message
        if code in TIMED_OUT and self.seconds_left() < 1:
            return OutOfTime, message
        return Disconnected if code in NO_ANSWER or not code else StatementRejected, f"{message} ({code})"

    def describe(self, query: BoundStatement) -> list[SourceColumn]:
        self._limit_time()
        # Use UTC, because with daylight saving two different instants can print alike. The long write timeout makes
        # the server wait while parts are staged.
        self._execute(
            BoundStatement("SET time_zone = '+00:00', net_write_timeout = 900, sql_select_limit = 18446744073709551615")
        )
        self._execute(BoundStatement("START TRANSACTION READ ONLY"))
        # The public description leaves out the character set, and only that distinguishes BLOB from TEXT.
        return list(map(_source_column, self._execute(query.within("SELECT * FROM ", " q LIMIT 0"))._result.fields))

    def rows(self, query: BoundStatement, columns: Sequence[SourceColumn]) -> Generator[Any, None, None]:
        self._limit_time()
        select, cursor = self.select_as_text(query, columns), self.connection.cursor(SSCursor)
        try:
            cursor.execute(select.sql, select.values)
            yield from cursor.fetchall_unbuffered()
        finally:
            # Left to itself, the driver reads all the remaining rows before it lets go of a result.
            cursor.connection = None
            if cursor._result:
                cursor._result.unbuffered_active = False

    def call(
        self, name: str, arguments: Mapping[str, object] | Sequence[object], variables: Variables
    ) -> BoundStatement:
        if isinstance(arguments, Mapping) and arguments:
            raise UsageError("MySQL takes a procedure's arguments by position. Give arguments as a list.")
        call = self.builder.call(name, arguments, variables)
        return replace(call, sql=f"CALL {call.sql}")

    def run(self, statement: BoundStatement) -> int:
        self._limit_time()
        try:
            cursor = self._execute(statement)
            changed = -1 if cursor.description else int(cursor.rowcount)
            while cursor.nextset():  # a procedure's error can follow its first result
                pass
        except pymysql.OperationalError as error:
            if error.args[0] == CR.CR_SERVER_LOST and self.seconds_left() < 1 and self._end_on_server():
                raise OutOfTime("The statement was still running.") from None
            raise
        self.connection.commit()
        return changed

    def _end_on_server(self) -> bool:
        """Kills the session. The server's time limit does not cover a procedure, which would outlive its client."""
        try:
            with self.connect(self.login) as other:
                other.cursor().execute(f"KILL {int(self.connection.thread_id())}")
        except pymysql.Error:
            return False
        return True

    def _limit_time(self) -> None:
        if "MariaDB" in self.connection.get_server_info():
            self._execute(BoundStatement(f"SET max_statement_time = {self.milliseconds_left / 1000}"))
        else:
            self._execute(BoundStatement(f"SET max_execution_time = {self.milliseconds_left}"))

    def _execute(self, statement: BoundStatement) -> Any:
        cursor = self.connection.cursor()
        cursor.execute(statement.sql, statement.values)
        return cursor


def _source_column(column: Any) -> SourceColumn:
    if column.type_code in COLUMN_TYPES:
        return replace(COLUMN_TYPES[column.type_code], name=column.name)
    if column.type_code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        precision = column.length  # which also counts any decimal point and sign
        if column.scale:
            precision -= 1
        if not column.flags & FLAG.UNSIGNED:
            precision -= 1
        return SourceColumn(column.name, number(precision, column.scale))
    if column.type_code == FIELD_TYPE.GEOMETRY:
        raise Refused("it is a geometry", column=column.name, fix="Select ST_AsText of it in a query.")
    if column.charsetnr == BINARY_CHARSET:
        return SourceColumn(column.name, ColumnType(Kind.BINARY), decode="from_base64({})")
    return SourceColumn(column.name, ColumnType(Kind.TEXT))


DATABASE = MySQL
