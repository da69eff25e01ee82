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
    Field,
    OutOfTime,
    TurnedDown,
    number,
)
from snowdock.jobs.databases.login import Login
from snowdock.jobs.databases.statements import Bound, Grammar, source_lexer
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
BINARY_CHARSET = 63
FIELDS = {
    FIELD_TYPE.TINY: Field("", number(3, 0)),
    FIELD_TYPE.SHORT: Field("", number(5, 0)),
    FIELD_TYPE.YEAR: Field("", number(4, 0)),
    FIELD_TYPE.INT24: Field("", number(8, 0)),
    FIELD_TYPE.LONG: Field("", number(10, 0)),
    FIELD_TYPE.LONGLONG: Field("", number(20, 0)),
    FIELD_TYPE.BIT: Field("", number(20, 0), "CAST({} AS UNSIGNED)"),
    # The server prints only six digits of a FLOAT. It is fetched whole, and then given its shortest spelling.
    FIELD_TYPE.FLOAT: Field("", ColumnType(Kind.FLOAT), "{} + 0e0", "{}::FLOAT::VARCHAR"),
    FIELD_TYPE.DOUBLE: Field("", ColumnType(Kind.FLOAT)),
    FIELD_TYPE.DATE: Field("", ColumnType(Kind.DATE)),
    FIELD_TYPE.TIME: Field("", ColumnType(Kind.TIME, scale=6)),
    FIELD_TYPE.DATETIME: Field("", ColumnType(Kind.TIMESTAMP, scale=6)),
    FIELD_TYPE.TIMESTAMP: Field("", ColumnType(Kind.TIMESTAMP_TZ, scale=6)),
    FIELD_TYPE.JSON: Field("", ColumnType(Kind.VARIANT)),
    FIELD_TYPE.NULL: Field("", ColumnType(Kind.TEXT)),
}
LEXER = source_lexer(
    Rule(TokenKind.COMMENT, r"(?:--(?=\s)|#)[^\r\n]*"),
    BACKSLASH_STRING,
    Rule(TokenKind.SPECIAL_STRING, r'"(?:[^"\\]|\\.)*+"', '"'),
)


class MySQL(Database):
    grammar = Grammar(lexer=LEXER, quote_mark="`")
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
        code, words = error.args if len(error.args) == 2 else (0, str(error))
        if connecting:
            return Disconnected if code in NO_ANSWER and "SSL" not in words else SetupFault, words
        if code in TIMED_OUT and self.seconds_left() < 1:
            return OutOfTime, words
        return Disconnected if code in NO_ANSWER or not code else TurnedDown, f"{words} ({code})"

    def describe(self, query: Bound) -> list[Field]:
        self._limit_time()
        # In a zone with summer time, two instants would print alike. The server must also wait while parts are staged.
        self._execute(
            Bound("SET time_zone = '+00:00', net_write_timeout = 900, sql_select_limit = 18446744073709551615")
        )
        self._execute(Bound("START TRANSACTION READ ONLY"))
        # The public description leaves out the character set, which alone tells BLOB from TEXT.
        return list(map(_field, self._execute(query.within("SELECT * FROM ", " q LIMIT 0"))._result.fields))

    def rows(self, query: Bound, fields: Sequence[Field]) -> Generator[Any, None, None]:
        self._limit_time()
        select, cursor = self.selecting(query, fields), self.connection.cursor(SSCursor)
        try:
            cursor.execute(select.sql, select.values)
            yield from cursor.fetchall_unbuffered()
        finally:
            # Left to itself, the driver reads all the remaining rows before it lets go of a result.
            cursor.connection = None
            if cursor._result:
                cursor._result.unbuffered_active = False

    def call(self, name: str, arguments: Mapping[str, object] | Sequence[object], variables: Variables) -> Bound:
        if isinstance(arguments, Mapping) and arguments:
            raise UsageError("MySQL takes a procedure's arguments by position. Give arguments as a list.")
        call = self.grammar.call(name, arguments, variables)
        return replace(call, sql=f"CALL {call.sql}")

    def run(self, statement: Bound) -> int:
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
        """The server's time limit does not reach into a procedure, which also runs on after its client has gone."""
        try:
            with self.connect(self.login) as other:
                other.cursor().execute(f"KILL {int(self.connection.thread_id())}")
        except pymysql.Error:
            return False
        return True

    def _limit_time(self) -> None:
        if "MariaDB" in self.connection.get_server_info():
            self._execute(Bound(f"SET max_statement_time = {self.milliseconds_left / 1000}"))
        else:
            self._execute(Bound(f"SET max_execution_time = {self.milliseconds_left}"))

    def _execute(self, statement: Bound) -> Any:
        cursor = self.connection.cursor()
        cursor.execute(statement.sql, statement.values)
        return cursor


def _field(column: Any) -> Field:
    if column.type_code in FIELDS:
        return replace(FIELDS[column.type_code], name=column.name)
    if column.type_code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        marks = bool(column.scale) + (not column.flags & FLAG.UNSIGNED)  # the length counts the point and the sign
        return Field(column.name, number(column.length - marks, column.scale))
    if column.type_code == FIELD_TYPE.GEOMETRY:
        raise Refused("it is a geometry", column=column.name, fix="Select ST_AsText of it in a query.")
    if column.charsetnr == BINARY_CHARSET:
        return Field(column.name, ColumnType(Kind.BINARY), decode="from_base64({})")
    return Field(column.name, ColumnType(Kind.TEXT))


DATABASE = MySQL
