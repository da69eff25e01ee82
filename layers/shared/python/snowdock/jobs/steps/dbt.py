"""Runs a dbt Cloud job.

The API has no idempotency key. So the attempt's key goes into the run's `cause`, and finds the run after a lost reply.
"""

from __future__ import annotations

import json
import re
import shlex
from datetime import datetime, timedelta
from functools import cached_property
from itertools import count
from typing import Any

from snowdock.config.service_steps import Dbt
from snowdock.config.step_settings import placeholders
from snowdock.errors import Postponed, SnowdockError, UsageError
from snowdock.jobs.action import Action, Attempt, Done, OutcomeUnknown, Running, StepFailed
from snowdock.jobs.http_client import HttpClient, ServiceSecret, url_segment, with_scheme
from snowdock.jobs.variables import Variables, as_text

SUCCESS, ERROR, CANCELLED = 10, 20, 30
MAX_CAUSE_LENGTH, PAGE_SIZE, MAX_NAMED_MODELS = 255, 100, 20
LISTED_WITHIN = timedelta(minutes=2)
CLOCKS_AGREE_WITHIN = timedelta(minutes=10)
ONE_WORD = re.compile(r"[\w+@][\w.:+@/*-]*")


class RunDbt(Action[Dbt]):
    @cached_property
    def _api(self) -> HttpClient:
        def base(secret: ServiceSecret) -> str:
            host = with_scheme(self.settings.host) if self.settings.host else secret.url("host", "url")
            return f"{host}/api/v2/accounts/{self.settings.account}"

        def log_in(api: HttpClient) -> dict[str, str]:
            return {"Authorization": f"Token {api.secret.require('dbtpersonal', 'token')}"}

        return HttpClient(self.services, "dbt Cloud", self.settings.secret, base, log_in, default_retry_after=300)

    def check(self) -> None:
        self._api.get("/jobs/" if placeholders(self.settings.job) else f"/jobs/{self.settings.job}/")

    def start(self, attempt: Attempt) -> Done | Running:
        settings, variables = self.settings, attempt.variables
        body = variables.fill(
            {k: v for k, v in settings if v is not None and (k.endswith("_override") or k.startswith("git_"))}
        )
        body["cause"] = f"{_cause_prefix(attempt)} {variables.text(settings.cause)}"[:MAX_CAUSE_LENGTH]
        if settings.commands:
            body["steps_override"] = [self._command(command, variables) for command in settings.commands]
        job = url_segment(variables.text(settings.job))
        api = self._api
        attempt.notes.update(job=job, sent_at=self.services.now().isoformat())
        attempt.record_launch()
        return self._progress(attempt, api.call("POST", f"/jobs/{job}/run/", json=body).json()["data"])

    def find(self, attempt: Attempt) -> Done | Running | None:
        sent_at = datetime.fromisoformat(attempt.notes["sent_at"])
        runs = self._runs_since(attempt.notes["job"], sent_at - CLOCKS_AGREE_WITHIN)
        for run in runs:
            if _cause_prefix(attempt) in ((run.get("trigger") or {}).get("cause") or ""):
                attempt.notes["run"] = run["id"]
                return self.follow(attempt)
        if self.services.now() < sent_at + LISTED_WITHIN:
            raise Postponed(15)
        if not all(run.get("trigger") for run in runs):
            raise OutcomeUnknown("dbt Cloud lists a recent run of the job without its cause, which may be this one.")
        return None

    def follow(self, attempt: Attempt) -> Done | Running:
        return self._progress(attempt, self._api.get(f"/runs/{attempt.notes['run']}/")["data"])

    def cancel(self, attempt: Attempt) -> None:
        self._api.call("POST", f"/runs/{attempt.notes['run']}/cancel/")

    def _command(self, command: str, variables: Variables) -> str:
        for name in placeholders(command):
            if not ONE_WORD.fullmatch(as_text(variables[name])):
                raise UsageError(f"The value of {name} is not one plain word, as a command needs. Pass it under vars.")
        given = json.dumps(variables.fill(self.settings.vars))
        return variables.text(command) + (f" --vars {shlex.quote(given)}" if self.settings.vars else "")

    def _runs_since(self, job: str, since: datetime) -> list[Any]:
        runs: list[Any] = []
        for offset in count(0, PAGE_SIZE):
            wanted = {"job_definition_id": job, "order_by": "-id", "include_related": "trigger"}
            page = self._api.get("/runs/", limit=PAGE_SIZE, offset=offset, **wanted)["data"]
            recent = [run for run in page if datetime.fromisoformat(run["created_at"]) >= since]
            runs += recent
            if len(recent) < PAGE_SIZE:
                break
        return runs

    def _progress(self, attempt: Attempt, run: Any) -> Done | Running:
        attempt.notes["run"], link = run["id"], run.get("href") or ""
        if run["status"] == SUCCESS:
            return Done(f"Run {run['id']}", link)
        if run["status"] == CANCELLED:
            raise StepFailed(f"dbt run {run['id']} was cancelled. {run.get('status_message') or ''}".strip(), link=link)
        if run["status"] != ERROR:
            return Running(link)
        failures = self._failures_of(run["id"])
        named = [f"{name}: {why[:200]}" if why else name for name, why in failures[:MAX_NAMED_MODELS]]
        if len(failures) > MAX_NAMED_MODELS:
            named.append(f"and {len(failures) - MAX_NAMED_MODELS} more")
        why = "; ".join(named) or run.get("status_message") or "It gave no reason."
        raise StepFailed(f"dbt run {run['id']} failed: {why}", component=", ".join(n for n, _ in failures), link=link)

    def _failures_of(self, run_id: int) -> list[tuple[str, str]]:
        """The name and error of each failed model and test. If those are not known, of the failed command."""
        failures: list[tuple[str, str]] = []
        try:
            run = self._api.get(f"/runs/{run_id}/", include_related="run_steps")["data"]
            if failed_steps := [step for step in run.get("run_steps") or () if step["status"] == ERROR]:
                step = failed_steps[0]
                failures = [(step["name"], run.get("status_message") or "")]
                results = self._api.get(f"/runs/{run_id}/artifacts/run_results.json", step=step["index"])["results"]
                nodes = [node for node in results if node["status"] in ("error", "fail", "runtime error")]
                failures = [(node["unique_id"].split(".")[2], node.get("message") or "") for node in nodes] or failures
        except (SnowdockError, LookupError):
            pass  # report the failure even if its details cannot be fetched
        return failures


def _cause_prefix(attempt: Attempt) -> str:
    return f"snowdock {attempt.key}:"


ACTION = RunDbt
