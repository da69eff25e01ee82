"""The result of one check."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from snowdock.errors import Postponed, SnowdockError


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


OK, WARNING, FAILED, SKIPPED = Verdict


@dataclass(frozen=True)
class Finding:
    check: str
    status: Verdict
    detail: str
    fix: str = ""
    """Empty where the detail already says it."""


Result = tuple[Verdict, str] | tuple[Verdict, str, str]


def attempt(check: str, run: Callable[[], Result]) -> Finding:
    """One check's fault never stops the others."""
    try:
        return Finding(check, *run())
    except SnowdockError as error:
        return Finding(check, FAILED, str(error))
    except Postponed as wait:
        return Finding(check, SKIPPED, "The service is limiting requests.", f"Try again in {wait.seconds:.0f} s.")
