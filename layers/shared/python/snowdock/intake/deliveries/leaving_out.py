"""Which of a delivery's uploads must not load, because the sender has since replaced or withdrawn them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from snowdock.config.feeds import Feed
from snowdock.intake.arrivals import Arrival
from snowdock.intake.deliveries.completeness import latest_by_key
from snowdock.intake.deliveries.manifest import Entry
from snowdock.intake.deliveries.records import Delivery
from snowdock.loading.model import Outcome, Status

OVERTAKEN = Outcome(Status.SUPERSEDED, cause="A later upload took its place before its delivery was complete.")
ABANDONED = Outcome(
    Status.SUPERSEDED,
    cause="Its delivery was never completed, and a later one took its place.",
    notices=("It was not loaded.",),
)
WITHDRAWN = Outcome(
    Status.SUPERSEDED, cause="It was deleted before its delivery was complete.", notices=("It was not loaded.",)
)
DISCARDED = Outcome(Status.SUPERSEDED, cause="Its delivery was discarded.")


def left_out(feed: Feed, delivery: Delivery, held: list[Arrival], entries: Mapping[str, Entry]) -> dict[str, Outcome]:
    """By load id."""
    if delivery.discarded:
        return {arrival.load_id: DISCARDED for arrival in held}
    latest = latest_by_key(held)
    outcomes = {arrival.load_id: ABANDONED for arrival in _abandoned(feed, delivery, held)}
    for arrival in held:
        disagreed = arrival.key in entries and entries[arrival.key].disagreement(arrival)
        if latest[arrival.key] is not arrival and (disagreed or feed.mode == "replace"):
            outcomes[arrival.load_id] = OVERTAKEN
    return outcomes


def is_repeat(held: list[Arrival], last_members: list[Arrival]) -> bool:
    """Whether all that has come is what the last delivery had, sent twice."""
    had = {(member.key, member.sha256) for member in last_members}
    return bool(had) and all((arrival.key, arrival.sha256) in had for arrival in held)


def _abandoned(feed: Feed, delivery: Delivery, held: list[Arrival]) -> Iterator[Arrival]:
    """Under `replace`, and with no date or folder to go by, two exports must still not be blended."""
    if feed.mode != "replace" or delivery.scoped or feed.wait_for is None:
        return
    latest = latest_by_key(held)
    # A new trigger has come, and the refused file is still uncorrected.
    earlier = [a for a in held if delivery.earlier_cutoff and a.sent_at <= delivery.earlier_cutoff]
    if len(earlier) < len(held) and any(arrival.bad and latest[arrival.key] is arrival for arrival in earlier):
        yield from earlier
    # More files have come for a table than an entry counts.
    for wanted in feed.wait_for.files:
        matching = sorted((a for a in latest.values() if wanted.matches(a.key) and not a.bad), key=lambda a: a.order)
        for table in {arrival.table for arrival in matching} if not wanted.quiet else ():
            yield from [arrival for arrival in matching if arrival.table == table][: -wanted.count]
