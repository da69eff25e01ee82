"""One session with a warehouse: the little that loading needs from Snowflake or DuckDB."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from snowdock.errors import SetupFault, SnowdockError
from snowdock.loading.dialect import Dialect
from snowdock.loading.model import StagedPart, TableName
from snowdock.loading.table import StoredColumn, Table

Row = dict[str, Any]
"""By lower-case column name."""


class LoginFailed(SetupFault):
    """The credentials were turned down. Fresh ones may work."""


class Missing(SetupFault):
    """An object does not exist, or is not granted: Snowflake does not say which."""


class BadData(SnowdockError):
    """The warehouse turned down a value."""


class PartMissing(SnowdockError):
    """A staged part is gone, so its file must be read again."""


class ChangeBlocked(SnowdockError):
    """snowdock will not give these columns their new types by itself."""

    def __init__(self, cause: str, fix: str, columns: Sequence[StoredColumn]) -> None:
        super().__init__(cause)
        self.fix, self.columns = fix, columns


class Warehouse(ABC):
    sql: Dialect
    session_id: str

    @abstractmethod
    def execute(self, statement: str) -> list[Row]:
        """Every statement passes through here. Raises Transient, SetupFault, BadData or PartMissing."""

    @abstractmethod
    def end_session(self, session_id: str) -> None:
        """Returns once that session can commit nothing more; otherwise raises Transient."""

    @abstractmethod
    def close(self) -> None:
        """Ends this session, and with it any open transaction. Never raises."""

    @abstractmethod
    def describe(self, table: TableName) -> Table:
        """Uses no warehouse time. A table that does not exist has no columns."""

    @abstractmethod
    def retype(self, table: Table, columns: Sequence[StoredColumn]) -> None:
        """Gives existing columns these types and comments, or raises ChangeBlocked."""

    @abstractmethod
    def put(self, path: Path) -> None:
        """Stages a file under its own name. The local file may be gone afterwards."""

    @abstractmethod
    def staged_parts(self) -> dict[str, datetime]:
        """Each part in the stage, and when it was put there."""

    @abstractmethod
    def remove(self, parts: Sequence[str]) -> None:
        """Parts that are gone already are no error."""

    @abstractmethod
    def copy(self, target: str, values: Mapping[str, str], parts: Sequence[StagedPart]) -> int:
        """Adds the parts' rows to a table, given the SQL for each of its columns, and counts them."""

    def expect_rows(self, table: TableName, rows: int) -> None:  # noqa: B027
        """Comes before a load's transaction, for a warehouse that needs to be told when to tidy its storage."""

    @contextmanager
    def transaction(self, *, commit: bool = True) -> Iterator[None]:
        try:
            self.execute("BEGIN")
            yield
            self.execute("COMMIT" if commit else "ROLLBACK")
        except Exception:
            # In Snowflake a failed statement undoes only itself. If even ROLLBACK fails, nothing may follow it.
            try:
                self.execute("ROLLBACK")
            except SnowdockError:
                self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
