"""The AWS adapters against the local services, beside the in-memory fakes that the other tests trust."""

import os
from datetime import UTC, datetime

import pytest
from tests.world.aws import MemoryBucket, MemoryStore

from snowdock.ledger.store import Conflict, Item, Write
from snowdock.runtime.aws.bucket import S3Bucket
from snowdock.runtime.aws.clients import Aws
from snowdock.runtime.aws.store import DynamoStore
from snowdock.runtime.ports import ObjectGone

pytestmark = pytest.mark.slow

MEGABYTE = 2**20


@pytest.fixture
def aws(stack, monkeypatch):
    for name, value in stack.aws.variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    return Aws()


@pytest.fixture(params=["real", "fake"])
def store(request, stack, aws):
    return DynamoStore(aws, stack.variables["SNOWDOCK_LEDGER"]) if request.param == "real" else MemoryStore()


@pytest.fixture(params=["real", "fake"])
def bucket(request, aws):
    if request.param == "fake":
        return MemoryBucket(lambda: datetime.now(UTC), lambda event: None)
    aws.call("s3", "create_bucket", Bucket=(name := f"adapters-{os.urandom(4).hex()}"))
    return S3Bucket(aws, name)


def put(key, expected, revision):
    return Write(("adapters", key), expected, Item(("adapters", key), revision.encode(), revision))


def test_a_write_needs_the_revision_that_was_read_and_is_all_or_nothing(store):
    store.write([put("a", "", "1"), put("b", "", "1")])
    for writes in ([put("a", "", "2")], [put("c", "", "1"), put("b", "0", "2")], [Write(("adapters", "a"), "0", None)]):
        with pytest.raises(Conflict):
            store.write(writes)
    store.write([put("a", "1", "2"), Write(("adapters", "b"), "1", None)])
    assert [(item.address[1], item.body) for item in store.query("adapters", "")] == [("a", b"2")]
    assert [item.revision for item in store.get([("adapters", str(key)) for key in ("a", *range(150))])] == ["2"]


def test_a_download_is_of_exactly_the_content_that_was_seen(bucket, tmp_path):
    bucket.put("a b+é.csv", b"first")
    seen = bucket.head("a b+é.csv")
    bucket.download(seen, tmp_path / "file")
    bucket.put("a b+é.csv", b"second")
    with pytest.raises(ObjectGone):
        bucket.download(seen, tmp_path / "other")
    assert (tmp_path / "file").read_bytes() == b"first" and bucket.head("absent") is None


def test_a_move_overwrites_nothing_and_keeps_a_later_upload(bucket):
    bucket.put("a", b"first")
    bucket.put("taken", b"other")
    seen = bucket.head("a")
    assert [bucket.copy(seen, key, "mark") for key in ("taken", "free", "free")] == [False, True, True]
    bucket.put("a", b"second")
    bucket.delete(seen)
    assert [bucket.head(key).size for key in ("a", "taken", "free")] == [6, 5, 5]
    bucket.delete(bucket.head("a"))
    assert bucket.head("a") is None


def test_an_object_too_large_for_one_copy_moves_in_parts_with_its_tags(aws, tmp_path, monkeypatch):
    monkeypatch.setattr("snowdock.runtime.aws.bucket.DOWNLOAD_PART", 4 * MEGABYTE)
    aws.call("s3", "create_bucket", Bucket="adapters-large")
    bucket, body = S3Bucket(aws, "adapters-large", copy_part=5 * MEGABYTE), os.urandom(11 * MEGABYTE)
    aws.call("s3", "put_object", Bucket=bucket.name, Key="a", Body=body, Tagging="from=north", ContentType="text/csv")
    assert bucket.copy(bucket.head("a"), "processed/a", "mark")
    bucket.download(moved := bucket.head("processed/a"), tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == body and moved.etag.endswith("-3")
    tags = aws.call("s3", "get_object_tagging", Bucket=bucket.name, Key="processed/a")["TagSet"]
    assert tags == [{"Key": "from", "Value": "north"}]
