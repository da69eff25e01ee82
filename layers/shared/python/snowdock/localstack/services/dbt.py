"""A stand-in for dbt Cloud's Administrative API."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from snowdock.localstack.services.web import FakeRunner, RemoteRun, Reply, Request

_ACCOUNT = r"/api/v2/accounts/\d+"
_STATUSES = {"RUNNING": 3, "SUCCESS": 10, "FAILED": 20, "CANCELLED": 30}
_BUILD_STEP = 4


class FakeDbt(FakeRunner):
    ROUTES: ClassVar[Mapping[str, str]] = {
        rf"GET {_ACCOUNT}/jobs/(\d+)/": "_job",
        rf"POST {_ACCOUNT}/jobs/(\d+)/run/": "_trigger",
        f"GET {_ACCOUNT}/runs/": "_list",
        rf"GET {_ACCOUNT}/runs/(\d+)/": "_status",
        rf"POST {_ACCOUNT}/runs/(\d+)/cancel/": "_cancel",
        rf"GET {_ACCOUNT}/runs/(\d+)/artifacts/run_results.json": "_results",
    }
    jobs: tuple[str, ...] = ("34",)
    token = "dbt-token"
    listed_after = 0.0
    """Seconds before a new run shows in the list."""

    @property
    def secret(self) -> dict[str, str]:
        return {"host": self.url, "dbtpersonal": self.token}

    def check_credentials(self, request: Request) -> Reply | None:
        return None if request.headers["Authorization"] == f"Token {self.token}" else _error(401, "Invalid token.")

    def _job(self, request: Request, job: str) -> Reply:
        return _data({"id": int(job)}) if job in self.jobs else _error(404, "The requested resource was not found.")

    def _trigger(self, request: Request, job: str) -> Reply:
        if job not in self.jobs:
            return self._job(request, job)
        if not 0 < len(request.json.get("cause", "")) <= 255:
            return _error(400, "The cause is missing or too long.")
        return _data(self._run_json(self.begin(job, request.json), request))

    def _list(self, request: Request) -> Reply:
        query, now = request.query, self.now()
        runs = [run for run in self.runs if (now - run.at).total_seconds() >= self.listed_after]
        runs = [run for run in runs if run.name == query.get("job_definition_id", run.name)]
        if query.get("order_by") == "-id":
            runs.reverse()
        page = runs[int(query.get("offset", 0)) :]
        return _data([self._run_json(run, request) for run in page[: min(int(query.get("limit", 100)), 100)]])

    def _status(self, request: Request, run: str) -> Reply:
        return _data(self._run_json(self.runs[int(run) - 1], request))

    def _cancel(self, request: Request, run: str) -> Reply:
        self.runs[int(run) - 1].cancelled = True
        return self._status(request, run)

    def _results(self, request: Request, run: str) -> object:
        # Without `step`, dbt Cloud returns the results of the last step. That step generates docs and has no failures.
        failures = self.runs[int(run) - 1].failures if request.query.get("step") == str(_BUILD_STEP) else {}
        failed = [
            {"unique_id": f"model.shop.{name}", "status": "error", "message": why} for name, why in failures.items()
        ]
        return {"results": [{"unique_id": "model.shop.dates", "status": "success", "message": None}, *failed]}

    def _run_json(self, run: RemoteRun, request: Request) -> dict[str, Any]:
        related, status = request.query.get("include_related", ""), _STATUSES[self.state(run)]
        steps = [
            {"index": _BUILD_STEP, "name": "Invoke dbt with `dbt build`", "status": status},
            {"index": _BUILD_STEP + 1, "name": "Generate docs", "status": 10},
        ]
        return {
            "id": run.id,
            "status": status,
            "status_message": None,
            "href": f"{self.url}/deploy/runs/{run.id}/",
            "created_at": run.at.isoformat(" ", "microseconds"),
            "trigger": {"cause": run.sent["cause"]} if "trigger" in related else None,
            "run_steps": steps if "run_steps" in related else [],
        }


def _data(data: object) -> Reply:
    return Reply(200, {"status": {"code": 200, "is_success": True, "user_message": "Success!"}, "data": data})


def _error(status: int, message: str) -> Reply:
    return Reply(status, {"status": {"code": status, "is_success": False, "user_message": message}, "data": None})
