"""Secrets Manager, through the cache of Powertools."""

from __future__ import annotations

import json
from functools import cached_property
from typing import Any

from aws_lambda_powertools.utilities.parameters import GetParameterError, SecretsProvider

from snowdock.errors import SetupFault
from snowdock.runtime.aws.clients import Aws, classifying_errors, code_of

CACHE_SECONDS = 300


class SecretsManager:
    def __init__(self, aws: Aws, environment: str) -> None:
        self._aws, self._environment = aws, environment

    @cached_property
    def _provider(self) -> SecretsProvider:
        return SecretsProvider(boto3_client=self._aws.client("secretsmanager"))

    def __call__(self, name: str, *, fresh: bool = False) -> dict[str, Any]:
        secret_id = f"{self._environment}/{name}"
        try:
            text = self._fetch(secret_id, fresh)
        except SetupFault as error:
            raise SetupFault(
                f"The secret {secret_id} cannot be read ({code_of(error) or error}). Create it in Secrets Manager, in"
                " the stack's account and region."
            ) from error
        try:
            value = json.loads(text)
        except ValueError:
            value = None
        if not isinstance(value, dict):
            raise SetupFault(f"The secret {secret_id} is not a JSON object. Store it as keys and values.")
        return value

    def _fetch(self, secret_id: str, fresh: bool) -> Any:
        with classifying_errors("secretsmanager get_secret_value"):
            try:
                return self._provider.get(secret_id, max_age=CACHE_SECONDS, force_fetch=fresh)
            except GetParameterError as error:
                # Powertools hides boto3's error, whose code tells a missing secret from an outage.
                raise error.__context__ or error from None
