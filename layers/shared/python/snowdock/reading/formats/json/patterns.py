"""Builds regular expressions that match only JSON objects with the same keys and kinds of value as a sample."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise
from typing import Any

SPACE = r"[ \t\r\n]*"
_MAX_PATTERN_CHARS = 100_000
_COMMA = f"{SPACE},{SPACE}"
_HEX = "[0-9a-fA-F]"
_UNICODE = rf"[0-9a-cefA-CEF]{_HEX}{{3}}|[dD][0-7]{_HEX}{{2}}|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
_WHOLE = r"-?(?:0|[1-9]\d*)"
_SCALARS = {str: rf'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u(?:{_UNICODE}))*"', bool: "true|false", int: _WHOLE}
_ANY_NUMBER = rf"{_WHOLE}(?:\.\d+)?(?:[eE][-+]?\d{{1,2}})?"
_SHORT_NUMBER = rf"{_WHOLE}|-?(?:[1-9]\d{{0,6}}\.(?:0|\d{{0,7}}[1-9])|0\.(?:0|0{{0,5}}[1-9](?:\d{{0,6}}[1-9])?))"
"""Numbers that survive a round trip through a float. Only these are accepted inside a nested value."""


def key_pattern(key: str) -> str:
    return re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", json.dumps(key, ensure_ascii=False)) + f"{SPACE}:{SPACE}"


def key_value_patterns(objects: Sequence[dict[str, Any]], read_as_written: set[str]) -> dict[str, str]:
    """For each key, a pattern of the key and its value. Keys that are `read_as_written` may have any number."""
    values: dict[str, list[Any]] = {}
    for key, value in chain.from_iterable(item.items() for item in objects):
        values.setdefault(key, []).append(value)
    return {
        key: key_pattern(key) + _value_pattern(seen, _ANY_NUMBER if key in read_as_written else _SHORT_NUMBER)
        for key, seen in values.items()
    }


def ordered_object_pattern(objects: Sequence[dict[str, Any]], pairs: dict[str, str]) -> str:
    """Matches the keys in the order that all these objects share. Every key except the first is optional.

    Raises CycleError if they share no order.
    """
    order = TopologicalSorter[str]()
    for keys in dict.fromkeys(map(tuple, objects)):
        order.add(keys[0])
        for before, key in pairwise(keys):
            order.add(key, before)
    first, *others = order.static_order()
    if not all(first in item for item in objects):
        raise CycleError("no key always comes first")
    return _bounded(rf"\{{{SPACE}{pairs[first]}{''.join(f'(?:{_COMMA}{pairs[key]})?' for key in others)}{SPACE}\}}")


def unordered_object_pattern(pairs: dict[str, str]) -> str:
    """Matches the keys in any order. It cannot rule out a repeated key."""
    pair = f"(?:{'|'.join(pairs.values())})"
    return _bounded(rf"\{{{SPACE}{pair}(?:{_COMMA}{pair})*{SPACE}\}}")


def _value_pattern(values: Sequence[Any], number: str = _SHORT_NUMBER) -> str:
    """Matches null, or a value of any kind that occurs among these values."""
    kinds = set(map(type, values))
    choices = ["null", *(pattern for kind, pattern in {**_SCALARS, float: number}.items() if kind in kinds)]
    if dict in kinds:
        objects = [value for value in values if isinstance(value, dict) and value]
        choices.append(rf"\{{{SPACE}\}}")
        choices += [ordered_object_pattern(objects, key_value_patterns(objects, set()))] if objects else []
    if list in kinds:
        item = _value_pattern([item for value in values if isinstance(value, list) for item in value])
        choices.append(rf"\[{SPACE}(?:{item}(?:{_COMMA}{item})*{SPACE})?\]")
    return _bounded(f"(?:{'|'.join(choices)})")


def _bounded(pattern: str) -> str:
    if len(pattern) > _MAX_PATTERN_CHARS:
        raise ValueError("the records are too varied for one pattern")
    return pattern
