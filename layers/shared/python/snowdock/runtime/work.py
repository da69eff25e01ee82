"""Watches one try of one message, to tell work that has recovered from work that never met the fault."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

from snowdock.digest import digest
from snowdock.runtime.services import Services

T = TypeVar("T")

WAREHOUSE, SECRET, BUCKET = "warehouse", "secret", "bucket"
NAMING_KEYS = ("feed", "table", "owner", "job", "audit", "problems", "digests")
"""The keys of a message that say what it is about. The others differ between two messages for the same work."""


class Work:
    def __init__(self, component: str, message: Mapping[str, Any]) -> None:
        self._component, self._message = component, message
        self.used: set[str] = set()
        """The services that it has called, apart from the ledger."""
        self.follows_a_failure = False
        """Whether it took a lease whose last holder did not finish."""
        self._raised: dict[str, Exception] = {}

    @property
    def id(self) -> str:
        """The same for all messages that ask one function for one thing, such as to read a file or load a table."""
        match self._message:
            case {"detail": {"object": {"key": key}}} | {"key": key}:
                return digest(self._component, key)
            case {"file": str(url)}:
                return digest(self._component, url.split("/", 3)[-1])
            case {"detail": {"id": event_id}} | {"id": event_id}:
                return digest(self._component, event_id)
        return digest(self._component, *(self._message.get(name) for name in NAMING_KEYS))

    def watching(self, services: Services) -> Services:
        return replace(
            services,
            bucket=self._watch(BUCKET, services.bucket),
            queues=self._watch("queues", services.queues),
            bus=self._watch("bus", services.bus),
            secret=self._watch(SECRET, services.secret),
            connect=self._watch(WAREHOUSE, services.connect),
            kept_connection=self._watch(WAREHOUSE, services.kept_connection),
            note_earlier_failure=self._note_earlier_failure,
        )

    def service_behind(self, error: Exception) -> str:
        """The service that a later try must reach to show that this error is mended, or "" if none is known."""
        for service, raised in self._raised.items():
            if raised is error:
                return service
        # A listing fails only once it is read. Statements and requests to Slack follow a login or a secret.
        return next((service for service in (WAREHOUSE, SECRET, BUCKET) if service in self.used), "")

    def call(self, service: str, function: Callable[..., T], /, *arguments: Any, **options: Any) -> T:
        if arguments[-1:] != ([],):  # sending no messages or events makes no request
            self.used.add(service)
        try:
            return function(*arguments, **options)
        except Exception as error:
            self._raised[service] = error
            raise

    def _watch(self, service: str, target: T) -> T:
        return cast(T, _Watched(self, service, target))

    def _note_earlier_failure(self) -> None:
        self.follows_a_failure = True


class _Watched:
    """Stands in for a function, or for an object with methods."""

    def __init__(self, work: Work, service: str, target: Any) -> None:
        self._work, self._service, self._target = work, service, target

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._work.call(self._service, self._target, *arguments, **options)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._target, name)
        return _Watched(self._work, self._service, found) if callable(found) else found
