"""Triggers a DAG on Airflow 2 or 3. The DAG run's id comes from the attempt, so a retry cannot start a second run."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from snowdock.config.service_steps import Airflow
from snowdock.config.step_settings import placeholders
from snowdock.errors import SetupFault, SnowdockError
from snowdock.jobs.action import Action, Attempt, Done, Running, StepFailed
from snowdock.jobs.http_client import HttpClient, RequestRejected, url_segment


class RunDag(Action[Airflow]):
    @cached_property
    def _api(self) -> HttpClient:
        path = f"/api/v{self.settings.version - 1}"
        return HttpClient(self.services, "Airflow", self.settings.secret, lambda s: s.url("url") + path, self._log_in)

    def _log_in(self, api: HttpClient) -> dict[str, str]:
        token = api.secret.get("token")
        if not token and self.settings.version == 2:
            return api.secret.basic_login()
        if not token:
            login = {key: api.secret.require(key) for key in ("username", "password")}
            try:
                token = api.send("POST", f"{api.secret.url('url')}/auth/token", json=login).json()["access_token"]
            except RequestRejected as error:
                raise SetupFault(f"{error} If it is Airflow 2, set version: 2 in the step.") from error
        return {"Authorization": f"Bearer {token}"}

    def check(self) -> None:
        if placeholders(self.settings.dag):
            self._api.get("/dags", limit=1)
        else:
            self._check_dag(self.settings.dag)

    def start(self, attempt: Attempt) -> Done | Running:
        dag, conf = attempt.variables.text(self.settings.dag), attempt.variables.fill(self.settings.conf)
        self._check_dag(dag)
        attempt.notes.update(dag=dag, run=f"snowdock-{attempt.key}")
        body = {"dag_run_id": attempt.notes["run"], "conf": conf, "note": f"Started by snowdock run {attempt.run}"}
        if self.settings.version == 3:
            body["logical_date"] = None  # with a logical date, the run could clash with someone else's
        attempt.record_launch()
        try:
            return self._progress(
                attempt, self._api.call("POST", f"/dags/{url_segment(dag)}/dagRuns", json=body).json()
            )
        except RequestRejected as error:
            if error.status == 409 and (found := self.find(attempt)):
                return found
            raise

    def find(self, attempt: Attempt) -> Done | Running | None:
        try:
            return self.follow(attempt)
        except RequestRejected as error:
            if error.status != 404:
                raise
        return None

    def follow(self, attempt: Attempt) -> Done | Running:
        return self._progress(attempt, self._api.get(_run_path(attempt)))

    def cancel(self, attempt: Attempt) -> None:
        self._api.call("PATCH", _run_path(attempt), json={"state": "failed"})

    def _check_dag(self, dag: str) -> None:
        if self._api.get(f"/dags/{url_segment(dag)}").get("is_paused"):
            raise SetupFault(f"The DAG {dag} is paused, so its run would never begin. Unpause it in Airflow.")

    def _progress(self, attempt: Attempt, run: Any) -> Done | Running:
        dag, name = attempt.notes["dag"], attempt.notes["run"]
        page = f"runs/{name}" if self.settings.version == 3 else f"grid?dag_run_id={name}"
        link = f"{_without_login(self._api.secret.url('url'))}/dags/{url_segment(dag)}/{page}"
        if run["state"] == "success":
            return Done(f"DAG run {name}", link)
        if run["state"] != "failed":
            return Running(link)
        tasks = ""
        with suppress(SnowdockError):  # report the failure even if its details cannot be fetched
            failed = self._api.get(f"{_run_path(attempt)}/taskInstances", state="failed")["task_instances"]
            tasks = ", ".join(dict.fromkeys(task["task_id"] for task in failed))
        where = f" at {tasks}" if tasks else ""
        raise StepFailed(f"The DAG {dag} failed{where}.", component=tasks, link=link)


def _without_login(url: str) -> str:
    return re.sub(r"//[^/]*@", "//", url)


def _run_path(attempt: Attempt) -> str:
    return f"/dags/{url_segment(attempt.notes['dag'])}/dagRuns/{attempt.notes['run']}"


ACTION = RunDag
