"""Snowflake as the warehouse."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path
from typing import Any

import snowflake.connector
from snowflake.connector import SnowflakeConnection
from snowflake.connector.errors import Error

from snowdock.columns import Kind
from snowdock.errors import SetupFault, Transient
from snowdock.loading.dialect import statement_chunks
from snowdock.loading.model import StagedPart, TableName
from snowdock.loading.snowflake.errors import classify_error, classify_login_error
from snowdock.loading.snowflake.lock import SnowflakeLock
from snowdock.loading.snowflake.login import connector_arguments
from snowdock.loading.snowflake.sql import SnowflakeDialect
from snowdock.loading.sql_lexer import SNOWFLAKE, TokenKind
from snowdock.loading.table import StoredColumn, Table
from snowdock.loading.warehouse import ChangeBlocked, LoginFailed, MissingObject, Row, TableLock, Warehouse

ROWS_PER_FETCH = 500
ABORT_PAUSES = (0, 0.2, 0.5, 1, 2)
QUOTES = SNOWFLAKE.only(TokenKind.STRING, TokenKind.QUOTED_NAME)
LOST_BY_REBUILD = re.compile(
    r"\b(?:(?:MASKING|ROW ACCESS|PROJECTION|AGGREGATION|JOIN|PRIVACY|LIFECYCLE) POLICY|WITH TAG|WITH CONTACT"
    r"|PRIMARY KEY|FOREIGN KEY|UNIQUE|CHECK|CLUSTER BY)\b",
    re.IGNORECASE,
)


def connect_snowflake(
    login: Mapping[str, object], *, database: str, warehouse: str | None, stage_folder: str
) -> SnowflakeWarehouse:
    connection = open_connection(login, database=database, warehouse=warehouse)
    again = partial(connect_snowflake, login, database=database, warehouse=warehouse, stage_folder=stage_folder)
    return SnowflakeWarehouse(connection, SnowflakeDialect(database, stage_folder), again)


def open_connection(login: Mapping[str, object], **overrides: object) -> SnowflakeConnection:
    """Logs in. `login` holds the connector's arguments, except that `private_key` is PEM text.

    Raises LoginFailed if Snowflake rejects the login, and Transient if Snowflake cannot be reached.
    """
    try:
        return snowflake.connector.connect(**connector_arguments(login) | overrides)
    except Error as error:
        raise classify_login_error(error) from error
    except (TypeError, ValueError, AttributeError, FileNotFoundError, PermissionError) as error:
        raise LoginFailed(f"The Snowflake login has a setting that the connector cannot use: {error}") from error
    except OSError as error:
        raise Transient(f"Snowflake cannot be reached: {type(error).__name__}.") from error


@contextmanager
def classifying_errors() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise classify_error(error) from error
    except OSError as error:
        raise Transient(f"Snowflake cannot be reached: {type(error).__name__}.") from error


class SnowflakeWarehouse(Warehouse):
    sql: SnowflakeDialect

    def __init__(
        self,
        connection: SnowflakeConnection,
        sql: SnowflakeDialect,
        connect_again: Callable[[], Warehouse] | None = None,
    ) -> None:
        """Only a session that loads tables needs `connect_again`."""
        self._connection, self.sql, self._connect_again = connection, sql, connect_again
        self.session_id = str(connection.session_id)

    def execute(self, statement: str) -> list[Row]:
        with classifying_errors(), self._connection.cursor() as cursor:
            cursor.execute(statement)
            names = [column.name.lower() for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def stream(self, statement: str, seconds: float) -> Iterator[list[Any]]:
        """Yields the result's columns, and then its rows in chunks. The statement is cancelled after `seconds`."""
        with classifying_errors(), self._connection.cursor() as cursor:
            cursor.execute(statement, timeout=max(1, int(seconds)))
            yield list(cursor.description)
            while rows := cursor.fetchmany(ROWS_PER_FETCH):
                yield rows

    def end_session(self, session_id: str) -> None:
        # Aborting the session also stops any DDL that it is running. The call fails if the session has already ended,
        # so its failure is ignored, and the check for open transactions decides.
        with suppress(SetupFault):
            self.execute(f"SELECT SYSTEM$ABORT_SESSION({int(session_id)})")
        for pause in ABORT_PAUSES:
            time.sleep(pause)
            running = [row["id"] for row in self.execute("SHOW TRANSACTIONS") if str(row["session"]) == session_id]
            if not running:
                return
            for transaction in running:
                with suppress(SetupFault):
                    self.execute(f"SELECT SYSTEM$ABORT_TRANSACTION({int(transaction)})")
        raise Transient(f"Snowflake session {session_id} still has an open transaction.")

    def close(self) -> None:
        with suppress(Error, OSError):
            self._connection.close(retry=False)

    def table_lock(self, table: TableName) -> TableLock:
        assert self._connect_again
        return SnowflakeLock(self, table, self._connect_again)

    def describe(self, table: TableName) -> Table:
        try:
            rows = self.execute(f"DESCRIBE TABLE {self.sql.table(table)}")
        except MissingObject:
            return Table(table)
        return Table(table).with_columns(
            StoredColumn(
                row["name"],
                row["type"],
                self.sql.parse_type(row["type"]),
                not_null=row["null?"] == "N",
                default=row["default"],
                comment=row["comment"] or "",
                computed=row["kind"] == "VIRTUAL",
            )
            for row in rows
        )

    def retype(self, table: Table, columns: Sequence[StoredColumn], values: Mapping[str, str]) -> None:
        if rebuilt := [column for column in columns if not _alters_in_place(table.columns[column.name], column)]:
            self._rebuild(table, rebuilt, {column.name: values[column.name] for column in rebuilt})
        for column in columns:
            if column in rebuilt:
                continue
            if table.columns[column.name].type == column.type:
                self.execute(self.sql.comment(table.name, column))
            else:
                self.execute(self.sql.alter_type(table.name, column))

    def _rebuild(self, table: Table, columns: Sequence[StoredColumn], values: Mapping[str, str]) -> None:
        name = self.sql.fold(table.name.name)
        [shown] = [row for row in self.execute(self.sql.show_table(table.name)) if row["name"] == name]
        [row] = self.execute(f"SELECT GET_DDL('TABLE', {self.sql.text(self.sql.table(table.name))}) AS ddl")
        if losses := lost_by_rebuild(table, shown, row["ddl"]):
            statements = " ".join(self.sql.manual_retype(table.name, c, values[c.name]) for c in columns)
            raise ChangeBlocked(
                f"that takes a rebuild, which would lose the table's {', '.join(losses)}",
                f"Run this, and put back any policy or tag that the column itself had: {statements}",
                columns,
            )
        retention, comment = int(shown["retention_time"]), shown["comment"] or ""
        rebuilt = table.with_columns(columns)
        self.execute(self.sql.rebuild(rebuilt, values, kind=shown["kind"], retention=retention, comment=comment))

    def put(self, path: Path) -> None:
        statuses = [row["status"] for row in self.execute(self.sql.put(path))]
        if statuses != ["UPLOADED"]:
            raise Transient(f"Snowflake did not accept a staged part: its status is {statuses}.")

    def staged_parts(self) -> dict[str, datetime]:
        listed = self.execute(f"LIST {self.sql.folder}")
        return {row["name"].rpartition("/")[2]: parsedate_to_datetime(row["last_modified"]) for row in listed}

    def remove(self, parts: Sequence[str]) -> None:
        for chunk in statement_chunks(parts):
            self.execute(self.sql.remove(chunk))

    def copy(self, target: str, values: Mapping[str, str], parts: Sequence[StagedPart]) -> int:
        names = [part.name for part in parts]
        # Snowflake raises no error when it skips a file, so check that it reports every part as loaded.
        results = self.execute(self.sql.copy(target, values, names))
        loaded = {row["file"].rpartition("/")[2]: row["rows_loaded"] for row in results if row["status"] == "LOADED"}
        if loaded.keys() != set(names):
            raise Transient(f"COPY INTO {target} loaded {len(loaded)} of {len(parts)} staged parts.")
        return int(sum(loaded.values()))


def _alters_in_place(old: StoredColumn, new: StoredColumn) -> bool:
    """Snowflake can change a number's precision and a text's length, but never a scale or a kind."""
    alike = (old.type.kind, old.type.scale) == (new.type.kind, new.type.scale)
    return alike and new.type.kind in (Kind.NUMBER, Kind.TEXT)


def lost_by_rebuild(table: Table, shown: Row, ddl: str) -> list[str]:
    """What CREATE OR REPLACE would not keep, given the table's row in SHOW TABLES and its DDL."""
    features = {
        "change tracking and streams": shown.get("change_tracking") == "ON",
        "search optimization": shown.get("search_optimization") == "ON",
        "column defaults": any(column.default is not None for column in table.columns.values()),
        "virtual columns": any(column.computed for column in table.columns.values()),
    }
    # A column's name or comment may contain the same words as a clause.
    unquoted = "".join(token.text if token.kind is TokenKind.OTHER else "''" for token in QUOTES.tokens(ddl))
    clauses = {clause.lower().removeprefix("with ") for clause in LOST_BY_REBUILD.findall(unquoted)}
    return [feature for feature, present in features.items() if present] + sorted(clauses)
