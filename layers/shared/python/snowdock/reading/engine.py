"""The embedded DuckDB that parses, checks and writes rows, and SQL quoting for it."""

from __future__ import annotations

import functools
import glob
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from snowdock.errors import reporting_full_disk

Connection = duckdb.DuckDBPyConnection


@contextmanager
def connect() -> Iterator[Connection]:
    """A connection for one thread. All share one database: starting one takes longer than reading a small file."""
    with reporting_full_disk(), _database(os.getpid()).cursor() as connection:
        yield connection


@functools.cache
def _database(process: int) -> Connection:
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "async_threads": 0,  # with local files, they only add switches between threads
            "enable_external_file_cache": False,
            "max_temp_directory_size": "99TB",  # or else a disk that spilling fills is reported as a lack of memory
            "temp_directory": str(Path(tempfile.gettempdir(), f"snowdock-spill-{process}")),
        }
    )
    database.execute("SET GLOBAL TimeZone = 'UTC'")
    return database


@contextmanager
def single_threaded(connection: Connection) -> Iterator[None]:
    """For a source that only one thread can read. With more threads, DuckDB buffers every row to keep their order.

    The setting applies to the whole database, so other threads' reads are slower meanwhile, but still correct.
    """
    connection.execute("SET GLOBAL threads = 1")
    try:
        yield
    finally:
        connection.execute("RESET GLOBAL threads")


def limit_write_backlog(connection: Connection, columns: int) -> None:
    """Limits how far parsing may run ahead of an ordered COPY. Otherwise memory use would grow with the file.

    DuckDB gives the COPY a quarter of this limit, and uses only as many threads as can each have 4 MiB per column.
    """
    connection.execute(f"SET operator_memory_limit = '{16 * max(columns, 6) * (os.cpu_count() or 1)}MiB'")


def literal(text: str) -> str:
    quoted = "'" + printable(text).replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def exact_path(path: Path) -> str:
    """A SQL literal for a path to read, escaped so that `*` and `[` are not wildcards."""
    return literal(glob.escape(str(path.absolute())))


def printable(text: str) -> str:
    """Replaces bytes that were not valid text with backslash escapes, so that the result can be shown or stored."""
    try:
        return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace").decode()
