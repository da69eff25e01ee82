"""Scratch folders. Lambda keeps /tmp between invocations, so one that was killed leaves its files behind."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from snowdock.errors import reporting_full_disk

PREFIX = "snowdock-scratch-"
IN_USE = "in-use"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    for mark in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/{IN_USE}"):
        with suppress(OSError), _locked(mark.parent):  # the lock is free only if its process has ended
            shutil.rmtree(mark.parent)
    with (
        reporting_full_disk(),
        tempfile.TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as name,
        _locked(Path(name)),
    ):
        Path(name, IN_USE).touch()
        yield Path(name)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
