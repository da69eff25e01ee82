"""The templates pass AWS's own checkers. cdk-nag is part of every synth in these tests."""

import pytest
from cfnlint.api import ManualArgs, lint_file
from tests.infra.templates import REGION, synthesize


def test_cfn_lint_finds_nothing(deployment):
    # W3005 is about the DependsOn that the CDK adds beside a reference.
    settings = ManualArgs(regions=[REGION], ignore_checks=["W3005"])
    for template in (deployment.state_file, deployment.compute_file):
        assert lint_file(template, settings) == []


def test_cdk_nag_rejects_a_wildcard_without_a_reason(tmp_path, monkeypatch):
    monkeypatch.setattr("snowdock_infra.access.acknowledge_finding", lambda *_: None)
    with pytest.raises(RuntimeError, match="AwsSolutions-IAM5"):
        synthesize(tmp_path)
