"""Every AWS request goes through here, so that its errors are classified in one place."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from snowdock.errors import SetupFault, SnowdockError, Transient

SETTINGS = Config(retries={"mode": "standard", "max_attempts": 4}, connect_timeout=5, max_pool_connections=16)
NO_CREDENTIALS = (
    exceptions.NoCredentialsError,
    exceptions.NoRegionError,
    exceptions.ProfileNotFound,
    exceptions.SSOError,
    exceptions.TokenRetrievalError,
)
SETUP_CODES = (
    "403",
    "AccessDenied",
    "AuthorizationError",
    "DecryptionFailure",
    "ExpiredToken",
    "InvalidAccessKeyId",
    "InvalidClientTokenId",
    "InvalidRequestException",
    "KMS.",
    "NoSuchBucket",
    "ResourceNotFound",
    "UnrecognizedClient",
    "AWS.SimpleQueueService.NonExistentQueue",
    "QueueDoesNotExist",
)


class Aws:
    def __init__(self, profile: str | None = None, region: str | None = None) -> None:
        with classifying_errors("a session"):
            self._session = boto3.Session(profile_name=profile, region_name=region or os.environ.get("AWS_REGION"))
        self._clients: dict[str, Any] = {}
        self._lock = RLock()
        self._requests: Counter[str] = Counter()
        self._session.events.register("before-send", self._count)

    def _count(self, event_name: str, **_: object) -> None:
        with self._lock:
            self._requests[event_name.removeprefix("before-send.")] += 1

    def take_request_counts(self) -> dict[str, int]:
        """The requests since this was last asked, by service and operation."""
        counts, self._requests = self._requests, Counter()
        return counts

    @property
    def region(self) -> str:
        return str(self._session.region_name)

    def client(self, service: str) -> Any:
        with self._lock, classifying_errors(service):
            if service not in self._clients:
                self._clients[service] = self._session.client(service, config=SETTINGS)  # type: ignore[call-overload]
            return self._clients[service]

    def call(self, service: str, operation: str, **arguments: Any) -> Any:
        with classifying_errors(f"{service} {operation}"):
            return getattr(self.client(service), operation)(**arguments)

    def call_once(self, service: str, operation: str, seconds: float, /, **arguments: Any) -> Any:
        """For a request that must not act twice: boto3 would send it again after a lost reply."""
        settings = SETTINGS.merge(Config(retries={"total_max_attempts": 1}, read_timeout=seconds, tcp_keepalive=True))
        with classifying_errors(f"{service} {operation}"):
            with self._lock:
                client = self._session.client(service, config=settings)  # type: ignore[call-overload]
            return getattr(client, operation)(**arguments)

    def pages(self, service: str, operation: str, **arguments: Any) -> Iterator[Any]:
        with classifying_errors(f"{service} {operation}"):
            yield from self.client(service).get_paginator(operation).paginate(**arguments)


@contextmanager
def classifying_errors(action: str) -> Iterator[None]:
    try:
        yield
    except (exceptions.ClientError, exceptions.BotoCoreError) as error:
        raise classify_error(action, error) from error


def classify_error(action: str, error: Exception) -> SnowdockError:
    """An error that is not known to need a person counts as transient."""
    if isinstance(error, NO_CREDENTIALS):
        return SetupFault(
            f"AWS is not set up: {str(error).rstrip('.')}."
            " Set AWS_PROFILE and AWS_REGION, or pass --profile and --region."
        )
    code = _code(error)
    if code.startswith(SETUP_CODES):
        return SetupFault(
            f"AWS refused {action} with {code}. Check that the resource exists and that the role may use it."
        )
    if isinstance(error, exceptions.ConnectionError):
        return Transient(f"AWS cannot be reached for {action}. Check the network, the region and AWS_ENDPOINT_URL.")
    return Transient(f"AWS failed at {action} with {code or type(error).__name__}.")


def code_of(error: SnowdockError) -> str:
    return _code(error.__cause__)


def _code(error: BaseException | None) -> str:
    return error.response.get("Error", {}).get("Code", "") if isinstance(error, exceptions.ClientError) else ""
