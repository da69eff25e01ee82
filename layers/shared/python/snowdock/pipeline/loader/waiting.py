"""What happens to a file that the load leaves waiting: Slack hears of it, and the rest of its feed goes on."""

from __future__ import annotations

import shlex
from dataclasses import replace

from snowdock.digest import digest
from snowdock.events import EventType
from snowdock.ledger.files import Arrival
from snowdock.loading.model import FileStatus, Outcome, ReasonCode
from snowdock.pipeline.announcements import announce, file_event
from snowdock.runtime.services import Services
from snowdock.words import listed

MEANINGS = {
    ReasonCode.DATED_AHEAD: ("To load it as a file of the day on which it came", "To leave it out"),
    ReasonCode.KNOWN_CONTENT_OF_ANOTHER_DAY: ("If nothing changed on that day", "If it is an old file sent again"),
}
"""The reasons for which a person is asked whether a file is to load, and what yes and no mean."""


def question_of(arrival: Arrival) -> tuple[object, ...] | None:
    """Equal for the files that one answer covers: those of one date that wait for the same reason."""
    reason = arrival.blocked_by.reason if arrival.blocked_by else None
    return (reason, arrival.day) if reason in MEANINGS else None


def answers_for(arrival: Arrival) -> dict[str, str]:
    if not (arrival.blocked_by and arrival.blocked_by.reason in MEANINGS):
        return {}
    (yes, no), command = (
        MEANINGS[arrival.blocked_by.reason],
        f"snowdock release {arrival.feed} {shlex.quote(arrival.key)}",
    )
    return {yes: command, no: f"{command} --discard"}


def announce_waiting(services: Services, arrivals: list[Arrival], was_blocked_by: dict[str, Outcome | None]) -> None:
    """Outcomes are announced when their arrival closes. These stay open, so a person must hear of them now."""
    questions: dict[object, dict[object, list[Arrival]]] = {}
    behind: dict[str, list[str]] = {}
    for arrival in arrivals:
        if arrival.blocked_by and arrival.blocked_by.status is FileStatus.HELD:
            behind.setdefault(arrival.source.delivery, []).append(arrival.key)

    def naming_siblings(arrival: Arrival, outcome: Outcome) -> Outcome:
        keys = behind.get(arrival.source.delivery) if arrival.required else None
        return (
            replace(outcome, notices=(*outcome.notices, f"Its delivery waits with it: {listed(keys)}."))
            if keys
            else outcome
        )

    for arrival in arrivals:
        outcome = arrival.blocked_by or (arrival.outcome if arrival.breaks_delivery else None)
        if question := question_of(arrival):
            questions.setdefault(question[0], {}).setdefault(question, []).append(arrival)
        elif outcome and outcome.status.needs_a_person and outcome != was_blocked_by[arrival.load_id]:
            announce(services, [(arrival, naming_siblings(arrival, outcome))])

    # A sender's habit would raise the same question every day. So each kind is asked of one date at a time.
    for by_date in questions.values():
        asking, *later = sorted(by_date.values(), key=lambda files: not any(file.asked for file in files))
        first, events = next((file for file in asking if file.asked), asking[0]), []
        if not first.asked and first.blocked_by:
            event = file_event(services, first, naming_siblings(first, first.blocked_by))
            others = f"\nThe answer also covers {listed([file.key for file in asking[1:]])}." if asking[1:] else ""
            events.append(replace(event, message=event.message + others, answers=answers_for(first)))
            for file in asking:
                file.asked = True
        for files in [[file for file in asking if not file.asked], *later]:
            if (new := [file for file in files if not was_blocked_by[file.load_id]]) and new[0].blocked_by:
                event = file_event(services, new[0], new[0].blocked_by)
                message = (
                    f"Also held, until the question about {first.key} is answered: {listed([f.key for f in new])}."
                )
                events.append(
                    replace(event, kind=EventType.FILE_HELD, id=digest(event.id, "held"), message=message, fix="")
                )
        services.bus.publish(events)


def detach(arrival: Arrival) -> None:
    """If its delivery can do without a waiting file, it goes on, and the file loads by itself once it can."""
    if arrival.blocked_by and arrival.delivery and not arrival.required:
        arrival.skips_handshake, arrival.release_token = True, ""
