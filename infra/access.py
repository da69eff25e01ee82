"""The IAM grants that a function can be given, each with the fewest actions on the fewest resources."""

from __future__ import annotations

from collections.abc import Iterable

from aws_cdk import Aws, Stack
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam

from snowdock.chunks import chunks
from snowdock.config.model import Config
from snowdock.config.step_settings import PLACEHOLDER, split_location

from .function import Function
from .nag import acknowledge_finding
from .names import bucket_name, ledger_name, physical_name
from .prefixes import fit_prefixes
from .state import HISTORY_INDEX

_READ = ["s3:GetObject", "s3:GetObjectVersion"]
_COPY_TAGS = ["s3:GetObjectTagging", "s3:GetObjectVersionTagging", "s3:PutObjectTagging"]


class Access:
    def __init__(self, stack: Stack, *, config: Config, bus: events.IEventBus) -> None:
        self._stack, self._config, self._bus = stack, config, bus
        self._bucket = f"arn:{Aws.PARTITION}:s3:::{bucket_name(config)}"

    def use_ledger(self, *functions: Function) -> None:
        table = self._stack.format_arn(service="dynamodb", resource="table", resource_name=ledger_name(self._config))
        # IAM has no action for a transaction: each of its items is checked as a put, delete or condition check.
        actions = ["GetItem", "BatchGetItem", "Query", "PutItem", "DeleteItem", "ConditionCheckItem"]
        for function in functions:
            function.allow([f"dynamodb:{action}" for action in actions], [table])
            function.allow(["dynamodb:Query"], [f"{table}/index/{HISTORY_INDEX}"])

    def publish_events(self, *functions: Function) -> None:
        for function in functions:
            function.allow(["events:PutEvents"], [self._bus.event_bus_arn])

    def read_secret(self, name: str, *functions: Function) -> None:
        # Secrets Manager ends each ARN with six random characters.
        secret = f"secret:{self._config.environment}/{name}-??????"
        for function in functions:
            arn = self._stack.format_arn(service="secretsmanager", resource=secret)
            function.allow(["secretsmanager:GetSecretValue"], [arn])

    def log_in_to_snowflake(self, *functions: Function) -> iam.Role:
        """Allows both kinds of login: with the private key in the secret, and by workload identity.

        For workload identity, the functions all assume the returned role, because a Snowflake user trusts only one.
        """
        self.read_secret("snowflake", *functions)
        identity = iam.Role(
            self._stack,
            "SnowflakeIdentity",
            role_name=physical_name(self._config, f"snowflake-{Aws.REGION}"),
            description="Proves to Snowflake who is calling, and may do nothing in AWS",
            assumed_by=iam.CompositePrincipal(*(iam.ArnPrincipal(function.role.role_arn) for function in functions)),
        )
        for function in functions:
            function.allow(["sts:AssumeRole"], [identity.role_arn])
        return identity

    def list_bucket(self, *functions: Function) -> None:
        """This also makes S3 answer 404 for a missing key, instead of 403."""
        for function in functions:
            function.allow(["s3:ListBucket", "s3:ListBucketVersions"], [self._bucket])

    def read_objects(self, function: Function, prefixes: Iterable[str], *, reason: str) -> None:
        self._allow_on_objects(function, _READ, prefixes, reason)
        self._allow_on_key(function, ["kms:Decrypt"])

    def write_objects(self, function: Function, prefixes: Iterable[str], *, reason: str) -> None:
        self._allow_on_objects(function, ["s3:PutObject"], prefixes, reason)
        self._allow_on_key(function, ["kms:GenerateDataKey"])

    def move_objects(self, function: Function, prefixes: Iterable[str], *, reason: str) -> None:
        actions = [*_READ, *_COPY_TAGS, "s3:PutObject", "s3:AbortMultipartUpload", "s3:DeleteObject"]
        self._allow_on_objects(function, actions, prefixes, reason)
        self._allow_on_key(function, ["kms:Decrypt", "kms:GenerateDataKey"])

    def use_locations(self, function: Function, *, reads: set[str], writes: set[str]) -> None:
        """Grants exactly these objects, in any bucket. Each `${name}` in a key becomes a wildcard."""
        put = ["s3:PutObject", "s3:AbortMultipartUpload"]
        for locations, actions, key_actions in ((reads, _READ, []), (writes, put, ["kms:GenerateDataKey"])):
            objects = sorted(set(map(self._object_arn, locations)))
            # When a policy is full, the CDK moves statements to another but cannot split one, so each is kept small.
            for chunk in chunks(objects, 20):
                function.allow(actions, chunk)
            if objects:
                self._allow_on_key(function, ["kms:Decrypt", *key_actions])
            for wildcard in (arn for arn in objects if "*" in arn):
                acknowledge_finding(function.role, f"IAM5[Resource::{wildcard}]", "A run's variables complete the key.")
        if reads:  # without s3:ListBucket, S3 answers 403 for a missing object, as if a grant were missing
            function.allow(
                ["s3:ListBucket"], sorted({self._object_arn(location).partition("/")[0] for location in reads})
            )

    def _object_arn(self, location: str) -> str:
        bucket, key = split_location(location)
        bucket_arn = f"arn:{Aws.PARTITION}:s3:::{bucket}" if bucket else self._bucket
        return f"{bucket_arn}/{PLACEHOLDER.sub('*', key)}"

    def _allow_on_objects(self, function: Function, actions: list[str], prefixes: Iterable[str], reason: str) -> None:
        # A role's policies hold 10,240 characters in all, and each prefix repeats the bucket's ARN.
        objects = [f"{self._bucket}/{prefix}*" for prefix in fit_prefixes(prefixes, max_characters=6000, overhead=85)]
        function.allow(actions, objects)
        for wildcard in objects:
            acknowledge_finding(function.role, f"IAM5[Resource::{wildcard}]", reason)

    def _allow_on_key(self, function: Function, actions: list[str]) -> None:
        if self._config.kms_key:
            through_s3 = {"kms:ViaService": f"s3.{Aws.REGION}.amazonaws.com"}
            function.allow(actions, [self._config.kms_key], StringEquals=through_s3)
