"""Loads a held delivery as it stands, or discards it, when a person knows that the rest will not come."""

from __future__ import annotations

from snowdock.errors import UsageError
from snowdock.intake.deliveries.records import Delivery, ReleaseRequest, open_deliveries
from snowdock.intake.nudges import nudge_handshake
from snowdock.operating.history import feeds_named
from snowdock.services import Services


def release(services: Services, feed: str, delivery: str, *, discard: bool = False) -> Delivery:
    waiting = {d.id: d for d in open_deliveries(services.ledger, feeds_named(services, feed)[0]) if not d.release}
    if delivery not in waiting:
        raise UsageError(f"{feed} holds no delivery {delivery}. It holds: {', '.join(waiting) or 'none'}.")
    request_release(services, feed, delivery, discard=discard)
    return waiting[delivery]


def request_release(services: Services, feed: str, delivery: str, *, discard: bool = False) -> None:
    request = services.ledger.current(ReleaseRequest(feed=feed, delivery=delivery))
    request.discard = discard
    services.ledger.save(request)
    nudge_handshake(services, feed)
