"""Runs doctor's checks in order. Skips a check when one that it depends on has failed."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from snowdock.config.model import Config
from snowdock.config.step_settings import split_location
from snowdock.errors import SnowdockError, Transient
from snowdock.ops.doctor.aws import check_bucket, check_secret, check_stack, secret_names
from snowdock.ops.doctor.findings import FAILED, OK, SKIPPED, CheckResult, Finding, run_check
from snowdock.ops.doctor.jobs import StepCheck, check_jobs
from snowdock.ops.doctor.snowflake import (
    LOGIN,
    ONLY_WHEN_DEPLOYED,
    WorkloadIdentityOnly,
    check_snowflake,
    uses_workload_identity,
)
from snowdock.pipeline.notifier import slack
from snowdock.runtime.aws.clients import Aws, code_of
from snowdock.runtime.services import Services
from snowdock.runtime.wiring import deployed_settings, wire

CONFIDENTIAL = re.compile(r"passw|passphrase|passcode|token|secret|key", re.IGNORECASE)
MIN_REDACTED_LENGTH = 6  # hiding anything shorter would garble ordinary words


def run_checks(config: Config, profile: str | None = None, region: str | None = None) -> Iterator[Finding]:
    """Works before the first deploy too. It uses the caller's AWS credentials and network, not the functions'."""
    try:
        aws = Aws(profile, region)
        aws.client("ssm")  # fails if no region is set, which STS would not notice
        account = aws.call("sts", "get_caller_identity")["Account"]
        deployed = deployed_settings(config, aws)
    except SnowdockError as error:
        fix = ""
        if isinstance(error, Transient):
            fix = "Check the network and the region."
        elif code_of(error):
            fix = "Log in to AWS again, or choose another --profile."
        yield Finding("AWS", FAILED, str(error), fix)
        return
    yield Finding("AWS", OK, f"Account {account}, region {aws.region}.")
    yield Finding("Stack", *check_stack(config, deployed))

    settings = defaultdict(str, deployed or {})
    settings["SNOWDOCK_BUCKET"] = config.bucket or settings["SNOWDOCK_BUCKET"]
    services = wire(config, settings, aws)
    yield from check_bucket(services, account, deployed)

    readable = []
    for name in secret_names(config):
        yield (finding := run_check(f"Secret {config.environment}/{name}", partial(check_secret, services, name)))
        if finding.status is OK:
            readable.append(name)
    # A service's error message can quote the password or token that it was sent, so those are redacted.
    hidden = [value for name in readable for value in _confidential_values(services, name)]
    for finding in _check_services(services, readable):
        yield replace(finding, detail=_redact(finding.detail, hidden))


def _check_services(services: Services, readable: list[str]) -> Iterator[Finding]:
    no_secret = "Its secret cannot be read. Fix that first."
    if "snowflake" in readable:
        yield from check_snowflake(services)
    else:
        yield Finding(LOGIN, SKIPPED, no_secret)
    if slack.SECRET in readable:
        for channel in _channels(services.config):
            yield run_check(f"Slack {channel}".strip(), partial(_check_slack, services, channel))
    else:
        yield Finding("Slack", SKIPPED, no_secret)
    for found in check_jobs(replace(services, secret=partial(_secret_unless_workload_identity, services))):
        yield Finding(f"Job {found.job}, step {found.step}", *_step_result(services, found))


def _secret_unless_workload_identity(services: Services, name: str, *, fresh: bool = False) -> dict[str, Any]:
    if uses_workload_identity(secret := services.secret(name, fresh=fresh)):
        raise WorkloadIdentityOnly(ONLY_WHEN_DEPLOYED)
    return secret


def _step_result(services: Services, found: StepCheck) -> CheckResult:
    if found.error is None:
        return OK, "No fault was found. Nothing was launched."
    job = services.config.jobs[found.job]
    step = job.all_steps[job.labels.index(found.step)]
    buckets = {split_location(place)[0] for place in step.settings.reads() | step.settings.writes()}
    if None in buckets and not services.bucket.name:
        return SKIPPED, "It uses the bucket, which does not exist until the first deploy."
    if isinstance(found.error, WorkloadIdentityOnly):
        return SKIPPED, ONLY_WHEN_DEPLOYED
    vpc_hint = "If its server can be reached only from the VPC, run this command from there."
    return FAILED, found.problem, vpc_hint if services.config.vpc else ""


def _channels(config: Config) -> list[str]:
    owners = [config.slack, *map(config.slack_of, config.feeds), *(config.slack_of("", job) for job in config.jobs)]
    return sorted({owner.channel or "" for owner in owners})


def _check_slack(services: Services, channel: str) -> CheckResult:
    try:
        slack.probe(services, channel)
    except Transient as error:
        return FAILED, str(error), f"Check the URL in {services.config.environment}/{slack.SECRET}, and the network."
    return OK, "It accepts the secret. Nothing was posted."


def _confidential_values(services: Services, name: str) -> list[str]:
    values = [str(value) for key, value in services.secret(name).items() if CONFIDENTIAL.search(key)]
    return [value for value in values if len(value) >= MIN_REDACTED_LENGTH]


def _redact(text: str, hidden: list[str]) -> str:
    for value in sorted(hidden, key=len, reverse=True):
        text = text.replace(value, "[hidden]")
    return text
