"""Runs a published pipeline in Matillion's Data Productivity Cloud."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from snowdock.config.service_steps import Matillion
from snowdock.config.step_settings import placeholders
from snowdock.errors import SnowdockError, Transient
from snowdock.jobs.action import Action, Attempt, Done, OutcomeUnknown, Running, StepFailed
from snowdock.jobs.http_client import HttpClient, RequestRejected, ServiceSecret, url_segment
from snowdock.jobs.steps.matillion import launches

TOKEN_URL = "https://id.core.matillion.com/oauth/dpc/token"
AUDIENCE = "https://api.matillion.com"
ALL_EXECUTIONS = "/v1/pipeline-executions"
PAGE_SIZE, MAX_STEP_PAGES = 100, 20


class RunPipeline(Action[Matillion]):
    @cached_property
    def _api(self) -> HttpClient:
        return HttpClient(self.services, "Matillion", self.settings.secret, _base, _log_in, launches.REQUEST_SECONDS)

    def check(self) -> None:
        project = {} if placeholders(self.settings.project) else {"projectId": self.settings.project}
        self._api.get(ALL_EXECUTIONS, limit=1, **project)

    def start(self, attempt: Attempt) -> Running:
        names = attempt.notes["names"] = launches.names_of(self.settings, attempt.variables)
        body = launches.variables_of(self.settings, attempt.variables)
        body |= {f"{key}Name": names[key] for key in ("pipeline", "environment", "version") if key in names}
        body["executionTag"] = attempt.key  # Matillion refuses this tag again while the first run is going
        path = _executions(names)
        listing = self._api.call("GET", ALL_EXECUTIONS, params=_filters(names))
        launches.note_launch(self.services, attempt, listing, list(_started(names, listing.json()["results"])))
        try:
            attempt.notes["execution"] = self._api.call("POST", path, json=body).json()["pipelineExecutionId"]
        except RequestRejected as error:
            if error.status == 409:
                raise OutcomeUnknown(
                    "The pipeline was launched and is running, but Matillion does not list it."
                ) from error
            raise
        return Running()

    def find(self, attempt: Attempt) -> Running | None:
        names, begun = attempt.notes["names"], dict[str, datetime]()
        wanted = _filters(names) | {
            "startedAfter": f"{launches.since(attempt) - timedelta(seconds=1):%Y-%m-%dT%H:%M:%SZ}"
        }
        while True:
            page = self._api.get(ALL_EXECUTIONS, **wanted)
            begun |= _started(names, page["results"])
            if not (page.get("more") and page["results"]):
                break
            wanted["paginationToken"] = page["more"]
        attempt.notes["execution"] = launches.pick_run(self.services, attempt, begun)
        return Running() if attempt.notes["execution"] else None

    def follow(self, attempt: Attempt) -> Done | Running:
        execution = self._api.get(_execution(attempt))
        title = f"Matillion execution {attempt.notes['execution']} of {attempt.notes['names']['pipeline']}"
        match execution["status"]:
            case "SUCCESS":
                return Done(title)
            case "UNKNOWN":
                raise Transient(f"{title} has the status UNKNOWN.")
            case "CANCELLED" | "SKIPPED" | "FORBIDDEN" as status:
                raise StepFailed(f"{title} was {status.lower()}. {execution.get('message') or ''}".strip())
            case "FAILED":
                steps = self._failed_steps(attempt)
                why = "; ".join(f"{name}: {message[:400]}" for name, message in steps.items())
                why = why or execution.get("message")
                raise StepFailed(f"{title} failed: {why or 'it gave no reason.'}", component=", ".join(steps))
        return Running()

    def cancel(self, attempt: Attempt) -> None:
        self._api.call("PATCH", _execution(attempt), json={"status": "CANCELLED", "forceUpdate": False})

    def _failed_steps(self, attempt: Attempt) -> dict[str, str]:
        failed = {}
        with suppress(SnowdockError):  # report the failure even if its details cannot be fetched
            for number in range(MAX_STEP_PAGES):
                page = self._api.get(f"{_execution(attempt)}/steps", page=number, size=PAGE_SIZE)
                for step in page["results"]:
                    if (result := step.get("result") or {}).get("status") == "FAILED":
                        failed[step["name"]] = result.get("message") or "no message"
                if (number + 1) * page.get("size", PAGE_SIZE) >= page.get("total", 0):
                    break
        return failed


def _base(secret: ServiceSecret) -> str:
    return (
        secret.url("url")
        if secret.get("url")
        else f"https://{url_segment(secret.require('region'))}.api.matillion.com/dpc"
    )


def _log_in(api: HttpClient) -> dict[str, str]:
    form = {key: api.secret.require(key) for key in ("client_id", "client_secret")}
    form |= {"grant_type": "client_credentials", "audience": AUDIENCE}
    token = api.send("POST", api.secret.get("token_url") or TOKEN_URL, data=form).json()["access_token"]
    return {"Authorization": f"Bearer {token}"}


def _executions(names: Mapping[str, str]) -> str:
    return f"/v1/projects/{url_segment(names['project'])}/pipeline-executions"


def _execution(attempt: Attempt) -> str:
    return f"{_executions(attempt.notes['names'])}/{url_segment(attempt.notes['execution'])}"


def _filters(names: Mapping[str, str]) -> dict[str, object]:
    named = {"projectId": names["project"], "environmentName": names["environment"], "pipelineName": names["pipeline"]}
    return {**named, "limit": PAGE_SIZE}


def _started(names: Mapping[str, str], executions: list[Any]) -> dict[str, datetime]:
    """When each of this pipeline's API executions started.

    Matillion's filter matches any part of a name, so names are compared here. One may be listed with a file extension.
    """
    endings = re.compile(r"\.(orch|tran)\.yaml$")
    return {
        found["pipelineExecutionId"]: datetime.fromisoformat(found.get("startedAt") or "9999-01-01T00:00:00Z")
        for found in executions
        if endings.sub("", found["pipelineName"]) == endings.sub("", names["pipeline"])
        and found.get("trigger") == "API"
    }
