"""Written reasons for what a security review would question. cdk-nag reads them, in this app or a user's."""

from __future__ import annotations

from aws_cdk import Acknowledgment, Aws, Validations
from constructs import IConstruct

_AS_CDK_NAG_WRITES = {
    Aws.PARTITION: "<AWS::Partition>",
    Aws.ACCOUNT_ID: "<AWS::AccountId>",
    Aws.REGION: "<AWS::Region>",
}


def explain(construct: IConstruct, rule: str, reason: str) -> None:
    for token, spelling in _AS_CDK_NAG_WRITES.items():
        rule = rule.replace(token, spelling)
    Validations.of(construct).acknowledge(Acknowledgment(id=f"AwsSolutions::AwsSolutions-{rule}", reason=reason))
