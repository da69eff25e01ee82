"""Writes a Snowflake query's result to S3, as one CSV file that appears whole or not at all."""

from __future__ import annotations

import gzip
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from snowdock.config.database_steps import Unload
from snowdock.errors import Transient
from snowdock.jobs.action import Action, Attempt, Done, NotAccepted, StepFailed
from snowdock.jobs.aws_calls import locate_output
from snowdock.jobs.databases.csv_text import csv_lines
from snowdock.jobs.snowflake_session import job_session
from snowdock.jobs.sql_variables import fill_sql
from snowdock.loading.snowflake.warehouse import SnowflakeWarehouse
from snowdock.loading.sql_lexer import SNOWFLAKE
from snowdock.runtime.scratch import scratch_folder

MAX_BYTES = 5_000_000_000  # one request to S3
MAX_CRASHES = 2
TIME_TYPES = (6, 7, 8, 12)  # the connector's codes for the three timestamps and TIME
TOO_LARGE = (
    "The result is too large or too slow for one run of the launcher, and nothing was written."
    " Split it with for_each, or use COPY INTO an external stage in a sql step."
)


class UnloadAction(Action[Unload]):
    blocks = True

    def check(self) -> None:
        """There is nothing to check, because the query and the key need a run's variables."""

    def start(self, attempt: Attempt) -> Done:
        services = self.services
        bucket, key = locate_output(services, self.settings.to, attempt.variables)
        query = SNOWFLAKE.without_final_semicolon(fill_sql(self.settings.query, attempt.variables))
        # The last third of the invocation is for the upload.
        until = min(attempt.deadline, services.now() + (services.ends_at - services.now()) * 2 / 3)
        with job_session(services, attempt.job) as warehouse, scratch_folder() as folder:
            attempt.record_launch()
            try:
                rows = self._write(warehouse, query, folder / "result", key.endswith(".gz"), until)
                bucket.upload(key, folder / "result")
            except Transient as error:
                if services.now() >= until:
                    raise StepFailed(TOO_LARGE) from error
                raise NotAccepted(str(error)) from error
        return Done(f"{rows:,} rows are in s3://{bucket.name}/{key}.")

    def find(self, attempt: Attempt) -> None:
        """Writing the file again does no harm, but an unload that keeps crashing the launcher must stop."""
        attempt.notes["deaths"] = attempt.notes.get("deaths", 0) + 1
        if attempt.notes["deaths"] >= MAX_CRASHES:
            raise StepFailed(f"The launcher was killed {MAX_CRASHES} times while unloading. Split it with for_each.")

    def _write(self, warehouse: SnowflakeWarehouse, query: str, path: Path, compress: bool, until: datetime) -> int:
        lines, total = partial(csv_lines, delimiter=self.settings.delimiter), 0
        batches = warehouse.stream(query, self._seconds_to(until))
        columns = next(batches)
        self._refuse_nanoseconds(warehouse, query, columns, until)
        with gzip.open(path, "wb", compresslevel=3) if compress else path.open("wb") as file:
            file.write(lines([[column.name for column in columns]] if self.settings.header else []))
            for rows in batches:
                file.write(lines(rows))
                total += len(rows)
                if self._seconds_to(until) <= 0 or path.stat().st_size > MAX_BYTES:
                    raise StepFailed(TOO_LARGE)
        return total

    def _refuse_nanoseconds(
        self, warehouse: SnowflakeWarehouse, query: str, columns: Sequence[Any], until: datetime
    ) -> None:
        """The Snowflake connector would silently drop them."""
        if not (
            precise_columns := [
                column.name for column in columns if column.type_code in TIME_TYPES and column.scale > 6
            ]
        ):
            return
        found = (f"MAX(DATE_PART(NANOSECOND, {warehouse.sql.quote(name)}) % 1000)" for name in precise_columns)
        _, [remainders] = warehouse.stream(f"SELECT {', '.join(found)} FROM (\n{query}\n)", self._seconds_to(until))
        for name, remainder in zip(precise_columns, remainders, strict=True):
            if remainder:
                raise StepFailed(f"The column {name} has nanoseconds, which would be lost. Select TO_VARCHAR of it.")

    def _seconds_to(self, until: datetime) -> float:
        return (until - self.services.now()).total_seconds()


ACTION = UnloadAction
