"""Checks of the stack, the bucket and the secrets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from snowdock.config.model import Config
from snowdock.digest import digest
from snowdock.errors import SnowdockError
from snowdock.ledger.migrations import FORMAT_VERSION
from snowdock.ops.doctor.findings import FAILED, OK, SKIPPED, WARNING, CheckResult, Finding, run_check
from snowdock.runtime.aws.clients import code_of
from snowdock.runtime.services import Services
from snowdock.runtime.wiring import deployed_format

DEPLOY = "npx cdk deploy --all"
SECRET_HINTS = {
    "snowflake": "`snowdock setup` prints what goes in it.",
    "slack_url": 'It holds {"url": "the URL of an incoming webhook"}.',
}


def check_stack(config: Config, deployed: Mapping[str, str] | None) -> CheckResult:
    if deployed is None:
        return WARNING, f"{config.environment} is not deployed here yet.", f"Run: npx cdk bootstrap && {DEPLOY}"
    ledger_format = deployed_format(deployed)
    formats = f"Its ledger format is {ledger_format}, and this snowdock's is {FORMAT_VERSION}"
    # Checked before the configuration, whose fix is to deploy: that would replace a later release with this one.
    if ledger_format > FORMAT_VERSION:
        detail = f"{config.environment} was deployed by a later snowdock. {formats}, so it cannot use the ledger."
        return FAILED, detail, "Upgrade snowdock on this machine. Do not deploy with this one."
    if ledger_format < FORMAT_VERSION:
        detail = (
            f"{config.environment} was deployed by an earlier snowdock. {formats}, so commands can read the ledger"
            " but not change it."
        )
        return WARNING, detail, f"Run: {DEPLOY}"
    if deployed.get("SNOWDOCK_CONFIG_DIGEST") != digest(config.to_json()):
        return WARNING, f"{config.environment} is deployed, but with another configuration.", f"Run: {DEPLOY}"
    return OK, f"{config.environment} is deployed with this configuration."


def check_bucket(services: Services, account: str, deployed: Mapping[str, str] | None) -> Iterator[Finding]:
    in_use = deployed["SNOWDOCK_BUCKET"] if deployed else None
    if not (name := services.config.bucket or in_use):
        yield Finding("Bucket", SKIPPED, "No bucket is configured, so the deploy will create one.")
        return
    yield (location := run_check("Bucket", lambda: _check_location(services, name, account)))
    if location.status is OK:
        yield run_check("Bucket events", lambda: _check_events(services, name, in_use=name == in_use))
        yield run_check("Bucket encryption", lambda: _check_encryption(services, name))


def _check_location(services: Services, name: str, account: str) -> CheckResult:
    try:
        reply = services.aws.call("s3", "head_bucket", Bucket=name, ExpectedBucketOwner=account)
    except SnowdockError as error:
        if code_of(error) in ("404", "NoSuchBucket"):
            return FAILED, f"{name} does not exist.", "Correct `bucket`, or leave it out to have one created."
        if code_of(error) == "403":
            fix = "Deploy to the bucket's own account, with a profile that may list it."
            return FAILED, f"{name} belongs to another account than {account}, or you may not list it.", fix
        raise
    stack_region = services.aws.region
    if (region := reply.get("BucketRegion", stack_region)) != stack_region:
        fix = f"Deploy to {region}, with the secrets there too, or use a bucket in {stack_region}."
        return FAILED, f"{name} is in {region}, so its events never reach {stack_region}.", fix
    return OK, f"{name}, in {region}."


def _check_events(services: Services, name: str, *, in_use: bool) -> CheckResult:
    if "EventBridgeConfiguration" in services.aws.call("s3", "get_bucket_notification_configuration", Bucket=name):
        return OK, "It sends its events to EventBridge."
    if not in_use:
        return OK, "EventBridge is off. The deploy turns it on."
    # Not the AWS CLI's put-bucket-notification-configuration, which would remove the bucket's other notifications.
    fix = (
        "Turn it on in the S3 console, under the bucket's Properties, Amazon EventBridge."
        " If another stack manages the bucket's notifications, turn it on there too."
    )
    return FAILED, "EventBridge is off, so new files are found late, by the periodic lookback.", fix


def _check_encryption(services: Services, name: str) -> CheckResult:
    reply = services.aws.call("s3", "get_bucket_encryption", Bucket=name)
    rules = reply.get("ServerSideEncryptionConfiguration", {}).get("Rules") or [{}]
    key = rules[0].get("ApplyServerSideEncryptionByDefault", {}).get("KMSMasterKeyID", "")
    if not key or key.endswith("alias/aws/s3"):
        return OK, "It is encrypted with a key that needs no grant."
    granted = services.config.kms_key
    if granted and (granted.endswith(key) or "alias/" in key):
        return OK, f"It is encrypted with {key}."
    return FAILED, f"The functions may not use its key, {key}.", f"Set `kms_key` to the key's ARN. Run: {DEPLOY}"


def secret_names(config: Config) -> list[str]:
    steps = [step for job in config.jobs.values() for step in job.all_steps]
    of_jobs = {job.snowflake.secret for job in config.jobs.values()}.union(*(step.settings.secrets() for step in steps))
    return list(dict.fromkeys([*SECRET_HINTS, *sorted(of_jobs)]))


def check_secret(services: Services, name: str) -> CheckResult:
    secret = f"{services.config.environment}/{name}"
    try:
        description = services.aws.call("secretsmanager", "describe_secret", SecretId=secret)
    except SnowdockError as error:
        if code_of(error) != "ResourceNotFoundException":
            raise
        create = f"Run: aws secretsmanager create-secret --name {secret} --secret-string file://FILE.json"
        return FAILED, f"It does not exist in {services.aws.region}.", f"{create}\n{SECRET_HINTS.get(name, '')}".strip()
    if description.get("DeletedDate"):
        return FAILED, "It is marked for deletion.", f"Run: aws secretsmanager restore-secret --secret-id {secret}"
    default_key = "alias/aws/secretsmanager"
    if not (description.get("KmsKeyId") or default_key).endswith(default_key):
        fix = f"Run: aws secretsmanager update-secret --secret-id {secret} --kms-key-id {default_key}"
        return FAILED, "It is encrypted with a KMS key that the functions may not use.", fix
    services.secret(name)
    return OK, "It can be read."
