"""Formats an event for Slack. Users' text is escaped and sent as plain text, so it can never mention or link anyone."""

from __future__ import annotations

from typing import Any

from snowdock.events import Event, EventType
from snowdock.words import in_environment

HEADER_LIMIT, SECTION_LIMIT, TEXT_LIMIT = 150, 2900, 3900
EXAMPLES = 5
ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
SIGNS = {
    EventType.FILE_LOADED: "✅",
    EventType.DELIVERY_LOADED: "✅",
    EventType.JOB_SUCCEEDED: "✅",
    EventType.FILE_SKIPPED: "ℹ️",
    EventType.JOB_MESSAGE: "💬",
    EventType.DELIVERY_LATE: "🕑",
    EventType.FILE_WAITING: "⏸️",
    EventType.FILE_HELD: "⏸️",
    EventType.DELIVERY_WAITING: "⏸️",
}


def message_for(environment: str, event: Event) -> dict[str, Any]:
    command = f"Run: {in_environment(event.command, environment)}" if event.command else ""
    answers = [f"{meaning}, run: {in_environment(answer, environment)}" for meaning, answer in event.answers.items()]
    return _message(_title(environment, event), [event.subject, event.message, *answers, event.fix, command])


def digest_for(environment: str, events: list[Event]) -> dict[str, Any]:
    if len(events) == 1:
        return message_for(environment, events[0])
    examples = [f"{event.subject}: {event.message}"[:500] for event in events[:EXAMPLES]]
    listing = f"snowdock history --feed {events[0].feed}" if events[0].feed else "snowdock status"
    if events[0].feed and any(event.answers for event in events):
        listing = f"snowdock status --feed {events[0].feed}"  # it gives the commands that answer each
    sections = [
        f"{len(events):,} more of this kind, among them:",
        "\n".join(examples),
        f"Run: {in_environment(listing, environment)}",
    ]
    return _message(_title(environment, events[0]), sections)


def escape(text: str, limit: int) -> str:
    """Also shortens the text to the limit, without cutting through an entity such as `&amp;`."""
    escaped = "".join(ENTITIES.get(character, character) for character in text[: limit + 1])
    if len(escaped) <= limit:
        return escaped
    kept = escaped[: limit - 1]
    return (kept[: kept.rfind("&")] if kept.rfind("&") > kept.rfind(";") else kept) + "…"


def _title(environment: str, event: Event) -> str:
    owner = event.job or event.feed
    about = f": {owner}" if owner else ""
    return f"{SIGNS.get(event.kind, '🚨')} {event.kind.value.capitalize()}{about} ({environment})"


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
