"""A Snowflake session under a job's own role."""

from __future__ import annotations

import json
from collections.abc import Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from snowflake.connector.constants import QueryStatus
from snowflake.connector.errors import ProgrammingError

from snowdock.config.jobs import JobSnowflake
from snowdock.errors import Transient
from snowdock.loading.snowflake.login import SESSION_PARAMETERS
from snowdock.loading.snowflake.sql import SnowflakeDialect
from snowdock.loading.snowflake.warehouse import SnowflakeWarehouse, classifying_errors, open_connection
from snowdock.loading.warehouse import Row
from snowdock.runtime.logins import with_current_secret
from snowdock.runtime.services import Services

MAX_HISTORY = 10_000  # Snowflake's own limit
NOT_KNOWN_YET = (QueryStatus.NO_DATA, QueryStatus.DISCONNECTED, QueryStatus.ABORTING, QueryStatus.RESTARTED)


class JobSession(SnowflakeWarehouse):
    def text_rows(self, query: str, *, max_rows: int, seconds: float) -> list[dict[str, str | None]]:
        """A query's first rows, with each value as text."""
        batches = self.stream(query, seconds)
        names = [column.name.lower() for column in next(batches)]
        return [
            dict(zip(names, map(_text, row), strict=True)) for row in islice(chain.from_iterable(batches), max_rows)
        ]

    def submit(self, script: str) -> str:
        """Snowflake splits the script itself, and runs it in this session whether or not the client stays."""
        with classifying_errors(), self._connection.cursor() as cursor:
            return str(cursor.execute_async(script, num_statements=0)["queryId"])

    def has_ended(self, query_id: str) -> bool:
        with classifying_errors():
            status = self._connection.get_query_status(query_id)
        return status not in NOT_KNOWN_YET and not self._connection.is_still_running(status)

    def error_of(self, query_id: str) -> str:
        """The error of a query that has ended, or an empty string if it succeeded."""
        with classifying_errors():
            if self._connection.get_query_status(query_id) is QueryStatus.SUCCESS:
                return ""
            try:
                self._connection.get_query_status_throw_if_error(query_id)
            except ProgrammingError as error:
                return error.raw_msg or "Snowflake gave no reason."
        raise Transient("Snowflake reported that the script had ended, and then gave it another status.")

    def history(self, session_id: str) -> Sequence[Row]:
        """What a session has run, oldest first."""
        source = f"QUERY_HISTORY_BY_SESSION(SESSION_ID => {int(session_id)}, RESULT_LIMIT => {MAX_HISTORY})"
        return self.execute(
            "SELECT query_id, query_type, LEFT(query_text, 5000) AS query_text, execution_status, error_message"
            f" FROM TABLE(INFORMATION_SCHEMA.{source}) ORDER BY start_time, query_id"
        )

    def result_of(self, query_id: str) -> str:
        """Snowflake's summary of what a statement did. For a SELECT it is only the row count, never the data."""
        with classifying_errors(), self._connection.cursor() as cursor:
            cursor.query_result(query_id)
            names = [column.name for column in cursor.description]
            if names == ["status"] and cursor.rowcount == 1:
                return str(cursor.fetchall()[0][0])
            if all(name.startswith("number of ") for name in names):
                return ", ".join(f"{name}: {count}" for name, count in zip(names, cursor.fetchall()[0], strict=True))
            return f"number of rows returned: {cursor.rowcount}"

    def has_open_transaction(self, session_id: str) -> bool:
        return any(str(row["session"]) == session_id for row in self.execute("SHOW TRANSACTIONS"))


def job_session(services: Services, job: str, *, for_script: bool = False) -> JobSession:
    """With `for_script`, the session outlives this client, and has the account's own settings, like a worksheet."""
    config = services.config
    own = config.jobs[job].snowflake if job in config.jobs else JobSnowflake()
    database = own.database or config.snowflake.database
    parameters = (
        {"CLIENT_TELEMETRY_ENABLED": False, "ABORT_DETACHED_QUERY": False} if for_script else SESSION_PARAMETERS
    )
    settings: dict[str, Any] = {
        "database": database,
        "schema": own.schema_name or (None if own.database else config.snowflake.schema_name),
        "warehouse": own.warehouse or config.snowflake.warehouse,
        "autocommit": True,
        "session_parameters": parameters | {"AUTOCOMMIT": True, "QUERY_TAG": f"snowdock {job}"},
    }
    if own.role:
        settings["role"] = own.role
    if for_script:
        settings |= {"timezone": None, "server_session_keep_alive": True}
    connection = with_current_secret(services.secret, own.secret, lambda login: open_connection(login, **settings))
    return JobSession(connection, SnowflakeDialect(database, config.environment))


def _text(value: object) -> str | None:
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, Decimal):
        return f"{value:f}"
    return None if value is None else str(value)
