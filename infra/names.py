"""Physical names. They follow from the environment alone, so the stacks need no exports to find each other."""

from __future__ import annotations

from aws_cdk import Aws

from snowdock.config.model import Config


def physical_name(config: Config, part: str) -> str:
    return f"snowdock-{config.environment}-{part}"


def ledger_name(config: Config) -> str:
    return physical_name(config, "ledger")


def bucket_name(config: Config) -> str:
    return config.bucket or physical_name(config, f"{Aws.ACCOUNT_ID}-{Aws.REGION}")
