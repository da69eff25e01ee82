"""What is known about one delivery, and which of its held files are dealt with now. Nothing here reads or writes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import pairwise

from snowdock.config.feeds import Feed
from snowdock.config.waiting import Expected
from snowdock.ledger.deliveries import Delivery
from snowdock.ledger.files import Arrival
from snowdock.ledger.manifests import ManifestEntry
from snowdock.loading.order import days_ahead_of_upload
from snowdock.pipeline.deadlines import due_at
from snowdock.pipeline.handshake.grouping import cutoff, has_folder_for_each_table, trigger_describes_folder

LONGEST_PAUSE = timedelta(hours=12)


def by_time(arrivals: Iterable[Arrival]) -> list[Arrival]:
    return sorted(arrivals, key=lambda arrival: (arrival.sent_at, arrival.key, arrival.number))


def latest_by_key(arrivals: Iterable[Arrival]) -> dict[str, Arrival]:
    return {arrival.key: arrival for arrival in by_time(arrivals)}


def short_id(arrival: Arrival) -> str:
    """Short enough that one ledger item holds those of the largest delivery."""
    return arrival.load_id[:12]


@dataclass(frozen=True)
class Contents:
    feed: Feed
    delivery: Delivery
    held: list[Arrival]
    loaded: list[Arrival]
    """The closed files that the held ones add to or replace. Under `replace`, each table's last export."""
    entries: Mapping[str, ManifestEntry]
    settle: timedelta
    overridden: bool
    """A person has said not to wait."""
    is_first_export: bool
    """Under `replace`, one of its tables has yet to be given an export whose parts are known."""

    @property
    def trigger(self) -> str | None:
        return self.feed.wait_for.trigger if self.feed.wait_for else None

    @property
    def manifest(self) -> str | None:
        return self.feed.wait_for.manifest if self.feed.wait_for else None

    @property
    def expected(self) -> tuple[Expected, ...]:
        return self.feed.wait_for.files if self.feed.wait_for else ()

    @property
    def replaces(self) -> bool:
        return self.feed.mode == "replace"

    @cached_property
    def cutoff(self) -> datetime | None:
        return cutoff(self.feed, self.delivery)

    @cached_property
    def describes_folder(self) -> bool:
        return trigger_describes_folder(self.feed, self.delivery)

    @property
    def follows_manifest(self) -> bool:
        marker = self.delivery.marker
        return bool(self.manifest and marker and not (marker.problem or self.overridden or self.is_chosen))

    @cached_property
    def is_chosen(self) -> bool:
        """A person has forced an earlier export, which then comes back whole, whatever has happened to it since."""
        return self.replaces and any(arrival.chosen for arrival in self.held)

    @property
    def must_account_for_folder(self) -> bool:
        """Whether any other file in its folder may be a part of it. Later on, such a file is one that was displaced."""
        if not self.describes_folder or self.feed.extra_files == "replace":
            return False
        return self.replaces and (self.delivery.round == 1 if self.has_own_scope else self.is_first_export)

    @cached_property
    def undated(self) -> bool:
        """Neither a date nor a folder of its own tells one export from the next."""
        return not (self.has_own_scope or self.feed.pattern.dated)

    @cached_property
    def has_own_scope(self) -> bool:
        """No other export shares its date or folder, so a file that comes after its marker is a late part of it."""
        return bool(self.delivery.scoped and self.feed.wait_for) and not has_folder_for_each_table(self.feed)

    @cached_property
    def taken(self) -> list[Arrival]:
        """The held files that this round deals with, oldest first. The others wait for a later one."""
        held, covered_until = by_time(self.held), self.delivery.override_at
        if self.overridden:
            return [a for a in held if a.is_reload or not covered_until or a.sent_at <= covered_until]
        if self.follows_manifest:
            return [a for a in held if a.key in self.entries or a.delivery or self.is_deleted(a)]
        if self.expected and not self.delivery.scoped and self.delivery.round == 1:
            sets = self.sets(held)
            full = [number for number, files in enumerate(sets) if self.is_full(files)] or [len(sets)]
            # Under `replace` only the last full set matters. In other modes each is a delivery of its own.
            later = {a.load_id for files in sets[full[-1 if self.replaces else 0] + 1 :] for a in files}
            return [arrival for arrival in held if arrival.load_id not in later or arrival.delivery]
        if not self.feed.is_all_or_nothing:
            if self.cutoff and not self.has_own_scope:
                held = [arrival for arrival in held if arrival.sent_at <= self.cutoff or arrival.is_reload]
            return [
                arrival
                for arrival in held
                if self.is_deleted(arrival) or not (arrival.is_unread and arrival.unreadable)
            ]
        # One trigger can cover several dates. One that is far ahead, or stuck, must not hold up the others.
        waiting = {arrival.day for arrival in held if days_ahead_of_upload(arrival.order) > self.feed.days_ahead}
        newest = {a.table: a.day for a in sorted(held, key=lambda a: a.order) if a.day not in waiting}
        days = set(newest.values())
        stuck = (a for a in latest_by_key(held).values() if a.is_stuck and not self.is_deleted(a))
        waiting |= {a.day for a in stuck if a.day and a.day == newest.get(a.table) and a.day < max(filter(None, days))}
        return [arrival for arrival in held if arrival.day not in waiting] or held

    @cached_property
    def uploads(self) -> list[Arrival]:
        """Those of the taken files that the sender has just sent."""
        return [arrival for arrival in self.taken if not arrival.is_reload]

    def is_deleted(self, arrival: Arrival) -> bool:
        """One that has been left out already counts as deleted."""
        return short_id(arrival) in self._deleted or arrival.was_left_out

    @cached_property
    def _deleted(self) -> set[str]:
        deleted, uploads = (
            set(self.delivery.deleted),
            by_time(a for a in self.held if not (a.is_reload or a.was_left_out)),
        )
        held, is_to_load = set(map(short_id, uploads)), self.delivery.override_at or not self.feed.wait_for
        # If all of an export that is to load is gone, that was a clean-up. It can still load from the stage.
        if is_to_load and held <= deleted and not any(self.is_gap(*pair) for pair in pairwise(uploads)):
            return deleted - held
        return deleted

    @cached_property
    def _loaded_days(self) -> set[date | None]:
        return {member.day for member in self.loaded}

    def is_gap(self, earlier: Arrival, later: Arrival) -> bool:
        """Whether a deadline passed between two uploads, where that may mean that they are of two exports.

        Otherwise a date ties files together however late they come, as does a list that is still being completed.
        """
        may_be_rerun = self.replaces and (self.trigger or later.day in self._loaded_days)
        if not (self.feed.wait_for and (self.undated or may_be_rerun)):
            return False
        due = due_at(self.feed, self.feed.wait_for, None, earlier.sent_at)
        return later.sent_at > min(due, earlier.sent_at + LONGEST_PAUSE)

    def sets(self, arrivals: list[Arrival]) -> list[list[Arrival]]:
        """Splits undated files into sets of `files`. The first expected file after a full set starts the next."""
        sets: list[list[Arrival]] = [[]]
        good: list[set[str]] = [set() for _ in self.expected]
        has_final_count = not any(wanted.quiet for wanted in self.expected)
        for earlier, arrival in pairwise([*arrivals[:1], *arrivals]):
            matched = [keys for wanted, keys in zip(self.expected, good, strict=True) if wanted.matches(arrival.key)]
            is_full = all(len(keys) >= wanted.count for wanted, keys in zip(self.expected, good, strict=True))
            if (matched and is_full and has_final_count) or (self.replaces and self.is_gap(earlier, arrival)):
                sets.append([])
                for keys in good:
                    keys.clear()
            sets[-1].append(arrival)
            for keys in matched:
                if arrival.is_stuck or self.is_deleted(arrival):
                    keys.discard(arrival.key)
                else:
                    keys.add(arrival.key)
        return sets

    def is_full(self, arrivals: Iterable[Arrival]) -> bool:
        """Whether these files alone are all that `files` asks for."""
        good = [key for key, a in latest_by_key(arrivals).items() if not (a.is_stuck or self.is_deleted(a))]
        return all(sum(map(wanted.matches, good)) >= wanted.count for wanted in self.expected)
