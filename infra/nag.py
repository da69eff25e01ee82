"""Records why a cdk-nag finding is acceptable. cdk-nag reads these reasons, in this app or in a user's own."""

from __future__ import annotations

from aws_cdk import Acknowledgment, Aws, Validations
from constructs import IConstruct

_CDK_NAG_PLACEHOLDERS = {
    Aws.PARTITION: "<AWS::Partition>",
    Aws.ACCOUNT_ID: "<AWS::AccountId>",
    Aws.REGION: "<AWS::Region>",
}


def acknowledge_finding(construct: IConstruct, rule: str, reason: str) -> None:
    for token, placeholder in _CDK_NAG_PLACEHOLDERS.items():
        rule = rule.replace(token, placeholder)
    Validations.of(construct).acknowledge(Acknowledgment(id=f"AwsSolutions::AwsSolutions-{rule}", reason=reason))
