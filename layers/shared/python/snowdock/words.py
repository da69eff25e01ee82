"""Wording that messages share."""

from __future__ import annotations

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """For example "1 row" or "1,200 rows"."""
    return f"{number} {noun}" if number == 1 else f"{number:,} {noun}s"


def in_environment(command: str, environment: str) -> str:
    """Adds --environment, so that a command pasted from a message acts on the environment that sent the message."""
    return f"{command} --environment {environment}"


def listed(names: Sequence[str], shown: int = 5) -> str:
    """For example "a and b", or "a, b, c, d, e and 7 more"."""
    *first, last = [*names[:shown], f"{len(names) - shown:,} more"] if len(names) > shown else names
    return f"{', '.join(first)} and {last}" if first else last
