"""What holds for each service that runs something: dbt Cloud, both Matillions and Airflow."""

import pytest
from tests.jobs.job_world import DBT, ETL, PIPELINE

from snowdock.events import EventType
from snowdock.localstack.services.web import Lost, Reply
from snowdock.ops.doctor.jobs import check_jobs

STEPS = {"dbt": DBT, "matillion": ETL, "cloud": PIPELINE, "airflow": "airflow: orders"}
LAUNCH = "POST .*(/run/?|executions|dagRuns)$"
POLL = r"GET .*(runs/\d+/|task/id/\d+|executions/e-\d+|dagRuns/[^/]+)$"


@pytest.fixture(params=STEPS)
def kind(request):
    return request.param


@pytest.fixture
def world(job, kind):
    return job(f"{{timeout: 1h, {STEPS[kind]}}}")


@pytest.fixture
def service(world, kind):
    getattr(world, kind).seconds = 40
    return getattr(world, kind)


def test_it_is_followed_to_its_end(world, service):
    run = world.run_job()
    assert (run.status, len(service.runs)) == ("succeeded", 1)
    assert 40 <= (run.ended_at - service.runs[0].at).total_seconds() < 60


def test_a_failure_names_its_components(world, service, kind):
    service.failures = {"merge": "boom", "publish": "bang"}
    run = world.run_job()
    assert world.errors() == [("merge, publish",)]
    assert ("merge, publish" if kind == "airflow" else "merge: boom; publish: bang") in run.error
    assert (service.url in run.error) == (kind in ("dbt", "airflow"))


def test_cancelled_is_not_success(world, service):
    run = world.start()
    world.run(seconds=5)
    service.runs[0].cancelled = True
    assert world.finish(run).status == "failed"


def test_a_timeout_cancels_it(world, service):
    service.seconds = 7200
    assert "timeout of 1h, and was cancelled" in world.run_job().error
    assert service.runs[0].cancelled


@pytest.mark.parametrize("seconds", [0, 40])
def test_a_lost_reply_finds_the_run_again_among_older_ones(world, service, seconds):
    world.run_job()
    service.seconds, service.failures = seconds, {"merge": "boom"}
    service.fail_next(LAUNCH, Lost.REPLY)
    assert "merge" in world.run_job().error
    assert len(service.runs) == 2


@pytest.mark.parametrize("fault", [Lost.REQUEST, Reply(502, "<html>Bad gateway</html>"), Reply(200, "<html>")])
def test_a_lost_request_is_sent_again_only_where_that_is_sure_to_be_safe(world, service, kind, fault):
    world.run_job()
    service.fail_next(LAUNCH, fault)
    run = world.run_job()
    if kind == "matillion":
        assert ("outcome unknown" in run.error, len(service.runs)) == (True, 1)
        assert "Find out whether the step ran" in world.told[0].fix
    else:
        assert (run.status, len(service.runs)) == ("succeeded", 2)


def test_retry_after_is_honoured(world, service):
    service.fail_next(LAUNCH, Reply(429, {"detail": "Slow down"}, {"Retry-After": "200"}))
    run = world.run_job()
    assert run.status == "succeeded"
    assert [(remote.at - run.started_at).total_seconds() for remote in service.runs] == [200]


@pytest.mark.parametrize("fault", [Reply(500, {"detail": "x"}), Reply(429), Reply(401), Reply(200, "?"), Lost.REPLY])
def test_faults_while_following_do_not_end_the_step(world, service, fault):
    service.fail_next(POLL, fault, times=3)
    assert (world.run_job().status, len(service.runs)) == ("succeeded", 1)


def test_a_run_that_cannot_be_seen_until_its_timeout_is_of_unknown_outcome(world, service):
    service.fail_next(POLL, Reply(503), times=1000)
    assert "outcome unknown" in world.run_job().error
    assert [event.kind for event in world.told] == [EventType.STACK_FAILING, EventType.JOB_FAILED]


def test_a_refusal_is_quoted_without_the_secret(world, service, kind):
    secret = next(value for value in service.secret.values() if value.endswith(("password", "-token", "-secret")))
    service.fail_next(LAUNCH, Reply(400, {"detail": f"Bad input from {secret}"}))
    assert "answered 400: Bad input from ***." in world.run_job().error


def test_a_wrong_login_fails_the_step_and_the_check(world, service, kind):
    assert [check.problem for check in check_jobs(world.services())] == [""]
    world.secrets[kind] |= dict.fromkeys(["password", "dbtpersonal", "client_secret"], "wrong")
    [check] = check_jobs(world.services())
    assert f"Check the login in test/{kind}" in check.problem
    assert check.problem in world.run_job().error
    assert service.runs == []


def test_a_missing_secret_is_named(world, kind):
    assert f"test/{kind}" in world.run_job().error


def test_a_server_that_is_down_at_first_gets_one_launch(world, service, kind):
    down = type(service)(world.clock)
    with down:
        world.secrets[kind] = down.secret
    run = world.start()
    world.run(minutes=1)
    world.secrets[kind] = service.secret
    assert (world.finish(run).status, len(service.runs)) == ("succeeded", 1)


def test_nothing_is_launched_once_the_timeout_has_passed(world, service):
    service.fail_next(LAUNCH, Reply(429, {"detail": "Slow down"}, {"Retry-After": "7200"}))
    assert "timeout of 1h before it could start" in world.run_job().error
    assert service.runs == []
