"""The launcher may reach what the configuration names, and nothing else."""

import json

import pytest
from cfnlint.api import ManualArgs, lint_file
from tests.infra.templates import ACCOUNT, EVERYTHING, REGION, synthesize

HERE = f"{REGION}:{ACCOUNT}"
SECRETS = f"arn:aws:secretsmanager:{HERE}:secret:prod"
DROPS = "arn:aws:s3:::partner-drops"
JOBS = {
    "nightly": {
        "schedule": {"cron": "30 6 * * mon-fri", "timezone": "Europe/London"},
        "steps": [
            {"sql": "s3://team-scripts/stage.sql"},
            {"dbt": {"account": 1, "job": 2}},
            {"lambda": "resize"},
            {"matillion": {"group": "g", "project": "p", "job": "j", "environment": "e", "queue": "launches"}},
            {"write_marker": "out/${date}/_DONE"},
        ],
    }
}


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    vpc = {"subnets": ["subnet-0123456789abcdef0"], "security_groups": ["sg-0123456789abcdef0"]}
    return synthesize(tmp_path_factory.mktemp("jobs"), **EVERYTHING | {"jobs": JOBS, "vpc": vpc})


@pytest.mark.parametrize(
    ("action", "resource", "allowed"),
    [
        ("s3:GetObject", "arn:aws:s3:::team-scripts/stage.sql", True),
        ("s3:GetObject", "arn:aws:s3:::team-scripts/other.sql", False),
        ("s3:PutObject", "arn:aws:s3:::team-scripts/stage.sql", False),
        ("s3:PutObject", f"{DROPS}/out/2031-01-06/_DONE", True),
        ("s3:PutObject", f"{DROPS}/out/a.csv", False),
        ("s3:GetObject", f"{DROPS}/prices/a.csv", False),
        ("secretsmanager:GetSecretValue", f"{SECRETS}/dbt-a1B2c3", True),
        ("secretsmanager:GetSecretValue", f"{SECRETS}/matillion-a1B2c3", False),
        ("secretsmanager:GetSecretValue", f"{SECRETS}/slack_url-a1B2c3", False),
        ("lambda:InvokeFunction", f"arn:aws:lambda:{HERE}:function:resize", True),
        ("lambda:InvokeFunction", f"arn:aws:lambda:{HERE}:function:resize-2", False),
        ("sqs:SendMessage", f"arn:aws:sqs:{HERE}:launches", True),
    ],
)
def test_what_the_launcher_may_do(deployment, action, resource, allowed):
    assert deployment.allows("launcher", action, resource) == allowed


def test_the_templates_pass_cfn_lint(deployment):
    assert lint_file(deployment.compute_file, ManualArgs(regions=[REGION], ignore_checks=["W3005"])) == []


def test_a_schedule_has_its_time_zone(deployment):
    [schedule] = deployment.all("AWS::Scheduler::Schedule")
    assert schedule["ScheduleExpression"] == "cron(30 6 ? * MON,TUE,WED,THU,FRI *)"
    assert schedule["ScheduleExpressionTimezone"] == "Europe/London"
    assert schedule["Target"]["Arn"] == "snowdock-prod-launcher"


def test_only_the_launcher_is_in_the_vpc_and_it_may_poll_for_hours(deployment):
    [placed] = [function for function in deployment.all("AWS::Lambda::Function") if "VpcConfig" in function]
    assert (placed["FunctionName"], placed["RecursiveLoop"]) == ("snowdock-prod-launcher", "Allow")


def test_200_jobs_fit_the_policies(tmp_path):
    jobs = {
        f"job{n}": {"schedule": "0 6 * * *", "steps": [{"sql": f"s3://team-scripts/warehouse/step_{n}.sql"}]}
        for n in range(200)
    }
    crowded = synthesize(tmp_path, jobs=jobs)
    inline, managed = crowded.all("AWS::IAM::Policy"), crowded.all("AWS::IAM::ManagedPolicy")
    for policies, limit in ((inline, 10_240), (managed, 6144)):
        assert all(len(json.dumps(policy["PolicyDocument"], separators=",:")) <= limit for policy in policies)
    assert len(managed) <= 10
    assert all(f"step_{n}.sql" in str(inline + managed) for n in range(200))
