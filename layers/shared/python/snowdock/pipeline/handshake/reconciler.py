"""Moves each of a feed's open deliveries as far as it can go: from collecting to released, and from there to closed."""

from __future__ import annotations

from datetime import datetime

from snowdock.config.waiting import WaitFor
from snowdock.ledger.deliveries import Delivery, DeliveryState, Override, ReleaseRequest, release_requests
from snowdock.ledger.files import Arrival, open_arrivals
from snowdock.ledger.leases import FeedLease
from snowdock.ledger.ledger import Change
from snowdock.pipeline.deadlines import record_day_arrived
from snowdock.pipeline.handshake.completeness import Completeness, check_completeness, cutoff, files_to_take
from snowdock.pipeline.handshake.grouping import OpenDeliveries
from snowdock.pipeline.handshake.markers import attach_markers, list_triggered_deliveries
from snowdock.pipeline.handshake.overdue import due_at, due_day_of, report_overdue, shortened
from snowdock.pipeline.handshake.release import close_delivery, release_delivery
from snowdock.pipeline.handshake.replace_mode import (
    corrected_export,
    deleted_from_bucket,
    reload_siblings,
    still_in_delivery,
)
from snowdock.pipeline.handshake.rerouting import reroute
from snowdock.pipeline.handshake.superseded import DELETED, is_repeat, to_leave_out
from snowdock.pipeline.messages import enqueue_handshake, enqueue_loads
from snowdock.runtime.services import Services


class Reconciler:
    """Works from the ledger alone, so it does not matter which message woke it."""

    def __init__(self, services: Services, name: str, wait_for: WaitFor, lease: FeedLease) -> None:
        self.services, self.name, self.wait_for, self.lease = services, name, wait_for, lease
        self.feed = services.config.feeds[name]
        self.deliveries = OpenDeliveries(services, name, wait_for, lease.last_delivery)
        self.wake_times: list[datetime] = []
        self.run_again = False

    def run(self) -> list[datetime]:
        """Gives the times at which something will be due."""
        attach_markers(self.services, self.deliveries)
        list_triggered_deliveries(self.services, self.deliveries)
        # The requests are read before the files, so that a request covers every file that was recorded before it.
        requests = release_requests(self.services.ledger, self.name)
        arrivals = open_arrivals(self.services.ledger, self.name)
        held = [reroute(self.services, arrival) for arrival in arrivals if not arrival.skips_handshake]
        before = {delivery_id: delivery.model_copy() for delivery_id, delivery in self.deliveries.by_id.items()}
        members = self.deliveries.group(held)
        self._apply(requests)
        for delivery_id, delivery in list(self.deliveries.by_id.items()):
            still_open = self._advance(delivery, members.get(delivery_id, []))
            if still_open and delivery != before.get(delivery_id):
                self.services.ledger.save(delivery)
        if self.run_again:
            enqueue_handshake(self.services, self.name)
        return self.wake_times

    def _apply(self, requests: list[ReleaseRequest]) -> None:
        for request in requests:
            if delivery := self.deliveries.by_id.get(request.delivery):
                delivery.override = Override.DISCARD if request.discard else Override.RELEASE
                self.services.ledger.apply([Change(save=[delivery], delete=[request])])
            else:
                self.services.ledger.delete(request)

    def _advance(self, delivery: Delivery, held: list[Arrival]) -> bool:
        """Gives whether the delivery is still open."""
        loading = [a for a in held if delivery.is_released and a.release_token == delivery.release_token]
        if loading and not any(arrival.breaks_delivery for arrival in loading):
            enqueue_loads(self.services, loading)
            return True
        closed = delivery.closed_members(self.services.ledger)
        all_loaded = delivery.is_released and not loading
        nothing_to_wait_for = not held and (delivery.round > 1 or not (delivery.marker or closed))
        if all_loaded or nothing_to_wait_for:
            self._close(delivery, closed)
            if held:  # these came while it was loading, and open another round
                self.run_again = True
            return False
        if delivery.is_released:  # a file that it cannot do without was refused during the load
            delivery.move_to(DeliveryState.COLLECTING)
        return self._collect(delivery, held, closed)

    def _collect(self, delivery: Delivery, held: list[Arrival], closed: list[Arrival]) -> bool:
        """Releases the delivery if it is complete, or else watches its deadline. Gives whether it is still open."""
        entries = self.deliveries.entries(delivery)
        taken = files_to_take(self.wait_for, delivery, held, closed, entries)
        left_out = to_leave_out(self.feed, delivery, taken, entries)
        to_load = [arrival for arrival in taken if arrival.load_id not in left_out]
        siblings, deleted_siblings = self._loaded_siblings(delivery, to_load, closed)
        completeness = check_completeness(self.feed, self.wait_for, delivery, [*siblings, *to_load], entries)
        missing = completeness.missing
        if held and not taken and not missing:
            missing += [f"a manifest that lists {arrival.key}" for arrival in held]
        if deleted_siblings and not delivery.override and self._came_after_trigger(delivery, to_load):
            # The sender seems to be writing the folder again, and has not said yet that it is done.
            missing.append(f"a new trigger, since {deleted_siblings[0].key} has been deleted")
        delivery.files, delivery.missing = len(held), shortened(missing)
        delivery.day = max((member.day for member in (*siblings, *to_load) if member.day), default=delivery.day)
        if missing:
            unlisted = self.wait_for.manifest and (not taken or not (delivery.marker or delivery.scoped))
            self._watch_deadline(delivery, held, unlisted=held if unlisted else [])
            return True

        if to_load and delivery.round == 1:
            self._meet_daily_deadline(delivery)
        if self._must_wait(delivery, completeness) or any(arrival.is_unread for arrival in taken):
            return True
        if not taken:
            self._close(delivery, closed)
            return False
        replaces = self.feed.mode == "replace"
        if replaces and delivery.scoped and self.wait_for.trigger:
            left_out |= {arrival.load_id: DELETED for arrival in deleted_from_bucket(self.services, to_load)}
        for arrival in taken:
            if arrival.load_id in left_out and not arrival.outcome:
                arrival.mark_decided(left_out[arrival.load_id])
        if replaces and reload_siblings(self.services, delivery, taken, siblings):
            return True  # they must be read first
        release_delivery(self.services, delivery, taken)
        if len(taken) < len(held):
            self.run_again = True
        return True

    def _loaded_siblings(
        self, delivery: Delivery, held: list[Arrival], closed: list[Arrival]
    ) -> tuple[list[Arrival], list[Arrival]]:
        """Gives the closed members that still count and, under `replace`, those that the sender has since deleted."""
        if self.feed.mode != "replace" or not held:
            return closed, []
        if not (closed or delivery.scoped) and self.wait_for.trigger and delivery.marker:
            closed = corrected_export([arrival for arrival in held if not arrival.is_reload], self._last_members())
        siblings = still_in_delivery(self.services, closed, self.deliveries.entries(delivery))
        held_keys, tables = {arrival.key for arrival in held}, {arrival.table for arrival in held}
        needed = [sibling for sibling in siblings if sibling.key not in held_keys and sibling.table in tables]
        deleted = deleted_from_bucket(self.services, needed)
        return [sibling for sibling in siblings if sibling not in deleted], deleted

    def _came_after_trigger(self, delivery: Delivery, arrivals: list[Arrival]) -> bool:
        end = cutoff(self.wait_for, delivery)
        return end is not None and any(arrival.sent_at > end for arrival in arrivals)

    def _meet_daily_deadline(self, delivery: Delivery) -> None:
        if day := due_day_of(self.services, delivery, self.services.now()):
            if day.missed and not day.arrived_at:
                delivery.missed = True
            record_day_arrived(self.services, day)

    def _must_wait(self, delivery: Delivery, completeness: Completeness) -> bool:
        """Whether a `grace` or `quiet` period is still running, or the listing after `grace` is still to come."""
        not_listed = bool(self.wait_for.trigger) and not delivery.listed
        if completeness.not_before and (completeness.not_before > self.services.now() or not_listed):
            self.wake_times.append(completeness.not_before)
            return True
        return False

    def _watch_deadline(self, delivery: Delivery, held: list[Arrival], *, unlisted: list[Arrival]) -> None:
        """A delivery is reported once. But files that no manifest lists are unrelated, so each has its own deadline."""
        unreported = [a.arrived_at for a in unlisted if not delivery.reported_at or a.arrived_at > delivery.reported_at]
        if delivery.missed and not unreported:
            return
        delivery.due_at = due_at(self.feed, self.wait_for, delivery.day, min(unreported, default=delivery.opened_at))
        if delivery.due_at > self.services.now():
            self.wake_times.append(delivery.due_at)
        elif self._only_repeats(delivery, held):
            # If it stayed open, half of the next delivery would complete it, and so on for every delivery after that.
            delivery.override, self.run_again = Override.DISCARD, True
        else:
            report_overdue(self.services, delivery, delivery.due_at)

    def _only_repeats(self, delivery: Delivery, held: list[Arrival]) -> bool:
        """Whether the delivery is nothing but part of the last one, sent a second time."""
        last = self.deliveries.last_closed
        if last is None or delivery.scoped:
            return False
        if self.deliveries.entries(delivery) not in ({}, self.deliveries.entries(last)):
            return False
        return is_repeat(held, self._last_members())

    def _last_members(self) -> list[Arrival]:
        last = self.deliveries.last_closed
        return last.closed_members(self.services.ledger) if last else []

    def _close(self, delivery: Delivery, closed: list[Arrival]) -> None:
        was_delivered = (delivery.marker or closed) and delivery.override is not Override.DISCARD
        if was_delivered and not delivery.scoped and delivery.round == 1:
            self.lease.last_delivery = delivery.id
            self.services.ledger.save(self.lease)
        close_delivery(self.services, delivery, closed)
