"""Whether a delivery is complete and, if it is not, exactly what it lacks. These functions read and change nothing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from snowdock.config.feeds import Feed
from snowdock.config.waiting import Expected, WaitFor
from snowdock.ledger.deliveries import Delivery
from snowdock.ledger.files import Arrival
from snowdock.ledger.manifests import ManifestEntry
from snowdock.words import counted


@dataclass
class Completeness:
    missing: list[str] = field(default_factory=list)
    """In words for a person. The delivery is complete if this is empty."""
    not_before: datetime | None = None
    """Even if complete, it must wait until then: the end of a trigger's `grace`, or of a `quiet` period."""


def latest_by_key(members: Iterable[Arrival]) -> dict[str, Arrival]:
    return {member.key: member for member in sorted(members, key=lambda member: member.number)}


def is_all_or_nothing(feed: Feed) -> bool:
    """Only behind a trigger, and in a mode other than `replace`, do the other files load without a refused one."""
    return feed.mode == "replace" or not (feed.wait_for and feed.wait_for.trigger)


def cutoff(wait_for: WaitFor, delivery: Delivery) -> datetime | None:
    """Files that were uploaded by this time go with the delivery's trigger."""
    return delivery.marker.at + wait_for.grace if delivery.marker and wait_for.trigger else None


def check_completeness(
    feed: Feed, wait_for: WaitFor, delivery: Delivery, members: list[Arrival], entries: Mapping[str, ManifestEntry]
) -> Completeness:
    """A file that has not been read yet counts as good."""
    latest = latest_by_key(members)
    if delivery.override:
        return Completeness()
    if wait_for.files:
        return _check_expected_files(feed, wait_for.files, list(latest.values()))
    if delivery.marker is None:
        return Completeness([f"the {'trigger' if wait_for.trigger else 'manifest'} {wait_for.marker}"])
    if wait_for.trigger:
        missing = [_correction_of(member) for member in latest.values() if member.is_bad and is_all_or_nothing(feed)]
        if delivery.older_files:
            missing.append(
                f"{counted(delivery.older_files, 'file')} from before the feed was deployed (`snowdock backfill`)"
            )
        return Completeness(missing, cutoff(wait_for, delivery))
    if delivery.marker.problem:
        return Completeness([f"a corrected {delivery.marker.key} ({delivery.marker.problem})"])
    return Completeness(
        [lack for key, entry in entries.items() if (lack := _missing_for(feed, entry, latest.get(key)))]
    )


def files_to_take(
    wait_for: WaitFor,
    delivery: Delivery,
    held: list[Arrival],
    closed: list[Arrival],
    entries: Mapping[str, ManifestEntry],
) -> list[Arrival]:
    """Those of the held files that go with this delivery. The others wait for a later one."""
    if delivery.override:
        return held
    if wait_for.manifest and delivery.marker and not delivery.marker.problem:
        return [arrival for arrival in held if arrival.key in entries or arrival.delivery]
    if wait_for.files and not delivery.scoped and delivery.round == 1:
        first = {member.load_id for member in _first_full_set(wait_for.files, [*closed, *held])}
        return [arrival for arrival in held if arrival.load_id in first or arrival.delivery]
    return held


def manifest_mismatch(entry: ManifestEntry, arrival: Arrival) -> str:
    """How the file differs from its entry, as in "has 3 rows where the manifest says 4", or "" if it agrees."""
    if entry.size is not None and entry.size != arrival.content.size:
        return f"has {arrival.content.size:,} bytes where the manifest says {entry.size:,}"
    if entry.checksum and arrival.sha256 and entry.checksum not in (arrival.sha256, arrival.md5):
        return "has another checksum than the manifest gives"
    if entry.rows is not None and arrival.staged:
        rows = sum(part.rows for part in (*arrival.staged.parts, arrival.staged.rejects) if part)
        if rows != entry.rows:
            return f"has {counted(rows, 'row')} where the manifest says {entry.rows:,}"
    return ""


def _first_full_set(expected: tuple[Expected, ...], members: list[Arrival]) -> list[Arrival]:
    """Where files have no dates, the first expected file that comes after a full set starts the next delivery."""
    if any(wanted.quiet for wanted in expected):
        return members
    good_keys: list[set[str]] = [set() for _ in expected]
    by_time = sorted(members, key=lambda member: (member.sent_at, member.number))
    for position, member in enumerate(by_time):
        matched = [keys for wanted, keys in zip(expected, good_keys, strict=True) if wanted.matches(member.key)]
        if matched and all(len(keys) >= wanted.count for wanted, keys in zip(expected, good_keys, strict=True)):
            return by_time[:position]
        for keys in matched:
            if member.is_bad:
                keys.discard(member.key)
            else:
                keys.add(member.key)
    return by_time


def _check_expected_files(feed: Feed, expected: tuple[Expected, ...], members: list[Arrival]) -> Completeness:
    result = Completeness()
    matched_keys: set[str] = set()
    for wanted in expected:
        matching = [member for member in members if wanted.matches(member.key)]
        good, refused = [m for m in matching if not m.is_bad], [m for m in matching if m.is_bad]
        matched_keys.update(member.key for member in matching)
        # Once the count is reached without a refused file, its correction may be assumed to have come under a new name.
        # An entry with `quiet` has no final count, so there the correction must come under the same name.
        if len(good) < wanted.count or wanted.quiet:
            result.missing += map(_correction_of, refused)
        if len(matching) < wanted.count:
            progress = f" ({len(good)} of {wanted.count} have come)" if wanted.count > 1 else ""
            result.missing.append(wanted.name + progress)
        if wanted.quiet and matching:
            quiet_at = max(member.arrived_at for member in matching) + wanted.quiet
            result.not_before = max(quiet_at, result.not_before or quiet_at)
    if feed.mode == "replace":
        # A table must not be replaced without one of its parts, even a part that no entry asks for.
        tables = {member.table for member in members if not member.is_bad}
        unexpected = [member for member in members if member.key not in matched_keys]
        result.missing += [_correction_of(member) for member in unexpected if member.is_bad and member.table in tables]
    return result


def _missing_for(feed: Feed, entry: ManifestEntry, member: Arrival | None) -> str:
    """What must still come for one entry of a manifest, or "" if nothing."""
    if member is None:
        return entry.key if feed.pattern.match(entry.key) else f"{entry.key} (which does not match {feed.path})"
    if member.is_bad:
        return _correction_of(member)
    mismatch = manifest_mismatch(entry, member)
    return f"a corrected {entry.key} (it {mismatch})" if mismatch else ""


def _correction_of(member: Arrival) -> str:
    return f"a corrected {member.key} (it was refused)"
