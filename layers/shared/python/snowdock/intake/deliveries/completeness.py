"""Whether a delivery is complete, and if not, exactly what it lacks. Pure functions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from snowdock.config.feeds import Feed
from snowdock.config.waiting import Expected, WaitFor
from snowdock.intake.arrivals import Arrival
from snowdock.intake.deliveries.manifest import Entry
from snowdock.intake.deliveries.records import Delivery
from snowdock.words import counted


@dataclass
class Verdict:
    missing: list[str] = field(default_factory=list)
    not_before: datetime | None = None
    """The end of a grace or a quiet period."""


def latest_by_key(members: Iterable[Arrival]) -> dict[str, Arrival]:
    return {member.key: member for member in sorted(members, key=lambda member: member.number)}


def must_be_whole(feed: Feed) -> bool:
    """Under a plain trigger, the rest load without a refused file."""
    return feed.mode == "replace" or not (feed.wait_for and feed.wait_for.trigger)


def cutoff(wait_for: WaitFor, delivery: Delivery) -> datetime | None:
    return delivery.marker.at + wait_for.grace if delivery.marker and wait_for.trigger else None


def judge(
    feed: Feed, wait_for: WaitFor, delivery: Delivery, members: list[Arrival], entries: Mapping[str, Entry]
) -> Verdict:
    """A file that has yet to be read counts as good."""
    latest = latest_by_key(members)
    if delivery.forced:
        return Verdict()
    if wait_for.files:
        return _judge_files(feed, wait_for.files, list(latest.values()))
    if delivery.marker is None:
        return Verdict([f"the {'trigger' if wait_for.trigger else 'manifest'} {wait_for.marker}"])
    if wait_for.trigger:
        refused = [_correction(member) for member in latest.values() if member.bad and must_be_whole(feed)]
        if delivery.older_files:
            refused.append(
                f"{counted(delivery.older_files, 'file')} from before the feed was deployed (`snowdock backfill`)"
            )
        return Verdict(refused, cutoff(wait_for, delivery))
    if delivery.marker.problem:
        return Verdict([f"a corrected {delivery.marker.key} ({delivery.marker.problem})"])
    return Verdict([lack for key, entry in entries.items() if (lack := _lack(feed, entry, latest.get(key)))])


def taken(
    wait_for: WaitFor, delivery: Delivery, held: list[Arrival], closed: list[Arrival], entries: Mapping[str, Entry]
) -> list[Arrival]:
    """Those of the held files that the delivery takes. The others wait for a later one."""
    if delivery.forced:
        return held
    if wait_for.manifest and delivery.marker and not delivery.marker.problem:
        return [arrival for arrival in held if arrival.key in entries or arrival.delivery]
    if wait_for.files and not delivery.scoped and delivery.round == 1:
        first = {member.load_id for member in _first_set(wait_for.files, [*closed, *held])}
        return [arrival for arrival in held if arrival.load_id in first or arrival.delivery]
    return held


def _first_set(expected: tuple[Expected, ...], members: list[Arrival]) -> list[Arrival]:
    """Without dates, the first listed file after a full set starts the next delivery."""
    if any(wanted.quiet for wanted in expected):
        return members
    good: list[set[str]] = [set() for _ in expected]
    in_time = sorted(members, key=lambda member: (member.sent_at, member.number))
    for place, member in enumerate(in_time):
        matched = [keys for wanted, keys in zip(expected, good, strict=True) if wanted.matches(member.key)]
        if matched and all(len(keys) >= wanted.count for wanted, keys in zip(expected, good, strict=True)):
            return in_time[:place]
        for keys in matched:
            (keys.discard if member.bad else keys.add)(member.key)
    return in_time


def _judge_files(feed: Feed, expected: tuple[Expected, ...], members: list[Arrival]) -> Verdict:
    verdict = Verdict()
    listed: set[str] = set()
    for wanted in expected:
        matching = [member for member in members if wanted.matches(member.key)]
        good, refused = [m for m in matching if not m.bad], [m for m in matching if m.bad]
        listed.update(member.key for member in matching)
        # With a count, a correction may come under a new name. With a quiet period, nothing says that it is one.
        if len(good) < wanted.count or wanted.quiet:
            verdict.missing += map(_correction, refused)
        if len(matching) < wanted.count:
            verdict.missing.append(wanted.name + f" ({len(good)} of {wanted.count} have come)" * (wanted.count > 1))
        if wanted.quiet and matching:
            quiet_at = max(member.arrived_at for member in matching) + wanted.quiet
            verdict.not_before = max(quiet_at, verdict.not_before or quiet_at)
    if feed.mode == "replace":
        tables = {member.table for member in members if not member.bad}
        verdict.missing += [_correction(m) for m in members if m.bad and m.key not in listed and m.table in tables]
    return verdict


def _lack(feed: Feed, entry: Entry, member: Arrival | None) -> str:
    if member is None:
        return entry.key + ("" if feed.pattern.match(entry.key) else f" (which does not match {feed.path})")
    if member.bad:
        return _correction(member)
    return (disagreement := entry.disagreement(member)) and f"a corrected {entry.key} (it {disagreement})"


def _correction(member: Arrival) -> str:
    return f"a corrected {member.key} (it was refused)"
