"""What must outlive any deploy or destroy: the ledger, and the bucket if snowdock makes it.

Changing a construct id here would replace the resource, so tests pin the logical ids.
"""

from __future__ import annotations

from typing import cast

from aws_cdk import Aws, Duration, Environment, RemovalPolicy, Stack
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3
from constructs import Construct

from snowdock.config.model import Config

from .nag import acknowledge_finding
from .names import bucket_name, ledger_name, physical_name

HISTORY_INDEX = "history"

# Resources are retained, except when the deploy that creates them fails. They are empty then, and if they stayed,
# the next deploy would fail because their names are taken.
_RETAIN = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE


class StateStack(Stack):
    def __init__(self, scope: Construct, construct_id: str, *, config: Config, env: Environment | None) -> None:
        name = physical_name(config, "state")
        super().__init__(scope, construct_id, stack_name=name, env=env, description="snowdock's ledger and bucket")
        self.ledger = self._ledger(config)
        self.bucket = self._existing_bucket(config.bucket) if config.bucket else self._new_bucket(config)

    def _ledger(self, config: Config) -> dynamodb.Table:
        def text(name: str) -> dynamodb.Attribute:
            return dynamodb.Attribute(name=name, type=dynamodb.AttributeType.STRING)

        table = dynamodb.Table(
            self,
            "Ledger",
            table_name=ledger_name(config),
            partition_key=text("pk"),
            sort_key=text("sk"),
            time_to_live_attribute="expires",
            billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
            point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
                point_in_time_recovery_enabled=True
            ),
            removal_policy=_RETAIN,
        )
        table.add_global_secondary_index(
            index_name=HISTORY_INDEX, partition_key=text("history_pk"), sort_key=text("history_sk")
        )
        return table

    def _existing_bucket(self, name: str) -> s3.IBucket:
        bucket = s3.Bucket.from_bucket_name(self, "ExistingBucket", name)
        # The CDK's helper function keeps the bucket's other notifications, and leaves this one on after a destroy.
        bucket.enable_event_bridge_notification()
        logging = f"arn:{Aws.PARTITION}:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"
        acknowledge_finding(
            self, f"IAM4[Policy::{logging}]", "The CDK's helper function writes its logs with this policy."
        )
        return bucket

    def _new_bucket(self, config: Config) -> s3.IBucket:
        key = kms.Key.from_key_arn(self, "Key", config.kms_key) if config.kms_key else None
        bucket = s3.Bucket(
            self,
            "Bucket",
            bucket_name=bucket_name(config),
            encryption=s3.BucketEncryption.KMS if key else s3.BucketEncryption.S3_MANAGED,
            encryption_key=key,
            bucket_key_enabled=bool(key),
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            enforce_ssl=True,
            # With versions, a file that is overwritten before it is read still loads.
            versioned=True,
            lifecycle_rules=[s3.LifecycleRule(abort_incomplete_multipart_upload_after=Duration.days(7))],
            removal_policy=_RETAIN,
        )
        # Set directly: `event_bridge_enabled` would add a helper function to do the same.
        cast(s3.CfnBucket, bucket.node.default_child).add_property_override(
            "NotificationConfiguration.EventBridgeConfiguration.EventBridgeEnabled", True
        )
        acknowledge_finding(
            bucket, "S1", "The ledger and the audit table record each arrival; access logs are the owner's choice."
        )
        return bucket
