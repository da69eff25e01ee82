"""One turn of a feed's handshake: read the ledger, move each delivery on, and say when to look again."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from snowdock.config.waiting import WaitFor
from snowdock.digest import digest
from snowdock.intake.arrivals import Arrival, open_arrivals
from snowdock.intake.deliveries.calendar import Deadlines, note_arrived, report_empty_days
from snowdock.intake.deliveries.completeness import cutoff, judge, overtaken, taken
from snowdock.intake.deliveries.grouping import Deliveries
from snowdock.intake.deliveries.listing import register_unseen
from snowdock.intake.deliveries.overdue import day_of, due_at, report_overdue, summarise
from snowdock.intake.deliveries.records import Delivery, release_requests
from snowdock.intake.deliveries.release import OVERTAKEN, conclude, nudge_loaders, release
from snowdock.intake.nudges import FeedLease, nudge_handshake, nudge_launcher
from snowdock.ledger.leases import holding
from snowdock.ports import Message
from snowdock.services import HANDSHAKE, Services

TICK_SECONDS = 60


def tick(services: Services, _event: Mapping[str, Any] | None = None) -> None:
    """Each minute, sets a timer for every feed with something due before the next. It reads only the ledger."""
    blanks = {
        name: FeedLease.blank(name) for name, feed in services.config.feeds.items() if feed.wait_for or feed.expect
    }
    leases = services.ledger.get_many(FeedLease, (blank.address() for blank in blanks.values()))
    for name, blank in blanks.items():
        _set_timer(services, name, leases.get(blank.address(), blank).wake_at)


def shake_hands(services: Services, message: Mapping[str, Any]) -> None:
    name = message["feed"]
    feed, lease = services.config.feeds.get(name), services.ledger.current(FeedLease.blank(name))
    if feed is None or lease.finished_turn > message.get("after_turn", lease.finished_turn):
        return  # a turn that began after this nudge has seen what it is about
    with holding(services, lease):
        wakes = Turn(services, name, feed.wait_for, lease).run() if feed.wait_for else []
        if deadlines := Deadlines.of(feed):
            if lease.calendar != digest(deadlines) or lease.calendar_since is None:
                lease.calendar, lease.calendar_since = digest(deadlines), services.now()
            report_empty_days(services, name, deadlines, lease.calendar_since)
            wakes.append(deadlines.next_after(services.now()))
        wake_at = min(wakes, default=None)
        if wake_at != lease.wake_at or "after_turn" not in message or services.tries > 1:
            _set_timer(services, name, wake_at)
        lease.wake_at = wake_at
        if services.tries > 1:  # an earlier try may have died between a handover and its nudge
            nudge_launcher(services, services.config.jobs_after(name))


def _set_timer(services: Services, feed: str, wake_at: datetime | None) -> None:
    if wake_at and (delay := (wake_at - services.now()).total_seconds()) <= TICK_SECONDS:
        services.queues.send(HANDSHAKE, [Message({"feed": feed}, delay=delay)])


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
            self._list_once(delivery)
        requests = release_requests(self.services.ledger, self.name)  # before the files, so that none is left out
        held = [arrival for arrival in open_arrivals(self.services.ledger, self.name) if not arrival.direct]
        members = self.deliveries.group(held)
        self.deliveries.force(requests)
        for delivery in list(self.deliveries.open.values()):
            before = delivery.model_copy()
            if self._advance(delivery, members.get(delivery.id, [])) and delivery != before:
                self.services.ledger.save(delivery)
        if self.left_over:
            nudge_handshake(self.services, self.name)
        return self.wakes

    def _list_once(self, delivery: Delivery) -> None:
        """The events of a trigger's files may be later than its own, so S3 is asked what was there."""
        end = cutoff(self.wait_for, delivery)
        if end and end <= self.services.now() and not delivery.listed:
            register_unseen(self.services, delivery, end)
            delivery.listed = True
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
            self._conclude(delivery, closed, more=bool(held))
            return False
        return self._collect(delivery, held, closed)

    def _collect(self, delivery: Delivery, held: list[Arrival], closed: list[Arrival]) -> bool:
        now, entries = self.services.now(), self.deliveries.entries(delivery)
        going = taken(self.wait_for, delivery, held, closed, entries)
        dropped = overtaken(delivery, going, entries)
        members = [*closed, *(arrival for arrival in going if arrival.load_id not in dropped)]
        verdict = judge(self.feed, self.wait_for, delivery, members, entries)
        if held and not going and not verdict.missing:
            verdict.missing = [f"a manifest that lists {arrival.key}" for arrival in held]
        delivery.files, delivery.missing = len(held), summarise(verdict.missing)
        delivery.day = max((member.day for member in members if member.day), default=delivery.day)
        if verdict.missing:
            self._watch_deadline(delivery)
            return True
        if members and delivery.round == 1 and (day := day_of(self.services, delivery, now)):
            delivery.missed |= day.missed and not day.arrived_at
            note_arrived(self.services, day)
        if verdict.not_before and (verdict.not_before > now or not (delivery.listed or self.wait_for.files)):
            self.wakes.append(verdict.not_before)
        elif not going:
            self._conclude(delivery, closed, more=False)
            return False
        elif not any(arrival.unread for arrival in going):
            for arrival in going:
                arrival.outcome = arrival.outcome or (OVERTAKEN if arrival.load_id in dropped else None)
            release(self.services, delivery, going, closed)
            self.left_over |= bool(delivery.release) and len(going) < len(held)
        return True

    def _watch_deadline(self, delivery: Delivery) -> None:
        delivery.due_at = due_at(self.feed, self.wait_for, delivery)
        if delivery.due_at > self.services.now():
            self.wakes.append(delivery.due_at)
        elif not delivery.missed:
            report_overdue(self.services, delivery, delivery.due_at)

    def _conclude(self, delivery: Delivery, closed: list[Arrival], *, more: bool) -> None:
        if not delivery.scoped and delivery.marker and delivery.round == 1:
            self.lease.last_delivery = delivery.id
            self.services.ledger.save(self.lease)
        conclude(self.services, delivery, closed, late=delivery.missed)
        self.left_over |= more
