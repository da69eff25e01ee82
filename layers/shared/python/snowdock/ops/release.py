"""Loads a held delivery as it stands, or discards it, when a person knows that the rest will not come."""

from __future__ import annotations

from snowdock.errors import UsageError
from snowdock.ledger.deliveries import Delivery, ReleaseRequest, open_deliveries
from snowdock.ops.history import select_feeds
from snowdock.pipeline.messages import enqueue_handshake
from snowdock.runtime.services import Services


def release(services: Services, feed: str, delivery: str, *, discard: bool = False) -> Delivery:
    waiting = {d.id: d for d in open_deliveries(services.ledger, select_feeds(services, feed)[0]) if not d.is_released}
    if delivery not in waiting:
        raise UsageError(f"{feed} holds no delivery {delivery}. It holds: {', '.join(waiting) or 'none'}.")
    request_release(services, feed, delivery, discard=discard)
    return waiting[delivery]


def request_release(services: Services, feed: str, delivery: str, *, discard: bool = False) -> None:
    request = services.ledger.stored_or(ReleaseRequest(feed=feed, delivery=delivery))
    request.discard = discard
    services.ledger.save(request)
    enqueue_handshake(services, feed)
