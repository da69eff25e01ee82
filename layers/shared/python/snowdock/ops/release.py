"""Passes on a person's word: to load or discard what is held as it stands, or the answer to a question."""

from __future__ import annotations

from dataclasses import dataclass

from snowdock.errors import UsageError
from snowdock.ledger.deliveries import Answer, Delivery, ReleaseRequest, open_deliveries
from snowdock.ledger.files import Arrival, open_arrivals
from snowdock.loading.model import ReasonCode
from snowdock.ops.history import key_of, select_feeds
from snowdock.pipeline.handshake.plan import DISCARDED
from snowdock.pipeline.loader.waiting import question_of
from snowdock.pipeline.messages import enqueue_handshake, enqueue_loads
from snowdock.runtime.services import Services


@dataclass(frozen=True)
class Released:
    """The field names are the keys of `snowdock release --json`."""

    delivery: str
    files: int
    missing: tuple[str, ...] = ()


def release(
    services: Services, feed: str, held: str, *, discard: bool = False, answer: Answer | None = None, question: str = ""
) -> Released:
    """`held` is the id of a delivery, or the key of a file that Slack has asked about."""
    if discard and answer:
        raise UsageError(f"Give either --discard or --{answer}.")
    deliveries = {
        d.id: d for d in open_deliveries(services.ledger, select_feeds(services, feed)[0]) if not d.is_released
    }
    if held in deliveries and services.config.feeds[feed].holds_files:
        return _release_delivery(services, deliveries[held], discard=discard, answer=answer, question_id=question)
    blocked = [arrival for arrival in open_arrivals(services.ledger, feed) if arrival.blocked_by]
    waiting = list(filter(question_of, blocked))
    if named := next((arrival for arrival in waiting if arrival.key == key_of(services, held)), None):
        if answer:
            raise UsageError(f"--{answer} is for a delivery. Release {named.key} without it, or with --discard.")
        # It covers the files that were asked about with it. That a date is right holds for any that came since, too.
        is_about_date = not discard and named.blocked_by and named.blocked_by.reason is ReasonCode.DATED_AHEAD
        files = [
            a for a in waiting if question_of(a) == question_of(named) and (is_about_date or a.asked == named.asked)
        ]
        if discard and services.config.feeds[feed].mode == "replace":  # the rest of its export must not load without it
            exports = {arrival.source.delivery for arrival in files if arrival.required}
            load_ids = {arrival.load_id for arrival in files}
            files = [a for a in blocked if a.load_id in load_ids or a.source.delivery in exports]
        return _release_files(services, files, discard=discard)
    holds = ", ".join([*deliveries, *(arrival.key for arrival in waiting[:20])])
    raise UsageError(
        f"{feed} holds no delivery {held}, and has no question about such a file. It holds: {holds or 'none'}."
    )


def request_release(services: Services, request: ReleaseRequest) -> None:
    request.revision = services.ledger.stored_or(request).revision
    services.ledger.save(request)
    enqueue_handshake(services, request.feed)


def _release_delivery(
    services: Services, delivery: Delivery, *, discard: bool, answer: Answer | None, question_id: str
) -> Released:
    question, request = delivery.question, ReleaseRequest(feed=delivery.feed, delivery=delivery.id, discard=discard)
    if question_id and not (question and question.id.startswith(question_id)):
        raise UsageError(f"The question {question_id} is no longer open. `snowdock status` shows what is.")
    if question and question.asked and not (answer or discard):
        choices = " ".join(f"{meaning}, add --{choice}." for choice, meaning in question.meanings.items())
        raise UsageError(f"{question.text} {choices}")
    if discard and question and question.asked and Answer.DISCARD in question.meanings:
        answer, request.discard = Answer.DISCARD, False  # only the files in question, and none that came since
    if answer:
        request.answer, request.question = answer, question.id if question else ""
        request.keeps_waiting = bool(question and question.asked)
    request_release(services, request)
    return Released(delivery.id, delivery.files, () if request.keeps_waiting else delivery.missing)


def _release_files(services: Services, files: list[Arrival], *, discard: bool) -> Released:
    for arrival in files:
        if discard:
            arrival.mark_decided(DISCARDED)
        arrival.accepted, arrival.asked, arrival.blocked_settings_digest = not discard, False, ""
    services.ledger.save_each(files)
    enqueue_loads(services, files, deduplicate=False)
    return Released(files[0].key, len(files))
