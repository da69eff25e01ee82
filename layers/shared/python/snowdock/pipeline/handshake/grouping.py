"""Which delivery each held file or marker belongs to. A delivery is opened, or opened again, when one needs it."""

from __future__ import annotations

import re
from datetime import date, datetime

from snowdock.config.feeds import Feed
from snowdock.ledger.deliveries import Delivery, Marker, closed_delivery, open_deliveries
from snowdock.ledger.files import Arrival
from snowdock.ledger.ledger import Change
from snowdock.ledger.manifests import ManifestEntry, manifest_entries
from snowdock.loading.model import TableName
from snowdock.runtime.services import Services


def scope_of(feed: Feed, key: str, day: date | None, table: TableName | None = None) -> str:
    """The folder or date that ties a file to its marker. It is "" where only time, or a manifest's list, does that."""
    if feed.wait_for is None:  # each table's files of a date are on their own
        return f"{table}/{day}" if day else str(table)
    if feed.marker is None:
        return day.isoformat() if day else ""
    folder, _, name = feed.marker.text.rpartition("/")
    if feed.wait_for.manifest and re.search(r"[*?]|\{table", name):
        return ""  # one folder can hold several such manifests
    if re.search(r"[*?{]", folder) and feed.path.startswith(f"{folder}/"):
        depth = -1 if "**" in folder else folder.count("/") + 1
        return "/".join(key.split("/")[:depth]) + "/"
    return day.isoformat() if day and feed.marker.dated and feed.pattern.dated else ""


def has_folder_for_each_table(feed: Feed) -> bool:
    """As with the trigger `in/{table}/_SUCCESS`. Every export of a table goes to that folder, and is a round of it."""
    folder, _, name = (feed.wait_for.trigger or "" if feed.wait_for else "").rpartition("/")
    is_scope = "{table}" in folder and feed.path.startswith(f"{folder}/")
    return is_scope and not re.search(r"[*?{]", folder.replace("{table}", "")) and "{date" not in name


def is_new_export(feed: Feed, delivery: Delivery) -> bool:
    """Whether this round is an export of its own, and not a late change to an earlier one."""
    return delivery.round == 1 or has_folder_for_each_table(feed)


def trigger_describes_folder(feed: Feed, delivery: Delivery) -> bool:
    """Whether its trigger speaks for all that the files' folder holds, as opposed to a shared trigger."""
    if not (feed.wait_for and feed.wait_for.trigger):
        return False
    folder, _, name = feed.wait_for.trigger.rpartition("/")
    in_folder = feed.path.startswith(f"{folder}/") if folder else "/" not in feed.path
    return delivery.scoped or (in_folder and not re.search(r"[*?]", name))


def cutoff(feed: Feed, delivery: Delivery) -> datetime | None:
    """Files that were uploaded by this time go with the delivery's trigger."""
    if feed.wait_for and feed.wait_for.trigger and delivery.marker:
        return delivery.marker.at + feed.wait_for.grace
    return None


class OpenDeliveries:
    """A feed's open deliveries, for as long as one invocation holds the feed's lease."""

    def __init__(self, services: Services, feed_name: str, last_delivery: str) -> None:
        self._services, self.feed_name, self.feed = services, feed_name, services.config.feeds[feed_name]
        self.by_id = {delivery.id: delivery for delivery in open_deliveries(services.ledger, feed_name)}
        self.last_closed = closed_delivery(services.ledger, feed_name, last_delivery) if last_delivery else None
        self._entries: dict[str, dict[str, ManifestEntry]] = {}

    def entries(self, delivery: Delivery) -> dict[str, ManifestEntry]:
        """What its manifest lists, by key. Empty if it has no manifest."""
        if delivery.marker is None or not (self.feed.wait_for and self.feed.wait_for.manifest):
            return {}
        if delivery.marker.id not in self._entries:
            self._entries[delivery.marker.id] = manifest_entries(self._services.ledger, delivery.marker.id)
        return self._entries[delivery.marker.id]

    def attach(self, marker: Marker) -> Delivery:
        """Gives the marker's delivery. While that is released, the marker stays pending, for the next round."""
        scope = scope_of(self.feed, marker.key, marker.day)
        delivery = self._named(scope, marker.day) if scope else self._delivery_by_time(marker)
        if delivery.is_released:
            return delivery
        if delivery.marker:
            delivery.opened_at, delivery.missed = self._services.now(), False
        if delivery.marker_is_new and (earlier := cutoff(self.feed, delivery)):
            delivery.earlier_cutoffs += (earlier,)
        if not (delivery.marker and delivery.marker.at > marker.at):
            delivery.marker = marker
        delivery.marker_is_new, delivery.listed_for = True, ""
        self._services.ledger.apply([Change(save=[delivery], delete=[marker])])
        return delivery

    def group(self, held: list[Arrival]) -> dict[str, list[Arrival]]:
        """The held files, by the id of their delivery."""
        members: dict[str, list[Arrival]] = {}
        for arrival in held:
            members.setdefault(self._delivery_of(arrival).id, []).append(arrival)
        return members

    def _named(self, delivery_id: str, day: date | None, *, scoped: bool = True) -> Delivery:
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

    def _without_marker(self, since: datetime) -> Delivery:
        """The delivery that collects undated files until a marker comes for them."""
        for delivery in self.by_id.values():
            if not (delivery.marker or delivery.is_released or delivery.scoped) and delivery.round == 1:
                return delivery
        return self._new(since)

    def _new(self, since: datetime) -> Delivery:
        """A delivery that is named after a time, with a number added if that second is taken."""
        delivery_id = time = f"{since:%Y-%m-%dT%H:%M:%SZ}"
        number = 1
        while delivery_id in self.by_id or closed_delivery(self._services.ledger, self.feed_name, delivery_id):
            number += 1
            delivery_id = f"{time}+{number}"
        return self._named(delivery_id, None, scoped=False)

    def _delivery_by_time(self, marker: Marker) -> Delivery:
        """For a marker that has no date or folder to show which delivery is meant."""
        marked = [(d, d.marker) for d in self.by_id.values() if d.marker and d.round == 1 and not d.scoped]
        if self.feed.wait_for and self.feed.wait_for.manifest:
            corrected = (d for d, earlier in marked if earlier.key == marker.key and d.missing and not d.is_released)
            return next(corrected, None) or self._new(marker.at)
        # Under `replace`, what a trigger means depends on the export before it, so they are dealt with in turn.
        return marked[0][0] if marked and self.feed.mode == "replace" else self._without_marker(marker.at)

    def _delivery_of(self, arrival: Arrival) -> Delivery:
        if delivery_id := arrival.delivery or scope_of(self.feed, arrival.key, arrival.day, arrival.table):
            return self._named(delivery_id, arrival.day)
        # It belongs to the first trigger that came after its upload, even if that delivery has closed since.
        known = [delivery for delivery in (*self.by_id.values(), self.last_closed) if delivery]
        if later := [(end, d.id) for d in known if (end := cutoff(self.feed, d)) and arrival.sent_at <= end]:
            return self._named(min(later)[1], arrival.day)
        for delivery in self.by_id.values():
            # Under `replace`, what a file means depends on what becomes of an export that is stuck before it.
            was_covered = delivery.override_at and arrival.sent_at <= delivery.override_at
            is_stuck = (
                (delivery.question or delivery.missing or was_covered)
                and delivery.round == 1
                and not delivery.is_released
            )
            if is_stuck and self.feed.mode == "replace" and cutoff(self.feed, delivery) and not delivery.scoped:
                return delivery
            if not delivery.is_released and arrival.key in self.entries(delivery):
                if self._was_reported_as_unlisted(arrival):
                    delivery.missed = True  # so that Slack also hears when it has loaded
                return delivery
        return self._without_marker(arrival.arrived_at)

    def _was_reported_as_unlisted(self, arrival: Arrival) -> bool:
        return any(not d.marker and d.reported_at and d.reported_at >= arrival.arrived_at for d in self.by_id.values())
