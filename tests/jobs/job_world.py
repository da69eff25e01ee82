"""The one-process world, with a local server for each service that a job can call."""

import os
import sys
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import count

from pytest import MonkeyPatch
from tests.jobs.fakes import FakeAirflow, FakeAws, FakeHook, FakeMatillionCloud
from tests.world.world import World

from snowdock.events import EventType
from snowdock.jobs.triggers import find_run, resume_run, start_run
from snowdock.ledger.job_runs import Cause, past_runs
from snowdock.ledger.ledger import Ledger
from snowdock.localstack.processes import LOOPBACK, ProcessGroup, free_port
from snowdock.localstack.services.dbt import FakeDbt
from snowdock.localstack.services.matillion import FakeMatillion
from snowdock.runtime.aws.clients import Aws

DBT = "dbt: {account: 12, job: 34}"
ETL = "matillion: {group: Data, project: Calls, job: Enrich, environment: dev}"
PIPELINE = "matillion: {project: p-1, pipeline: load, environment: prod, secret: cloud}"
LISTENER = "matillion: {group: Data, project: Calls, job: Enrich, environment: dev, queue: launches}"


class JobWorld(World):
    """Each server starts, and gets its secret, when a test first names it."""

    def __init__(self, folder, config, **options):
        self._servers, self._requests = ExitStack(), count()
        super().__init__(folder, config, **options)
        self.ledger = Ledger(self.store)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._servers.close()
        self.account.database.close()

    def serve(self, server, secret=None):
        self._servers.enter_context(server)
        if secret:
            self.secrets[secret] = server.secret
        return server

    @cached_property
    def dbt(self):
        return self.serve(FakeDbt(self.clock), "dbt")

    @cached_property
    def matillion(self):
        return self.serve(FakeMatillion(self.clock), "matillion")

    @cached_property
    def cloud(self):
        return self.serve(FakeMatillionCloud(self.clock), "cloud")

    @cached_property
    def airflow(self):
        return self.serve(FakeAirflow(self.clock), "airflow")

    @cached_property
    def hook(self):
        server = self.serve(FakeHook(self.clock))
        self.secrets["hook"] = {"url": server.url}
        return server

    @cached_property
    def amazon(self):
        server = self.serve(FakeAws(self.clock))
        local = {"AWS_ENDPOINT_URL": server.url, "AWS_ACCESS_KEY_ID": "local", "AWS_SECRET_ACCESS_KEY": "local"}
        patch = self._servers.enter_context(MonkeyPatch.context())
        for name in [name for name in os.environ if name.startswith(("AWS_PROFILE", "AWS_ENDPOINT_URL"))]:
            patch.delenv(name)
        for name, value in local.items():
            patch.setenv(name, value)
        self.aws = Aws(region="us-east-1")
        return server

    def start(self, job="j", **variables):
        return start_run(self.services(), job, variables, Cause.COMMAND, str(next(self._requests))).id

    def finish(self, run_id):
        """Lets time pass until the run has ended, and its rows are written."""
        for seconds in (5, 25, 90, 480, 3000, 18000):
            self.run(seconds=seconds)
            if (run := find_run(self.services(), run_id)).ended_at:
                return run
        raise AssertionError(f"The run never ends: {run}")

    def run_job(self, job="j", **variables):
        return self.finish(self.start(job, **variables))

    def resume(self, run, **variables):
        return self.finish(resume_run(self.services(), run.id, variables).id)

    def runs(self, job="j"):
        """Oldest first."""
        return past_runs(self.ledger, job)[::-1]

    def steps(self, columns="step, status"):
        return self.query(f"SELECT {columns} FROM snowdock.job_steps WHERE statement_number IS NULL ORDER BY ALL")

    def errors(self, columns="component"):
        return self.query(f"SELECT {columns} FROM snowdock.errors ORDER BY ALL")

    @property
    def slack_messages(self):
        """What slack steps have posted, in order."""
        return [event.message for event in self.events(EventType.JOB_MESSAGE)]


@contextmanager
def snowflake_stand_in():
    """Yields its login."""
    with ProcessGroup() as processes:
        port = free_port()
        command = [sys.executable, "-m", "snowdock.localstack.snowflake.server", "--port", str(port)]
        processes.start("fakesnow", command).wait_for_port(port)
        address = {"host": LOOPBACK, "port": port, "protocol": "http", "login_timeout": 5, "network_timeout": 30}
        yield {"account": "local", "user": "tester", "password": "any", **address}
