"""Fits any number of key prefixes into a rule or a policy, whose size AWS limits."""

from __future__ import annotations

import json
from collections.abc import Iterable

from snowdock.config.model import outermost


def fit_prefixes(prefixes: Iterable[str], *, room: int, overhead: int) -> list[str]:
    """Prefixes that cover all the given ones in `room` characters, where each costs `overhead` more than itself.

    They are shortened only as far as they must be. `[""]` covers the whole bucket.
    """
    fitted = outermost(prefixes)
    while sum(len(json.dumps(prefix)) + overhead for prefix in fitted) > room:
        longest = max(map(len, fitted))
        fitted = outermost(prefix[: longest - 1] for prefix in fitted)
    return fitted
