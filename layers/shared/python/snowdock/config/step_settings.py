"""The base of each kind of step's settings, and the `${name}` that they may hold."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from snowdock.config.values import Section, matching

PLACEHOLDER = re.compile(r"\$\$\{|\$\{([^{}]*)\}")
"""`${name}`, or `$${`, which stands for a plain `${`."""

SecretName = Annotated[str, matching(r"[\w/+=.@-]{1,200}", "the secret's name without the environment, as in dbt")]
VariableName = Annotated[str, matching(r"[A-Za-z_]\w{0,63}", "letters, digits and _"), AfterValidator(str.lower)]
Text = Annotated[
    str,
    BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool) else v, json_schema_input_type=str | float | bool),
]
Location = Annotated[
    str, matching(r"(s3://[a-z0-9.-]{3,63}/|(?!s3:))[^/].*", "a key, or s3://bucket/key with no variable in the bucket")
]


class StepSettings(Section):
    """Says what the step needs, so that the launcher is granted that and no more."""

    def secrets(self) -> set[str]:
        """The names of the secrets that the step reads, without the `{environment}/` prefix."""
        return set()

    def reads(self) -> set[str]:
        """The S3 objects that the step reads, each as `s3://bucket/key` or as a key in snowdock's bucket.

        In the grant, each `${name}` becomes a wildcard.
        """
        return set()

    def writes(self) -> set[str]:
        """The S3 objects that the step writes, in the same form as `reads`."""
        return set()


def shorthand(key: str) -> Callable[[object], object]:
    """Lets a plain string stand for a section with only this key."""
    return lambda value: {key: value} if isinstance(value, str) else value


def placeholders(value: object) -> set[str]:
    """The variables that a string uses, or that any string uses within a list or mapping."""
    if isinstance(value, str):
        return {found[1].lower() for found in PLACEHOLDER.finditer(value) if found[1] is not None}
    if isinstance(value, dict):
        value = list(value.values())
    return set().union(*map(placeholders, value)) if isinstance(value, list | tuple) else set()


def split_location(location: str) -> tuple[str | None, str]:
    """The bucket, if one is named, and the key."""
    if not location.startswith("s3://"):
        return None, location
    bucket, _, key = location.removeprefix("s3://").partition("/")
    return bucket, key
