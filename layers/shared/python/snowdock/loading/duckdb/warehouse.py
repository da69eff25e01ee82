"""DuckDB as the embedded warehouse. Its stage is a local folder."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import duckdb

from snowdock.columns import ColumnType, Kind
from snowdock.errors import SetupFault, SnowdockError, Transient
from snowdock.loading.duckdb.sql import NAME_PART, DuckDBDialect
from snowdock.loading.model import StagedPart, TableName
from snowdock.loading.table import StoredColumn, Table
from snowdock.loading.warehouse import BadData, Missing, PartMissing, Row, Warehouse

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "async_threads": 0,  # for local files they only add handovers
    "write_buffer_row_group_count": 1,
}
FEW_ROWS, SMALL_ROWS, SMALL_BYTES = 100_000, 400_000, 16_000_000

# Only one process can write to a DuckDB file, so all of its sessions are here.
_sessions: WeakValueDictionary[str, DuckDBWarehouse] = WeakValueDictionary()


def connect_duckdb(path: Path | str, *, stage: Path | None = None) -> DuckDBWarehouse:
    """Opens or makes a database file. Parts wait in `stage`, by default a folder beside the file."""
    path = Path(path).absolute()
    try:
        # Left to guess, DuckDB opens a CSV or Parquet file as a database in memory, and the load would vanish.
        connection = duckdb.connect(f"duckdb:{path}", config=SETTINGS)
    except duckdb.Error as error:
        reason = _first_line(error)
        if "lock" in reason.replace(str(path), "") or isinstance(error, duckdb.ConnectionException):
            raise Transient(f"{path} is in use by another program or connection. Close it, then try again.") from error
        raise SetupFault(f"{path} cannot be opened as a DuckDB database. {reason}") from error
    return DuckDBWarehouse(connection, stage or path.with_name(f"{path.name}.stage"))


def classify_error(error: duckdb.Error) -> SnowdockError:
    """What is not known to pass, or to come from a file, needs a person: a full disk, say."""
    message = _first_line(error)
    if isinstance(error, duckdb.IOException) and "No files found" in message:
        return PartMissing(message)
    if isinstance(error, duckdb.DataError | duckdb.IntegrityError | duckdb.InvalidInputException):
        return BadData(message)
    if isinstance(error, duckdb.TransactionException | duckdb.ConnectionException | duckdb.InterruptException):
        return Transient(f"DuckDB: {message}")
    return (Missing if isinstance(error, duckdb.CatalogException) else SetupFault)(f"DuckDB: {message}")


def _first_line(error: duckdb.Error) -> str:
    return str(error).partition("\n")[0]


class DuckDBWarehouse(Warehouse):
    sql: DuckDBDialect

    def __init__(self, connection: duckdb.DuckDBPyConnection, stage: Path) -> None:
        self._connection, self._stage = connection, stage
        connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'; " + NAME_PART)
        [(database,)] = connection.execute("SELECT current_database()").fetchall()
        self.sql = DuckDBDialect(database)
        self.session_id = uuid.uuid4().hex
        _sessions[self.session_id] = self

    def execute(self, statement: str) -> list[Row]:
        if statement.startswith(("CREATE", "ALTER")):
            return self._change(statement)
        return self._run(statement)

    def _change(self, statements: str) -> list[Row]:
        """Where Snowflake takes one statement for a change, DuckDB takes several. They are as atomic."""
        self._run("BEGIN")
        try:
            return self._run(f"{statements}; COMMIT")
        except SnowdockError:
            self._run("ROLLBACK")
            raise

    def _run(self, statement: str) -> list[Row]:
        try:
            result = self._connection.execute(statement)
            names = [column[0].lower() for column in result.description or ()]
            return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
        except duckdb.Error as error:
            if statement == "ROLLBACK" and "no transaction is active" in str(error):
                return []
            raise classify_error(error) from error

    def end_session(self, session_id: str) -> None:
        if session := _sessions.get(session_id):
            session.close()

    def close(self) -> None:
        self._connection.close()

    def describe(self, table: TableName) -> Table:
        found = Table(table).with_columns(
            StoredColumn(
                row["column_name"],
                row["data_type"],
                self.sql.read_type(row["data_type"]),
                not_null=not row["is_nullable"],
                default=row["column_default"],
                comment=row["comment"] or "",
                computed=row["is_generated"],
                is_key=row["is_key"],
            )
            for row in self.execute(self.sql.describe(table))
        )
        # BIGINT holds most numbers of 19 digits. snowdock's own column would widen for them; a user's must take them.
        bigints = (column for column in found.columns.values() if found.user_made and column.sql_type == "BIGINT")
        return found.with_columns(replace(column, type=ColumnType(Kind.NUMBER, 19)) for column in bigints)

    def retype(self, table: Table, columns: Sequence[StoredColumn]) -> None:
        self.execute(self.sql.retype(table.name, columns))

    def put(self, path: Path) -> None:
        self._stage.mkdir(parents=True, exist_ok=True)
        shutil.move(path, self._stage / path.name)

    def staged_parts(self) -> dict[str, datetime]:
        return {path.name: datetime.fromtimestamp(path.stat().st_mtime, UTC) for path in self._stage.glob("*.parquet")}

    def remove(self, parts: Sequence[str]) -> None:
        for name in parts:
            (self._stage / name).unlink(missing_ok=True)

    def expect_rows(self, table: TableName, rows: int) -> None:
        """Tidying writes the table's last rows again. That pays after a small load, or once many rows are deleted."""
        tidies = rows < FEW_ROWS or any(row["stored"] > 1.25 * row["live"] for row in self._run(self.sql.rows(table)))
        self._run("RESET max_vacuum_tasks" if tidies else "SET max_vacuum_tasks = 0")

    def copy(self, target: str, values: Mapping[str, str], parts: Sequence[StagedPart]) -> int:
        paths = [self._stage / part.name for part in parts]
        size = sum(path.stat().st_size for path in paths if path.exists())
        small = size <= SMALL_BYTES and sum(part.rows for part in parts) <= SMALL_ROWS
        # A small load stays in order, and in memory until it is compressed with the table's last rows.
        # A large one is written as it comes, since keeping its order would leave one core to compress it all.
        self._run(f"SET preserve_insertion_order = {small}; SET enable_optimistic_write = {not small}")
        [result] = self.execute(self.sql.copy(target, values, paths))
        return int(result["count"])
