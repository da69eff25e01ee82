"""Moves each of a feed's open deliveries as far as it can go: collecting, released, concluded."""

from __future__ import annotations

from datetime import datetime

from snowdock.config.waiting import WaitFor
from snowdock.intake.arrivals import Arrival, open_arrivals
from snowdock.intake.deliveries.calendar import note_arrived
from snowdock.intake.deliveries.completeness import Verdict, cutoff, judge, taken
from snowdock.intake.deliveries.grouping import Deliveries
from snowdock.intake.deliveries.leaving_out import WITHDRAWN, is_repeat, left_out
from snowdock.intake.deliveries.listing import register_unseen
from snowdock.intake.deliveries.overdue import day_of, due_at, report_overdue, summarise
from snowdock.intake.deliveries.records import Delivery, release_requests
from snowdock.intake.deliveries.release import conclude, nudge_loaders, release
from snowdock.intake.deliveries.replacing import corrected_day, deleted, gather_mates, standing
from snowdock.intake.nudges import FeedLease, nudge_handshake
from snowdock.intake.rerouting import follow_table
from snowdock.services import Services


class Turn:
    def __init__(self, services: Services, name: str, wait_for: WaitFor, lease: FeedLease) -> None:
        self.services, self.name, self.wait_for, self.lease = services, name, wait_for, lease
        self.feed = services.config.feeds[name]
        self.deliveries = Deliveries(services, name, wait_for, lease.last_delivery)
        self.wakes: list[datetime] = []
        self.left_over = False

    def run(self) -> list[datetime]:
        """Returns the times at which something will be due."""
        self.deliveries.adopt_markers()
        for delivery in self.deliveries.open.values():
            self._list(delivery)
        requests = release_requests(self.services.ledger, self.name)  # before the files, so that none is left out
        held = [follow_table(self.services, a) for a in open_arrivals(self.services.ledger, self.name) if not a.direct]
        saved = {name: delivery.model_copy() for name, delivery in self.deliveries.open.items()}
        members = self.deliveries.group(held)
        self.deliveries.force(requests)
        for name, delivery in list(self.deliveries.open.items()):
            if self._advance(delivery, members.get(name, [])) and delivery != saved.get(name):
                self.services.ledger.save(delivery)
        if self.left_over:
            nudge_handshake(self.services, self.name)
        return self.wakes

    def _list(self, delivery: Delivery) -> None:
        """The events of a trigger's files may be later than its own, so S3 is asked what was there."""
        end = cutoff(self.wait_for, delivery)
        if end and end <= self.services.now() and not delivery.listed:
            delivery.older_files, delivery.listed = register_unseen(self.services, delivery, end), True
            self.services.ledger.save(delivery)

    def _advance(self, delivery: Delivery, held: list[Arrival]) -> bool:
        """False if the delivery is open no more."""
        loading = [arrival for arrival in held if delivery.release and arrival.release == delivery.release]
        if loading and not any(arrival.spoils_delivery for arrival in loading):
            nudge_loaders(self.services, loading)
            return True
        closed = delivery.closed_members(self.services.ledger)
        drained = bool(delivery.release) and not loading
        delivery.release = ""
        idle = not held and (delivery.round > 1 or not (delivery.marker or closed))
        if drained or idle:
            return self._conclude(delivery, closed, more=bool(held))
        return self._collect(delivery, held, closed)

    def _collect(self, delivery: Delivery, held: list[Arrival], closed: list[Arrival]) -> bool:
        entries = self.deliveries.entries(delivery)
        going = taken(self.wait_for, delivery, held, closed, entries)
        dropped = left_out(self.feed, delivery, going, entries)
        staying = [arrival for arrival in going if arrival.load_id not in dropped]
        mates, gone = self._mates(delivery, staying, closed)
        verdict = judge(self.feed, self.wait_for, delivery, [*mates, *staying], entries)
        strays = [arrival for arrival in held if not going or not (delivery.marker or delivery.scoped)]
        if held and not going and not verdict.missing:
            verdict.missing = [f"a manifest that lists {arrival.key}" for arrival in held]
        if gone and not delivery.forced and (end := cutoff(self.wait_for, delivery)) and _any_after(staying, end):
            verdict.missing.append(f"a new trigger, since {gone[0].key} has been deleted")
        delivery.files, delivery.missing = len(held), summarise(verdict.missing)
        delivery.day = max((member.day for member in (*mates, *staying) if member.day), default=delivery.day)
        if verdict.missing:
            self._watch_deadline(delivery, held, strays if self.wait_for.manifest else [])
            return True
        if staying and delivery.round == 1 and (day := day_of(self.services, delivery, self.services.now())):
            delivery.missed |= day.missed and not day.arrived_at
            note_arrived(self.services, day)
        if self._too_soon(delivery, verdict) or any(arrival.unread for arrival in going):
            return True
        if not going:
            return self._conclude(delivery, closed, more=False)
        replaces = self.feed.mode == "replace"
        if replaces and delivery.scoped and self.wait_for.trigger:
            dropped |= {arrival.load_id: WITHDRAWN for arrival in deleted(self.services, staying)}
        for arrival in going:
            arrival.outcome = arrival.outcome or dropped.get(arrival.load_id)
        if not replaces or gather_mates(self.services, delivery, going, mates):
            release(self.services, delivery, going)
            self.left_over |= len(going) < len(held)
        return True

    def _mates(
        self, delivery: Delivery, held: list[Arrival], closed: list[Arrival]
    ) -> tuple[list[Arrival], list[Arrival]]:
        """The members that have loaded and still count, and those that count no more because they were deleted."""
        if self.feed.mode != "replace" or not held:
            return closed, []
        if not (closed or delivery.scoped) and self.wait_for.trigger and delivery.marker:
            closed = corrected_day([arrival for arrival in held if not arrival.again], self._last_members())
        mates = standing(self.services, closed, self.deliveries.entries(delivery))
        sent, tables = {arrival.key for arrival in held}, {arrival.table for arrival in held}
        gone = deleted(self.services, [mate for mate in mates if mate.key not in sent and mate.table in tables])
        return [mate for mate in mates if mate not in gone], gone

    def _too_soon(self, delivery: Delivery, verdict: Verdict) -> bool:
        unlisted = bool(self.wait_for.trigger) and not delivery.listed
        if verdict.not_before and (verdict.not_before > self.services.now() or unlisted):
            self.wakes.append(verdict.not_before)
            return True
        return False

    def _watch_deadline(self, delivery: Delivery, held: list[Arrival], strays: list[Arrival]) -> None:
        """Files that no manifest lists have nothing to do with each other, so each is told of in its turn."""
        untold = [a.arrived_at for a in strays if not delivery.told_at or a.arrived_at > delivery.told_at]
        if delivery.missed and not untold:
            return
        delivery.due_at = due_at(self.feed, self.wait_for, delivery.day, min(untold, default=delivery.opened_at))
        if delivery.due_at > self.services.now():
            self.wakes.append(delivery.due_at)
        elif self._only_repeats(delivery, held):
            # Left open, it would pair with half of the next delivery, and keep the feed out of step for good.
            delivery.forced = delivery.discarded = self.left_over = True
        else:
            report_overdue(self.services, delivery, delivery.due_at)

    def _only_repeats(self, delivery: Delivery, held: list[Arrival]) -> bool:
        last = self.deliveries.last
        if (
            last is None
            or delivery.scoped
            or self.deliveries.entries(delivery) not in ({}, self.deliveries.entries(last))
        ):
            return False
        return is_repeat(held, self._last_members())

    def _last_members(self) -> list[Arrival]:
        return self.deliveries.last.closed_members(self.services.ledger) if self.deliveries.last else []

    def _conclude(self, delivery: Delivery, closed: list[Arrival], *, more: bool) -> bool:
        whole = (delivery.marker or closed) and not (delivery.scoped or delivery.discarded)
        if whole and delivery.round == 1:
            self.lease.last_delivery = delivery.id
            self.services.ledger.save(self.lease)
        conclude(self.services, delivery, closed)
        self.left_over |= more
        return False


def _any_after(arrivals: list[Arrival], moment: datetime) -> bool:
    return any(arrival.sent_at > moment for arrival in arrivals)
