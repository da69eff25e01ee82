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
from snowdock.loading.duckdb.sql import NAME_PART_MACRO, DuckDBDialect
from snowdock.loading.model import StagedPart, TableName
from snowdock.loading.table import StoredColumn, Table
from snowdock.loading.warehouse import BadData, MissingObject, PartMissing, Row, Warehouse

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "async_threads": 0,  # for local files they only add the cost of switching threads
    "write_buffer_row_group_count": 1,
}
ALWAYS_VACUUM_BELOW_ROWS = 100_000
MAX_SMALL_LOAD_ROWS, MAX_SMALL_LOAD_BYTES = 400_000, 16_000_000

# Only one process can write to a DuckDB file, so every session that `end_session` may need to end is here.
_sessions: WeakValueDictionary[str, DuckDBWarehouse] = WeakValueDictionary()


def connect_duckdb(path: Path | str, *, stage: Path | None = None) -> DuckDBWarehouse:
    """Opens or creates a database file. Parts are staged in `stage`, by default a folder beside the file."""
    path = Path(path).absolute()
    try:
        # Without the prefix, DuckDB opens a CSV or Parquet file as an in-memory database, and the load would be lost.
        connection = duckdb.connect(f"duckdb:{path}", config=SETTINGS)
    except duckdb.Error as error:
        if _is_locked(error, path) or isinstance(error, duckdb.ConnectionException):
            raise Transient(f"{path} is in use by another program or connection. Close it, then try again.") from error
        raise SetupFault(f"{path} cannot be opened as a DuckDB database. {_first_line(error)}") from error
    return DuckDBWarehouse(connection, stage or path.with_name(f"{path.name}.stage"))


def _is_locked(error: duckdb.Error, path: Path) -> bool:
    """Whether another process has the database file open.

    This has to go by DuckDB's wording: it raises the same IOException, with no code, for any file that it cannot open.
    """
    return "lock" in _first_line(error).replace(str(path), "").split()


def classify_error(error: duckdb.Error) -> SnowdockError:
    """An error that is neither caused by a value nor known to be temporary needs a person: a full disk, for example."""
    message = _first_line(error)
    if isinstance(error, duckdb.DataError | duckdb.IntegrityError | duckdb.InvalidInputException):
        return BadData(message)
    if isinstance(error, duckdb.TransactionException | duckdb.ConnectionException | duckdb.InterruptException):
        return Transient(f"DuckDB: {message}")
    if isinstance(error, duckdb.CatalogException):
        return MissingObject(f"DuckDB: {message}")
    return SetupFault(f"DuckDB: {message}")


def _first_line(error: duckdb.Error) -> str:
    return str(error).partition("\n")[0]


class DuckDBWarehouse(Warehouse):
    sql: DuckDBDialect

    def __init__(self, connection: duckdb.DuckDBPyConnection, stage: Path) -> None:
        self._connection, self._stage = connection, stage
        connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'; " + NAME_PART_MACRO)
        [(database,)] = connection.execute("SELECT current_database()").fetchall()
        self.sql = DuckDBDialect(database)
        self.session_id = uuid.uuid4().hex
        _sessions[self.session_id] = self

    def execute(self, statement: str) -> list[Row]:
        if statement.startswith(("CREATE", "ALTER")):
            return self._run_ddl(statement)
        return self._run(statement)

    def _run_ddl(self, statements: str) -> list[Row]:
        """DuckDB needs several statements for some changes that take one in Snowflake, so run them atomically."""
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
            if statement == "ROLLBACK" and isinstance(error, duckdb.TransactionException):
                return []  # there was no open transaction, which Snowflake allows too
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
                self.sql.parse_type(row["data_type"]),
                not_null=not row["is_nullable"],
                default=row["column_default"],
                comment=row["comment"] or "",
                computed=row["is_generated"],
                is_key=row["is_key"],
            )
            for row in self.execute(self.sql.describe(table))
        )
        # BIGINT holds all numbers of 18 digits, and most of 19. In snowdock's own table it counts as 18, and is widened
        # for longer numbers. A user's table is never widened, so there it counts as 19.
        bigints = (column for column in found.columns.values() if found.user_made and column.sql_type == "BIGINT")
        return found.with_columns(replace(column, type=ColumnType(Kind.NUMBER, 19)) for column in bigints)

    def retype(self, table: Table, columns: Sequence[StoredColumn], values: Mapping[str, str]) -> None:
        self.execute(self.sql.retype(table.name, columns, values))

    def put(self, path: Path) -> None:
        self._stage.mkdir(parents=True, exist_ok=True)
        shutil.move(path, self._stage / path.name)

    def staged_parts(self) -> dict[str, datetime]:
        return {path.name: datetime.fromtimestamp(path.stat().st_mtime, UTC) for path in self._stage.glob("*.parquet")}

    def remove(self, parts: Sequence[str]) -> None:
        for name in parts:
            (self._stage / name).unlink(missing_ok=True)

    def expect_rows(self, table: TableName, rows: int) -> None:
        """Vacuuming rewrites the table's last rows. That pays after a small load, or once many rows are deleted."""
        vacuum = rows < ALWAYS_VACUUM_BELOW_ROWS or any(
            row["stored"] > 1.25 * row["live"] for row in self._run(self.sql.row_counts(table))
        )
        self._run("RESET max_vacuum_tasks" if vacuum else "SET max_vacuum_tasks = 0")

    def copy(self, target: str, values: Mapping[str, str], parts: Sequence[StagedPart]) -> int:
        paths = [self._stage / part.name for part in parts]
        size = sum(path.stat().st_size for path in paths if path.exists())
        small = size <= MAX_SMALL_LOAD_BYTES and sum(part.rows for part in parts) <= MAX_SMALL_LOAD_ROWS
        # A small load stays in order, and in memory until it is compressed with the table's last rows.
        # A large one is written as it comes, since keeping its order would leave one core to compress it all.
        self._run(f"SET preserve_insertion_order = {small}; SET enable_optimistic_write = {not small}")
        try:
            [result] = self.execute(self.sql.copy(target, values, paths))
        except SetupFault as error:
            # DuckDB raises the same IOException for a missing file as for a full disk, so look for the files.
            if isinstance(error.__cause__, duckdb.IOException) and not all(path.exists() for path in paths):
                raise PartMissing(_first_line(error.__cause__)) from error.__cause__
            raise
        return int(result["count"])
