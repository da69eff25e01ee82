"""PostgreSQL, through psycopg. Rows leave the server as CSV, and Python never looks inside them."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import certifi
import psycopg

from snowdock.columns import ColumnType, Kind
from snowdock.errors import SetupFault, SnowdockError
from snowdock.jobs.databases.database import (
    CONNECT_SECONDS,
    MAX_LINE_BYTES,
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
from snowdock.loading.sql_lexer import BACKSLASH_STRING, LINE_COMMENT, OPENING_QUOTE, STANDARD_STRING, Rule, TokenKind

SSL_MODES = {"verify": "verify-full", "unverified": "require", "off": "disable"}
# libpq gives no code for a failed login, so only its wording shows whether the failure is transient.
TRANSIENT_LOGIN_WORDING = re.compile(
    "connection refused|timeout|timed out|starting up|shutting down|in recovery|too many|slots are reserved"
    "|closed the connection|temporary failure|unreachable|no route|reset by peer",
    re.IGNORECASE,
)
CANCELLED = "57014"
SESSION_ENDED = ("08", "57P")
FORMATS = "SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601; SET LOCAL extra_float_digits = 3"
COLUMN_TYPES = {
    "bool": SourceColumn("", ColumnType(Kind.BOOLEAN)),
    "int2": SourceColumn("", number(5, 0)),
    "int4": SourceColumn("", number(10, 0)),
    "oid": SourceColumn("", number(10, 0)),
    "int8": SourceColumn("", number(19, 0)),
    "money": SourceColumn("", number(None, None), "{}::numeric"),
    "float4": SourceColumn("", ColumnType(Kind.FLOAT)),
    "float8": SourceColumn("", ColumnType(Kind.FLOAT)),
    "date": SourceColumn("", ColumnType(Kind.DATE)),
    "time": SourceColumn("", ColumnType(Kind.TIME, scale=6)),
    "timestamp": SourceColumn("", ColumnType(Kind.TIMESTAMP, scale=6)),
    "timestamptz": SourceColumn("", ColumnType(Kind.TIMESTAMP_TZ, scale=6), "{} AT TIME ZONE 'UTC'"),
    "bytea": SourceColumn("", ColumnType(Kind.BINARY), "encode({}, 'hex')", "unhex({})"),
    "json": SourceColumn("", ColumnType(Kind.VARIANT)),
    "jsonb": SourceColumn("", ColumnType(Kind.VARIANT)),
}
ARRAY, COMPOSITE = "A", "C"
LEXER = source_lexer(
    LINE_COMMENT,
    STANDARD_STRING,
    Rule(TokenKind.SPECIAL_STRING, rf"[Ee]{BACKSLASH_STRING.pattern}", rf"\b[Ee]{OPENING_QUOTE}"),
    Rule(TokenKind.DOLLAR_BLOCK, r"\$(\w*)\$.*?\$\1\$", r"(?<![\w$])\$\w*\$(?!\{)"),
)


class Postgres(Database):
    builder = StatementBuilder(lexer=LEXER, fold=str.lower)
    driver_errors = (psycopg.Error,)

    def connect(self, login: Login) -> psycopg.Connection[Any]:
        login.tls_context()  # checks the CA certificate first, since libpq's error would only name a temporary file
        with tempfile.TemporaryDirectory() as folder:
            authority = Path(folder, "authority.pem")
            if login.security == "verify":  # libpq verifies whenever the file exists
                authority.write_text(login.ca_certificate or certifi.contents())
            return psycopg.connect(
                host=login.host,
                port=login.port or 5432,
                user=login.username,
                password=login.password,
                dbname=login.dbname or "postgres",
                sslmode=SSL_MODES[login.security],
                sslrootcert=str(authority),
                gssencmode="disable",
                connect_timeout=CONNECT_SECONDS,
                keepalives_idle=60,  # a NAT gateway drops a connection that is silent for 350 s
                keepalives_interval=10,
                client_encoding="UTF8",
                application_name="snowdock",
                autocommit=True,  # or a procedure could not commit by itself
                cursor_factory=psycopg.ClientCursor,  # COPY does not accept server-side parameters
            )

    def classify_error(self, error: psycopg.Error, *, connecting: bool) -> tuple[type[SnowdockError], str]:
        # The primary message leaves out the DETAIL line, which quotes rows.
        message, state = error.diag.message_primary or str(error), error.sqlstate or ""
        if connecting:
            return Disconnected if TRANSIENT_LOGIN_WORDING.search(message) else SetupFault, message
        if state == CANCELLED and self.seconds_left() < 1:
            return OutOfTime, message
        lost = state.startswith(SESSION_ENDED) if state else isinstance(error, psycopg.OperationalError)
        return Disconnected if lost else StatementRejected, f"{message} ({state})" if state else message

    def describe(self, query: BoundStatement) -> list[SourceColumn]:
        self.connection.execute(f"BEGIN READ ONLY; {FORMATS}")
        self._limit_time()
        empty = query.within("SELECT * FROM ", " q LIMIT 0")
        columns = self.connection.execute(empty.sql, empty.values).description or []
        known = self.connection.execute(
            "SELECT oid, typname, typcategory FROM pg_catalog.pg_type WHERE oid = ANY(%s::oid[])",
            [[column.type_code for column in columns]],
        )
        types = {oid: (name, category) for oid, name, category in known}
        return [_source_column(column, *types[column.type_code]) for column in columns]

    def rows(self, query: BoundStatement, columns: Sequence[SourceColumn]) -> Generator[Any, None, None]:
        # The constant keeps a lone NULL from being a blank line, and a cell from being taken for a byte-order mark.
        values = ", ".join(column.select.format(f"c{n}") for n, column in enumerate(columns))
        names = ", ".join(f"c{n}" for n in range(len(columns)))
        copy = query.within(f"COPY (SELECT 0, {values} FROM ", f" q({names})) TO STDOUT (FORMAT csv)")
        self._limit_time()
        # Given no values, copy() would leave each %% doubled.
        with self.connection.cursor() as cursor, cursor.copy(cursor.mogrify(copy.sql, copy.values)) as lines:
            yield from lines

    def encode(self, rows: list[Any]) -> bytes:
        return b"".join(rows)

    def scan(self, width: int) -> str:
        columns = ", ".join(f"c{n}: 'VARCHAR'" for n in range(width))
        # A parallel reader must guess where rows start, which line breaks within cells can defeat.
        return (
            f"SELECT * FROM read_csv($file, columns = {{constant: 'VARCHAR', {columns}}}, auto_detect = false,"
            " header = false, delim = ',', quote = '\"', escape = '\"', new_line = '\\n', allow_quoted_nulls = false,"
            f" parallel = false, max_line_size = {MAX_LINE_BYTES}, buffer_size = {MAX_LINE_BYTES})"
        )

    def call(
        self, name: str, arguments: Mapping[str, object] | Sequence[object], variables: Variables
    ) -> BoundStatement:
        call = self.builder.call(name, arguments, variables)
        return replace(call, sql=f"CALL {call.sql}")

    def run(self, statement: BoundStatement) -> int:
        self._limit_time()
        cursor = self.connection.execute(statement.sql, statement.values)
        self.connection.commit()  # in case the statement began a transaction
        return -1 if cursor.description else int(cursor.rowcount)

    def _limit_time(self) -> None:
        self.connection.execute(f"SET statement_timeout = {self.milliseconds_left}")


def _source_column(column: psycopg.Column, type_name: str, category: str) -> SourceColumn:
    if type_name == "numeric":
        return SourceColumn(column.name, number(column.precision, column.scale))
    if category in (ARRAY, COMPOSITE):
        return SourceColumn(column.name, ColumnType(Kind.VARIANT), "to_json({})")
    return replace(COLUMN_TYPES.get(type_name, SourceColumn("", ColumnType(Kind.TEXT))), name=column.name)


DATABASE = Postgres
