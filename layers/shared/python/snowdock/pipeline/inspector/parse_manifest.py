"""Reads a manifest: a key on each line, or JSON with optional row counts, sizes and checksums."""

from __future__ import annotations

import base64
import json
import posixpath
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, BaseModel, Field, TypeAdapter, ValidationError, model_validator

from snowdock.errors import Refused
from snowdock.ledger.files import file_url
from snowdock.ledger.manifests import ManifestEntry
from snowdock.pipeline.routing import route
from snowdock.runtime.scratch import scratch_folder
from snowdock.runtime.services import Services
from snowdock.s3_object import S3Object
from snowdock.words import counted

MAX_MANIFEST_BYTES = 16 * 2**20
MAX_ENTRIES = 20_000
FORMAT_FIX = 'List one file on each line, or use JSON such as {"files": [{"name": "a.csv", "rows": 10}]}.'


def _hexadecimal(checksum: str) -> str:
    text = checksum.strip().rpartition(":")[2]
    text = base64.b64decode(text).hex() if text.endswith("=") else text.lower()
    if len(text) not in (32, 64):
        raise ValueError("a checksum must be MD5 or SHA-256, in hexadecimal or base64")
    return text


class ListedFile(BaseModel):
    """An entry as the sender wrote it, in any of the spellings that other tools use."""

    key: str = Field(max_length=1100, validation_alias=AliasChoices("key", "name", "file", "filename", "path", "url"))
    rows: int | None = Field(None, validation_alias=AliasChoices("rows", "row_count", "records", "record_count"))
    size: int | None = Field(None, validation_alias=AliasChoices("size", "bytes", "content_length"))
    checksum: Annotated[str, AfterValidator(_hexadecimal)] | None = Field(
        None, validation_alias=AliasChoices("checksum", "sha256", "md5")
    )

    @model_validator(mode="before")
    @classmethod
    def _flatten(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return {"key": entry}
        meta = entry.get("meta")
        return {name.lower(): value for name, value in (entry | (meta if isinstance(meta, dict) else {})).items()}


def read_manifest(services: Services, feed: str, upload: S3Object) -> list[ManifestEntry]:
    """Raises Refused or ObjectGone."""
    if upload.size > MAX_MANIFEST_BYTES:
        raise Refused(f"it has more than {MAX_MANIFEST_BYTES:,} bytes", fix="Split the delivery.")
    with scratch_folder() as folder:
        services.bucket.download(upload, path := folder / "manifest")
        listed = parse_manifest(path.read_bytes())
    return [
        ManifestEntry(
            key=_full_key(services, feed, upload.key, file.key), rows=file.rows, size=file.size, checksum=file.checksum
        )
        for file in listed
    ]


def parse_manifest(data: bytes) -> list[ListedFile]:
    try:
        text = data.decode("utf-8-sig").strip()
        listed = json.loads(text) if text.startswith(("[", "{")) else [*filter(None, map(str.strip, text.splitlines()))]
    except (ValueError, RecursionError) as error:
        raise Refused(f"it is not valid UTF-8 or JSON ({error})", fix=FORMAT_FIX) from None
    if isinstance(listed, dict):
        listed = listed.get("files", listed.get("entries"))
    if isinstance(listed, list) and len(listed) > MAX_ENTRIES:
        raise Refused(f"it lists more than {counted(MAX_ENTRIES, 'file')}", fix="Split the delivery.")
    try:
        return TypeAdapter(list[ListedFile]).validate_python(listed)
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(f"entry {part + 1}" if isinstance(part, int) else part for part in first["loc"]) or "files"
        raise Refused(f"{place}: {first['msg'].removeprefix('Value error, ')}", fix=FORMAT_FIX) from None


def _full_key(services: Services, feed: str, manifest_key: str, name: str) -> str:
    """A name may be a URL, a whole key, or a path from the manifest's folder or from the feed's."""
    name = name.removeprefix(file_url(services.bucket.name, ""))
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(manifest_key), name))
    candidates = (name, beside, services.config.feeds[feed].pattern.prefix + name)
    return next((key for key in candidates if (where := route(services.config, key)) and where.feed == feed), beside)
