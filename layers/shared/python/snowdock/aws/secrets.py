"""Secrets Manager, cached for five minutes."""

from __future__ import annotations

import json
import time
from typing import Any

from snowdock.aws.clients import Aws, code_of
from snowdock.errors import SetupFault

CACHE_SECONDS = 300


class SecretsManager:
    def __init__(self, aws: Aws, environment: str) -> None:
        self._aws, self._environment = aws, environment
        self._cache: dict[str, tuple[float, dict[str, Any]]] = {}

    def __call__(self, name: str, *, fresh: bool = False) -> dict[str, Any]:
        if fresh or name not in self._cache or time.monotonic() > self._cache[name][0]:
            self._cache[name] = time.monotonic() + CACHE_SECONDS, self._fetch(f"{self._environment}/{name}")
        return self._cache[name][1]

    def _fetch(self, name: str) -> dict[str, Any]:
        try:
            value = json.loads(
                self._aws.call("secretsmanager", "get_secret_value", SecretId=name).get("SecretString", "")
            )
        except SetupFault as error:
            raise SetupFault(
                f"The secret {name} cannot be read ({code_of(error) or error}). Create it in Secrets Manager, in the"
                " stack's account and region."
            ) from error
        except ValueError:
            value = None
        if not isinstance(value, dict):
            raise SetupFault(f"The secret {name} is not a JSON object. Store it as keys and values.")
        return value
