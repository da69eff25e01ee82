"""Recognises a full disk, whichever library met it, so that it is never taken for a fault of the file."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from snowdock.errors import SetupFault

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# By name, so that DuckDB need not be imported. Its other errors may quote a file's own text.
_DUCKDB_WRITE_ERRORS = ("IOException", "TransactionException", "FatalException")


class DiskFull(SetupFault):
    def __init__(self) -> None:
        super().__init__(
            "The disk is full, or a quota on it is used up. Free some space, then try again. "
            "Temporary files go to the folder that TMPDIR names."
        )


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
