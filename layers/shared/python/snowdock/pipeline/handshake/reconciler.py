"""Moves each of a feed's open deliveries as far as it can go: from collecting to released, and from there to closed."""

from __future__ import annotations

from datetime import timedelta

from snowdock.ledger.deliveries import (
    Delivery,
    DeliveryState,
    Override,
    ReleaseRequest,
    pending_markers,
    release_requests,
)
from snowdock.ledger.files import Arrival, open_arrivals
from snowdock.ledger.leases import FeedLease, table_lease
from snowdock.ledger.ledger import Change
from snowdock.pipeline.handshake.collecting import Collector, Next
from snowdock.pipeline.handshake.grouping import OpenDeliveries
from snowdock.pipeline.handshake.release import close_delivery
from snowdock.pipeline.messages import enqueue_loads, needs_handshake
from snowdock.pipeline.rereading import follow_configuration
from snowdock.runtime.services import Services

RETRY_TAKING_BACK = timedelta(seconds=30)


class Reconciler:
    """Works from the ledger alone, so it does not matter which message woke it."""

    def __init__(self, services: Services, name: str, lease: FeedLease) -> None:
        self.services, self.name, self.lease = services, name, lease
        self.deliveries = OpenDeliveries(services, name, lease.last_delivery)
        self.look_again = False

    def run(self) -> None:
        ledger, deliveries = self.services.ledger, self.deliveries
        # The requests are read before the files, so that a request covers every file that was recorded before it.
        requests, markers = release_requests(ledger, self.name), pending_markers(ledger, self.name)
        arrivals = [arrival for arrival in open_arrivals(ledger, self.name) if needs_handshake(self.services, arrival)]
        # A file that loaded before its feed came to hold files only needs closing, which the loader does.
        held = follow_configuration(self.services, [a for a in arrivals if a.delivery or a.is_bad or not a.is_audited])
        tokens = {arrival.release_token for arrival in held}
        for delivery in list(deliveries.by_id.values()):
            if delivery.is_released and delivery.release_token not in tokens:
                self._close(delivery)
        waiting_markers = {delivery.id for marker in markers if (delivery := deliveries.attach(marker)).is_released}
        before = {delivery_id: delivery.model_copy() for delivery_id, delivery in deliveries.by_id.items()}
        members = deliveries.group(held)
        self._apply(requests)
        for delivery_id, delivery in list(deliveries.by_id.items()):
            delivery.wake_at, delivery.countdown, delivery.counted, delivery.quiet = None, 0, (), None
            if delivery.is_released:
                self._follow_load(delivery, members[delivery_id], has_new_marker=delivery_id in waiting_markers)
            else:
                self._collect(delivery, members)
            # Each look reads every held file. So that all looks together read each only a few times, the next one can
            # wait until there are a quarter more, unless fewer would complete the delivery.
            delivery.countdown = min(delivery.countdown or len(held), 1 + len(held) // 4)
            if delivery_id in deliveries.by_id and delivery != before.get(delivery_id):
                ledger.save(delivery)

    def _apply(self, requests: list[ReleaseRequest]) -> None:
        for request in requests:
            delivery = self.deliveries.by_id.get(request.delivery)
            if delivery is None or delivery.is_released:
                self.services.ledger.delete(request)
                continue
            if request.answer:
                delivery.answers = delivery.answers | {request.question: request.answer}
            if request.keeps_waiting:  # if it still lacks something, that is reported anew
                delivery.question, delivery.missed = None, False
            else:
                delivery.override = Override.DISCARD if request.discard else Override.RELEASE
                delivery.override_at = self.services.now()
            self.services.ledger.apply([Change(save=[delivery], delete=[request])])

    def _collect(self, delivery: Delivery, members: dict[str, list[Arrival]]) -> None:
        held, others = members.get(delivery.id, []), [d for d in self.deliveries.by_id.values() if not d.scoped]
        if not (held or delivery.marker_is_new or (delivery.releases and delivery.round == 1)):
            self._close(delivery)
            return
        later: list[Arrival] = []
        if not delivery.scoped:
            later = [a for other in others if not other.marker for a in members.get(other.id, [])]
            loading = (a for other in others if other.is_released for a in members[other.id] if not a.blocked_by)
            if self.deliveries.feed.mode == "replace" and any(loading):
                return  # what its files mean depends on what the earlier delivery leaves in the table
        step = Collector(self.services, self.lease, self.deliveries, delivery, held, later).advance()
        if step is Next.CLOSE:
            self._close(delivery)
        if step is Next.LOOK_AGAIN or (step is Next.CLOSE and held):
            self.look_again = True

    def _follow_load(self, delivery: Delivery, held: list[Arrival], *, has_new_marker: bool) -> None:
        """Takes a released delivery back if it cannot load as it is, and otherwise makes sure that it is loading."""
        loading = [arrival for arrival in held if arrival.release_token == delivery.release_token]
        is_blocked = all(arrival.blocked_by for arrival in loading)
        leases = []
        came_since = (
            a
            for a in held
            if a.release_token != delivery.release_token
            and loading[0].released_at
            and a.arrived_at >= loading[0].released_at
        )
        if is_blocked and (has_new_marker or any(came_since)):
            # The sender has sent more, which may be the cure. But the loader may be about to find the files unblocked.
            # Saving the tables' leases as well makes sure that it either has finished or has yet to begin.
            leases = [table_lease(self.services.ledger, table) for table in {arrival.table for arrival in loading}]
            if any(lease.finished_generation < lease.generation for lease in leases):
                delivery.wake_at = self.services.now() + RETRY_TAKING_BACK
                return
        elif not any(arrival.breaks_delivery for arrival in loading):
            delivery.countdown = 1 if is_blocked else 0
            enqueue_loads(self.services, loading)
            return
        delivery.move_to(DeliveryState.COLLECTING)
        delivery.override = delivery.override_at = None  # the person did not know of this
        self.services.ledger.save(delivery, *leases)
        self.look_again = True

    def _close(self, delivery: Delivery) -> None:
        del self.deliveries.by_id[delivery.id]
        closed = close_delivery(self.services, self.lease, delivery)
        if closed.id == self.lease.last_delivery:
            self.deliveries.last_closed = closed
