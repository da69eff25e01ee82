"""Calls a web service, and classifies each failure by whether the service may have acted on the request."""

from __future__ import annotations

import json
import re
import ssl
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ConnectTimeoutError, HTTPError, MaxRetryError, NewConnectionError, ProxyError
from urllib3.util.ssl_match_hostname import CertificateError

from snowdock.errors import SetupFault, SnowdockError, Transient, UsageError
from snowdock.jobs.action import NotAccepted
from snowdock.runtime.logins import with_current_secret
from snowdock.runtime.services import Services

CONNECT_SECONDS = 5
MAX_REPLY_BYTES = 64 * 2**20
ERROR_MESSAGE_KEYS = ("user_message", "msg", "detail", "message", "error_description", "error", "title")
NOT_SECRET = ("username", "region", "host", "certificate_name")


class RequestRejected(SnowdockError):
    """The service rejected the request, and would do so again."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class ServerError(Transient):
    def __init__(self, message: str, reply: Reply) -> None:
        super().__init__(message)
        self.reply = reply


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    sent_at: datetime | None
    """By the server's own clock."""

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except ValueError:
            raise Transient("The reply is not JSON. Check that the URL is the service's own.") from None


class ServiceSecret:
    """A service's secret. A missing key raises an error that names it."""

    def __init__(self, services: Services, name: str | None) -> None:
        self.name = f"{services.config.environment}/{name}" if name else ""
        self.values = services.secret(name) if name else {}

    def get(self, *keys: str) -> str:
        return next((str(self.values[key]).strip() for key in keys if self.values.get(key)), "")

    def require(self, *keys: str) -> str:
        if not (value := self.get(*keys)):
            raise SetupFault(f"The secret {self.name} has no {' or '.join(keys)}. Add it.")
        return value

    def url(self, *keys: str) -> str:
        return with_scheme(self.require(*keys))

    def basic_login(self) -> dict[str, str]:
        self.require("password")
        pair = f"{self.require('username')}:{self.values['password']}"
        return {"Authorization": f"Basic {b64encode(pair.encode()).decode()}"}


@dataclass
class HttpClient:
    """A client whose errors are safe to show: none quotes a URL, and secrets are masked in the service's replies."""

    services: Services
    name: str
    secret_name: str | None
    base: Callable[[ServiceSecret], str]
    log_in: Callable[[HttpClient], Mapping[str, str]]
    """Gives the authentication headers."""
    seconds: float = 30
    default_retry_after: float = 30
    """How long to wait after a 429 that has no Retry-After header."""

    def __post_init__(self) -> None:
        self.secret = ServiceSecret(self.services, self.secret_name)
        self._login: Mapping[str, str] | None = None

    def get(self, path: str, **parameters: object) -> Any:
        return self.call("GET", path, params=parameters).json()

    def call(self, method: str, path: str, *, headers: Mapping[str, str] | None = None, **options: Any) -> Reply:
        def send(secret_values: dict[str, Any]) -> Reply:
            if secret_values != self.secret.values:
                self.secret.values, self._login = secret_values, None
            if self._login is None:
                self._login = self.log_in(self)
            return self.send(
                method, self.base(self.secret) + path, headers={**(headers or {}), **self._login}, **options
            )

        if not self.secret_name:
            return send({})
        return with_current_secret(self.services.secret, self.secret_name, send, cached=self.secret.values)

    def send(self, method: str, url: str, **options: Any) -> Reply:
        """One request, with no login, no retry and no redirect."""
        ends = time.monotonic() + self.seconds
        try:
            with self._session() as session:
                timeout = (min(CONNECT_SECONDS, self.seconds), self.seconds)
                response = session.request(method, url, timeout=timeout, allow_redirects=False, stream=True, **options)
                body = bytearray()
                while len(body) <= MAX_REPLY_BYTES and (chunk := response.raw.read1(2**16, decode_content=True)):
                    body += chunk
                    if time.monotonic() > ends:
                        raise requests.ReadTimeout
        except (requests.RequestException, HTTPError, ValueError) as error:
            raise self._classify_connection_error(error) from None
        reply = Reply(response.status_code, bytes(body), _date(response.headers.get("Date", "")))
        if not 200 <= reply.status < 300:
            raise self._classify_status(reply, response.headers.get("Retry-After", ""))
        return reply

    def without_secrets(self, text: str) -> str:
        hidden = {key: value for key, value in self.secret.values.items() if key not in NOT_SECRET}
        logins = [word for header in (self._login or {}).values() for word in header.split()[-1:]]
        for value in sorted([*_texts(hidden), *logins], key=len, reverse=True):
            if len(value) > 3:
                text = text.replace(value, "***")
        return text

    def _session(self) -> requests.Session:
        session = requests.Session()
        session.auth = lambda request: request  # or else a .netrc file would replace the login
        if certificate := self.secret.get("certificate"):
            try:
                session.mount("https://", _PinnedCertificateAdapter(certificate, self.secret.get("certificate_name")))
            except (ssl.SSLError, TypeError):
                raise SetupFault(f"The certificate in {self.secret.name} cannot be read. Give its PEM text.") from None
        return session

    def _classify_connection_error(self, error: Exception) -> SnowdockError:
        cause = error.args[0].reason if error.args and isinstance(error.args[0], MaxRetryError) else error
        problem = cause.args[0] if cause and cause.args else None
        if isinstance(problem, ssl.CertificateError | CertificateError):
            why = getattr(problem, "verify_message", "it is for another name")
            return SetupFault(
                f"{self.name}'s certificate is not trusted: {why.rstrip('.')}. For a self-signed one, put its PEM"
                " text in the step's secret as certificate, and any other name that it has as certificate_name."
            )
        if isinstance(error, ValueError):
            return SetupFault(f"The URL or a header for {self.name} is not valid. Check the step and its secret.")
        if isinstance(cause, NewConnectionError | ConnectTimeoutError | ProxyError):
            return NotAccepted(f"{self.name} cannot be reached. Check its URL, and set vpc if it is private.")
        if isinstance(error, requests.Timeout):
            return Transient(f"{self.name} did not answer within {self.seconds:.0f} s.")
        return Transient(f"The connection to {self.name} broke off ({type(error).__name__}).")

    def _classify_status(self, reply: Reply, retry_after: str) -> SnowdockError:
        reason = " ".join(self.without_secrets(_reason(reply.body)).split())[:300].rstrip(".")
        message = f"{self.name} answered {reply.status}"
        message += f": {reason}." if reason else "."
        if reply.status == 429:
            if retry_after.isdecimal():
                return NotAccepted(message, int(retry_after[:9]))
            until = _date(retry_after)
            return NotAccepted(
                message, (until - self.services.now()).total_seconds() if until else self.default_retry_after
            )
        if reply.status in (401, 403):
            where = f" in {self.secret.name}" if self.secret.name else ""
            return SetupFault(f"{message} Check the login{where}.")
        if reply.status >= 500 or reply.status == 408:
            return ServerError(message, reply)
        if reply.status < 400:
            message += " Redirects are not followed: give the final URL."
        return RequestRejected(message, reply.status)


class _PinnedCertificateAdapter(HTTPAdapter):
    """Verifies the server against one certificate, and against no other authority."""

    def __init__(self, pem: str, name: str) -> None:
        self._context, self._name = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), name
        self._context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        # Pasted into a console's one-line field, line ends arrive as spaces or as `\n`.
        lines = re.findall(r"-----[A-Z ]+-----|[^\s-]+", pem.replace("\\n", "\n"))
        self._context.load_verify_locations(cadata="\n".join(lines))
        super().__init__()

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, _ = super().build_connection_pool_key_attributes(request, verify, cert)
        return host, {"ssl_context": self._context, "cert_reqs": "CERT_REQUIRED", "server_hostname": self._name or None}

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """Does nothing, because requests would add the public authorities here. The SSL context still verifies."""


def with_scheme(host: str) -> str:
    return (host if "://" in host else f"https://{host}").rstrip("/")


def url_segment(name: object) -> str:
    """Percent-encodes a name as one segment of a URL's path."""
    if str(name) in (".", ".."):
        raise UsageError(f'"{name}" cannot be part of a URL, since it would name another path.')
    return quote(str(name), safe="")


def _date(header: str) -> datetime | None:
    with suppress(ValueError):
        moment = parsedate_to_datetime(header)
        return moment if moment.tzinfo else None
    return None


def _reason(body: bytes) -> str:
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        text = body[:10_000].decode(errors="replace")
        return "" if text.lstrip().startswith("<") else text
    while isinstance(found, dict):
        inner = found["status"] if isinstance(found.get("status"), dict) else found
        found = next((inner[key] for key in ERROR_MESSAGE_KEYS if inner.get(key)), "")
    return found if isinstance(found, str) else json.dumps(found)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for inner in value.values():
            yield from _texts(inner)
    elif "://" in str(value):
        yield from (part for part in urlsplit(str(value))[2:4] if len(part) > 8)  # a webhook's secret is its path
    else:
        yield str(value).strip()
