"""Slow builds from locked packages, kept in the user's cache folder: the Lambda layer and the local AWS server."""

from __future__ import annotations

import hashlib
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from uv import find_uv_bin

from snowdock.errors import SnowdockError


def cached(name: str, inputs: Iterable[str], build: Callable[[Path], None]) -> Path:
    """Gives the folder that `build` filled, and builds only for new inputs. An interrupted build leaves nothing."""
    cache = user_cache_path("snowdock", ensure_exists=True)
    folder = cache / f"{name}-{hashlib.sha256(repr(list(inputs)).encode()).hexdigest()[:16]}"
    with FileLock(cache / f"{name}.lock"):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                draft = Path(scratch, name)
                draft.mkdir()
                build(draft)
                draft.rename(folder)
    return folder


def uv(*arguments: str | Path) -> str:
    """Runs uv, and returns what it printed."""
    done = subprocess.run([find_uv_bin(), "--no-python-downloads", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise SnowdockError(f"uv {arguments[0]} {arguments[1]} failed:\n{done.stderr.strip()}")
    return done.stdout.strip()
