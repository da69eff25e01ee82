"""Which delivery each held file belongs to. A delivery is opened, or opened again, when a file or marker needs it."""

from __future__ import annotations

import re
from datetime import date, datetime

from snowdock.config.feeds import Feed
from snowdock.config.waiting import WaitFor
from snowdock.ledger.deliveries import Delivery, closed_delivery, open_deliveries
from snowdock.ledger.files import Arrival
from snowdock.ledger.ledger import Change
from snowdock.ledger.manifests import ManifestEntry, manifest_entries
from snowdock.pipeline.handshake.completeness import cutoff
from snowdock.runtime.services import Services


def scope_of(feed: Feed, key: str, day: date | None) -> str:
    """The folder or date that ties a file to its marker. It is "" where only time, or a manifest's list, does that."""
    if feed.marker is None:
        return day.isoformat() if day else ""
    folder, _, name = feed.marker.text.rpartition("/")
    if feed.wait_for and feed.wait_for.manifest and re.search(r"[*?]|\{table", name):
        return ""  # one folder can hold several such manifests
    if re.search(r"[*?{]", folder) and feed.path.startswith(f"{folder}/"):
        depth = -1 if "**" in folder else folder.count("/") + 1
        return "/".join(key.split("/")[:depth]) + "/"
    return day.isoformat() if day and feed.marker.dated and feed.pattern.dated else ""


class OpenDeliveries:
    """A feed's open deliveries, for as long as one invocation holds the feed's lease."""

    def __init__(self, services: Services, feed_name: str, wait_for: WaitFor, last_delivery: str) -> None:
        self._services, self.feed_name, self.wait_for = services, feed_name, wait_for
        self.feed = services.config.feeds[feed_name]
        self.by_id = {delivery.id: delivery for delivery in open_deliveries(services.ledger, feed_name)}
        self.last_closed = closed_delivery(services.ledger, feed_name, last_delivery) if last_delivery else None
        self._entries: dict[str, dict[str, ManifestEntry]] = {}

    def entries(self, delivery: Delivery) -> dict[str, ManifestEntry]:
        """What its manifest lists, by key. Empty if it has no manifest."""
        if delivery.marker is None or not self.wait_for.manifest:
            return {}
        if delivery.marker.id not in self._entries:
            self._entries[delivery.marker.id] = manifest_entries(self._services.ledger, delivery.marker.id)
        return self._entries[delivery.marker.id]

    def group(self, held: list[Arrival]) -> dict[str, list[Arrival]]:
        """The held files, by the id of their delivery."""
        members: dict[str, list[Arrival]] = {}
        for arrival in held:
            members.setdefault(self._delivery_of(arrival).id, []).append(arrival)
        return members

    def named(self, delivery_id: str, day: date | None, *, scoped: bool = True) -> Delivery:
        """The open delivery with this id. If it is closed it is opened again, and if there is none it is made."""
        if delivery_id not in self.by_id:
            ledger, now = self._services.ledger, self._services.now()
            if closed := closed_delivery(ledger, self.feed_name, delivery_id):
                delivery = closed.reopened(now)
                ledger.apply([Change(save=[delivery], delete=[closed])])
            else:
                delivery = Delivery(feed=self.feed_name, id=delivery_id, scoped=scoped, day=day, opened_at=now)
                ledger.save(delivery)
            self.by_id[delivery_id] = delivery
        return self.by_id[delivery_id]

    def without_marker(self, since: datetime) -> Delivery:
        """The delivery that collects undated files until a marker comes for them."""
        for delivery in self.by_id.values():
            if not (delivery.marker or delivery.is_released or delivery.scoped) and delivery.round == 1:
                return delivery
        return self.new(since)

    def new(self, since: datetime) -> Delivery:
        """A delivery that is named after a time, with a number added if that second is taken."""
        delivery_id = time = f"{since:%Y-%m-%dT%H:%M:%SZ}"
        for number in range(2, 10_000):
            if delivery_id not in self.by_id and not closed_delivery(
                self._services.ledger, self.feed_name, delivery_id
            ):
                break
            delivery_id = f"{time}+{number}"
        return self.named(delivery_id, None, scoped=False)

    def _delivery_of(self, arrival: Arrival) -> Delivery:
        if delivery_id := arrival.delivery or scope_of(self.feed, arrival.key, arrival.day):
            return self.named(delivery_id, arrival.day)
        if self.wait_for.trigger:
            # It belongs to the first trigger that came after its upload, even if that delivery has closed since.
            known = [delivery for delivery in (*self.by_id.values(), self.last_closed) if delivery]
            later = [(end, d.id) for d in known if (end := cutoff(self.wait_for, d)) and arrival.sent_at <= end]
            if later:
                return self.named(min(later)[1], arrival.day)
        for delivery in self.by_id.values():
            if not delivery.is_released and arrival.key in self.entries(delivery):
                if self._was_reported_as_unlisted(arrival):
                    delivery.missed = True  # so that Slack also hears when it has loaded
                return delivery
        return self.without_marker(arrival.arrived_at)

    def _was_reported_as_unlisted(self, arrival: Arrival) -> bool:
        return any(not d.marker and d.reported_at and d.reported_at >= arrival.arrived_at for d in self.by_id.values())
