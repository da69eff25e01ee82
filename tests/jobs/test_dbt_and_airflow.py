import json
import shlex
from dataclasses import replace

import pytest
from tests.jobs.job_world import DBT

from snowdock.localstack.services.web import Lost, Reply
from snowdock.ops.doctor.jobs import check_jobs
from snowdock.runtime.services import LAUNCHER


def test_dbt_gets_the_cause_overrides_and_vars_as_text(job):
    world = job(
        "dbt: {account: 12, job: 34, cause: '${v}', commands: 'dbt build -s tag:${job}', vars: {v: '${v}'},"
        " schema_override: 'S_${job}', threads_override: 4, generate_docs_override: false}",
        variables="{v: }",
    )
    world.secrets["dbt"] = {"host": world.dbt.url + "/", "token": world.dbt.token + "\n"}
    value = "it's --full-refresh " * 20
    world.run_job(v=value)
    sent = world.dbt.runs[0].sent
    *command, given = shlex.split(sent.pop("steps_override")[0])
    assert (command, json.loads(given)) == (["dbt", "build", "-s", "tag:j", "--vars"], {"v": value})
    assert "it's" in sent.pop("cause")
    assert sent == {"schema_override": "S_j", "threads_override": 4, "generate_docs_override": False}


def test_a_value_cannot_add_a_flag_to_a_dbt_command(job):
    world = job("dbt: {account: 12, job: 34, commands: 'dbt build -s ${v}'}", variables="{v: }")
    assert world.dbt.runs == []
    assert "not one plain word" in world.run_job(v="a --full-refresh").error
    assert world.dbt.runs == []


def test_a_dbt_run_is_found_though_listed_late_and_behind_many(job):
    world = job(DBT)
    world.dbt.listed_after = 60
    world.dbt.fail_next("POST", Lost.REPLY)
    run = world.start()
    world.run(seconds=1)
    for _ in range(150):
        world.dbt.begin("34", {"cause": "someone else"})
    assert (world.finish(run).status, len(world.dbt.runs)) == ("succeeded", 151)


def test_without_its_artifact_a_dbt_failure_names_the_command(job):
    world = job(DBT)
    world.dbt.failures = {"orders": "boom"}
    world.dbt.fail_next("run_results", Reply(404, "<html>"))
    assert "failed: Invoke dbt with `dbt build`" in world.run_job().error


def test_a_429_from_dbt_waits_five_minutes(job):
    world = job(DBT)
    world.dbt.fail_next("POST", Reply(429))
    run = world.run_job()
    assert (world.dbt.runs[0].at - run.started_at).total_seconds() == 300


def test_a_rotated_token_is_fetched_afresh(job):
    world = job(DBT)
    cached, handle_message = world.dbt.secret | {"dbtpersonal": "old"}, world.work[LAUNCHER]

    def secret(name, fresh=False):
        return world.dbt.secret if fresh else cached

    world.work[LAUNCHER] = lambda services, message: handle_message(replace(services, secret=secret), message)
    assert (world.run_job().status, len(world.dbt.runs)) == ("succeeded", 1)


def test_dbt_needs_the_accounts_own_host(job):
    world = job(DBT)
    world.secrets["dbt"] = {"dbtpersonal": "x"}
    assert "test/dbt has no host" in world.run_job().error


@pytest.mark.parametrize("version", [2, 3])
def test_a_dag_gets_its_conf(job, version):
    world = job(f"airflow: {{dag: orders, version: {version}, conf: {{day: '${{date}}', files: '${{files}}', n: 3}}}}")
    world.airflow.version = version
    assert world.run_job(files="a.csv").status == "succeeded"
    assert world.airflow.runs[0].sent["conf"] == {"day": "2031-01-06", "files": ["a.csv"], "n": 3}


@pytest.mark.parametrize(
    ("dag", "change", "words"),
    [
        ("orders", {"paused": True}, "is paused"),
        ("orders", {"version": 2}, "set version: 2"),
        ("x", {}, "Dag x was not"),
    ],
)
def test_a_dag_that_cannot_run_is_explained(job, dag, change, words):
    world = job(f"airflow: {dag}")
    vars(world.airflow).update(change)
    assert words in next(check_jobs(world.services())).problem
    assert words in world.run_job().error
    assert world.airflow.runs == []
