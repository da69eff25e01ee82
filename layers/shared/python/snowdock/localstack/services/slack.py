"""A Slack incoming webhook that records what it is sent and refuses what Slack would refuse."""

from __future__ import annotations

import json
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any, NamedTuple, Self

from snowdock.localstack.processes import LOOPBACK

_PATH = "/services/T000/B000/"


class WebhookReply(NamedTuple):
    status: int
    body: str
    retry_after: int | None = None


class FakeSlack:
    """Post to `url`; read `messages` for the payloads that were accepted, or `texts` for what a person would read."""

    def __init__(self) -> None:
        self.messages: list[dict[str, Any]] = []
        self.refused: list[WebhookReply] = []
        self._faults: deque[WebhookReply] = deque()

    def __enter__(self) -> Self:
        answer = self._answer

        class Webhook(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                reply = answer(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
                self.send_response(reply.status)
                if reply.retry_after is not None:
                    self.send_header("Retry-After", str(reply.retry_after))
                self.end_headers()
                self.wfile.write(reply.body.encode())

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer((LOOPBACK, 0), Webhook)
        self.url = f"http://{LOOPBACK}:{self._server.server_port}{_PATH}local"
        Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @property
    def texts(self) -> list[str]:
        return [shown_text(message) for message in self.messages]

    def fail_next(self, status: int, body: str, *, times: int = 1, retry_after: int | None = None) -> None:
        """Answer the next posts with an error, such as `(500, "rollup_error")`."""
        self._faults.extend([WebhookReply(status, body, retry_after)] * times)

    def rate_limit_next(self, *, times: int = 1, retry_after: int = 1) -> None:
        self.fail_next(429, "rate_limited", times=times, retry_after=retry_after)

    def _answer(self, path: str, body: bytes) -> WebhookReply:
        refusal = self._faults.popleft() if self._faults else _refusal(path, body)
        if refusal:
            self.refused.append(refusal)
            return refusal
        self.messages.append(json.loads(body))
        return WebhookReply(200, "ok")


def shown_text(message: dict[str, Any]) -> str:
    """A message as Slack shows it: its blocks if it has any, with the three escapes undone."""
    text = "\n".join(part for block in message.get("blocks", []) for part in _texts(block)) or str(message["text"])
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _refusal(path: str, body: bytes) -> WebhookReply | None:
    if not path.startswith(_PATH):
        return WebhookReply(404, "no_service")
    try:
        message = json.loads(body.decode())
        text, blocks = message.get("text", ""), message.get("blocks", [])
    except (ValueError, AttributeError):
        return WebhookReply(400, "invalid_payload")
    if not text and not blocks:
        return WebhookReply(400, "no_text")
    if len(text) > 40_000:
        return WebhookReply(400, "msg_too_long")
    if len(blocks) > 50 or not all(map(_is_valid, blocks)):
        return WebhookReply(400, "invalid_blocks")
    if sum(len(part) for block in blocks for part in _texts(block)) > 13_000:
        return WebhookReply(400, "msg_blocks_too_long")
    return None


def _is_valid(block: dict[str, Any]) -> bool:
    def fit(texts: list[dict[str, Any]], max_length: int, types: tuple[str, ...] = ("plain_text", "mrkdwn")) -> bool:
        return all(text.get("type") in types and 0 < len(text.get("text", "")) <= max_length for text in texts)

    if len(block.get("block_id", "")) > 255:
        return False
    match block:
        case {"type": "divider"}:
            return True
        case {"type": "header", "text": dict(text)}:
            return fit([text], 150, ("plain_text",))
        case {"type": "section"}:
            texts, fields = [block["text"]] if "text" in block else [], block.get("fields", [])
            return bool(texts or fields) and len(fields) <= 10 and fit(texts, 3000) and fit(fields, 2000)
        case {"type": "context", "elements": list(elements)}:
            return 0 < len(elements) <= 10 and fit(elements, 3000)
        case {"type": "actions", "elements": list(elements)}:
            return 0 < len(elements) <= 25
        case {"type": "markdown", "text": str(markdown)}:
            return 0 < len(markdown) <= 12_000
    return False


def _texts(node: Any) -> list[str]:
    if not isinstance(node, dict):
        return [node] if node else []
    children = [node.get("text"), *node.get("fields", []), *node.get("elements", [])]
    return [text for child in children for text in _texts(child)]
