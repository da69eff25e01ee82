"""What a person hears about a delivery that cannot load: a question, a missed deadline, or an empty folder."""

from __future__ import annotations

import shlex
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from snowdock.digest import digest
from snowdock.events import Event, EventType
from snowdock.ledger.deadlines import MissedDeadline, due_day
from snowdock.ledger.deliveries import Delivery, Question
from snowdock.ledger.store import Conflict
from snowdock.pipeline.deadlines import Deadlines, due_day_of, format_moment
from snowdock.pipeline.handshake.contents import Contents
from snowdock.pipeline.handshake.plan import names
from snowdock.runtime.incidents import report
from snowdock.runtime.services import Services

DAYS_CHECKED = 7  # how far back the handshake looks after it has been down
QUESTION_ID_SHOWN = 8
ONCE_FOR_THE_FEED = "If this sender always does so, answer once for the feed: deploy extra_files: add or replace."


def release_command(delivery: Delivery) -> str:
    return f"snowdock release {delivery.feed} {shlex.quote(delivery.id)}"


def answers_to(delivery: Delivery, question: Question) -> dict[str, str]:
    """Each command names its question, so that one from an old message cannot answer a later one."""
    command = f"{release_command(delivery)} --question {question.id[:QUESTION_ID_SHOWN]}"
    return {meaning: f"{command} --{answer}" for answer, meaning in question.meanings.items()}


def ask(services: Services, contents: Contents, question: Question) -> None:
    """Asks each question once. Files that come while it is open are named, but with no further question."""
    delivery, held = contents.delivery, [upload for upload in contents.uploads if not contents.is_deleted(upload)]
    event = Event(
        kind=EventType.DELIVERY_WAITING,
        id=digest(delivery.feed, delivery.id, delivery.round, question.id),
        feed=delivery.feed,
        subject=delivery.id,
        data={"delivery": delivery.id},
    )
    is_new = not (delivery.question and delivery.question.id == question.id and delivery.question.asked)
    delivery.question = question.model_copy(update={"asked": True})
    if is_new:
        message = f"{question.text} The table stays as it is." + (f"\nHeld meanwhile: {names(held)}." if held else "")
        event = replace(event, message=message, fix=ONCE_FOR_THE_FEED, answers=answers_to(delivery, question))
        report(services, event, "handshake")
    elif since_then := [upload for upload in held if delivery.reported_at and upload.arrived_at > delivery.reported_at]:
        message = f"Also held, until the question about this delivery is answered: {names(since_then)}."
        event_id = digest(event.id, since_then[-1].load_id)
        services.bus.publish([replace(event, kind=EventType.FILE_HELD, id=event_id, message=message)])
    else:
        return
    delivery.reported_at = services.now()


def report_overdue(services: Services, contents: Contents, due: datetime, question: Question | None) -> None:
    """`question` is the one that releasing the delivery as it stands would raise."""
    delivery = contents.delivery
    message = f"It was due by {format_moment(due, contents.feed.zone)}. Missing: {'; '.join(delivery.missing)}."
    if present := [arrival for arrival in contents.held if not contents.is_deleted(arrival)]:
        message = f"It holds {names(present)}. {message}"
    elif contents.held:
        message = f"It holds {names(contents.held)}, which the sender has deleted since. {message}"
    event = _missed(
        delivery.feed, digest(delivery.feed, delivery.id, delivery.round, due, *delivery.answers), delivery.id, message
    )
    if question and delivery.question and delivery.question.asked and delivery.question.id == question.id:
        # Its commands are in Slack already, and must go on meaning only what they meant then.
        question, event = delivery.question, replace(event, fix="First answer the open question about this delivery.")
    elif question:
        event = replace(event, fix=f"{event.fix} {question.text}", answers=answers_to(delivery, question))
    elif contents.held or delivery.deleted_unsure:
        warning = (
            " Releasing it replaces the table, without any part that is missing or refused."
            if contents.replaces
            else ""
        )
        event = replace(event, fix=event.fix + warning, command=release_command(delivery))
    _report_missed(services, event)
    delivery.question, delivery.missed, delivery.reported_at = question, True, services.now()
    if (day := due_day_of(services, delivery.feed, delivery.day, due)) and not (day.arrived_at or day.missed):
        day.missed = True  # so that report_empty_days does not report the same day again
        services.ledger.save(day)


def report_empty_folder(services: Services, delivery: Delivery, marker_key: str) -> None:
    event = Event(
        kind=EventType.FILE_SKIPPED,
        id=digest(delivery.feed, delivery.id, delivery.round, "empty"),
        feed=delivery.feed,
        subject=delivery.id,
        message=f"{marker_key} came, but its folder holds no files. The table stays as it is.",
        fix="If an empty folder is to empty the table, set allow_empty, and have the trigger sent again.",
    )
    services.bus.publish([event])


def report_empty_days(services: Services, name: str, deadlines: Deadlines, since: datetime) -> None:
    """Days that began before `since` are not checked, because their files may have come before anyone counted them."""
    feed, now = services.config.feeds[name], services.now()
    for due in deadlines.due_days(now, range(-DAYS_CHECKED, 1)):
        if deadlines.on(due) > now or deadlines.opens(due) < since:
            continue
        day = due_day(services.ledger, name, due)
        if day.arrived_at or day.missed:
            continue
        dated = f" dated {due - timedelta(deadlines.calendar.lag_days)}" if feed.pattern.dated else ""
        wanted = ", ".join(expected.name for expected in feed.wait_for.files) if feed.wait_for else ""
        message = f"Nothing{dated} had come by {deadlines.format(due)}. Missing: {wanted or feed.path}."
        _report_missed(services, _missed(name, digest(name, due), str(due), message))
        day.missed = True
        with suppress(Conflict):  # a file came at this very moment
            services.ledger.save(day)


def _missed(feed: str, event_id: str, subject: str, message: str) -> Event:
    fix = "Ask the sender. Files that come late still load."
    return Event(kind=EventType.DEADLINE_MISSED, id=event_id, feed=feed, subject=subject, message=message, fix=fix)


def _report_missed(services: Services, event: Event) -> None:
    report(services, event, "handshake")
    missed = MissedDeadline(
        feed=event.feed, id=event.id, subject=event.subject, message=event.message, at=services.now()
    )
    with suppress(Conflict):
        services.ledger.save(missed)
    services.add_metric("DeadlinesMissed", 1)
