"""Files of many kinds land in S3, and go through the deployed stack."""

import io
import json

import pytest
from boto3.s3.transfer import TransferConfig
from tests.deployed.support import audited, column, slack_about

from snowdock.localstack.aws.events import EventListener
from snowdock.localstack.processes import wait_for

pytestmark = pytest.mark.slow

FEEDS = {
    name: {"path": f"{name}/*.csv"}
    for name in ("odd_keys", "multipart", "repeats", "mixed", "throttled", "announced", "missed")
} | {"versions": {"path": "versions/latest.csv", "mode": "append"}}


def test_keys_that_encoding_could_confuse_stay_apart(stack):
    names = ["a b", "a+b", "a%20b", "a%2Bb", "100%", "Zoë été", "日報", "it's", 'say "hi"', "a\\b", "x&y=z?#", "\x07"]
    for number, name in enumerate(names):
        stack.upload(f"odd_keys/{name}.csv", f"number,kind\n{number},odd\n".encode())

    audited(stack, "odd_keys", len(names))
    files = column(stack, "SELECT _source_file FROM odd_keys ORDER BY number")
    assert files == [f"s3://{stack.bucket}/odd_keys/{name}.csv" for name in names]


def test_a_multipart_upload_loads(stack):
    count, s3 = 120_000, stack.aws.client("s3")
    content = "id,padding\n" + "".join(f"{number},{'x' * 90}\n" for number in range(count))
    parts = TransferConfig(multipart_threshold=5 * 2**20, multipart_chunksize=5 * 2**20)
    s3.upload_fileobj(io.BytesIO(content.encode()), stack.bucket, "multipart/big.csv", Config=parts)
    assert s3.head_object(Bucket=stack.bucket, Key="multipart/big.csv")["ETag"].endswith('-3"')

    audited(stack, "multipart", 1)
    assert column(stack, "SELECT COUNT(*) AS n, COUNT(DISTINCT id) AS ids FROM multipart") == [count, count]


def test_a_repeated_event_and_a_repeated_upload_load_once(stack):
    sqs, content = stack.aws.client("sqs"), b"id,name\n1,once\n"
    # A second target on the real rule gets a copy of the very event that the inspector gets.
    copies = sqs.create_queue(QueueName="copies")["QueueUrl"]
    target = {"Id": "copies", "Arn": "arn:aws:sqs:us-east-1:000000000000:copies"}
    stack.aws.client("events").put_targets(Rule=stack.name_of("inspector"), Targets=[target])
    stack.upload("repeats/a.csv", content)
    [event] = sqs.receive_message(QueueUrl=copies, WaitTimeSeconds=20)["Messages"]
    stack.aws.client("events").remove_targets(Rule=stack.name_of("inspector"), Ids=["copies"])
    assert json.loads(event["Body"])["detail"]["object"]["key"] == "repeats/a.csv"

    def repeat():
        sqs.send_message(QueueUrl=stack.variables["SNOWDOCK_QUEUE_PREFIX"] + "inspector", MessageBody=event["Body"])

    repeat()
    audited(stack, "repeats", 1)
    repeat()
    stack.upload("repeats/a.csv", content)
    stack.settle()

    assert column(stack, "SELECT name FROM repeats") == ["once"]
    assert [row["STATUS"] for row in stack.audit("repeats")].count("loaded") == 1


def test_each_version_of_an_overwritten_file_loads(stack):
    for name in ("first", "second", "third"):
        stack.upload("versions/latest.csv", f"id,name\n1,{name}\n".encode())

    audited(stack, "versions", 3)
    assert sorted(column(stack, "SELECT name FROM versions")) == ["first", "second", "third"]


def test_a_broken_file_loads_nothing_stays_put_reaches_slack_and_holds_up_no_other(stack):
    broken = b"id,name\n1,fine\n2,one,too many\n3,fine\n"
    stack.upload("mixed/<!channel> broken.csv", broken)
    stack.upload("mixed/good.csv", b"id,name\n9,good\n")

    refused, loaded = audited(stack, "mixed", 2)
    assert (refused["STATUS"], loaded["STATUS"]) == ("refused", "loaded")
    assert "line 3" in refused["CAUSE"]
    assert column(stack, "SELECT id FROM mixed") == [9]
    kept = stack.aws.client("s3").get_object(Bucket=stack.bucket, Key="mixed/<!channel> broken.csv")
    assert kept["Body"].read() == broken
    [message] = slack_about(stack, "broken.csv")
    assert "line 3" in message
    assert refused["FIX"] in message
    assert "<!channel>" not in json.dumps(stack.slack.messages)


def test_a_message_that_slack_throttles_still_arrives(stack):
    stack.slack.rate_limit_next(times=2)
    stack.upload("throttled/cut.csv", b'id,name\n1,fine\n2,"never closed')

    assert len(slack_about(stack, "cut.csv")) == 1
    assert [reply.status for reply in stack.slack.refused[-2:]] == [429, 429]


def test_a_load_is_published_on_the_bus_and_not_to_slack(stack):
    listener = EventListener(stack.aws, stack.variables["SNOWDOCK_BUS"])
    stack.upload("announced/a.csv", b"id,name\n1,a\n")

    [event] = wait_for(lambda: [e for e in listener.new_events() if e["detail"]["feed"] == "announced"], "an event")
    stack.settle()
    assert event["detail-type"] == "File Loaded"
    assert "announced" not in str(stack.slack.texts)


def test_the_lookback_alone_loads_each_file_once(stack):
    with stack.losing_s3_events():
        for number in range(5):
            stack.upload(f"missed/{number}.csv", f"id,name\n{number},missed\n".encode())
    for _ in range(2):
        stack.invoke("lookback", {})

    audited(stack, "missed", 5)
    stack.settle()
    assert column(stack, "SELECT id FROM missed ORDER BY id") == list(range(5))


def test_the_inspector_describes_a_file_when_asked_directly(stack):
    stack.upload("elsewhere/ask.txt", "id;name\n1;Zoë\n".encode("utf-16"))

    answer = stack.invoke("inspector", {"s3_bucket": stack.bucket, "s3_file": "elsewhere/ask.txt"})
    assert answer["encoding"].lower().startswith("utf-16")
