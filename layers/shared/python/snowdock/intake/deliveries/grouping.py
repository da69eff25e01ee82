"""Which delivery each marker and each held file belongs to."""

from __future__ import annotations

import re
from datetime import date, datetime

from snowdock.config.feeds import Feed
from snowdock.config.waiting import WaitFor
from snowdock.intake.arrivals import Arrival
from snowdock.intake.deliveries.completeness import cutoff
from snowdock.intake.deliveries.manifest import Entry, manifest_entries
from snowdock.intake.deliveries.records import (
    Delivery,
    Marker,
    ReleaseRequest,
    closed_address,
    open_deliveries,
    pending_markers,
)
from snowdock.ledger.records import Change
from snowdock.services import Services


def scope_of(feed: Feed, key: str, day: date | None) -> str:
    """The folder or date that ties a file to its marker, or "" where only time or a manifest does."""
    if feed.marker is None:
        return day.isoformat() if day else ""
    folder, _, name = feed.marker.text.rpartition("/")
    if feed.wait_for and feed.wait_for.manifest and re.search(r"[*?]|\{table", name):
        return ""  # there can be several to a folder
    if re.search(r"[*?{]", folder) and feed.path.startswith(f"{folder}/"):
        return "/".join(key.split("/")[: -1 if "**" in folder else folder.count("/") + 1]) + "/"
    return day.isoformat() if day and feed.marker.dated and feed.pattern.dated else ""


class Deliveries:
    """A feed's open deliveries, during one turn of its handshake."""

    def __init__(self, services: Services, name: str, wait_for: WaitFor, last_delivery: str) -> None:
        self._services, self._name, self._wait_for = services, name, wait_for
        self._feed = services.config.feeds[name]
        self.open = {delivery.id: delivery for delivery in open_deliveries(services.ledger, name)}
        self.last = services.ledger.get(Delivery, closed_address(name, last_delivery)) if last_delivery else None
        self._entries: dict[str, dict[str, Entry]] = {}

    def entries(self, delivery: Delivery) -> dict[str, Entry]:
        if delivery.marker is None or not self._wait_for.manifest:
            return {}
        if delivery.marker.id not in self._entries:
            self._entries[delivery.marker.id] = manifest_entries(self._services, delivery.marker.id)
        return self._entries[delivery.marker.id]

    def adopt_markers(self) -> None:
        for marker in pending_markers(self._services.ledger, self._name):
            scope = scope_of(self._feed, marker.key, marker.day)
            delivery = self._named(scope, marker.day) if scope else self._awaiting(marker)
            if not scope and self._wait_for.trigger:
                delivery.earlier_cutoff = cutoff(self._wait_for, delivery)
            if delivery.marker:
                delivery.opened_at, delivery.missed = self._services.now(), False
            delivery.marker, delivery.listed = marker, False
            self._services.ledger.apply([Change(save=[delivery], delete=[marker])])

    def force(self, requests: list[ReleaseRequest]) -> None:
        for request in requests:
            wanted = [self.open[request.delivery]] if request.delivery in self.open else []
            for delivery in wanted:
                delivery.forced, delivery.discarded = True, request.discard
            self._services.ledger.apply([Change(save=wanted, delete=[request])])

    def group(self, held: list[Arrival]) -> dict[str, list[Arrival]]:
        """Opens, or opens again, whichever delivery a file needs."""
        members: dict[str, list[Arrival]] = {}
        for arrival in held:
            members.setdefault(self._delivery_of(arrival).id, []).append(arrival)
        return members

    def _delivery_of(self, arrival: Arrival) -> Delivery:
        if arrival.delivery:
            return self._named(arrival.delivery, arrival.day)
        if scope := scope_of(self._feed, arrival.key, arrival.day):
            return self._named(scope, arrival.day)
        if self._wait_for.trigger:
            known = [*self.open.values(), *([self.last] if self.last else [])]
            covering = [(end, d.id) for d in known if (end := cutoff(self._wait_for, d)) and arrival.sent_at <= end]
            if covering:
                return self._named(min(covering)[1], arrival.day)
        for delivery in self.open.values():
            if not delivery.release and arrival.key in self.entries(delivery):
                delivery.missed |= any(
                    not d.marker and d.told_at and d.told_at >= arrival.arrived_at for d in self.open.values()
                )
                return delivery
        return self._collecting(arrival.arrived_at)

    def _awaiting(self, marker: Marker) -> Delivery:
        for delivery in self.open.values():
            # A corrected manifest, or a trigger that follows the correction of a refused file.
            same = delivery.marker and (self._wait_for.trigger or delivery.marker.key == marker.key)
            if same and delivery.missing and not delivery.release and delivery.round == 1:
                return delivery
        # A manifest takes only what it lists, and leaves other files where they are.
        return self._new(marker.at) if self._wait_for.manifest else self._collecting(marker.at)

    def _collecting(self, since: datetime) -> Delivery:
        for delivery in self.open.values():
            if not (delivery.marker or delivery.release or delivery.scoped) and delivery.round == 1:
                return delivery
        return self._new(since)

    def _new(self, since: datetime) -> Delivery:
        name = base = f"{since:%Y-%m-%dT%H:%M:%SZ}"
        for number in range(2, 10_000):
            if name not in self.open and not self._services.ledger.get(Delivery, closed_address(self._name, name)):
                break
            name = f"{base}+{number}"
        return self._named(name, None, scoped=False)

    def _named(self, name: str, day: date | None, *, scoped: bool = True) -> Delivery:
        if name not in self.open:
            ledger, now = self._services.ledger, self._services.now()
            closed = ledger.get(Delivery, closed_address(self._name, name))
            if closed:
                delivery = closed.model_copy(update={"closed_at": None, "revision": "", "opened_at": now})
            else:
                delivery = Delivery(feed=self._name, id=name, scoped=scoped, day=day, opened_at=now)
            ledger.apply([Change(save=[delivery], delete=[closed] if closed else [])])
            self.open[name] = delivery
        return self.open[name]
