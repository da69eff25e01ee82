"""Logs in with a cached secret, and tries again with a fresh one in case the secret has been rotated."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from snowdock.errors import SetupFault
from snowdock.runtime.ports import Secrets

T = TypeVar("T")


def with_current_secret(
    secrets: Secrets, name: str, use: Callable[[dict[str, Any]], T], *, cached: dict[str, Any] | None = None
) -> T:
    """Calls `use` with the secret. If that raises SetupFault and the secret has changed, calls it once more.

    An unchanged secret is not tried twice, because failed logins count towards locking the user out. A caller that
    has read the secret already passes it as `cached`.
    """
    first = secrets(name) if cached is None else cached
    try:
        return use(first)
    except SetupFault:
        current = secrets(name, fresh=True)
        if current == first:
            raise
    return use(current)
