"""One upload in S3, as the ledger stores it and the bucket adapter describes it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class S3Object:
    key: str
    etag: str
    size: int
    modified: datetime
    """In whole seconds, which is all that S3 keeps."""
    version: str | None = None
    archived_by: str = ""
    """On a copy that snowdock archived, the load id of the original. A listing does not give it; `head` does."""

    @property
    def signature(self) -> str:
        """Changes when the key is uploaded again. It leaves out the version, which a listing does not give."""
        return f"{self.etag}:{self.size}:{self.modified.timestamp():.0f}"
