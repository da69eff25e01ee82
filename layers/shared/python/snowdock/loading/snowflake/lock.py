"""Keeps the writers of one Snowflake table apart, which Snowflake does not: COPY and INSERT block nobody.

Each table has a lock table of its own, because an UPDATE locks a whole table. Its one row holds a token. A writer reads
the token before anything else, and swaps it for a new one in the transaction that writes. The UPDATE waits for any
other writer, and matches the row only if nobody has written since the token was read. That row count is the evidence:
a second look at the audit would be none, since an open session can miss a fresh commit.
"""

from __future__ import annotations

import hashlib
import re
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from snowdock.errors import SetupFault, SnowdockError, Transient
from snowdock.loading.model import OWN_SCHEMA, TableName
from snowdock.loading.warehouse import LockTimeout, MissingObject, NotAllowed, Overtaken, TableLock, Warehouse

KEEP_ALIVE_SECONDS = 60
"""Snowflake rolls back a transaction that blocks another once it has been idle for five minutes."""


def lock_table(table: TableName) -> TableName:
    """STORED FORMAT: writers exclude each other only if they agree on this name."""
    readable = re.sub(r"[^A-Z0-9]+", "_", str(table))[:200]
    return TableName(OWN_SCHEMA, f"lock_{readable}_{hashlib.sha256(str(table).encode()).hexdigest()[:8]}")


class SnowflakeLock(TableLock):
    def __init__(self, warehouse: Warehouse, table: TableName, connect: Callable[[], Warehouse]) -> None:
        self._warehouse, self._table, self._connect = warehouse, table, connect
        self._name = warehouse.sql.table(lock_table(table))
        with self._explaining_errors():
            self._token = self._read_token()

    def take(self) -> None:
        self._swap_token(self._warehouse)

    @contextmanager
    def held_for_ddl(self) -> Iterator[None]:
        # DDL commits its session's transaction, which would release the lock. So a second session holds it.
        with self._connect() as holder:
            holder.execute("BEGIN")
            token = self._swap_token(holder)
            try:
                with _kept_alive(holder):
                    yield
            finally:
                holder.execute("COMMIT")  # even after a failure, since some of the DDL may have run
                self._token = token

    def _read_token(self) -> str:
        select = f"SELECT token FROM {self._name}"
        try:
            rows = self._warehouse.execute(select)
        except MissingObject:
            try:
                # One statement, so that writers who create it at the same moment cannot leave it with two rows.
                self._warehouse.execute(f"CREATE TABLE {self._name} AS SELECT '{uuid.uuid4().hex}'::VARCHAR AS token")
            except SetupFault:
                if not self._warehouse.describe(lock_table(self._table)).columns:
                    raise
            rows = self._warehouse.execute(select)
        if len(rows) != 1:
            raise SetupFault(f"The lock on {self._table} must have one row. Run: DROP TABLE {self._name};")
        return str(rows[0]["token"])

    def _swap_token(self, session: Warehouse) -> str:
        token, old = uuid.uuid4().hex, session.sql.text(self._token)
        with self._explaining_errors():
            [counts] = session.execute(f"UPDATE {self._name} SET token = '{token}' WHERE token = {old}")
        if counts["number of rows updated"] != 1:
            raise Overtaken
        return token

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except LockTimeout as error:
            raise Transient(
                f"Another load is still writing {self._table}, so this one wrote nothing. Try again once it has ended."
            ) from error
        except NotAllowed as error:
            raise SetupFault(
                f"This role may not take the lock on {self._table}, so it wrote nothing. If another role or environment"
                f" has loaded that table, and both are meant to, run: GRANT SELECT, UPDATE ON TABLE {self._name} TO"
                f" ROLE <this role>; {error}"
            ) from error


@contextmanager
def _kept_alive(session: Warehouse) -> Iterator[None]:
    done = threading.Event()

    def keep_busy() -> None:
        while not done.wait(KEEP_ALIVE_SECONDS):
            with suppress(SnowdockError):
                session.execute("SELECT 1")

    thread = threading.Thread(target=keep_busy, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
