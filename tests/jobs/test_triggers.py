import pytest
from tests.jobs.job_world import DBT

from snowdock.errors import UsageError
from snowdock.events import EventType
from snowdock.jobs.launcher import handle_invocation
from snowdock.ledger.job_runs import open_runs
from snowdock.ops.run_progress import describe_progress
from snowdock.runtime.ports import Message
from snowdock.runtime.services import LAUNCHER


def send(world, **body):
    world.queues.send(LAUNCHER, [Message(body)])


def test_a_load_starts_its_job_with_the_moved_key(deploy):
    world = deploy("""
        feeds: {calls: {path: "calls/{date}/*.csv", archive: true, then: j}}
        jobs: {j: {steps: [{slack: "${feed} ${schema}.${table} ${bucket} ${date} ${files} ${load_id}"}]}}
    """)
    world.upload("calls/2031-01-05/a.csv", "id\n1\n")
    world.run()
    [load_id] = world.rows("calls", "_load_id")
    assert world.slack_messages == [f"calls LND.CALLS landing 2031-01-05 calls/2031-01-05/processed/a.csv {load_id}"]
    assert [(run.cause, run.status) for run in world.runs()] == [("load", "succeeded")]
    assert [event.kind for event in world.told] == [EventType.JOB_MESSAGE]


def test_a_refused_or_repeated_file_starts_nothing(deploy):
    world = deploy("{feeds: {t: {path: t/*.csv, then: j}}, jobs: {j: {steps: [{slack: '${files}'}]}}}")
    for key, body in [("t/a.csv", "id\n1\n"), ("t/a.csv", "id\n1\n"), ("t/b.csv", 'id,x\n1,"broken\n')]:
        world.upload(key, body)
        world.run()
    assert world.slack_messages == ["t/a.csv"]


def test_a_delivery_starts_one_run(deploy):
    world = deploy("""
        feeds: {t: {path: t/*.csv, wait_for: {trigger: go.txt}, then: j}}
        jobs: {j: {steps: [{slack: "${files}"}]}}
    """)
    for name in "ab":
        world.upload(f"t/{name}.csv", f"id\n{name}\n")
        world.run()
    assert world.slack_messages == []
    world.upload("go.txt")
    world.run()
    assert world.slack_messages == ["t/a.csv, t/b.csv"]


def test_loads_during_a_run_make_one_follow_up_run(deploy):
    world = deploy("{feeds: {t: {path: t/*.csv, then: j}}, jobs: {j: {steps: [{slack: '${files}'}, {" + DBT + "}]}}}")
    world.dbt.seconds = 600
    for name in "abcd":
        world.upload(f"t/{name}.csv", f"id\n{name}\n")
        world.run()
    running, queued = open_runs(world.ledger)
    assert (running.status, queued.status) == ("running", "queued")
    assert describe_progress(world.ledger, running) == f"Step 2-dbt {world.dbt.url}/deploy/runs/1/"
    world.run(hours=1)
    assert world.slack_messages == ["t/a.csv", "t/b.csv, t/c.csv, t/d.csv"]
    first, second = world.dbt.runs
    assert (second.at - first.at).total_seconds() >= 600


def test_after_waits_for_every_feed_each_time(deploy):
    world = deploy("""
        feeds: {a: {path: a/*.csv}, b: {path: b/*.csv}}
        jobs: {j: {after: [a, b], steps: [{slack: "${files}"}]}}
    """)
    for key in ("a/1.csv", "a/2.csv", "b/1.csv", "b/2.csv"):
        world.upload(key, f"id\n{key}\n")
        world.run(minutes=20)
    assert world.slack_messages == ["a/1.csv, a/2.csv, b/1.csv"]
    world.upload("a/3.csv", "id\n3\n")
    world.run()
    assert world.slack_messages[1:] == ["b/2.csv, a/3.csv"]


def test_each_upload_of_a_trigger_starts_a_run_even_if_its_event_is_lost(job):
    world = job("slack: ${trigger} ${date}", trigger="go/{date}.txt")
    world.send_s3_event(world.upload("go/2031-01-05.txt"))
    world.run()
    world.upload("go/2031-01-05.txt")
    world.run()
    world.upload("go/2031-01-06.txt", event=False)
    world.run(minutes=16)
    assert world.slack_messages == ["go/2031-01-05.txt 2031-01-05"] * 2 + ["go/2031-01-06.txt 2031-01-06"]


def test_triggers_and_schedules_do_not_pile_up_behind_a_long_run(job):
    world = job(DBT, trigger="go.txt", schedule="'* * * * *'")
    world.dbt.seconds = 1200
    world.start()
    for _ in range(5):
        world.run(minutes=1)
        world.upload("go.txt")
        send(world, job="j", scheduled=world.now.isoformat())
    world.run(hours=2)
    assert sorted(run.cause for run in world.runs()) == ["command line", "schedule", "trigger"]


def test_a_schedule_that_fires_twice_starts_one_run_with_the_local_date(job):
    world = job("slack: ${date}", schedule="{cron: '0 17 * * *', timezone: America/Los_Angeles}")
    for _ in range(2):
        send(world, job="j", scheduled="2031-01-06T01:00:00Z")
        world.run()
    assert world.slack_messages == ["2031-01-05"]


def test_an_event_starts_one_run_however_often_it_comes(job):
    world = job("slack: ${n} ${on}", variables="{n: , on: }")
    for _ in range(2):
        send(world, id="e1", detail={"job": "j", "variables": {"N": 7, "on": True}})
        world.run()
    assert world.slack_messages == ["7 true"]


def test_an_invocation_starts_a_run_and_gives_its_status(job):
    world = job("slack: hello")
    started = handle_invocation(world.services(), {"job": "j", "id": "dag-run-1"})
    assert started["status"] == "queued"
    world.run()
    assert handle_invocation(world.services(), {"run": started["run"]})["status"] == "succeeded"
    assert handle_invocation(world.services(), {"job": "j", "id": "dag-run-1"})["run"] == started["run"]
    world.run()
    assert world.slack_messages == ["hello"]


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"job": "k"}, "no job k. The jobs: j"),
        ({"job": "j", "variables": {"taget": "x"}}, "no variable taget. Did you mean target"),
        ({"job": "j", "vars": {}}, "A request must be"),
        ({"job": "j", "variables": {"target": "x" * 200_000}}, "more than 100,000 bytes"),
        ({"job": "j", "variables": {"target": "\ud800"}}, "not valid Unicode"),
        (["j"], "A request must be"),
    ],
)
def test_a_bad_request_fails_its_caller_and_reaches_slack(job, request_, words):
    world = job("slack: ${target}", variables="{target: a}")
    with pytest.raises(UsageError, match=words):
        handle_invocation(world.services(), request_)
    send(world, id="e1", detail=request_)
    world.run()
    assert [words in event.message for event in world.told] == [True, True]
    assert world.runs() == world.queues.letters == []


def test_requests_run_one_at_a_time_in_order(job):
    world = job(DBT, "slack: ${n}", variables="{n: }")
    world.dbt.seconds = 100
    for n in range(4):
        world.start(n=n)
        world.run(seconds=1)
    world.run(minutes=20)
    assert world.slack_messages == ["0", "1", "2", "3"]


def test_the_sweep_restarts_a_run_whose_messages_are_all_lost(job):
    world = job(DBT)
    world.dbt.seconds = 60
    run = world.start()
    world.run(seconds=10)
    world.queues.letters.clear()
    assert world.finish(run).status == "succeeded"


def test_an_idle_job_never_wakes_the_warehouse(job):
    world = job("slack: hello")
    world.run_job()
    logins = world.account.logins
    world.run(days=1)
    assert world.account.logins == logins
