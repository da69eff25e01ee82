"""The result of one check."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from snowdock.errors import Postponed, SnowdockError


class CheckStatus(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


OK, WARNING, FAILED, SKIPPED = CheckStatus


@dataclass(frozen=True)
class Finding:
    check: str
    status: CheckStatus
    detail: str
    fix: str = ""
    """Empty if there is nothing to fix, or if `detail` already gives the fix."""


CheckResult = tuple[CheckStatus, str] | tuple[CheckStatus, str, str]
"""The status, the detail and optionally the fix."""


def run_check(check: str, run: Callable[[], CheckResult]) -> Finding:
    """Turns an error into a finding, so that one failed check does not stop the others."""
    try:
        return Finding(check, *run())
    except SnowdockError as error:
        return Finding(check, FAILED, str(error))
    except Postponed as wait:
        return Finding(check, SKIPPED, "The service is limiting requests.", f"Try again in {wait.seconds:.0f} s.")
