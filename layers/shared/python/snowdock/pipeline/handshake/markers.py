"""What the handshake does with a marker, which is a trigger or a manifest that the inspector has recorded.

1. It attaches the marker to the delivery that it announces.
2. For a trigger, once `grace` has passed, it lists the bucket, because some files' events may not have come yet.

From then on `completeness.py` judges whether the delivery has all that its marker calls for.
"""

from __future__ import annotations

from datetime import datetime

from snowdock.errors import Postponed
from snowdock.ledger.deliveries import Delivery, Marker, pending_markers
from snowdock.ledger.ledger import Change
from snowdock.pipeline.activation import active_since
from snowdock.pipeline.handshake.completeness import cutoff
from snowdock.pipeline.handshake.grouping import OpenDeliveries, scope_of
from snowdock.pipeline.listing import prefixes_of, recent_days
from snowdock.pipeline.messages import enqueue_keys
from snowdock.pipeline.registration import register_uploads, unknown_to_ledger
from snowdock.pipeline.routing import route
from snowdock.runtime.services import Services
from snowdock.s3_object import S3Object


def attach_markers(services: Services, deliveries: OpenDeliveries) -> None:
    """A new marker takes the place of a delivery's earlier one, and starts its deadline again."""
    for marker in pending_markers(services.ledger, deliveries.feed_name):
        if scope := scope_of(deliveries.feed, marker.key, marker.day):
            delivery = deliveries.named(scope, marker.day)
        else:
            delivery = _delivery_by_time(deliveries, marker)
            if deliveries.wait_for.trigger:
                delivery.earlier_cutoff = cutoff(deliveries.wait_for, delivery)
        if delivery.marker:
            delivery.opened_at, delivery.missed = services.now(), False
        delivery.marker, delivery.listed = marker, False
        services.ledger.apply([Change(save=[delivery], delete=[marker])])


def list_triggered_deliveries(services: Services, deliveries: OpenDeliveries) -> None:
    """Lists the bucket once for each trigger."""
    for delivery in deliveries.by_id.values():
        end = cutoff(deliveries.wait_for, delivery)
        if end and end <= services.now() and not delivery.listed:
            delivery.older_files, delivery.listed = _register_unknown_files(services, delivery, end), True
            services.ledger.save(delivery)


def _delivery_by_time(deliveries: OpenDeliveries, marker: Marker) -> Delivery:
    """For a marker that has no date or folder to show which delivery is meant."""
    for delivery in deliveries.by_id.values():
        # This is a corrected manifest, or a trigger that follows the correction of a refused file.
        is_resend = delivery.marker and (deliveries.wait_for.trigger or delivery.marker.key == marker.key)
        if is_resend and delivery.missing and not delivery.is_released and delivery.round == 1:
            return delivery
    # A trigger takes the files that have been collected so far. A manifest takes only those that it lists.
    return deliveries.new(marker.at) if deliveries.wait_for.manifest else deliveries.without_marker(marker.at)


def _register_unknown_files(services: Services, delivery: Delivery, end: datetime) -> int:
    """Opens an arrival for each of the delivery's files that the ledger lacks.

    Gives the number of files that it left alone because they are older than the feed.
    """
    feed, since = services.config.feeds[delivery.feed], active_since(services, delivery.feed)
    older, reserve = 0, services.seconds_left / 2

    def belongs(found: S3Object) -> bool:
        where = route(services.config, found.key)
        if where is None or where.feed != delivery.feed:
            return False
        if delivery.scoped:
            return scope_of(feed, where.key, where.day) == delivery.id
        return since <= found.modified <= end

    for prefix in _prefixes(services, delivery):
        for page in services.bucket.pages(prefix):
            unknown = unknown_to_ledger(services, [found for found in page if belongs(found)])
            keys = [found.key for found in unknown if found.modified >= since]
            older += len(unknown) - len(keys)
            routes = [route(services.config, key) for key in keys]
            list(services.parallel_map(lambda where: register_uploads(services, where), routes))
            enqueue_keys(services, keys)
            if keys and services.seconds_left < reserve:
                raise Postponed(0)  # the next try skips the files that are registered by now
    return older


def _prefixes(services: Services, delivery: Delivery) -> list[str]:
    if delivery.scoped and delivery.id.endswith("/"):
        return [delivery.id]
    days = [delivery.day] if delivery.scoped and delivery.day else recent_days(services, delivery.feed)
    return prefixes_of([services.config.feeds[delivery.feed].pattern], days)
