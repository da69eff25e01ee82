"""The base of the stand-ins for web services that jobs call: routes, a clock, and faults on demand."""

from __future__ import annotations

import json
import re
import ssl
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.message import Message
from email.utils import format_datetime
from enum import Enum
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread
from typing import Any, ClassVar, Self
from urllib.parse import parse_qsl, unquote

from snowdock.localstack.keys import key_pem, loopback_certificate_pem, new_key
from snowdock.localstack.processes import LOOPBACK


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Reply:
    status: int
    body: object = ""
    """Sent as JSON, unless it is a string."""
    headers: Mapping[str, str] = field(default_factory=dict)


class Lost(Enum):
    """The ways in which a request can get no reply."""

    REQUEST = "the connection drops before the server acts"
    REPLY = "the server acts, and then the connection drops"
    NO_ANSWER = "the server acts, and never answers"


class FakeService:
    """ROUTES maps "METHOD path-pattern" to the name of the method that answers it."""

    ROUTES: ClassVar[Mapping[str, str]] = {}

    def __init__(self, now: Callable[[], datetime] = lambda: datetime.now(UTC), *, tls: bool = False) -> None:
        self.now, self.certificate, self._tls = now, "", tls
        self.requests: list[Request] = []
        self.loses: Callable[[Request], Lost | None] = lambda request: None
        self._faults: list[tuple[str, Reply | Lost]] = []
        self._closing = Event()

    def fail_next(self, pattern: str, fault: Reply | Lost, *, times: int = 1) -> None:
        """Apply the fault to the next `times` requests whose "METHOD path" contains a match for the pattern."""
        self._faults += [(pattern, fault)] * times

    def check_credentials(self, request: Request) -> Reply | None:
        """The reply to a request with wrong credentials, or None if they are right."""
        return None

    def __enter__(self) -> Self:
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                path, _, query = self.path.partition("?")
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if reply := service._handle(Request(self.command, path, dict(parse_qsl(query)), self.headers, body)):
                    content = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
                    self.send_response_only(reply.status)
                    date = format_datetime(service.now(), usegmt=True)
                    for name, value in {"Date": date, "Content-Length": str(len(content)), **reply.headers}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(content)

            do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

        self._server = ThreadingHTTPServer((LOOPBACK, 0), Handler)
        scheme = "http"
        if self._tls:
            scheme = "https"
            self._server.socket = self._new_tls_context().wrap_socket(self._server.socket, server_side=True)
        self.url = f"{scheme}://{LOOPBACK}:{self._server.server_port}"
        Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _new_tls_context(self) -> ssl.SSLContext:
        key, context = new_key(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.certificate = loopback_certificate_pem(key)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "identity.pem")).write_text(key_pem(key) + self.certificate)
            context.load_cert_chain(path)
        return context

    def _handle(self, request: Request) -> Reply | None:
        self.requests.append(request)
        line, fault = f"{request.method} {request.path}", self.loses(request)
        if planned := next((entry for entry in self._faults if re.search(entry[0], line)), None):
            self._faults.remove(planned)
            if isinstance(planned[1], Reply):
                return planned[1]
            fault = planned[1]
        if fault is Lost.REQUEST:
            return None
        reply = self.check_credentials(request) or self._route(request, line)
        if fault is Lost.NO_ANSWER:
            self._closing.wait()
        return None if fault else reply

    def _route(self, request: Request, line: str) -> Reply:
        for pattern, name in self.ROUTES.items():
            if found := re.fullmatch(pattern, line):
                answer = getattr(self, name)(request, *map(unquote, found.groups()))
                return answer if isinstance(answer, Reply) else Reply(200, answer)
        return Reply(404, {"detail": "Not Found"})


@dataclass
class RemoteRun:
    """A run ends after `seconds`. It succeeds unless it has `failures`, which maps each failed part to its message."""

    id: int
    name: str
    sent: dict[str, Any]
    at: datetime
    seconds: float
    failures: Mapping[str, str]
    cancelled: bool = False
    where: Mapping[str, str] = field(default_factory=dict)


class FakeRunner(FakeService):
    """A service that runs jobs. A change to `seconds` or `failures` applies to the runs that start after it."""

    def __init__(self, now: Callable[[], datetime] = lambda: datetime.now(UTC), *, tls: bool = False) -> None:
        super().__init__(now, tls=tls)
        self.runs: list[RemoteRun] = []
        self.seconds = 1.0
        self.failures: Mapping[str, str] = {}

    def begin(self, name: str, sent: dict[str, Any], **where: str) -> RemoteRun:
        self.runs.append(run := RemoteRun(len(self.runs) + 1, name, sent, self.now(), self.seconds, self.failures))
        run.where = where
        return run

    def state(self, run: RemoteRun) -> str:
        if run.cancelled:
            return "CANCELLED"
        if (self.now() - run.at).total_seconds() < run.seconds:
            return "RUNNING"
        return "FAILED" if run.failures else "SUCCESS"
