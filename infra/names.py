"""Physical names. They follow from the environment alone, so the stacks need no exports to find each other."""

from __future__ import annotations

from aws_cdk import Aws

from snowdock.config.model import Config


def name_of(config: Config, part: str) -> str:
    return f"snowdock-{config.environment}-{part}"


def ledger_name(config: Config) -> str:
    return name_of(config, "ledger")


def bucket_name(config: Config) -> str:
    return config.bucket or name_of(config, f"{Aws.ACCOUNT_ID}-{Aws.REGION}")
