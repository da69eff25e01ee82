import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from snowdock.ledger.migrations import FORMAT_VERSION
from snowdock.loading.snowflake.sql import STAGE

KEY = "arn:aws:kms:us-east-1:000000000000:key/1234"


def test_before_a_first_deploy_it_passes_without_posting_or_resuming_the_warehouse(accounts):
    accounts.configure(jobs={"tidy": {"steps": [{"sql": "DELETE FROM t"}, {"write_marker": "done"}, {"slack": "Hi"}]}})
    needing_warehouse = accounts.snowflake.statements(needing_warehouse=True)
    assert accounts.findings() == {}
    assert list(accounts.findings("warning")) == ["Stack"]
    assert list(accounts.findings("skipped")) == ["Bucket", "Job tidy, step 2-write_marker"]
    assert {"Snowflake grants", "Snowflake stage", "Slack", "Job tidy, step 1-sql"} < accounts.findings("ok").keys()
    assert "npx cdk deploy --all" in accounts.doctor().output
    assert accounts.slack.messages == [] and accounts.snowflake.statements(needing_warehouse=True) == needing_warehouse


@pytest.mark.parametrize(
    "unset", [("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), ("AWS_REGION", "AWS_DEFAULT_REGION")]
)
def test_without_credentials_or_a_region_it_says_only_that(accounts, monkeypatch, unset):
    for name in unset:
        monkeypatch.delenv(name)
    [(check, output)] = accounts.findings().items()
    assert check == "AWS" and "--profile" in output


def test_it_passes_with_the_key_sql_and_secret_from_the_getting_started_guide(accounts):
    guide, folder = (Path(__file__).parents[3] / "docs/getting-started.md").read_text(), accounts.file.parent
    blocks = map(textwrap.dedent, re.findall(r"```sh\n(.*?)```", guide, re.DOTALL))
    script = re.sub(r"(?m)^aws .*", "", "".join(block for block in blocks if "snowdock.pem" in block))
    accounts.environment = "dev"
    accounts.configure()
    commands = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", script], cwd=folder, env=os.environ | {"PATH": commands}, check=True)
    accounts.put_secret("snowflake", accounts.login | json.loads((folder / "snowflake.json").read_text()))
    accounts.put_secret("slack_url", {"url": accounts.slack.url})
    assert "Snowflake grants" in accounts.findings()
    accounts.administer(*(folder / "setup.sql").read_text().split(";\n")[:-1])
    assert accounts.findings() == {} and list(accounts.findings("warning")) == ["Stack"]


def test_its_fixes_act_on_the_configuration_and_region_that_were_checked(accounts, monkeypatch):
    accounts.environment = "absent"
    accounts.configure()
    output = accounts.doctor("--region", "eu-west-1").output
    assert f"AWS_REGION=eu-west-1 npx cdk deploy --all -c config={accounts.file}" in output
    assert "create-secret --region eu-west-1 --name absent/snowflake" in output
    assert f"`snowdock setup --config {accounts.file}`" in output

    monkeypatch.chdir(accounts.file.parent)
    assert "Run: npx cdk bootstrap && npx cdk deploy --all\n" in accounts.doctor("--config", "snowdock.yaml").output


def test_it_notices_that_the_deployed_configuration_differs(accounts):
    bucket = accounts.use_bucket()
    accounts.publish_a_deploy()
    assert accounts.findings("warning") == {}
    accounts.configure(bucket=bucket, feeds={"new": {"path": "new/*"}})
    assert "another configuration" in accounts.findings("warning")["Stack"]


@pytest.mark.parametrize(("published", "meant"), [(None, 1), (FORMAT_VERSION - 1, FORMAT_VERSION - 1)])
def test_a_stack_with_an_earlier_ledger_format_is_a_warning_to_deploy(accounts, published, meant):
    accounts.use_bucket()
    accounts.publish_a_deploy(ledger_format=published)
    warning = accounts.findings("warning")["Stack"]
    assert f"an earlier snowdock. Its ledger format is {meant}, and this snowdock's is {FORMAT_VERSION}" in warning
    assert "Run: npx cdk deploy --all" in warning


@pytest.mark.parametrize("edits", [{}, {"feeds": {"new": {"path": "new/*"}}}])
def test_a_stack_with_a_later_ledger_format_fails_and_the_fix_is_to_upgrade_not_to_deploy(accounts, edits):
    bucket = accounts.use_bucket()
    accounts.publish_a_deploy(ledger_format=FORMAT_VERSION + 1)
    accounts.configure(bucket=bucket, **edits)
    failure = accounts.findings()["Stack"]
    assert f"a later snowdock. Its ledger format is {FORMAT_VERSION + 1}" in failure
    assert "Upgrade snowdock" in failure and "cdk deploy" not in failure


def test_eventbridge_may_be_off_only_until_the_deploy(accounts):
    bucket = accounts.use_bucket()
    assert accounts.findings() == {}
    accounts.publish_a_deploy()
    assert "EventBridge is off" in accounts.findings()["Bucket events"]
    accounts.aws.client("s3").put_bucket_notification_configuration(
        Bucket=bucket, NotificationConfiguration={"EventBridgeConfiguration": {}}
    )
    assert accounts.findings() == {}


def test_a_bucket_that_is_missing_or_in_another_region(accounts):
    accounts.configure(bucket="never-made")
    assert "does not exist" in accounts.findings()["Bucket"]
    accounts.use_bucket(CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    assert "Deploy to eu-west-1" in accounts.findings()["Bucket"]


def test_a_buckets_own_kms_key_must_be_configured(accounts):
    bucket, default = accounts.use_bucket(), {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": KEY}
    accounts.aws.client("s3").put_bucket_encryption(
        Bucket=bucket, ServerSideEncryptionConfiguration={"Rules": [{"ApplyServerSideEncryptionByDefault": default}]}
    )
    assert "kms_key" in accounts.findings()["Bucket encryption"]
    accounts.configure(bucket=bucket, kms_key=KEY)
    assert accounts.findings() == {}


def test_each_fault_of_a_secret_has_its_fix(accounts):
    steps = [{"http": {"secret": name}} for name in ("absent", "deleted", "keyed")]
    accounts.configure(jobs={"call": {"steps": steps}})
    secrets, environment = accounts.aws.client("secretsmanager"), accounts.environment
    accounts.put_secret("slack_url", accounts.slack.url)
    accounts.put_secret("deleted", {})
    secrets.delete_secret(SecretId=f"{environment}/deleted")
    secrets.create_secret(Name=f"{environment}/keyed", SecretString="{}", KmsKeyId=KEY)
    failed = accounts.findings()
    assert f"create-secret --name {environment}/absent" in failed["Secret absent"]
    assert "restore-secret" in failed["Secret deleted"] and "--kms-key-id" in failed["Secret keyed"]
    assert "not a JSON object" in failed["Secret slack_url"] and "Slack" in accounts.findings("skipped")
    assert accounts.slack.url not in accounts.doctor().output


def test_the_printed_sql_adds_the_missing_grants(accounts):
    accounts.administer(
        f"REVOKE CREATE TABLE ON SCHEMA RAW.LND FROM ROLE {accounts.role}",
        f"REVOKE WRITE ON STAGE RAW.SNOWDOCK.{STAGE} FROM ROLE {accounts.role}",
    )
    output = accounts.findings()["Snowflake grants"]
    assert "CREATE TABLE on RAW.LND; WRITE on RAW.SNOWDOCK." in output
    accounts.administer(*(line for line in output.splitlines() if line.startswith("GRANT")))
    assert accounts.findings() == {}


def test_inherited_grants_and_ownership_count(accounts):
    accounts.administer(
        f"REVOKE USAGE, CREATE TABLE ON SCHEMA RAW.LND FROM ROLE {accounts.role}",
        "GRANT OWNERSHIP ON SCHEMA RAW.LND TO ROLE OWNERS",
        "GRANT ROLE OWNERS TO ROLE LOADERS",
    )
    assert list(accounts.findings()) == ["Snowflake grants"]
    accounts.administer(f"GRANT ROLE LOADERS TO ROLE {accounts.role}")
    assert accounts.findings() == {}


def test_a_feed_in_a_new_schema_needs_new_grants(accounts):
    accounts.configure(feeds={"a": {"path": "a/*", "table": "FINANCE.A"}})
    assert "USAGE and CREATE TABLE on RAW.FINANCE" in accounts.findings()["Snowflake grants"]


def test_a_stage_that_cannot_be_listed(accounts):
    accounts.snowflake.fail("^LIST", 2003)
    assert "snowdock setup" in accounts.findings()["Snowflake stage"]


def test_a_warehouse_that_never_stops_or_never_starts(accounts):
    accounts.administer(f"ALTER WAREHOUSE {accounts.warehouse} SET AUTO_SUSPEND = 0")
    assert "billed, for ever" in accounts.findings("warning")["Snowflake warehouse"]
    accounts.administer(f"ALTER WAREHOUSE {accounts.warehouse} SET AUTO_RESUME = FALSE")
    assert "AUTO_RESUME = TRUE" in accounts.findings()["Snowflake warehouse"]


def test_a_login_that_is_rejected(accounts):
    accounts.snowflake.refuse_logins()
    try:
        assert f"Correct {accounts.environment}/snowflake" in accounts.findings()["Snowflake login"]
    finally:
        accounts.snowflake.refuse_logins(False)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"private_key": "cut-off-key"}, "whole PEM text"),
        ({"private_key": None}, "no private_key"),
        ({"user": None}, "no user"),
    ],
)
def test_a_login_that_is_incomplete(accounts, change, expected):
    accounts.put_secret("snowflake", {key: value for key, value in (accounts.login | change).items() if value})
    assert expected in accounts.findings()["Snowflake login"]
    assert "cut-off-key" not in accounts.doctor().output


def test_a_secret_that_a_service_quotes_back_is_hidden(accounts):
    accounts.put_secret("slack_url", {"url": accounts.slack.url, "token": "xoxb_quoted_back"})
    accounts.slack.fail_next(403, "xoxb_quoted_back", times=2)
    assert "[hidden]" in accounts.findings()["Slack"]
    assert "xoxb" not in accounts.doctor().output


def test_workload_identity_is_not_tried(accounts):
    accounts.put_secret("snowflake", accounts.login | {"authenticator": "workload_identity"})
    accounts.configure(jobs={"tidy": {"steps": {"sql": "SELECT 1"}}})
    logins = accounts.snowflake.logins()
    assert {"Snowflake login", "Job tidy, step 1-sql"} < accounts.findings("skipped").keys()
    assert accounts.snowflake.logins() == logins


def test_each_slack_channel_is_tried(accounts):
    revoked = accounts.slack.url.replace("T000", "REVOKED")
    accounts.put_secret("slack_url", {"url": accounts.slack.url, "finance": revoked})
    accounts.configure(feeds={"a": {"path": "a/*", "slack": {"channel": "finance"}}})
    [(check, output)] = accounts.findings().items()
    assert check == "Slack finance" and "no_service" in output and "REVOKED" not in output
    accounts.slack.rate_limit_next()
    assert "Try again" in accounts.findings("skipped")["Slack"]


def test_a_problem_in_a_job_names_its_step(accounts):
    accounts.configure(jobs={"tell": {"steps": {"slack": "${undeclared}"}}})
    assert "no variable undeclared" in accounts.findings()["Job tell, step 1-slack"]
