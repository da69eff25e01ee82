"""Short, stable ids for things whose own names are too long, or have characters that a service does not allow."""

from __future__ import annotations

import hashlib


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="backslashreplace")).hexdigest()[:24]
