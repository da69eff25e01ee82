"""The embedded DuckDB that parses, checks and writes, and the quoting of text for it."""

from __future__ import annotations

import functools
import glob
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

Connection = duckdb.DuckDBPyConnection


def connect() -> Connection:
    """A connection for one thread. The database behind it is shared, as starting one costs more than a small file."""
    return _database(os.getpid()).cursor()


@functools.cache
def _database(process: int) -> Connection:
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "async_threads": 0,  # for local files they only add handovers
            "enable_external_file_cache": False,
            "temp_directory": str(Path(tempfile.gettempdir(), f"snowdock-spill-{process}")),
        }
    )
    database.execute("SET GLOBAL TimeZone = 'UTC'")
    return database


@contextmanager
def single_threaded(connection: Connection) -> Iterator[None]:
    """For a source that only one thread can read: with more, DuckDB holds all its rows to keep them in order.

    The setting is the whole database's, so reads in other threads are slower meanwhile, but no less right.
    """
    connection.execute("SET GLOBAL threads = 1")
    try:
        yield
    finally:
        connection.execute("RESET GLOBAL threads")


def bound_backlog(connection: Connection, columns: int) -> None:
    """Holds back threads that parse faster than a COPY can write in order, or memory would grow with the file.

    The COPY gets a quarter of the limit, and uses only the threads for which that has 4 MiB a column.
    """
    connection.execute(f"SET operator_memory_limit = '{16 * max(columns, 6) * (os.cpu_count() or 1)}MiB'")


def literal(text: str) -> str:
    quoted = "'" + printable(text).replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def exact_path(path: Path) -> str:
    """A path to read from, in which `*` and `[` are not wildcards."""
    return literal(glob.escape(str(path.absolute())))


def printable(text: str) -> str:
    """Spells out the bytes that were not valid text."""
    try:
        return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace").decode()
