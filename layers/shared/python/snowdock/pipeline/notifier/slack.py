"""Posts to Slack, through a webhook or with a bot token. Both are secrets, so no error quotes them."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

import requests

from snowdock.errors import Postponed, SetupFault, Transient
from snowdock.ledger.notifications import SlackPause
from snowdock.ledger.store import Conflict
from snowdock.runtime.logins import with_current_secret
from snowdock.runtime.services import Services

SECRET = "slack_url"
POST_MESSAGE = "https://slack.com/api/chat.postMessage"
TIMEOUT_SECONDS = 10

# Slack's error codes.
BAD_BLOCKS = ("invalid_blocks", "msg_blocks_too_long")
EMPTY_MESSAGE = ("no_text", "missing_text_or_fallback_or_attachments", "invalid_payload")
TRANSIENT = ("rate_limited", "ratelimited", "internal_error", "service_unavailable", "fatal_error", "request_timeout")


class SlackRefused(SetupFault):
    def __init__(self, services: Services, code: str) -> None:
        secret = f"{services.config.environment}/{SECRET}"
        super().__init__(f"Slack refused a message with {code}. Check the channel and the secret {secret}.")
        self.code = code


def post(services: Services, channel: str, message: Mapping[str, Any]) -> None:
    """Raises Postponed while Slack is rate-limiting the channel."""
    pause = services.ledger.stored_or(SlackPause(channel=channel, until=services.now()))
    if (left := (pause.until - services.now()).total_seconds()) > 0:
        raise Postponed(left)
    try:
        _post_with_fallbacks(services, channel, message)
    except Postponed as postponed:
        pause.until = services.now() + timedelta(seconds=postponed.seconds)
        with suppress(Conflict):
            services.ledger.save(pause)
        raise


def probe(services: Services, channel: str) -> None:
    """Checks the secret and the channel without posting. It sends an empty message, and reads why Slack refuses it."""
    code = _send(services.secret(SECRET), channel, {"text": ""})
    if code not in EMPTY_MESSAGE:
        raise SlackRefused(services, code or "an answer that is not Slack's")


def _post_with_fallbacks(services: Services, channel: str, message: Mapping[str, Any]) -> None:
    """A plainer message, or one in the default channel, is better than none."""

    def send(secret: Mapping[str, Any]) -> None:
        if code := _send(secret, channel, message):
            raise SlackRefused(services, code)

    try:
        with_current_secret(services.secret, SECRET, send)
    except SlackRefused as refused:
        if refused.code in BAD_BLOCKS and "blocks" in message:
            _post_with_fallbacks(
                services, channel, {name: value for name, value in message.items() if name != "blocks"}
            )
        elif channel and ("channel" in refused.code or refused.code == "is_archived"):
            _post_with_fallbacks(services, "", message)
        else:
            raise


def _send(secret: Mapping[str, Any], channel: str, message: Mapping[str, Any]) -> str:
    """Gives Slack's error code if it refuses the message, or "" once the message is posted."""
    webhook = secret.get(channel) or secret.get(channel.lstrip("#"))
    default_channel = secret.get("channel")
    as_bot = not webhook and secret.get("token") and (channel or default_channel)
    if as_bot:
        url, headers = secret.get("api_url", POST_MESSAGE), {"Authorization": f"Bearer {secret['token']}"}
        message = {**message, "channel": channel or default_channel}
    else:
        url, headers = webhook or secret.get("url"), {}
    if not isinstance(url, str) or not url.strip().startswith(("https://", "http://")):
        return "no webhook URL under the key url"
    try:
        reply = requests.post(
            url.strip(), json=message, headers=headers, timeout=TIMEOUT_SECONDS, allow_redirects=False
        )
        if as_bot and reply.ok:  # chat.postMessage answers 200 even when it refuses
            code = reply.json().get("error", "")
        else:
            code = "" if reply.status_code == 200 else reply.text[:60]
    except requests.RequestException as error:
        raise Transient(f"Slack cannot be reached ({type(error).__name__}).") from None
    if reply.status_code == 429:
        wait = reply.headers.get("Retry-After", "")
        raise Postponed(int(wait) if wait.isdecimal() else 30)
    if reply.status_code >= 500 or code in TRANSIENT:
        raise Transient(f"Slack answered {reply.status_code}.")
    if not code and reply.status_code == 200:
        return ""
    return code if code.isidentifier() else f"status {reply.status_code}"
