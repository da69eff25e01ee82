"""A stand-in for Matillion ETL's REST API."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from typing import Any, ClassVar

from snowdock.localstack.services.web import FakeRunner, RemoteRun, Reply, Request

_NAME = "([^/]+)"
_PROJECT = "/rest/v1/group/name/[^/]+/project/name/[^/]+"


class FakeMatillion(FakeRunner):
    ROUTES: ClassVar[Mapping[str, str]] = {
        f"GET {_PROJECT}/version/name/[^/]+/job": "_list_jobs",
        f"POST {_PROJECT}/version/name/{_NAME}/job/name/{_NAME}/run": "_launch",
        f"GET {_PROJECT}/task/running": "_running",
        f"GET {_PROJECT}/task/filter/by/start/range/date/{_NAME}/time/{_NAME}/to/date/{_NAME}/time/{_NAME}": "_history",
        rf"GET {_PROJECT}/task/id/(\d+)": "_status",
        rf"POST {_PROJECT}/task/id/(\d+)/cancel": "_cancel",
    }
    jobs: tuple[str, ...] = ("Enrich",)
    password = "matillion-password"
    zone: tzinfo = UTC

    @property
    def secret(self) -> dict[str, str]:
        return {"url": self.url, "username": "api", "password": self.password, "certificate": self.certificate}

    def check_credentials(self, request: Request) -> Reply | None:
        if request.headers["Authorization"] != f"Basic {b64encode(f'api:{self.password}'.encode()).decode()}":
            return Reply(401, {"success": False, "msg": "Unauthorized", "id": -1})
        return None

    def _list_jobs(self, request: Request) -> object:
        return self.jobs

    def _launch(self, request: Request, version: str, job: str) -> object:
        if job not in self.jobs:
            return {"success": False, "msg": f"Job {job} does not exist", "id": -1}
        run = self.begin(job, request.json, versionName=version, environmentName=request.query["environmentName"])
        return {"success": True, "msg": f"Successfully queued job {job}", "id": run.id}

    def _running(self, request: Request) -> object:
        return [self._task(run) for run in self.runs if self.state(run) == "RUNNING"]

    def _history(self, request: Request, first_day: str, first_time: str, last_day: str, last_time: str) -> object:
        first, last = (
            datetime.fromisoformat(moment).replace(tzinfo=self.zone)
            for moment in (f"{first_day} {first_time}", f"{last_day} {last_time}")
        )
        return [self._task(run) for run in self.runs if first <= run.at <= last and self.state(run) != "RUNNING"]

    def _status(self, request: Request, task: str) -> object:
        return self._task(self.runs[int(task) - 1])

    def _cancel(self, request: Request, task: str) -> object:
        self.runs[int(task) - 1].cancelled = True
        return {"success": True, "msg": "Cancelled", "id": int(task)}

    def _task(self, run: RemoteRun) -> dict[str, Any]:
        components = [{"componentName": "Start", "state": "SUCCESS", "message": None}]
        if self.state(run) == "FAILED":
            components += [
                {"componentName": name, "state": "FAILED", "message": why} for name, why in run.failures.items()
            ]
        about = {"id": run.id, "type": "RUN_ORCHESTRATION", "jobName": run.name, "message": None, **run.where}
        return about | {"state": self.state(run), "enqueuedTime": int(run.at.timestamp() * 1000), "tasks": components}
