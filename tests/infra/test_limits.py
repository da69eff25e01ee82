"""The stacks fit AWS's quotas, in a new account, with many feeds, and beside another environment."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.infra.templates import synthesize


@pytest.fixture(scope="module")
def many_feeds(tmp_path_factory):
    feeds = {
        f"feed{n}": {"path": f"partners/région-{n % 7}/supplier-{n:03}/daily-export/*.csv", "archive": True}
        for n in range(200)
    }
    return synthesize(tmp_path_factory.mktemp("many_feeds"), environment="x" * 20, bucket="b" * 63, feeds=feeds), feeds


def test_200_feeds_fit_one_rule_that_misses_none(many_feeds):
    deployment, feeds = many_feeds
    pattern = deployment.object_created_pattern()
    prefixes = tuple(match["prefix"] for match in pattern["detail"]["object"]["key"])
    assert len(json.dumps(pattern)) <= 2048
    assert all(feed["path"].startswith(prefixes) for feed in feeds.values())
    assert not "partners/other/a.csv".startswith(prefixes)


def test_200_feeds_fit_the_policies(many_feeds):
    deployment, feeds = many_feeds
    for policy in deployment.all("AWS::IAM::Policy"):
        assert len(json.dumps(policy["PolicyDocument"])) <= 10_240
    for feed in feeds.values():
        assert deployment.allows("loader", "s3:DeleteObject", f"arn:aws:s3:::{'b' * 63}/{feed['path']}")


def test_200_feeds_add_no_resources(many_feeds, plain):
    deployment, _ = many_feeds
    assert len(deployment.compute["Resources"]) == len(plain.compute["Resources"]) < 500


def test_the_longest_environment_name_fits_in_every_resource_name(many_feeds):
    deployment, _ = many_feeds
    for kind, key in NAME_PROPERTIES.items():
        assert all(len(found.get(key, "")) <= 63 for found in deployment.all(kind))


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.text("ab/é", max_size=12), min_size=1, max_size=30), st.integers(20, 200))
def test_fitted_prefixes_cover_the_originals_within_the_size_limit(prefixes, max_characters):
    from snowdock_infra.prefixes import fit_prefixes

    fitted = fit_prefixes(prefixes, max_characters=max_characters, overhead=5)
    assert all(prefix.startswith(tuple(fitted)) for prefix in prefixes)
    assert sum(len(json.dumps(prefix)) + 5 for prefix in fitted) <= max_characters


def test_with_few_feeds_the_rule_has_their_exact_prefixes(full):
    watched = full.object_created_pattern()["detail"]["object"]["key"]
    assert watched == [{"prefix": "calls/"}, {"prefix": "prices/"}, {"prefix": "triggers/"}]


def test_a_feed_at_the_top_of_the_bucket_watches_all_of_it(tmp_path):
    assert "object" not in synthesize(tmp_path, feeds={"all": {"path": "*.csv"}}).object_created_pattern()["detail"]


def test_defaults_deploy_in_a_new_account(plain):
    for function in plain.all("AWS::Lambda::Function"):
        assert "ReservedConcurrentExecutions" not in function
        assert function.get("MemorySize", 128) <= 3008


NAME_PROPERTIES = {
    "AWS::CloudWatch::Alarm": "AlarmName",
    "AWS::CloudWatch::Dashboard": "DashboardName",
    "AWS::DynamoDB::Table": "TableName",
    "AWS::Events::EventBus": "Name",
    "AWS::Events::Rule": "Name",
    "AWS::IAM::Role": "RoleName",
    "AWS::Lambda::Function": "FunctionName",
    "AWS::Logs::LogGroup": "LogGroupName",
    "AWS::SNS::Topic": "TopicName",
    "AWS::SQS::Queue": "QueueName",
    "AWS::SSM::Parameter": "Name",
}


@pytest.mark.parametrize(("kind", "key"), NAME_PROPERTIES.items())
def test_dev_and_prod_share_no_name(plain, full, kind, key):
    dev, prod = ({found[key] for found in deployment.all(kind) if key in found} for deployment in (plain, full))
    assert dev
    assert dev.isdisjoint(prod)
