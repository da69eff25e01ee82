"""The interface that loading needs from a Snowflake or DuckDB session, and the errors that it raises."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from snowdock.errors import SetupFault, SnowdockError, Transient
from snowdock.loading.dialect import Dialect
from snowdock.loading.model import StagedPart, TableName
from snowdock.loading.table import StoredColumn, Table

Row = dict[str, Any]
"""By lower-case column name."""


class LoginFailed(SetupFault):
    """The credentials were rejected. Fetching them again may help, if the secret has been rotated."""


class NotAllowed(SetupFault):
    """The role lacks a privilege, or an object's name is taken."""


class MissingObject(NotAllowed):
    """An object does not exist, or the role has no grant on it. Snowflake does not say which."""


class LockTimeout(Transient):
    """A statement gave up waiting for another transaction."""


class Overtaken(Exception):
    """Another writer has changed the table since this one looked at it, so everything must be decided again."""


class BadData(SnowdockError):
    """The warehouse rejected a value."""


class PartMissing(SnowdockError):
    """A staged part is gone, so its file must be read again."""


class ChangeBlocked(SnowdockError):
    """snowdock cannot safely change the types of these columns, so a person must."""

    def __init__(self, cause: str, fix: str, columns: Sequence[StoredColumn]) -> None:
        super().__init__(cause)
        self.fix, self.columns = fix, columns


class TableLock:
    """Lets a load write a table only if no other load has written it since this object was made.

    This class does nothing, which suits DuckDB: only one process at a time can open a database file.
    """

    def take(self) -> None:
        """Holds the lock until the open transaction ends, or raises Overtaken."""

    @contextmanager
    def held_for_ddl(self) -> Iterator[None]:
        """Holds the lock while the table's columns are changed, or raises Overtaken."""
        yield


class Warehouse(ABC):
    sql: Dialect
    session_id: str

    @abstractmethod
    def execute(self, statement: str) -> list[Row]:
        """Every statement passes through here. Raises Transient, SetupFault, BadData or PartMissing."""

    @abstractmethod
    def end_session(self, session_id: str) -> None:
        """Ends another session. Returns once it can commit nothing more, or raises Transient if that is not certain."""

    @abstractmethod
    def close(self) -> None:
        """Ends this session, and with it any open transaction. Never raises."""

    @abstractmethod
    def describe(self, table: TableName) -> Table:
        """Uses no warehouse time. A table that does not exist has no columns."""

    @abstractmethod
    def retype(self, table: Table, columns: Sequence[StoredColumn], values: Mapping[str, str]) -> None:
        """Gives existing columns these types and comments, or raises ChangeBlocked.

        `values` has the SQL for each one's new value, by name. A column's type and its values change together.
        """

    @abstractmethod
    def put(self, path: Path) -> None:
        """Stages a file under its own name. The local file may be gone afterwards."""

    @abstractmethod
    def staged_parts(self) -> dict[str, datetime]:
        """Each part in the stage, and when it was put there."""

    @abstractmethod
    def remove(self, parts: Sequence[str]) -> None:
        """Removes parts from the stage. It is not an error if some are already gone."""

    @abstractmethod
    def copy(self, target: str, values: Mapping[str, str], parts: Sequence[StagedPart]) -> int:
        """Adds the parts' rows to a table, and returns how many there were.

        `values` maps each quoted column name to the SQL expression that fills it.
        """

    def table_lock(self, table: TableName) -> TableLock:
        """Call this before reading anything about the table. It takes no lock yet."""
        return TableLock()

    def expect_rows(self, table: TableName, rows: int) -> None:  # noqa: B027
        """Called before a load's transaction, so that DuckDB can choose whether to compact its storage."""

    @contextmanager
    def transaction(self, *, commit: bool = True) -> Iterator[None]:
        try:
            self.execute("BEGIN")
            yield
            self.execute("COMMIT" if commit else "ROLLBACK")
        except Exception:
            # In Snowflake a failed statement leaves its transaction open. If ROLLBACK fails too, close the session,
            # so that no later statement can commit the partial work.
            try:
                self.execute("ROLLBACK")
            except SnowdockError:
                self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
