"""A manifest: a key on each line, or JSON with optional row counts, sizes and checksums."""

from __future__ import annotations

import base64
import json
import posixpath
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, BaseModel, Field, TypeAdapter, ValidationError, model_validator

from snowdock.chunks import chunks
from snowdock.errors import Refused
from snowdock.intake.arrivals import Arrival, file_name
from snowdock.intake.routing import route
from snowdock.ledger.records import Change, Record
from snowdock.ports import Address
from snowdock.services import Services
from snowdock.words import counted

MAX_MANIFEST_BYTES = 16 * 2**20
MAX_ENTRIES = 20_000
PAGE_ENTRIES = 250
KEPT_FOR = timedelta(days=400)
FORM = 'List one file on each line, or use JSON such as {"files": [{"name": "a.csv", "rows": 10}]}.'


def _hexadecimal(checksum: str) -> str:
    text = checksum.strip().rpartition(":")[2]
    text = base64.b64decode(text).hex() if text.endswith("=") else text.lower()
    if len(text) not in (32, 64):
        raise ValueError("a checksum must be MD5 or SHA-256, in hexadecimal or base64")
    return text


class Entry(BaseModel):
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

    def disagreement(self, arrival: Arrival) -> str:
        if self.size is not None and self.size != arrival.content.size:
            return f"has {arrival.content.size:,} bytes where the manifest says {self.size:,}"
        if self.checksum and arrival.sha256 and self.checksum not in (arrival.sha256, arrival.md5):
            return "has another checksum than the manifest gives"
        if self.rows is not None and arrival.staged:
            rows = sum(part.rows for part in (*arrival.staged.parts, arrival.staged.rejects) if part)
            if rows != self.rows:
                return f"has {counted(rows, 'row')} where the manifest says {self.rows:,}"
        return ""


class ManifestPage(Record):
    """Kept in the ledger, since the manifest itself may be overwritten or removed."""

    marker: str
    number: int
    entries: list[Entry]
    at: datetime

    def address(self) -> Address:
        return f"manifest#{self.marker}", f"{self.number:04}"

    def expires(self) -> datetime:
        return self.at + KEPT_FOR


def parse_manifest(data: bytes) -> list[Entry]:
    try:
        text = data.decode("utf-8-sig").strip()
        listed = json.loads(text) if text.startswith(("[", "{")) else [*filter(None, map(str.strip, text.splitlines()))]
    except (ValueError, RecursionError) as error:
        raise Refused(f"it is not valid UTF-8 or JSON ({error})", fix=FORM) from None
    if isinstance(listed, dict):
        listed = listed.get("files", listed.get("entries"))
    if isinstance(listed, list) and len(listed) > MAX_ENTRIES:
        raise Refused(f"it lists more than {counted(MAX_ENTRIES, 'file')}", fix="Split the delivery.")
    try:
        return TypeAdapter(list[Entry]).validate_python(listed)
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(f"entry {part + 1}" if isinstance(part, int) else part for part in first["loc"]) or "files"
        raise Refused(f"{place}: {first['msg'].removeprefix('Value error, ')}", fix=FORM) from None


def keep_manifest(services: Services, feed: str, marker: str, key: str, entries: list[Entry]) -> None:
    entries = [entry.model_copy(update={"key": _full_key(services, feed, key, entry.key)}) for entry in entries]
    kept = {page.number for page in services.ledger.all(ManifestPage, f"manifest#{marker}")}
    for number, page in enumerate(chunks(entries, PAGE_ENTRIES)):
        if number not in kept:
            record = ManifestPage(marker=marker, number=number, entries=list(page), at=services.now())
            services.ledger.apply([Change(save=[record])])


def manifest_entries(services: Services, marker: str) -> dict[str, Entry]:
    pages = services.ledger.all(ManifestPage, f"manifest#{marker}")
    return {entry.key: entry for page in pages for entry in page.entries}


def _full_key(services: Services, feed: str, manifest_key: str, name: str) -> str:
    """A name may be a URL, a whole key, or relative to the manifest's folder or the feed's."""
    name = name.removeprefix(file_name(services.bucket.name, ""))
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(manifest_key), name))
    candidates = (name, beside, services.config.feeds[feed].pattern.prefix + name)
    with suppress(StopIteration):
        return next(key for key in candidates if (where := route(services.config, key)) and where.feed == feed)
    return beside
