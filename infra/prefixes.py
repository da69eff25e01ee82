"""Fits any number of key prefixes into a rule or a policy, whose size AWS limits."""

from __future__ import annotations

import json
from collections.abc import Iterable

from snowdock.config.model import outermost


def fit_prefixes(prefixes: Iterable[str], *, max_characters: int, overhead: int) -> list[str]:
    """Shortens the prefixes, only as far as needed, until they fit in `max_characters`.

    Each prefix counts as its length in JSON plus `overhead`. The result covers every key that the given prefixes
    cover. `[""]` covers the whole bucket.
    """
    fitted = outermost(prefixes)
    while sum(len(json.dumps(prefix)) + overhead for prefix in fitted) > max_characters:
        longest = max(map(len, fitted))
        fitted = outermost(prefix[: longest - 1] for prefix in fitted)
    return fitted
