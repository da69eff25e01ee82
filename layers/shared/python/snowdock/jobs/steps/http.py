"""Sends one HTTP request. Any 2xx is success."""

from __future__ import annotations

import html
import json
import socket
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote, urlsplit

from snowdock.config.service_steps import Http
from snowdock.errors import SetupFault
from snowdock.jobs.action import Action, Attempt, Done, StepFailed
from snowdock.jobs.http_client import CONNECT_SECONDS, HttpClient, ServerError, ServiceSecret, url_segment
from snowdock.jobs.variables import as_text
from snowdock.ledger.job_runs import VariableValue

FROM_A_GATEWAY = (502, 504)  # the server behind the gateway may have acted on the request


class SendRequest(Action[Http]):
    blocks = True

    @cached_property
    def _api(self) -> HttpClient:
        def base(secret: ServiceSecret) -> str:
            if self.settings.url.startswith("http"):
                return ""
            return secret.url("url") if self.settings.url else secret.require("url")

        seconds = min(self.settings.reply_within.total_seconds(), self.services.seconds_left * 0.9)
        return HttpClient(self.services, "The server", self.settings.secret, base, _log_in, seconds)

    def check(self) -> None:
        """Even a GET may start something, so this only connects."""
        _log_in(self._api)
        try:
            url = urlsplit(self._api.base(self._api.secret) + self.settings.url)
            port = url.port or (80 if url.scheme == "http" else 443)
            if not url.hostname:
                raise ValueError
            socket.create_connection((url.hostname, port), CONNECT_SECONDS).close()
        except (OSError, ValueError):
            raise SetupFault("The server cannot be reached from here. Check the URL.") from None

    def start(self, attempt: Attempt) -> Done:
        settings, variables = self.settings, attempt.variables
        path = variables.text(settings.url, lambda value: url_segment(as_text(value)))
        headers: dict[str, Any] = {"Idempotency-Key": attempt.key}
        data = None
        if isinstance(settings.body, str):
            kind = next((value for name, value in settings.headers.items() if name.lower() == "content-type"), "")
            data = variables.text(settings.body, partial(_escape_for_body, kind.lower()))
            headers["Content-Type"] = "text/plain; charset=utf-8"
        elif settings.body is not None:
            data, headers["Content-Type"] = json.dumps(variables.fill(settings.body)), "application/json"
        headers |= {name: variables.text(value).encode() for name, value in settings.headers.items()}
        api = self._api
        if not settings.repeatable:
            attempt.record_launch()
        try:
            reply = api.call(settings.method, path, headers=headers, data=data.encode() if data else data)
        except ServerError as error:
            if settings.repeatable or error.reply.status in FROM_A_GATEWAY:
                raise
            raise StepFailed(str(error)) from error
        return Done(f"Status {reply.status}")


def _escape_for_body(content_type: str, value: VariableValue) -> str:
    text = as_text(value)
    if "json" in content_type:
        return text if isinstance(value, list) else json.dumps(text)[1:-1]
    if "xml" in content_type:
        return html.escape(text)
    return quote(text, safe="") if "urlencoded" in content_type else text


def _log_in(api: HttpClient) -> dict[str, str]:
    secret, given = api.secret, api.secret.values.get("headers", {})
    if not isinstance(given, dict):
        raise SetupFault(f"The headers in {secret.name} are not a JSON object. Store them as names and values.")
    headers = {name: str(value) for name, value in given.items()}
    if secret.get("token"):
        headers["Authorization"] = f"Bearer {secret.get('token')}"
    if secret.get("username"):
        headers |= secret.basic_login()
    return headers


ACTION = SendRequest
