"""What the IAM policies must not allow. The deployed tests show that they allow enough."""

import pytest
from tests.infra.templates import ACCOUNT, KEY, REGION, as_list

FUNCTIONS = ("inspector", "loader", "handshake", "lookback", "notifier")
BUCKET = "arn:aws:s3:::partner-drops"
SECRETS = f"arn:aws:secretsmanager:{REGION}:{ACCOUNT}:secret"


@pytest.mark.parametrize(
    ("action", "resource", "allowed"),
    [
        ("s3:DeleteObject", f"{BUCKET}/calls/2031-05-06/a.csv", {"loader"}),
        ("s3:DeleteObject", f"{BUCKET}/prices/a.csv", set()),
        ("s3:PutObject", f"{BUCKET}/prices/a.csv", set()),
        ("s3:PutObject", f"{BUCKET}/snowdock/answer.json", {"inspector"}),
        ("s3:GetObject", f"{BUCKET}/payroll/a.csv", {"inspector"}),
        ("s3:GetObject", "arn:aws:s3:::partner-drops-2/prices/a.csv", set()),
        ("kms:Decrypt", KEY, {"inspector", "loader", "handshake"}),
        ("secretsmanager:GetSecretValue", f"{SECRETS}:prod/snowflake-a1B2c3", {"inspector", "loader", "lookback"}),
        ("secretsmanager:GetSecretValue", f"{SECRETS}:prod/slack_url-a1B2c3", {"notifier"}),
        ("secretsmanager:GetSecretValue", f"{SECRETS}:prod/snowflake-admin-a1B2c3", set()),
        ("secretsmanager:GetSecretValue", f"{SECRETS}:dev/snowflake-a1B2c3", set()),
        ("sts:AssumeRole", f"snowdock-prod-snowflake-{REGION}", {"inspector", "loader", "lookback"}),
        ("sqs:ReceiveMessage", "snowdock-prod-loader.fifo", {"loader"}),
        ("sqs:ReceiveMessage", "snowdock-prod-loader-dead.fifo", {"lookback"}),
    ],
)
def test_only_the_listed_functions_are_allowed_each_action(full, action, resource, allowed):
    assert {function for function in FUNCTIONS if full.allows(function, action, resource)} == allowed


def test_by_default_nothing_may_delete_a_file(plain):
    assert "s3:Delete" not in str(plain.all("AWS::IAM::Policy"))


def test_no_grant_is_for_every_action_or_every_resource(deployment):
    for policy in deployment.all("AWS::IAM::Policy"):
        for statement in policy["PolicyDocument"]["Statement"]:
            assert "*" not in "".join(as_list(statement["Action"]))
            assert "*" not in as_list(statement["Resource"])


def queue_statements(deployment):
    return {
        queue: policy["PolicyDocument"]["Statement"]
        for policy in deployment.all("AWS::SQS::QueuePolicy")
        for queue in policy["Queues"]
    }


def test_each_queue_is_encrypted_and_refuses_plain_http(deployment):
    statements = queue_statements(deployment)
    for queue in deployment.all("AWS::SQS::Queue"):
        denials = [found["Condition"] for found in statements[queue["QueueName"]] if found["Effect"] == "Deny"]
        assert queue["SqsManagedSseEnabled"]
        assert denials == [{"Bool": {"aws:SecureTransport": "false"}}]


def test_queue_policies_allow_exactly_the_rules_that_target_them(deployment):
    needed = {
        (queue, "/".join(filter(None, ["rule", rule.get("EventBusName"), rule["Name"]])))
        for rule in deployment.all("AWS::Events::Rule")
        if "EventPattern" in rule
        for target in rule["Targets"]
        for queue in (target["Arn"], target["DeadLetterConfig"]["Arn"])
    }
    allowed = set()
    for queue, statements in queue_statements(deployment).items():
        for statement in (found for found in statements if found["Effect"] == "Allow"):
            assert statement["Principal"] == {"Service": "events.amazonaws.com"}
            assert (statement["Action"], statement["Resource"]) == ("sqs:SendMessage", queue)
            rule = statement["Condition"]["ArnEquals"]["aws:SourceArn"]
            allowed.add((queue, rule.removeprefix(f"arn:aws:events:{REGION}:{ACCOUNT}:")))
    assert needed
    assert allowed == needed


def test_the_s3_event_rule_is_created_after_its_queue_policies_and_the_functions(plain):
    [rule] = [found for found in plain.resources.values() if "aws.s3" in str(found["Properties"].get("EventPattern"))]
    kinds = [plain.resources[name]["Type"] for name in rule["DependsOn"]]
    assert kinds.count("AWS::SQS::QueuePolicy") == 2
    assert kinds.count("AWS::Lambda::Function") >= len(FUNCTIONS)
