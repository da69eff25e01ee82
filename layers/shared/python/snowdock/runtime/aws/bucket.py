"""S3. Every download, copy and delete names the upload that it means, so a later upload is never taken by mistake."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from snowdock.errors import Refused, SetupFault, SnowdockError
from snowdock.runtime.aws.clients import Aws, classifying_errors, code_of
from snowdock.runtime.ports import ObjectGone, ObjectUnreadable
from snowdock.s3_object import S3Object

GONE = ("404", "412", "NoSuchKey", "NoSuchVersion", "NotFound", "PreconditionFailed")
# HEAD gives only a status. The 400 and InvalidRequest are for an object that is encrypted with the sender's own key.
UNREADABLE = (
    "400",
    "403",
    "AccessDenied",
    "InvalidRequest",
    "KMS.AccessDeniedException",
    "KMS.DisabledException",
    "KMS.KMSInvalidStateException",
    "KMS.NotFoundException",
)
ARCHIVED_BY = "snowdock-load-id"  # the metadata key on archived copies, which is stored format
KEPT_HEADERS = ("ContentType", "ContentEncoding", "ContentDisposition", "ContentLanguage", "CacheControl")
DOWNLOAD_PART = 32 * 2**20
COPY_PART = 2**30  # one request copies at most 5 GB
THREADS = 8


class S3Bucket:
    def __init__(self, aws: Aws, name: str, copy_part: int = COPY_PART) -> None:
        self._aws, self.name, self._copy_part = aws, name, copy_part

    def head(self, key: str) -> S3Object | None:
        try:
            with _reading(key):
                return _object(self._head(key))
        except ObjectGone:
            return None
        except ObjectUnreadable:
            return self._listed(key)

    def versions(self, key: str) -> Iterator[S3Object]:
        for page in self._aws.pages("s3", "list_object_versions", Bucket=self.name, Prefix=key):
            for found in page.get("Versions", ()):
                if found["Key"] != key:  # the key's own versions are listed before those of longer keys
                    return
                yield _object(found)

    def pages(self, prefix: str, after: str = "") -> Iterator[list[S3Object]]:
        start = {"StartAfter": after} if after else {}
        for page in self._aws.pages("s3", "list_objects_v2", Bucket=self.name, Prefix=prefix, **start):
            yield [_object(found) for found in page.get("Contents", ())]

    def download(self, source: S3Object, path: Path) -> None:
        def fetch(start: int) -> None:
            span = f"bytes={start}-{start + DOWNLOAD_PART - 1}"
            body = self._call("get_object", **_exact_upload(source), Range=span)["Body"]
            with path.open("r+b") as file, classifying_errors("s3 get_object"):
                file.seek(start)
                file.writelines(body.iter_chunks(2**20))

        path.write_bytes(b"")
        with _reading(source.key), ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(fetch, range(0, source.size, DOWNLOAD_PART)))

    def put(self, key: str, body: bytes) -> None:
        self._call("put_object", Key=key, Body=body)

    def upload(self, key: str, path: Path) -> None:
        with path.open("rb") as body:
            self._call("put_object", Key=key, Body=body)

    def copy(self, source: S3Object, key: str, load_id: str) -> bool:
        if there := self.head(key):
            return there.archived_by == load_id
        with _reading(source.key):
            found = self._call("head_object", **_exact_upload(source))
        headers = {name: found[name] for name in KEPT_HEADERS if name in found}
        if found.get("SSEKMSKeyId"):
            headers |= {"ServerSideEncryption": found["ServerSideEncryption"], "SSEKMSKeyId": found["SSEKMSKeyId"]}
        headers["Metadata"] = found.get("Metadata", {}) | {ARCHIVED_BY: load_id}
        origin = {
            "CopySource": {"Bucket": self.name, **_key_and_version(source)},
            "CopySourceIfMatch": f'"{source.etag}"',
        }
        # If a condition fails here, S3 does not say whether the source's or the target's did. The message is then
        # retried, and the checks above find out.
        try:
            if source.size <= self._copy_part:
                self._call("copy_object", Key=key, IfNoneMatch="*", MetadataDirective="REPLACE", **origin, **headers)
            else:
                self._copy_in_parts(source, key, origin, headers)
        except SetupFault:
            self._check_readable(source)  # nor does S3 say which of the two it refused
            raise
        return True

    def delete(self, source: S3Object) -> None:
        try:
            with _reading(source.key):
                found = self._head(source.key)
            # The same bytes uploaded again have the same ETag, so IfMatch alone would delete that later upload too.
            if _object(found).signature != source.signature:
                return
            if found.get("SSEKMSKeyId"):  # HEAD works without the KMS key
                self._check_readable(source)
        except (ObjectGone, ObjectUnreadable):
            return
        try:
            self._call("delete_object", Key=source.key, IfMatch=f'"{source.etag}"')
        except SnowdockError as error:
            if code_of(error) not in GONE:
                raise

    def _copy_in_parts(self, source: S3Object, key: str, origin: dict[str, Any], headers: dict[str, Any]) -> None:
        tags = urlencode(
            {t["Key"]: t["Value"] for t in self._call("get_object_tagging", **_key_and_version(source))["TagSet"]}
        )
        started = self._call("create_multipart_upload", Key=key, **headers, **({"Tagging": tags} if tags else {}))
        upload = {"Key": key, "UploadId": started["UploadId"]}

        def copy_part(start: int) -> dict[str, object]:
            number, span = (
                start // self._copy_part + 1,
                f"bytes={start}-{min(start + self._copy_part, source.size) - 1}",
            )
            done = self._call("upload_part_copy", **upload, **origin, PartNumber=number, CopySourceRange=span)
            return {"PartNumber": number, "ETag": done["CopyPartResult"]["ETag"]}

        try:
            with ThreadPoolExecutor(THREADS) as pool:
                parts = list(pool.map(copy_part, range(0, source.size, self._copy_part)))
            self._call("complete_multipart_upload", **upload, MultipartUpload={"Parts": parts}, IfNoneMatch="*")
        except SnowdockError:
            self._call("abort_multipart_upload", **upload)
            raise

    def _head(self, key: str) -> Any:
        found = self._call("head_object", Key=key)
        return found | {"Key": key, "Size": found["ContentLength"]}

    def _listed(self, key: str) -> S3Object | None:
        """A listing needs only a grant on the bucket. So if it is refused too, the fault is not this object's."""
        first = self._call("list_objects_v2", Prefix=key, MaxKeys=1).get("Contents")
        if not first or first[0]["Key"] != key:
            return None
        listed = _object(first[0])
        with suppress(SetupFault):  # in other people's buckets, a job may not list versions
            newest = next(self.versions(key), listed)
            if newest.signature == listed.signature and newest.version != "null":
                return newest
        return listed

    def _check_readable(self, source: S3Object) -> None:
        first_byte = {"Range": "bytes=0-0"} if source.size else {}
        with _reading(source.key):
            self._call("get_object", **_exact_upload(source), **first_byte)["Body"].close()

    def _call(self, operation: str, **arguments: Any) -> Any:
        return self._aws.call("s3", operation, Bucket=self.name, **arguments)


@contextmanager
def _reading(key: str) -> Iterator[None]:
    try:
        yield
    except SnowdockError as error:
        if code_of(error) in (*GONE, "InvalidRange"):
            raise ObjectGone(f"{key} was overwritten or deleted.") from error
        if code_of(error) in UNREADABLE:
            raise ObjectUnreadable(key) from error
        if code_of(error) == "InvalidObjectState":
            raise Refused("it is in an archive storage class", fix="Restore it in S3, then replay it.") from error
        raise


def _key_and_version(source: S3Object) -> dict[str, str]:
    return {"Key": source.key} | ({"VersionId": source.version} if source.version else {})


def _exact_upload(source: S3Object) -> dict[str, str]:
    return _key_and_version(source) | {"IfMatch": f'"{source.etag}"'}


def _object(found: Mapping[str, Any]) -> S3Object:
    modified = found["LastModified"].replace(microsecond=0)
    archived_by = found.get("Metadata", {}).get(ARCHIVED_BY, "")
    return S3Object(
        found["Key"], found["ETag"].strip('"'), found["Size"], modified, found.get("VersionId"), archived_by
    )
