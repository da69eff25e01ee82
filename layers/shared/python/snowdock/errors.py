"""The kinds of failure, which differ in who must act. Each message gives the cause and the fix."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# By name, so that DuckDB need not be imported. Its other errors may quote a file's own text.
_DUCKDB_WRITE_ERRORS = ("IOException", "TransactionException", "FatalException")


class SnowdockError(Exception):
    """A failure whose message can be shown to the user as it is."""


class UsageError(SnowdockError, ValueError):
    """An option or setting is wrong, so no work was started."""


class Refused(SnowdockError):
    """The file is at fault: trying the same bytes with the same settings again cannot help."""

    def __init__(self, cause: str, *, fix: str = "", line: int | None = None, column: str | None = None) -> None:
        self.cause, self.fix, self.line, self.column = cause, fix, line, column
        location = []
        if line:
            location.append(f"line {line}")
        if column:
            location.append(f'column "{column}"')
        self.located_cause = f"{', '.join(location)}: {cause}" if location else cause
        super().__init__(f"{self.located_cause.rstrip('.')}. {fix}".rstrip())


class SetupFault(SnowdockError):
    """A grant, key or object is missing. Work waits, and resumes by itself once a person has fixed it."""


class DiskFull(SetupFault):
    """It is never the fault of the file that was being read."""

    def __init__(self) -> None:
        super().__init__(
            "The disk is full, or a quota on it is used up. Free some space, then try again. "
            "Temporary files go to the folder that TMPDIR names."
        )


class Transient(SnowdockError):
    """A temporary fault: the same call may work in a few seconds."""


class Postponed(Exception):
    """Nothing is wrong, but it is too early: the same message should come back after `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        super().__init__(f"postponed for {seconds:.0f} s")


def is_disk_full(error: BaseException | None) -> bool:
    """Whether this error, or one that led to it, came of a write for which there was no room."""
    while error:
        if isinstance(error, DiskFull) or (isinstance(error, OSError) and error.errno in _NO_ROOM):
            return True
        # DuckDB gives no errno, only the operating system's words for it.
        if type(error).__name__ in _DUCKDB_WRITE_ERRORS and any(os.strerror(code) in str(error) for code in _NO_ROOM):
            return True
        error = error.__cause__ or error.__context__
    return False


@contextmanager
def reporting_full_disk() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_disk_full(error) and not isinstance(error, DiskFull):
            raise DiskFull from error
        raise
