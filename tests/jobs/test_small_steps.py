"""The lambda, http, slack and write_marker steps."""

import json
from urllib.parse import parse_qsl
from xml.etree import ElementTree

import pytest
from tests.world.aws import MemoryBucket
from tests.world.faults import Failing

from snowdock.localstack.services.web import Lost, Reply
from snowdock.ops.doctor.jobs import check_jobs

THROTTLED = Reply(429, {"message": "Rate Exceeded."}, {"x-amzn-ErrorType": "TooManyRequestsException"})


@pytest.mark.parametrize(("wait", "kind"), [("true", "RequestResponse"), ("false", "Event")])
def test_a_function_is_invoked_once_with_its_payload(job, wait, kind):
    world = job(f"lambda: {{function: fine, wait: {wait}, payload: {{day: '${{date}}'}}}}")
    world.amazon.fail_next("POST", THROTTLED, times=2)
    assert world.run_job().status == "succeeded"
    assert world.amazon.invocations == [("fine", kind, {"day": "2031-01-06"})]


@pytest.mark.parametrize(("function", "words"), [("broken", "KeyError: 'day'"), ("missing", "ResourceNotFound")])
def test_a_functions_error_fails_the_step(job, function, words):
    world = job(f"lambda: {function}")
    assert world.amazon.invocations == []
    assert words in world.run_job().error


@pytest.mark.parametrize(("repeatable", "status", "calls"), [("false", "outcome unknown", 1), ("true", "succeeded", 2)])
def test_a_lost_reply_repeats_only_what_is_repeatable(deploy, repeatable, status, calls):
    world = deploy(f"""
        jobs:
          j: {{steps: [{{lambda: {{function: fine, repeatable: {repeatable}}}}}]}}
          k: {{steps: [{{http: {{secret: hook, repeatable: {repeatable}}}}}]}}
    """)
    for server, name in ((world.amazon, "j"), (world.hook, "k")):
        server.fail_next("POST", Lost.REPLY)
        world.run_job(name)
    assert world.steps("status") == [(status,)] * 2
    assert len(world.amazon.invocations) == len(world.hook.received) == calls
    assert len({request.headers["Idempotency-Key"] for request in world.hook.received}) == 1


def test_values_stay_text_in_a_request(job):
    world = job(
        "http: {secret: hook, method: put, url: '/in/${v}?q=${v}', headers: {X-Job: '${job}'}, body: {v: ['${v}']}}",
        variables="{v: }",
    )
    hook = world.hook
    world.secrets["hook"] |= {"token": "a-token", "headers": {"X-Key": "a-key"}}
    world.run_job(v='a/b?c&d="é"')
    [received] = hook.received
    assert (received.method, received.path) == ("PUT", "/in/a%2Fb%3Fc%26d%3D%22%C3%A9%22")
    assert (received.query, received.json) == ({"q": 'a/b?c&d="é"'}, {"v": ['a/b?c&d="é"']})
    assert [received.headers[name] for name in ("Authorization", "X-Key", "X-Job")] == ["Bearer a-token", "a-key", "j"]


@pytest.mark.parametrize(("setting", "value"), [("url: '/a/${v}/b'", ".."), ("headers: {A: '${v}'}", "a\r\nB: c")])
def test_a_value_that_would_change_the_request_is_refused(job, setting, value):
    world = job(f"http: {{secret: hook, {setting}}}", variables="{v: }")
    assert world.hook.received == []
    assert "1-http failed" in world.run_job(v=value).error
    assert world.hook.received == []


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Reply(500, {"error": "No room"}), "failed. The server answered 500: No room."),
        (Reply(404, "Nothing at /hooks/a-secret-path"), "answered 404: Nothing at ***."),
        (Reply(302, "", {"Location": "/elsewhere"}), "Redirects are not followed"),
        (Reply(504), "outcome unknown"),
        (Lost.NO_ANSWER, "did not answer within 1 s"),
    ],
)
def test_a_request_that_goes_wrong_is_sent_once(job, fault, words):
    world = job("http: {secret: hook, reply_within: 1s}")
    world.hook.fail_next("POST", fault)
    world.secrets["hook"]["url"] += "/hooks/a-secret-path"
    assert words in world.run_job().error
    assert len(world.hook.requests) == 1


def test_slack_goes_to_the_channel_named(job):
    world = job("slack: {text: 'Ready: ${date}', channel: '#finance'}")
    world.run_job()
    assert [(event.message, event.channel, event.job) for event in world.told] == [
        ("Ready: 2031-01-06", "#finance", "j")
    ]


def test_a_marker_starts_another_job_or_lands_in_another_bucket(deploy):
    world = deploy("""
        jobs:
          j: {steps: [{write_marker: go.txt}, {write_marker: {key: "s3://theirs/${date}/_DONE", body: "${job}"}}]}
          k: {trigger: go.txt, steps: [{slack: started}]}
    """)
    theirs = world.buckets["theirs"] = MemoryBucket(world.clock, lambda event: None)
    world.run_job()
    assert (theirs.objects["2031-01-06/_DONE"].body, world.slack_messages) == (b"j", ["started"])


@pytest.mark.parametrize("point", ["before", "after"])
def test_a_marker_whose_request_or_reply_is_lost_is_written_once(job, point):
    world = job("write_marker: go.txt")
    world.upload("go.txt")
    world.run()
    world.faults = Failing(f"{point} bucket.put", times=1)
    assert world.run_job().status == "succeeded"
    assert len(world.bucket.versions("go.txt")) == 2


def test_checks_launch_nothing_and_name_each_problem(job):
    world = job("lambda: fine", "http: {secret: hook}", "write_marker: ${nope}", "lambda: missing", "slack: hello")
    servers = world.amazon, world.hook
    problems = [check.problem for check in check_jobs(world.services())]
    assert problems[:2] == ["", ""]
    assert all(words in problem for words, problem in zip(["nope", "NotFound", "slack_url"], problems[2:], strict=True))
    assert servers[0].invocations == servers[1].requests == world.told == list(world.bucket.objects) == []


@pytest.mark.parametrize(
    ("kind", "body", "parse"),
    [
        ("application/json", '{"v": "${v}"}', json.loads),
        ("text/xml", '<a v="${v}"/>', lambda text: ElementTree.fromstring(text).attrib),
        ("application/x-www-form-urlencoded", "v=${v}", lambda text: dict(parse_qsl(text))),
    ],
)
def test_values_stay_text_in_a_body_that_is_written_out(job, kind, body, parse):
    world = job(f"http: {{secret: hook, headers: {{content-type: {kind}}}, body: '{body}'}}", variables="{v: }")
    hook, value = world.hook, 'a", "admin": "1&admin=1+é\\'
    world.run_job(v=value)
    assert [parse(received.body.decode()) for received in hook.received] == [{"v": value}]


def test_a_marker_that_its_own_feed_would_load_is_refused(deploy):
    world = deploy("""
        feeds: {t: {path: t/*, then: j}}
        jobs: {j: {steps: [{write_marker: {key: "${file}.done", body: "id\\n${load_id}"}}]}}
    """)
    world.upload("t/a.csv", "id\n1\n")
    world.run(seconds=20)
    assert list(world.bucket.objects) == ["t/a.csv"]
    assert ["would be loaded by the feed t" in run.error for run in world.runs()] == [True]
