"""Objects that S3 lists but does not hand out, through the real boto3 and in the bucket that other tests trust."""

import io
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from botocore.stub import Stubber
from tests.world.aws import MemoryBucket

from snowdock.errors import SetupFault
from snowdock.runtime.aws.bucket import S3Bucket
from snowdock.runtime.ports import ObjectUnreadable
from snowdock.s3_object import S3Object

SENT = datetime(2031, 1, 6, tzinfo=UTC)
UPLOAD = S3Object("in/a.csv", "abc", 5, SENT)
LISTED = {"Key": "in/a.csv", "ETag": '"abc"', "Size": 5, "LastModified": SENT}
HEAD = {"ETag": '"abc"', "ContentLength": 5, "LastModified": SENT}
HEAD_WITH_KMS = HEAD | {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": "theirs"}


@pytest.fixture
def answering(aws):
    """Gives a bucket whose S3 answers these requests and no others. Text stands for an error's code."""
    with Stubber(aws.client("s3")) as s3:

        def bucket(*answers):
            for operation, answer in answers:
                (s3.add_client_error if isinstance(answer, str) else s3.add_response)(operation, answer)
            return S3Bucket(aws, "landing")

        yield bucket
        s3.assert_no_pending_responses()


@pytest.mark.parametrize("status", ["403", "400"])
@pytest.mark.parametrize(
    ("versions", "version"),
    [
        ({"Versions": [LISTED | {"VersionId": "v7"}]}, "v7"),
        ({"Versions": [LISTED | {"VersionId": "null"}]}, None),
        ("AccessDenied", None),
    ],
)
def test_an_object_that_refuses_head_is_described_from_a_listing(answering, status, versions, version):
    listings = ("list_objects_v2", {"Contents": [LISTED]}), ("list_object_versions", versions)
    assert answering(("head_object", status), *listings).head("in/a.csv") == replace(UPLOAD, version=version)


@pytest.mark.parametrize("listing", [{}, {"Contents": [LISTED | {"Key": "in/a.csv.bak"}]}])
def test_a_key_that_is_not_listed_is_absent(answering, listing):
    assert answering(("head_object", "403"), ("list_objects_v2", listing)).head("in/a.csv") is None


def test_a_refused_listing_is_the_stacks_fault(answering):
    with pytest.raises(SetupFault) as caught:
        answering(("head_object", "403"), ("list_objects_v2", "AccessDenied")).head("in/a.csv")
    assert caught.type is SetupFault


@pytest.mark.parametrize("code", ["AccessDenied", "InvalidRequest", "KMS.DisabledException"])
def test_a_refused_download_names_the_key_and_the_likely_causes(answering, code, tmp_path):
    with pytest.raises(ObjectUnreadable, match=r"in/a\.csv.*Object Ownership.*kms:Decrypt.*SSE-C"):
        answering(("get_object", code)).download(UPLOAD, tmp_path / "file")


@pytest.mark.parametrize(
    ("answers", "kind"),
    [
        ([("head_object", "403")], ObjectUnreadable),
        ([("head_object", "400")], ObjectUnreadable),
        (
            [("head_object", HEAD_WITH_KMS), ("copy_object", "AccessDenied"), ("get_object", "AccessDenied")],
            ObjectUnreadable,
        ),
        ([("head_object", HEAD), ("copy_object", "AccessDenied"), ("get_object", {"Body": io.BytesIO()})], SetupFault),
    ],
)
def test_a_refused_copy_blames_its_source_only_if_that_cannot_be_read(answering, answers, kind):
    with pytest.raises(SetupFault) as caught:
        answering(("head_object", "404"), *answers).copy(UPLOAD, "in/processed/a.csv", "mark")
    assert caught.type is kind


@pytest.mark.parametrize(
    "answers", [[("head_object", "403")], [("head_object", HEAD_WITH_KMS), ("get_object", "AccessDenied")]]
)
def test_an_unreadable_object_is_not_deleted(answering, aws, answers):
    asked = []
    aws.client("s3").meta.events.register("provide-client-params", lambda model, **_: asked.append(model.name))
    answering(*answers).delete(UPLOAD)
    assert asked and "DeleteObject" not in asked


def test_a_refused_delete_is_the_stacks_fault(answering):
    with pytest.raises(SetupFault, match="delete_object"):
        answering(("head_object", HEAD), ("delete_object", "AccessDenied")).delete(UPLOAD)


def test_the_bucket_in_memory_does_the_same(tmp_path):
    bucket = MemoryBucket(lambda: SENT, lambda event: None)
    bucket.store("a", b"first", readable=False)
    seen = bucket.head("a")
    for read in (lambda: bucket.download(seen, tmp_path / "file"), lambda: bucket.copy(seen, "b", "mark")):
        with pytest.raises(ObjectUnreadable):
            read()
    bucket.delete(seen)
    assert bucket.head("a") == seen
    bucket.store("a", b"second")
    bucket.download(bucket.head("a"), tmp_path / "file")
    bucket.remove("a")
    assert (tmp_path / "file").read_bytes() == b"second" and bucket.head("a") is None
