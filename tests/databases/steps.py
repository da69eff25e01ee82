"""Runs one step by itself, without the launcher around it."""

import time
import uuid
from dataclasses import replace
from datetime import timedelta

from snowdock.config.steps import Step
from snowdock.jobs.action import Attempt, action_of
from snowdock.jobs.variables import Variables
from snowdock.loading.snowflake.warehouse import connect_snowflake


class Steps:
    def __init__(self, world):
        self.world, self.overrides = world, {}

    def use_snowflake(self, login):
        def connect():
            return connect_snowflake(login, database="RAW", warehouse="W", stage_folder="test")

        self.overrides["connect"] = connect
        self.sql("DROP TABLE IF EXISTS raw.lnd.orders")

    def allow(self, seconds):
        """The clock runs, and the launcher has only this long."""
        begun, now = time.monotonic(), self.world.now
        self.overrides["now"] = lambda: now + timedelta(seconds=time.monotonic() - begun)
        self.overrides["ends_at"] = now + timedelta(seconds=seconds)

    @property
    def services(self):
        return replace(self.world.services("launcher"), **self.overrides)

    def action(self, kind, **settings):
        return action_of(self.services, "sync", Step.model_validate({kind: settings}))

    def run(self, kind, variables=None, job="sync", **settings):
        self.world.now += timedelta(seconds=1)
        name = uuid.uuid4().hex[:24]
        attempt = Attempt(
            job=job,
            run=name,
            key=name,
            step_key=name,
            variables=Variables(variables or {}),
            deadline=self.world.now + timedelta(hours=4),
            notes={},
            record_launch=lambda: None,
        )
        return self.action(kind, **settings).start(attempt).result

    def copy(self, **settings):
        source = {"into": "orders"} if "query" in settings else {"table": "orders"}
        return self.run("copy_table", **{"database": "shop"} | source | settings)

    def procedure(self, **settings):
        return self.run("procedure", database="shop", **settings)

    def sql(self, statement):
        with self.services.connect() as warehouse:
            return warehouse.execute(statement)

    def column(self, name, table="orders"):
        return [row["v"] for row in self.sql(f"SELECT {name} AS v FROM {self._name(table)} ORDER BY _source_row")]

    def types(self):
        with self.services.connect() as warehouse:
            columns = warehouse.describe(self.world.config.table_named("orders")).data_columns
        return {column.name: str(column.type) for column in columns}

    def _name(self, table):
        return f"{'raw.' if 'connect' in self.overrides else ''}lnd.{table}"
