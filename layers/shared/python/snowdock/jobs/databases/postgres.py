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
    LONGEST_LINE,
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
from snowdock.loading.sql_lexer import BACKSLASH_STRING, LINE_COMMENT, OPENING_QUOTE, STANDARD_STRING, Rule, TokenKind

SSL_MODES = {"verify": "verify-full", "unverified": "require", "off": "disable"}
# libpq gives no code for a failed login.
PASSING = re.compile(
    "connection refused|timeout|timed out|starting up|shutting down|in recovery|too many|slots are reserved"
    "|closed the connection|temporary failure|unreachable|no route|reset by peer",
    re.IGNORECASE,
)
CANCELLED = "57014"
SESSION_ENDED = ("08", "57P")
FORMATS = "SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601; SET LOCAL extra_float_digits = 3"
FIELDS = {
    "bool": Field("", ColumnType(Kind.BOOLEAN)),
    "int2": Field("", number(5, 0)),
    "int4": Field("", number(10, 0)),
    "oid": Field("", number(10, 0)),
    "int8": Field("", number(19, 0)),
    "money": Field("", number(None, None), "{}::numeric"),
    "float4": Field("", ColumnType(Kind.FLOAT)),
    "float8": Field("", ColumnType(Kind.FLOAT)),
    "date": Field("", ColumnType(Kind.DATE)),
    "time": Field("", ColumnType(Kind.TIME, scale=6)),
    "timestamp": Field("", ColumnType(Kind.TIMESTAMP, scale=6)),
    "timestamptz": Field("", ColumnType(Kind.TIMESTAMP_TZ, scale=6), "{} AT TIME ZONE 'UTC'"),
    "bytea": Field("", ColumnType(Kind.BINARY), "encode({}, 'hex')", "unhex({})"),
    "json": Field("", ColumnType(Kind.VARIANT)),
    "jsonb": Field("", ColumnType(Kind.VARIANT)),
}
ARRAY, COMPOSITE = "A", "C"
LEXER = source_lexer(
    LINE_COMMENT,
    STANDARD_STRING,
    Rule(TokenKind.SPECIAL_STRING, rf"[Ee]{BACKSLASH_STRING.pattern}", rf"\b[Ee]{OPENING_QUOTE}"),
    Rule(TokenKind.DOLLAR_BLOCK, r"\$(\w*)\$.*?\$\1\$", r"(?<![\w$])\$\w*\$(?!\{)"),
)


class Postgres(Database):
    grammar = Grammar(lexer=LEXER, fold=str.lower)
    driver_errors = (psycopg.Error,)

    def connect(self, login: Login) -> psycopg.Connection[Any]:
        login.tls_context()  # checks the certificate, of which libpq would only name the file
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
                cursor_factory=psycopg.ClientCursor,  # COPY takes no values from the server's side
            )

    def classify_error(self, error: psycopg.Error, *, connecting: bool) -> tuple[type[SnowdockError], str]:
        # The primary message leaves out the DETAIL line, which quotes rows.
        words, state = error.diag.message_primary or str(error), error.sqlstate or ""
        if connecting:
            return Disconnected if PASSING.search(words) else SetupFault, words
        if state == CANCELLED and self.seconds_left() < 1:
            return OutOfTime, words
        lost = state.startswith(SESSION_ENDED) if state else isinstance(error, psycopg.OperationalError)
        return Disconnected if lost else TurnedDown, f"{words} ({state})" if state else words

    def describe(self, query: Bound) -> list[Field]:
        self.connection.execute(f"BEGIN READ ONLY; {FORMATS}")
        self._limit_time()
        empty = query.within("SELECT * FROM ", " q LIMIT 0")
        columns = self.connection.execute(empty.sql, empty.values).description or []
        known = self.connection.execute(
            "SELECT oid, typname, typcategory FROM pg_catalog.pg_type WHERE oid = ANY(%s::oid[])",
            [[column.type_code for column in columns]],
        )
        types = {oid: (name, category) for oid, name, category in known}
        return [_field(column, *types[column.type_code]) for column in columns]

    def rows(self, query: Bound, fields: Sequence[Field]) -> Generator[Any, None, None]:
        # The constant keeps a lone NULL from being a blank line, and a cell from being taken for a byte-order mark.
        values = ", ".join(field.select.format(f"c{n}") for n, field in enumerate(fields))
        names = ", ".join(f"c{n}" for n in range(len(fields)))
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
            f" parallel = false, max_line_size = {LONGEST_LINE}, buffer_size = {LONGEST_LINE})"
        )

    def call(self, name: str, arguments: Mapping[str, object] | Sequence[object], variables: Variables) -> Bound:
        call = self.grammar.call(name, arguments, variables)
        return replace(call, sql=f"CALL {call.sql}")

    def run(self, statement: Bound) -> int:
        self._limit_time()
        cursor = self.connection.execute(statement.sql, statement.values)
        self.connection.commit()  # in case the statement began a transaction
        return -1 if cursor.description else int(cursor.rowcount)

    def _limit_time(self) -> None:
        self.connection.execute(f"SET statement_timeout = {self.milliseconds_left}")


def _field(column: psycopg.Column, type_name: str, category: str) -> Field:
    if type_name == "numeric":
        return Field(column.name, number(column.precision, column.scale))
    if category in (ARRAY, COMPOSITE):
        return Field(column.name, ColumnType(Kind.VARIANT), "to_json({})")
    return replace(FIELDS.get(type_name, Field("", ColumnType(Kind.TEXT))), name=column.name)


DATABASE = Postgres
