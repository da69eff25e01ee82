"""Jobs on the deployed stack, where a missing grant fails."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from tests.deployed.support import column, slack_about, write_config

from snowdock.localstack.processes import wait_for
from snowdock.localstack.services.dbt import FakeDbt
from snowdock.localstack.services.matillion import FakeMatillion
from snowdock.localstack.services.web import Lost

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples/staging-to-landing"
ETL = {"group": "Data", "project": "Calls", "job": "Enrich", "environment": "dev"}
FEEDS = {"staged_calls": {"path": "staged_calls/{date}/*.csv", "table": "stg.calls", "then": "land_calls"}}
JOBS = {
    "land_calls": yaml.safe_load((EXAMPLE / "snowdock.yaml").read_text())["jobs"]["land_calls"],
    "reach_out": {
        "trigger": "start/reach_out.txt",
        "steps": [
            {"matillion": ETL | {"queue": "matillion-launches"}},
            {"lambda": {"function": "echo", "payload": {"run": "${run_id}"}}},
            {"write_marker": "s3://their-bucket/${job}/_DONE"},
            {"slack": "Reached out"},
        ],
    },
    "enrich": {"variables": {"day": None}, "steps": [{"matillion": ETL | {"variables": {"day": "${day}"}}}]},
    "ticking": {"schedule": {"cron": "0 6 29 2 *", "timezone": "Asia/Tokyo"}, "steps": [{"slack": "Tick ${date}"}]},
}


@pytest.fixture(scope="module")
def matillion(deployment):
    with FakeMatillion(tls=True) as server:
        deployment.put_secret("matillion", server.secret)
        yield server


def ended(stack, run):
    return wait_for(lambda: (told := stack.invoke("launcher", {"run": run}))["ended_at"] and told, "the run to end")


def test_the_staging_to_landing_example(stack):
    with FakeDbt() as dbt:
        stack.put_secret("dbt", dbt.secret)
        stack.upload("scripts/land_calls.sql", (EXAMPLE / "land_calls.sql").read_bytes())
        for day, rows in (("2031-01-05", "1,BILLING,2.5\n2,Returns,4\n"), ("2031-01-06", "2,Refund,6\n")):
            stack.upload(f"staged_calls/{day}/a.csv", f"call_id,topic,minutes\n{rows}".encode())
            slack_about(stack, f"Calls for {day} are in LND.LANDED_CALLS.")
    assert column(stack, "SELECT topic FROM landed_calls ORDER BY call_id") == ["billing", "refund"]
    assert len(dbt.runs) == 2
    stack.settle()
    inserts = "SELECT result FROM snowdock.job_steps WHERE job = 'land_calls' AND statement_text LIKE 'INSERT%'"
    assert sorted(column(stack, inserts)) == ["number of rows inserted: 1", "number of rows inserted: 2"]


def test_a_trigger_file_starts_steps_that_need_grants(stack):
    sqs, s3, code = stack.aws.client("sqs"), stack.aws.client("s3"), io.BytesIO()
    queue = sqs.create_queue(QueueName="matillion-launches")["QueueUrl"]
    s3.create_bucket(Bucket="their-bucket")
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr("echo.py", "def handler(event, context):\n    return event['run']\n")
    role = stack.aws.client("lambda").get_function(FunctionName=stack.name_of("notifier"))["Configuration"]["Role"]
    stack.aws.client("lambda").create_function(
        FunctionName="echo", Runtime="python3.13", Handler="echo.handler", Role=role, Code={"ZipFile": code.getvalue()}
    )
    stack.upload("start/reach_out.txt", b"")
    assert "Reached out" in slack_about(stack, "reach_out")[0]
    [message] = sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10)["Messages"]
    assert json.loads(message["Body"])["job"] == "Enrich"
    assert [found["Key"] for found in s3.list_objects_v2(Bucket="their-bucket")["Contents"]] == ["reach_out/_DONE"]


def test_a_failure_reaches_slack_and_the_command_resumes_it(stack, matillion, settings, tmp_path):
    def snowdock(*arguments):
        command = [Path(sys.executable).with_name("snowdock"), "run", *arguments, "--wait", "--json"]
        done = subprocess.run(command, cwd=tmp_path, env=stack.aws.child_environment(), capture_output=True, text=True)
        return done.returncode, json.loads(done.stdout)

    write_config(tmp_path, **settings)
    matillion.failures = {"Merge calls": "Numeric value is not recognized"}
    code, told = snowdock("enrich", "--var", "day=monday")
    matillion.failures = {}
    assert (code, told["status"]) == (1, "failed")
    assert "Merge calls: Numeric value" in slack_about(stack, f"snowdock run --resume {told['run']}")[0]
    assert snowdock("--resume", told["run"])[0] == 0
    stack.settle()
    assert column(stack, f"SELECT component FROM snowdock.errors WHERE run_or_load_id = '{told['run']}'") == [
        "Merge calls"
    ]


def test_a_launcher_that_is_killed_after_its_request_launches_once(stack, matillion):
    before = len(matillion.runs)
    matillion.fail_next("POST", Lost.NO_ANSWER)
    run = stack.invoke("launcher", {"job": "enrich", "variables": {"day": "x"}})["run"]
    wait_for(lambda: matillion.runs[before:], "the launch")
    assert stack.kill_workers("launcher")
    assert (ended(stack, run)["status"], len(matillion.runs) - before) == ("succeeded", 1)


def test_an_event_starts_a_job_and_a_bad_invocation_fails(stack):
    detail = json.dumps({"job": "ticking", "variables": {"date": "2031-02-03"}})
    entry = {"EventBusName": stack.name_of("events"), "Source": "airflow", "DetailType": "Start Job", "Detail": detail}
    stack.aws.client("events").put_events(Entries=[entry])
    slack_about(stack, "Tick 2031-02-03")
    assert "There is no job tocking" in stack.invoke("launcher", {"job": "tocking"})["errorMessage"]


def test_the_deployed_schedules_message_starts_its_job(stack):
    scheduler, sqs = stack.aws.client("scheduler"), stack.aws.client("sqs")
    targets = [
        scheduler.get_schedule(Name=found["Name"])["Target"] for found in scheduler.list_schedules()["Schedules"]
    ]
    [target] = [target for target in targets if "ticking" in target["Input"]]
    queue = sqs.get_queue_url(QueueName=target["Arn"].rpartition(":")[2])["QueueUrl"]
    message = target["Input"].replace("<aws.scheduler.scheduled-time>", "2032-02-28T21:00:00Z")
    sqs.send_message(QueueUrl=queue, MessageBody=message)
    slack_about(stack, "Tick 2032-02-29")
