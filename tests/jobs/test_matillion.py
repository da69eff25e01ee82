from zoneinfo import ZoneInfo

import pytest
from tests.jobs.job_world import ETL, LISTENER, PIPELINE

from snowdock.localstack.keys import loopback_certificate_pem, new_key
from snowdock.localstack.services.matillion import FakeMatillion
from snowdock.localstack.services.web import Lost, Reply
from snowdock.ops.doctor.jobs import check_jobs

VARIABLES = "variables: {day: '${date}', n: 5}, grids: {files: '${files}', fixed: [[a, 1], ['${job}', 2]]}"
SENT = {
    "scalarVariables": {"day": "2031-01-06", "n": "5"},
    "gridVariables": {"files": [["a.csv"], ["b.csv"]], "fixed": [["a", "1"], ["j", "2"]]},
}


def test_etl_gets_encoded_names_and_both_kinds_of_variable(job):
    names = "group: My Group, project: R&D, job: 'Load #1?', environment: a&b=c, version: v 2"
    world = job(f"matillion: {{{names}, {VARIABLES}}}")
    world.matillion.jobs = ("Load #1?",)
    assert world.run_job(files=["a.csv", "b.csv"]).status == "succeeded"
    [run] = world.matillion.runs
    assert (run.sent, run.where) == (SENT, {"versionName": "v 2", "environmentName": "a&b=c"})
    assert all("/group/name/My%20Group/project/name/R%26D/" in request.path for request in world.matillion.requests)


def test_a_pipeline_gets_both_kinds_of_variable(job):
    world = job(PIPELINE.replace("}", f", {VARIABLES}}}"))
    assert world.cloud.runs == []
    world.run_job(files=["a.csv", "b.csv"])
    assert (SENT | {"pipelineName": "load", "environmentName": "prod"}).items() <= world.cloud.runs[0].sent.items()


def test_success_false_is_a_failure(job):
    world = job(ETL)
    world.matillion.jobs = ()
    assert "refused to launch Enrich: Job Enrich does not exist" in world.run_job().error
    assert "has no job Enrich" in next(check_jobs(world.services())).problem


def test_a_launch_that_is_never_answered_is_found_in_any_time_zone(job, monkeypatch):
    monkeypatch.setattr("snowdock.jobs.steps.matillion.launches.REQUEST_SECONDS", 0.5)
    world = job(ETL)
    world.matillion.zone = ZoneInfo("Asia/Tokyo")
    world.matillion.fail_next("POST", Lost.NO_ANSWER)
    assert (world.run_job().status, len(world.matillion.runs)) == ("succeeded", 1)


def test_a_lost_reply_beside_someone_elses_launch_is_not_guessed_at(job):
    world = job(ETL)
    world.matillion.fail_next("POST", Lost.REPLY)
    run = world.start()
    world.run(seconds=1)
    world.matillion.begin("Enrich", {}, versionName="default", environmentName="dev")
    assert "outcome unknown" in world.finish(run).error
    assert len(world.matillion.runs) == 2


@pytest.mark.parametrize(("step", "kind"), [(ETL, "matillion"), (PIPELINE, "cloud")])
def test_an_item_never_mistakes_another_items_run_for_its_own(job, step, kind):
    world = job(step, for_each="{items: [a, b], concurrency: 2}")
    getattr(world, kind).fail_next("POST .*(run|executions)$", Lost.REQUEST)
    world.run_job()
    assert world.steps("item, status") == [("a", "outcome unknown"), ("b", "succeeded")]


@pytest.mark.parametrize(
    ("change", "trusted"),
    [
        (lambda secret: secret, True),
        (lambda secret: secret | {"certificate": secret["certificate"].replace("\n", " ")}, True),
        (lambda secret: secret | {"certificate": ""}, False),
        (lambda secret: secret | {"certificate": loopback_certificate_pem(new_key())}, False),
        (lambda secret: secret | {"certificate": "not PEM"}, False),
        (lambda secret: secret | {"certificate_name": "another.example"}, False),
        (lambda secret: secret | {"url": secret["url"].replace("127.0.0.1", "localhost")}, False),
        (lambda s: s | {"url": s["url"].replace("127.0.0.1", "localhost"), "certificate_name": "127.0.0.1"}, True),
    ],
)
def test_a_self_signed_server_is_trusted_only_through_its_certificate(job, change, trusted):
    world = job(ETL)
    server = world.serve(FakeMatillion(world.clock, tls=True))
    world.secrets["matillion"] = change(server.secret)
    run = world.run_job()
    assert (run.status == "succeeded", bool(server.requests)) == (trusted, trusted)
    assert trusted or "certificate" in run.error


def test_the_listener_gets_one_message(job):
    world = job(LISTENER.replace("}", ", variables: {day: '${date}'}}"))
    assert world.amazon.messages == []
    assert world.run_job().status == "succeeded"
    names = {"group": "Data", "project": "Calls", "version": "default", "environment": "dev", "job": "Enrich"}
    assert world.amazon.messages == [names | {"variables": {"day": "2031-01-06"}}]


def test_the_listener_is_not_sent_a_second_message_after_a_lost_reply(job):
    world = job(LISTENER)
    world.amazon.loses = lambda request: Lost.REPLY if b"MessageBody" in request.body else None
    assert "outcome unknown" in world.run_job().error
    assert len(world.amazon.messages) == 1


def test_success_false_is_a_failure_under_any_status(job):
    world = job(ETL)
    world.matillion.fail_next("POST", Reply(500, {"success": False, "msg": "No such variable: dya", "id": -1}))
    assert "1-matillion failed. Matillion refused to launch Enrich: No such variable: dya" in world.run_job().error
