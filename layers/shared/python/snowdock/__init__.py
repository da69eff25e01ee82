"""Loads the files that land in S3 into Snowflake: every row once, every value as sent."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from snowdock.errors import Refused, SetupFault, SnowdockError, Transient, UsageError

if TYPE_CHECKING:
    from snowdock.api import FileResult, NotLoaded, load
    from snowdock.reading.inspection import inspect

__all__ = [
    "FileResult",
    "NotLoaded",
    "Refused",
    "SetupFault",
    "SnowdockError",
    "Transient",
    "UsageError",
    "inspect",
    "load",
]


def __getattr__(name: str) -> object:
    # Imported on first use, so that a Lambda function which neither reads nor loads files starts faster.
    if name not in __all__:
        raise AttributeError(f"module 'snowdock' has no attribute {name!r}")
    return getattr(import_module("snowdock.reading.inspection" if name == "inspect" else "snowdock.api"), name)
