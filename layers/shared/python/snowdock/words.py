"""Wording that messages share."""

from __future__ import annotations


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def in_environment(command: str, environment: str) -> str:
    """A command that is pasted from a message must act where the message came from."""
    return f"{command} --environment {environment}"
