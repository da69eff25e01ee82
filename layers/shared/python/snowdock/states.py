"""Checks a change of state against a table of allowed moves."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import TypeVar

State = TypeVar("State", bound=StrEnum)


class ForbiddenMove(ValueError):
    """A bug in snowdock. It is raised before anything is saved, so the stored state stays valid."""


def checked_move(allowed: Mapping[State, Collection[State]], old: State, new: State) -> State:
    if new not in allowed[old]:
        raise ForbiddenMove(f"{type(old).__name__} may not go from {old} to {new}.")
    return new
