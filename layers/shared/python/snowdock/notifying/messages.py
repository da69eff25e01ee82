"""Words an event for Slack. Users' text goes in plain_text blocks and is escaped, so it can ping nobody."""

from __future__ import annotations

from typing import Any

from snowdock.events import Event, Happened
from snowdock.words import in_environment

HEADER_LIMIT, SECTION_LIMIT, TEXT_LIMIT = 150, 2900, 3900
EXAMPLES = 5
ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
SIGNS = {
    Happened.FILE_LOADED: "✅",
    Happened.DELIVERY_LOADED: "✅",
    Happened.JOB_SUCCEEDED: "✅",
    Happened.FILE_SKIPPED: "ℹ️",
    Happened.JOB_MESSAGE: "💬",
    Happened.DELIVERY_LATE: "🕑",
    Happened.FILE_WAITING: "⏸️",
}


def message_for(environment: str, event: Event) -> dict[str, Any]:
    command = event.command and f"Run: {in_environment(event.command, environment)}"
    return _message(_title(environment, event), [event.subject, event.message, event.fix, command])


def digest_for(environment: str, events: list[Event]) -> dict[str, Any]:
    if len(events) == 1:
        return message_for(environment, events[0])
    examples = [f"{event.subject}: {event.message}"[:500] for event in events[:EXAMPLES]]
    listing = f"snowdock history --feed {events[0].feed}" if events[0].feed else "snowdock status"
    sections = [
        f"{len(events):,} more of this kind, among them:",
        "\n".join(examples),
        f"Run: {in_environment(listing, environment)}",
    ]
    return _message(_title(environment, events[0]), sections)


def escape(text: str, limit: int) -> str:
    """Cuts to the limit without splitting an entity."""
    escaped = "".join(ENTITIES.get(character, character) for character in text[: limit + 1])
    if len(escaped) <= limit:
        return escaped
    kept = escaped[: limit - 1]
    return (kept[: kept.rfind("&")] if kept.rfind("&") > kept.rfind(";") else kept) + "…"


def _title(environment: str, event: Event) -> str:
    owner = event.job or event.feed
    return f"{SIGNS.get(event.kind, '🚨')} {event.kind.value.capitalize()}{owner and f': {owner}'} ({environment})"


def _message(title: str, sections: list[str]) -> dict[str, Any]:
    sections = [section for section in sections if section.strip()]
    blocks = [("header", escape(title, HEADER_LIMIT)), *(("section", escape(s, SECTION_LIMIT)) for s in sections)]
    return {
        "text": escape("\n".join([title, *sections]), TEXT_LIMIT),
        "blocks": [
            {"type": kind, "text": {"type": "plain_text", "text": text, "emoji": False}} for kind, text in blocks
        ],
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }
