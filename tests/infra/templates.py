"""Synthesizes the stacks, and reads their templates as CloudFormation would resolve them."""

import json
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from snowdock.config.file import parse_config

ACCOUNT, REGION = "123456789012", "ap-southeast-2"
KEY = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/11111111-2222-3333-4444-555555555555"
BASE = {
    "environment": "dev",
    "snowflake": {"database": "RAW", "schema": "LND", "warehouse": "LOAD_XS"},
    "feeds": {"prices": {"path": "prices/*.csv"}},
}
EVERYTHING = {
    "environment": "prod",
    "bucket": "partner-drops",
    "kms_key": KEY,
    "feeds": {
        "prices": {"path": "prices/*.csv", "load_every": "6h"},
        "calls": {"path": "calls/{date}/*", "archive": True, "wait_for": {"trigger": "triggers/go.txt"}},
    },
}
PSEUDO = {
    "AWS::AccountId": ACCOUNT,
    "AWS::Region": REGION,
    "AWS::Partition": "aws",
    "AWS::URLSuffix": "amazonaws.com",
}


def as_list(value):
    return value if isinstance(value, list) else [value]


def synthesize(folder, **settings):
    from aws_cdk import App, Validations
    from cdk_nag import AwsSolutionsChecks
    from snowdock_infra import Snowdock

    app = App(outdir=str(folder))
    snowdock = Snowdock(app, "Snowdock", config=parse_config(BASE | settings))
    Validations.of(app).add_plugins(AwsSolutionsChecks(app))
    app.synth()
    return Deployment(folder, folder / snowdock.state.template_file, folder / snowdock.compute.template_file)


@dataclass
class Deployment:
    folder: Path
    state_file: Path
    compute_file: Path

    def __post_init__(self):
        self.state, self.compute = (json.loads(file.read_text()) for file in (self.state_file, self.compute_file))
        self.resources = self.state["Resources"] | self.compute["Resources"]

    def all(self, kind):
        """The properties of each resource of a type, with every reference replaced by a name."""
        return [self.resolve(found.get("Properties", {})) for found in self.resources.values() if found["Type"] == kind]

    def resolve(self, value):
        match value:
            case {"Ref": name}:
                return PSEUDO.get(name) or self._name(name)
            case {"Fn::GetAtt": [name, _]}:
                return self._name(name)
            case {"Fn::Join": [separator, parts]}:
                return separator.join(self.resolve(parts))
            case dict():
                return {key: self.resolve(inner) for key, inner in value.items()}
            case list():
                return [self.resolve(inner) for inner in value]
        return value

    def _name(self, logical_id):
        properties = self.resources[logical_id].get("Properties", {})
        names = ("QueueName", "RoleName", "BucketName", "LogGroupName", "TopicName", "FunctionName", "Name")
        return next((self.resolve(properties[key]) for key in names if key in properties), logical_id)

    def statements_of(self, function):
        return [
            statement
            for policy in self.all("AWS::IAM::Policy")
            if policy["Roles"][0].endswith(f"-{function}-{REGION}")
            for statement in policy["PolicyDocument"]["Statement"]
        ]

    def allows(self, function, action, resource):
        return any(
            action in as_list(statement["Action"])
            and any(fnmatchcase(resource, allowed) for allowed in as_list(statement["Resource"]))
            for statement in self.statements_of(function)
        )

    def object_created_pattern(self):
        patterns = [rule.get("EventPattern", {}) for rule in self.all("AWS::Events::Rule")]
        [pattern] = [pattern for pattern in patterns if pattern.get("source") == ["aws.s3"]]
        return pattern
