"""Passes on a person's word: to load or discard what is held as it stands, or the answer to a question."""

from __future__ import annotations

from dataclasses import dataclass

from snowdock.errors import UsageError
from snowdock.ledger.deliveries import Answer, Delivery, ReleaseRequest, open_deliveries
from snowdock.ledger.files import Arrival, open_arrivals
from snowdock.loading.model import FileStatus, Outcome, ReasonCode
from snowdock.ops.history import key_of, select_feeds
from snowdock.pipeline.handshake.plan import DISCARDED
from snowdock.pipeline.loader.waiting import question_of
from snowdock.pipeline.messages import enqueue_handshake, enqueue_loads
from snowdock.runtime.services import Services

SKIPPED = Outcome(FileStatus.DUPLICATE, reason=ReasonCode.KNOWN_CONTENT, cause="It is an old file that was sent again.")


@dataclass(frozen=True)
class Released:
    """The field names are the keys of `snowdock release --json`."""

    delivery: str
    files: int
    missing: tuple[str, ...] = ()


def release(
    services: Services, feed: str, held: str, *, discard: bool = False, answer: Answer | None = None
) -> Released:
    """`held` is the id of a delivery, or the key of a file that Slack has asked about."""
    if discard and answer:
        raise UsageError(f"Give either --discard or --{answer}.")
    deliveries = {
        d.id: d for d in open_deliveries(services.ledger, select_feeds(services, feed)[0]) if not d.is_released
    }
    if held in deliveries and services.config.feeds[feed].holds_files:
        return _release_delivery(services, deliveries[held], discard=discard, answer=answer)
    waiting = [arrival for arrival in open_arrivals(services.ledger, feed) if question_of(arrival)]
    if named := next((arrival for arrival in waiting if arrival.key == key_of(services, held)), None):
        if answer:
            raise UsageError(f"--{answer} is for a delivery. Release {named.key} without it, or with --discard.")
        return _release_files(services, [a for a in waiting if question_of(a) == question_of(named)], discard=discard)
    holds = ", ".join([*deliveries, *(arrival.key for arrival in waiting[:20])])
    raise UsageError(
        f"{feed} holds no delivery {held}, and has no question about such a file. It holds: {holds or 'none'}."
    )


def request_release(services: Services, request: ReleaseRequest) -> None:
    request.revision = services.ledger.stored_or(request).revision
    services.ledger.save(request)
    enqueue_handshake(services, request.feed)


def _release_delivery(services: Services, delivery: Delivery, *, discard: bool, answer: Answer | None) -> Released:
    # While it lacks something, an answer also says not to wait for that.
    question = None if delivery.missing else delivery.question
    if question and not (answer or discard):
        choices = " ".join(f"{meaning}, add --{choice}." for choice, meaning in question.meanings.items())
        raise UsageError(f"{question.text} {choices}")
    if discard and question and Answer.DISCARD in question.meanings:  # files that came since then are not meant
        answer, discard = Answer.DISCARD, False
    question_id = question.id if question else ""
    request = ReleaseRequest(
        feed=delivery.feed, delivery=delivery.id, discard=discard, answer=answer, question=question_id
    )
    request_release(services, request)
    return Released(delivery.id, delivery.files, delivery.missing)


def _release_files(services: Services, files: list[Arrival], *, discard: bool) -> Released:
    for arrival in files:
        is_known = arrival.blocked_by and arrival.blocked_by.reason is ReasonCode.KNOWN_CONTENT_OF_ANOTHER_DAY
        if discard:
            arrival.mark_decided(SKIPPED if is_known else DISCARDED)
        arrival.accepted, arrival.asked, arrival.blocked_settings_digest = not discard, False, ""
    services.ledger.save_each(files)
    enqueue_loads(services, files, deduplicate=False)
    return Released(files[0].key, len(files))
