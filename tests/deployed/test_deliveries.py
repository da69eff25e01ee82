"""The handshake and the archive work within their roles."""

from datetime import UTC, datetime

import pytest
from tests.deployed.support import audited, column, slack_about

from snowdock.localstack.processes import wait_for

pytestmark = pytest.mark.slow

FEEDS = {
    "held": {"path": "held/{date}/*.csv", "wait_for": {"trigger": "held/{date}/_SUCCESS", "grace": "1s"}},
    "halved": {"path": "halved/{table}_{date}.csv", "wait_for": {"files": ["left_*", "right_*"], "within": "2s"}},
    "filed": {"path": "filed/*.csv", "archive": True},
}
TODAY = datetime.now(UTC).date()


def test_files_are_held_until_their_marker_lands(stack):
    stack.upload(f"held/{TODAY}/a.csv", b"id,name\n1,a\n")
    wait_for(lambda: not stack.backlog().keys() & {"inspector", "loader.fifo"}, "the inspector")
    assert stack.audit("held") == []

    stack.upload(f"held/{TODAY}/_SUCCESS", b"")
    audited(stack, "held", 1)
    assert column(stack, "SELECT name FROM held") == ["a"]


def test_a_missed_deadline_tells_slack_what_is_missing(stack):
    stack.upload(f"halved/left_{TODAY}.csv", b"id,name\n1,a\n")
    assert len(slack_about(stack, "right_*")) == 1


def test_files_are_archived_by_their_outcome(stack):
    s3 = stack.aws.client("s3")
    s3.put_object(Bucket=stack.bucket, Key="filed/good.csv", Body=b"id,name\n1,a\n", Tagging="sender=north")
    stack.upload("filed/bad.csv", b'id,name\n1,a\n2,"never closed')
    audited(stack, "filed", 2)
    stack.settle()

    keys = {found["Key"] for found in s3.list_objects_v2(Bucket=stack.bucket, Prefix="filed/")["Contents"]}
    assert {"filed/processed/good.csv", "filed/rejected/bad.csv"} <= keys
    assert not keys & {"filed/good.csv", "filed/bad.csv"}
    assert column(stack, "SELECT name FROM filed") == ["a"]
