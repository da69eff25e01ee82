"""A run's variables, and how `${name}` is filled in with them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from snowdock.config.step_settings import PLACEHOLDER
from snowdock.errors import UsageError
from snowdock.ledger.job_runs import VariableValue


def as_text(value: VariableValue) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value or ""


class Variables:
    """Names ignore case, because Snowflake gives a control table's columns in capitals.

    A value that is expensive to work out, such as the list of a run's files, may be given as a function.
    """

    def __init__(self, values: Mapping[str, VariableValue | Callable[[], VariableValue]]) -> None:
        self.values = {name.lower(): value for name, value in values.items()}

    def __getitem__(self, name: str) -> VariableValue:
        if name.lower() not in self.values:
            raise UsageError(
                f"There is no variable {name}. Declare it under variables, or write $${{{name}}} to keep it as text."
                f" The variables: {', '.join(sorted(self.values))}."
            )
        value = self.values[name.lower()]
        return value() if callable(value) else value

    def text(self, template: str, format_value: Callable[[VariableValue], str] = as_text) -> str:
        """A list becomes JSON, and NULL an empty string. A value is never searched for further variables."""
        return PLACEHOLDER.sub(lambda found: "${" if found[1] is None else format_value(self[found[1]]), template)

    def fill(self, value: Any) -> Any:
        """Fills each string in a structure. One that is exactly `${name}` becomes the value, even a list or NULL."""
        if isinstance(value, str):
            found: re.Match[str] | None = PLACEHOLDER.fullmatch(value)
            return self[found[1]] if found and found[1] is not None else self.text(value)
        if isinstance(value, dict):
            return {key: self.fill(inner) for key, inner in value.items()}
        return [self.fill(inner) for inner in value] if isinstance(value, list | tuple) else value
