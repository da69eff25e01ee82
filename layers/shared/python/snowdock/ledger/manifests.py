"""The entries of each manifest. They are copied here because the sender may overwrite or delete the manifest itself."""

from __future__ import annotations

from datetime import datetime, timedelta

from pydantic import BaseModel

from snowdock.chunks import chunks
from snowdock.ledger.ledger import Ledger, Record
from snowdock.ledger.store import Address

ENTRIES_PER_PAGE = 250


class ManifestEntry(BaseModel):
    key: str
    rows: int | None = None
    size: int | None = None
    checksum: str | None = None
    """MD5 or SHA-256, in hexadecimal."""


class ManifestPage(Record):
    marker: str
    """The id of the manifest's Marker."""
    number: int
    entries: list[ManifestEntry]
    at: datetime

    def address(self) -> Address:
        return f"manifest#{self.marker}", f"{self.number:04}"

    def expires(self) -> datetime:
        return self.at + timedelta(days=400)


def save_manifest(ledger: Ledger, marker: str, entries: list[ManifestEntry], now: datetime) -> None:
    """Safe to repeat: pages that an earlier try saved are left as they are."""
    saved = {page.number for page in _pages(ledger, marker)}
    for number, page in enumerate(chunks(entries, ENTRIES_PER_PAGE)):
        if number not in saved:
            ledger.save(ManifestPage(marker=marker, number=number, entries=list(page), at=now))


def manifest_entries(ledger: Ledger, marker: str) -> dict[str, ManifestEntry]:
    """By S3 key."""
    return {entry.key: entry for page in _pages(ledger, marker) for entry in page.entries}


def _pages(ledger: Ledger, marker: str) -> list[ManifestPage]:
    return ledger.all(ManifestPage, f"manifest#{marker}")
