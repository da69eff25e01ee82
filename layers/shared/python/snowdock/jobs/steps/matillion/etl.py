"""Runs an orchestration job through Matillion ETL's REST API."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from snowdock.config.service_steps import Matillion
from snowdock.config.step_settings import placeholders
from snowdock.errors import SetupFault
from snowdock.jobs.action import Action, Attempt, Done, OutcomeUnknown, Running, StepFailed
from snowdock.jobs.http_client import HttpClient, Reply, ServerError, ServiceSecret, url_segment
from snowdock.jobs.steps.matillion import launches
from snowdock.jobs.variables import Variables

MAX_NAMED_COMPONENTS = 10
REFUSAL = re.compile(rb'"success"\s*:\s*false')
# The task history is searched in the server's time zone, which is unknown. If the minutes around the launch show
# nothing, the search is widened to cover every zone.
HISTORY_MARGINS = (timedelta(minutes=5), timedelta(hours=15))


class RunEtlJob(Action[Matillion]):
    @cached_property
    def _api(self) -> HttpClient:
        def base(secret: ServiceSecret) -> str:
            return secret.url("url").removesuffix("/rest/v1") + "/rest/v1"

        secret, seconds = self.settings.secret, launches.REQUEST_SECONDS
        return HttpClient(self.services, "Matillion", secret, base, lambda api: api.secret.basic_login(), seconds)

    def check(self) -> None:
        settings = self.settings
        if placeholders([settings.group, settings.project, settings.version, settings.environment, settings.job]):
            self._body(self._api.call("GET", "/group"))
            return
        names = self._names(Variables({}))
        jobs = self._body(self._api.call("GET", f"{_project(names)}/version/name/{url_segment(names['version'])}/job"))
        if names["job"] not in jobs:
            raise SetupFault(f"Matillion has no job {names['job']} in {names['project']}. Check its name and version.")

    def start(self, attempt: Attempt) -> Running:
        names = attempt.notes["names"] = self._names(attempt.variables)
        body = launches.variables_of(self.settings, attempt.variables)
        path = (
            f"{_project(names)}/version/name/{url_segment(names['version'])}/job/name/{url_segment(names['job'])}/run"
        )
        path += f"?environmentName={url_segment(names['environment'])}"
        listing = self._api.call("GET", f"{_project(names)}/task/running")
        launches.note_launch(self.services, attempt, listing, list(_enqueued(names, self._body(listing))))
        try:
            reply = self._api.call("POST", path, json=body).json()
        except ServerError as error:
            if not REFUSAL.search(error.reply.body):
                raise
            reply = error.reply.json()
        if not reply["success"]:
            why = self._api.without_secrets(str(reply.get("msg")))
            raise StepFailed(f"Matillion refused to launch {names['job']}: {why}", component=names["job"])
        attempt.notes["task"] = reply["id"]
        return Running()

    def find(self, attempt: Attempt) -> Running:
        names, since = attempt.notes["names"], launches.since(attempt)
        begun = _enqueued(names, self._body(self._api.call("GET", f"{_project(names)}/task/running")))
        for margin in HISTORY_MARGINS:
            span = (
                f"{since - margin:date/%Y-%m-%d/time/%H:%M}/to/{self.services.now() + margin:date/%Y-%m-%d/time/%H:%M}"
            )
            history = self._api.call("GET", f"{_project(names)}/task/filter/by/start/range/{span}")
            begun |= _enqueued(names, self._body(history))
            if any(at >= since for at in begun.values()):
                break
        if (task := launches.pick_run(self.services, attempt, begun)) is None:
            raise OutcomeUnknown("Matillion's reply to the launch was lost. It lists no task, but one may be queued.")
        attempt.notes["task"] = task
        return Running()

    def follow(self, attempt: Attempt) -> Done | Running:
        task = self._body(self._api.call("GET", _task(attempt)))
        title = f"Matillion task {attempt.notes['task']} of {attempt.notes['names']['job']}"
        if task["state"] == "SUCCESS":
            return Done(title)
        if task["state"] == "CANCELLED":
            raise StepFailed(f"{title} was cancelled.")
        if task["state"] != "FAILED":
            return Running()
        failed = [part for part in task.get("tasks") or () if part.get("state") == "FAILED"][:MAX_NAMED_COMPONENTS]
        components = {str(part.get("componentName")): part.get("message") or "no message" for part in failed}
        why = "; ".join(f"{name}: {message[:400]}" for name, message in components.items()) or task.get("message")
        raise StepFailed(f"{title} failed: {why or 'it gave no reason.'}", component=", ".join(components))

    def cancel(self, attempt: Attempt) -> None:
        self._api.call("POST", f"{_task(attempt)}/cancel")

    def _names(self, variables: Variables) -> dict[str, str]:
        return {"version": "default"} | launches.names_of(self.settings, variables)

    def _body(self, reply: Reply) -> Any:
        """Matillion can reject a request with status 200, so the body is checked too."""
        body = reply.json()
        if isinstance(body, dict) and body.get("success") is False:
            why = self._api.without_secrets(str(body.get("msg"))).rstrip(".")
            raise SetupFault(
                f"Matillion refused a request: {why}. Check the names, and that the user has the API role."
            )
        return body


def _project(names: Mapping[str, str]) -> str:
    return f"/group/name/{url_segment(names['group'])}/project/name/{url_segment(names['project'])}"


def _task(attempt: Attempt) -> str:
    return f"{_project(attempt.notes['names'])}/task/id/{attempt.notes['task']}"


def _enqueued(names: Mapping[str, str], tasks: list[Any]) -> dict[int, datetime]:
    """When each of the job's tasks that the API launched was enqueued."""
    wanted = {f"{key}Name": names[key] for key in ("job", "version", "environment")} | {"type": "RUN_ORCHESTRATION"}
    ours = [task for task in tasks if all(task.get(key) == value for key, value in wanted.items())]
    return {task["id"]: datetime.fromtimestamp(task["enqueuedTime"] / 1000, UTC) for task in ours}
