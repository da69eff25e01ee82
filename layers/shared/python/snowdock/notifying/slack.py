"""Posts to Slack, through a webhook or with a bot token. Both are secrets, so no error quotes them."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import requests

from snowdock.digest import digest
from snowdock.errors import Postponed, SetupFault, Transient
from snowdock.ledger.records import Record
from snowdock.ports import Address, Conflict
from snowdock.services import Services

SECRET = "slack_url"
POST_MESSAGE = "https://slack.com/api/chat.postMessage"
TIMEOUT_SECONDS = 10
BAD_BLOCKS = ("invalid_blocks", "msg_blocks_too_long")
EMPTY_MESSAGE = ("no_text", "missing_text_or_fallback_or_attachments", "invalid_payload")
PASSING = ("rate_limited", "ratelimited", "internal_error", "service_unavailable", "fatal_error", "request_timeout")


class Pause(Record):
    """Slack's Retry-After, which holds for every message to the channel."""

    channel: str
    until: datetime

    def address(self) -> Address:
        return "slack-pauses", digest(self.channel)


def post(services: Services, channel: str, message: Mapping[str, Any]) -> None:
    pause = services.ledger.current(Pause(channel=channel, until=services.now()))
    if (left := (pause.until - services.now()).total_seconds()) > 0:
        raise Postponed(left)
    try:
        _post(services, channel, message)
    except Postponed as postponed:
        pause.until = services.now() + timedelta(seconds=postponed.seconds)
        with suppress(Conflict):
            services.ledger.save(pause)
        raise


def _post(services: Services, channel: str, message: Mapping[str, Any]) -> None:
    error = _send(services.secret(SECRET), channel, message)
    if error in BAD_BLOCKS:
        message = {name: value for name, value in message.items() if name != "blocks"}
    if error:  # once more, with the text alone or with a secret that may have been rotated
        error = _send(services.secret(SECRET, fresh=True), channel, message)
    if error and channel and ("channel" in error or error == "is_archived"):
        # Better in the default channel than nowhere.
        error = _send(services.secret(SECRET), "", message)
    if error:
        raise _refusal(services, error)


def probe(services: Services, channel: str) -> None:
    """Posts nothing: Slack turns an empty message down, with a word that shows whether the rest was in order."""
    error = _send(services.secret(SECRET), channel, {"text": ""})
    if error not in EMPTY_MESSAGE:
        raise _refusal(services, error or "an answer that is not Slack's")


def _refusal(services: Services, error: str) -> SetupFault:
    secret = f"{services.config.environment}/{SECRET}"
    return SetupFault(f"Slack refused a message with {error}. Check the channel and the secret {secret}.")


def _send(secret: Mapping[str, Any], channel: str, message: Mapping[str, Any]) -> str:
    """Returns Slack's word for a refusal, or "" once the message is posted."""
    webhook = secret.get(channel) or secret.get(channel.lstrip("#"))
    default = secret.get("channel")
    if not webhook and secret.get("token") and (channel or default):
        url, headers = secret.get("api_url", POST_MESSAGE), {"Authorization": f"Bearer {secret['token']}"}
        message = {**message, "channel": channel or default}
    else:
        url, headers = webhook or secret.get("url"), {}
    if not isinstance(url, str) or not url.strip().startswith(("https://", "http://")):
        return "no webhook URL under the key url"
    try:
        reply = requests.post(
            url.strip(), json=message, headers=headers, timeout=TIMEOUT_SECONDS, allow_redirects=False
        )
        word = reply.json().get("error", "") if headers and reply.ok else reply.text[:60] * (reply.status_code != 200)
    except requests.RequestException as error:
        raise Transient(f"Slack cannot be reached ({type(error).__name__}).") from None
    if reply.status_code == 429:
        wait = reply.headers.get("Retry-After", "")
        raise Postponed(int(wait) if wait.isdecimal() else 30)
    if reply.status_code >= 500 or word in PASSING:
        raise Transient(f"Slack answered {reply.status_code}.")
    if not word and reply.status_code == 200:
        return ""
    return word if word.isidentifier() else f"status {reply.status_code}"
