"""Which of a delivery's uploads must not load: those that the sender replaced or deleted, or a person discarded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from snowdock.config.feeds import Feed
from snowdock.ledger.deliveries import Delivery, Override
from snowdock.ledger.files import Arrival
from snowdock.ledger.manifests import ManifestEntry
from snowdock.loading.model import FileStatus, Outcome, ReasonCode
from snowdock.pipeline.handshake.completeness import latest_by_key, manifest_mismatch

REPLACED = Outcome(
    FileStatus.SUPERSEDED,
    reason=ReasonCode.REPLACED_BEFORE_RELEASE,
    cause="A later upload took its place before its delivery was complete.",
)
ABANDONED = Outcome(
    FileStatus.SUPERSEDED,
    reason=ReasonCode.DELIVERY_ABANDONED,
    cause="Its delivery was never completed, and a later one took its place.",
    notices=("It was not loaded.",),
)
DELETED = Outcome(
    FileStatus.SUPERSEDED,
    reason=ReasonCode.DELETED_BEFORE_RELEASE,
    cause="It was deleted before its delivery was complete.",
    notices=("It was not loaded.",),
)
DISCARDED = Outcome(FileStatus.SUPERSEDED, reason=ReasonCode.DELIVERY_DISCARDED, cause="Its delivery was discarded.")
LEFT_OUT_REASONS = {outcome.reason for outcome in (REPLACED, ABANDONED, DELETED, DISCARDED)}


def to_leave_out(
    feed: Feed, delivery: Delivery, held: list[Arrival], entries: Mapping[str, ManifestEntry]
) -> dict[str, Outcome]:
    """The outcomes of those that must not load, by load id."""
    if delivery.override is Override.DISCARD:
        return {arrival.load_id: DISCARDED for arrival in held}
    latest = latest_by_key(held)
    outcomes = {arrival.load_id: ABANDONED for arrival in _abandoned(feed, delivery, held)}
    for arrival in held:
        mismatched = arrival.key in entries and manifest_mismatch(entries[arrival.key], arrival)
        if latest[arrival.key] is not arrival and (mismatched or feed.mode == "replace"):
            outcomes[arrival.load_id] = REPLACED
    return outcomes


def was_left_out(member: Arrival) -> bool:
    return member.outcome is not None and member.outcome.reason in LEFT_OUT_REASONS


def is_repeat(held: list[Arrival], last_members: list[Arrival]) -> bool:
    """Whether every held file is an exact copy of one in the last delivery."""
    contents = {(member.key, member.sha256) for member in last_members}
    return bool(contents) and all((arrival.key, arrival.sha256) in contents for arrival in held)


def _abandoned(feed: Feed, delivery: Delivery, held: list[Arrival]) -> Iterator[Arrival]:
    """The files of an export that was never completed, once the next export has come.

    Under `replace`, two exports must not be loaded as one, even where no date or folder keeps them apart.
    """
    if feed.mode != "replace" or delivery.scoped or feed.wait_for is None:
        return
    latest = latest_by_key(held)
    # New files and a new trigger have come, while a refused file of the earlier trigger is still not corrected.
    earlier = [a for a in held if delivery.earlier_cutoff and a.sent_at <= delivery.earlier_cutoff]
    if len(earlier) < len(held) and any(arrival.is_bad and latest[arrival.key] is arrival for arrival in earlier):
        yield from earlier
    # A table has more files than an entry of `files` asks for, so only the newest ones count.
    for wanted in feed.wait_for.files:
        if wanted.quiet:
            continue
        matching = sorted((a for a in latest.values() if wanted.matches(a.key) and not a.is_bad), key=lambda a: a.order)
        for table in {arrival.table for arrival in matching}:
            yield from [arrival for arrival in matching if arrival.table == table][: -wanted.count]
