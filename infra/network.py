"""Places a function in the user's VPC."""

from __future__ import annotations

from typing import cast

from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_

from snowdock.config.model import Vpc

from .function import Function
from .nag import acknowledge_finding

_INTERFACE_ACTIONS = [
    "ec2:AssignPrivateIpAddresses",
    "ec2:CreateNetworkInterface",
    "ec2:DeleteNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:UnassignPrivateIpAddresses",
]


def place_in_vpc(function: Function, vpc: Vpc) -> None:
    cast(lambda_.CfnFunction, function.handler.node.default_child).vpc_config = lambda_.CfnFunction.VpcConfigProperty(
        subnet_ids=list(vpc.subnets), security_group_ids=list(vpc.security_groups)
    )
    # Lambda needs these actions, but the function's code must not have them. Only calls from the code carry the
    # condition key lambda:SourceFunctionArn, so the denial does not affect Lambda itself.
    function.allow(_INTERFACE_ACTIONS, ["*"])
    function.role.add_to_principal_policy(
        iam.PolicyStatement(
            effect=iam.Effect.DENY,
            actions=_INTERFACE_ACTIONS,
            resources=["*"],
            conditions={"Null": {"lambda:SourceFunctionArn": "false"}},
        )
    )
    acknowledge_finding(
        function.role, "IAM5[Resource::*]", "Lambda makes the function's network interfaces, and requires this."
    )
