import pytest
import requests

from snowdock.localstack.services.slack import FakeSlack


@pytest.fixture
def slack():
    with FakeSlack() as started:
        yield started


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


def test_it_records_what_a_person_would_read(slack):
    reply = requests.post(slack.url, json={"text": "fallback", "blocks": [section("a &lt; b &amp;amp; c")]})
    assert (reply.status_code, reply.text, slack.texts) == (200, "ok", ["a < b &amp; c"])


@pytest.mark.parametrize(
    ("message", "error_code"),
    [
        ([], "invalid_payload"),
        ({}, "no_text"),
        ({"text": "x" * 40_001}, "msg_too_long"),
        ({"blocks": [section("")]}, "invalid_blocks"),
        ({"blocks": [section("x" * 3001)]}, "invalid_blocks"),
        ({"blocks": [section("x")] * 51}, "invalid_blocks"),
        ({"blocks": [section("x") | {"type": "header"}]}, "invalid_blocks"),
        ({"blocks": [section("x" * 3000)] * 5}, "msg_blocks_too_long"),
    ],
)
def test_it_refuses_what_slack_refuses(slack, message, error_code):
    reply = requests.post(slack.url, json=message)
    assert (reply.status_code, reply.text, slack.messages) == (400, error_code, [])


def test_it_throttles_on_demand(slack):
    slack.rate_limit_next(retry_after=7)
    first, second = (requests.post(slack.url, json={"text": "hello"}) for _ in range(2))
    assert (first.status_code, first.headers["Retry-After"], second.status_code) == (429, "7", 200)
    assert slack.texts == ["hello"]
