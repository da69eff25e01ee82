"""Short stable names for things whose own names are too long, or hold characters that a service refuses."""

from __future__ import annotations

import hashlib


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="backslashreplace")).hexdigest()[:24]
