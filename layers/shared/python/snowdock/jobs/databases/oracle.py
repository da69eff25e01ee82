"""Oracle, through python-oracledb's thin mode.

The driver rounds numbers, drops nanoseconds and loses time zones, so the server turns all of those into text.
"""

from __future__ import annotations

import re
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import oracledb

from snowdock.columns import ColumnType, Kind
from snowdock.errors import Refused, SetupFault, SnowdockError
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
from snowdock.loading.sql_lexer import LINE_COMMENT, OPENING_QUOTE, STANDARD_STRING, Rule, TokenKind

CANNOT_CONNECT, CLOSED, TIMED_OUT = "DPY-6005", "DPY-4011", "DPY-4024"
# The driver reports a wrong service, SID or certificate as CANNOT_CONNECT too. The cause is only in the message.
WRONG_SETTING_WORDING = re.compile(r"DPY-(6001|6003|3001)|certificate|ssl", re.IGNORECASE)
OPENS_BLOCK = re.compile(r"\s*(?:BEGIN|DECLARE|<<)", re.IGNORECASE)
TYPED_LITERAL = re.compile(r"\b(DATE|TIMESTAMP)\s*(:v\d+)", re.IGNORECASE)  # a bound value cannot follow these words
ROWS_PER_TRIP, LARGE_ROWS_PER_TRIP = 2000, 20
# Arguments are bound as text. Oracle converts that to numbers and dates with these formats.
FORMATS = (
    "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN'"
    " NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF'"
)
SECONDS = "SYYYY-MM-DD HH24:MI:SS"  # S is the sign, without which a year BC would look like AD
TEXT, VARIANT = ColumnType(Kind.TEXT), ColumnType(Kind.VARIANT)
JSON = SourceColumn("", VARIANT, "JSON_SERIALIZE({} RETURNING CLOB)")
COLUMN_TYPES = {
    **dict.fromkeys(
        ["CHAR", "NCHAR", "VARCHAR", "NVARCHAR", "CLOB", "NCLOB", "LONG", "ROWID", "UROWID"], SourceColumn("", TEXT)
    ),
    **dict.fromkeys(["RAW", "LONG_RAW", "BLOB"], SourceColumn("", ColumnType(Kind.BINARY), decode="from_base64({})")),
    **dict.fromkeys(["INTERVAL_DS", "INTERVAL_YM"], SourceColumn("", TEXT, "TO_CHAR({})")),
    "BINARY_FLOAT": SourceColumn("", ColumnType(Kind.FLOAT), "TO_CHAR({})", "{}::FLOAT::VARCHAR"),
    "BINARY_DOUBLE": SourceColumn("", ColumnType(Kind.FLOAT), "TO_CHAR({})"),
    "BOOLEAN": SourceColumn("", ColumnType(Kind.BOOLEAN)),
    "DATE": SourceColumn("", ColumnType(Kind.TIMESTAMP, scale=6), f"TO_CHAR({{}}, '{SECONDS}')", "ltrim({})"),
    "JSON": JSON,
}
LARGE = ("CLOB", "NCLOB", "LONG", "BLOB", "LONG_RAW", "JSON")
LEXER = source_lexer(
    LINE_COMMENT,
    STANDARD_STRING,
    Rule(TokenKind.SPECIAL_STRING, r"[Nn]?[Qq]'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|(\S).*?\1)'", r"\b[Nn]?[Qq]'\S"),
    Rule(TokenKind.SPECIAL_STRING, rf"[Nn]{STANDARD_STRING.pattern}", rf"\b[Nn]{OPENING_QUOTE}"),
)


class Oracle(Database):
    builder = StatementBuilder(lexer=LEXER, fold=str.upper, bind_style=":{}")
    driver_errors = (oracledb.Error,)
    _rows_per_trip = ROWS_PER_TRIP

    def connect(self, login: Login) -> Any:
        if not (login.sid or login.dbname):
            raise SetupFault(f"The secret {login.secret} names no Oracle service. Add dbname, or sid.")
        context = login.tls_context()
        return oracledb.connect(
            user=login.username,
            password=login.password,
            host=login.host,
            port=login.port or (2484 if context else 1521),
            service_name=None if login.sid else login.dbname,
            sid=login.sid,
            protocol="tcps" if context else "tcp",
            ssl_context=context,
            ssl_server_dn_match=login.security == "verify",
            tcp_connect_timeout=CONNECT_SECONDS,
            expire_time=1,  # minutes; a NAT gateway drops a connection that is silent for 350 s
        )

    def classify_error(self, error: oracledb.Error, *, connecting: bool) -> tuple[type[SnowdockError], str]:
        about = error.args[0]
        message = re.sub(r"\s*Help: https://\S+", "", about.message)
        lost = about.full_code in (CANNOT_CONNECT, CLOSED) or about.is_session_dead
        if connecting:
            return Disconnected if lost and not WRONG_SETTING_WORDING.search(message) else SetupFault, message
        if about.full_code == TIMED_OUT:
            return OutOfTime, message
        return Disconnected if lost else StatementRejected, message

    def describe(self, query: BoundStatement) -> list[SourceColumn]:
        self._execute(BoundStatement(FORMATS))
        self._execute(BoundStatement("SET TRANSACTION READ ONLY"))
        columns = self._execute(query.within("SELECT * FROM ", " q WHERE 1 = 0")).description
        if any(_type_name(column) in LARGE for column in columns):
            self._rows_per_trip = LARGE_ROWS_PER_TRIP
        return list(map(_source_column, columns))

    def rows(self, query: BoundStatement, columns: Sequence[SourceColumn]) -> Generator[Any, None, None]:
        cursor = self._execute(self.select_as_text(query, columns))
        while some := cursor.fetchmany():
            yield from some
            self.connection.call_timeout = self.milliseconds_left  # it bounds each round trip, not their sum

    def statement(self, sql: str, arguments: Mapping[str, object], variables: Variables) -> BoundStatement:
        sql = re.sub(r"\n\s*/\s*\Z", "", sql)  # how SQL*Plus ends a block
        # A block needs its last semicolon, and any other statement must not have one.
        bound = (self.builder.bind if _is_plsql_block(sql) else super().statement)(sql, arguments, variables)
        return replace(bound, sql=TYPED_LITERAL.sub(r"TO_\1(\2)", bound.sql))

    def call(
        self, name: str, arguments: Mapping[str, object] | Sequence[object], variables: Variables
    ) -> BoundStatement:
        call = self.builder.call(name, arguments, variables)
        return replace(call, sql=f"BEGIN {call.sql}; END;")

    def run(self, statement: BoundStatement) -> int:
        self._execute(BoundStatement(FORMATS))
        changed = int(self._execute(statement).rowcount)
        self.connection.commit()
        return -1 if _is_plsql_block(statement.sql) else changed

    def _execute(self, statement: BoundStatement) -> Any:
        self.connection.call_timeout = self.milliseconds_left
        cursor = self.connection.cursor()
        cursor.arraysize = self._rows_per_trip
        cursor.execute(statement.sql, statement.values, fetch_lobs=False)
        return cursor


def _is_plsql_block(sql: str) -> bool:
    for token in LEXER.tokens(sql):
        if token.kind is not TokenKind.COMMENT and token.text.strip():
            return bool(OPENS_BLOCK.match(token.text))
    return False


def _type_name(column: Any) -> str:
    return str(column.type_code.name).removeprefix("DB_TYPE_")


def _source_column(column: Any) -> SourceColumn:
    name = _type_name(column)
    if name == "NUMBER":
        return SourceColumn(column.name, number(column.precision, column.scale), "TO_CHAR({}, 'TM9')")
    if name in ("TIMESTAMP", "TIMESTAMP_TZ", "TIMESTAMP_LTZ"):
        digits = 9 if (column.scale or 0) > 6 else 6
        kind, value = (Kind.TIMESTAMP, "{}") if name == "TIMESTAMP" else (Kind.TIMESTAMP_TZ, "SYS_EXTRACT_UTC({})")
        return SourceColumn(
            column.name, ColumnType(kind, scale=digits), f"TO_CHAR({value}, '{SECONDS}.FF{digits}')", "ltrim({})"
        )
    if name not in COLUMN_TYPES:
        raise Refused(f"its type is {name}", column=column.name, fix="Turn it into text in a query, or leave it out.")
    return replace(JSON if column.is_json else COLUMN_TYPES[name], name=column.name)


DATABASE = Oracle
