"""Handles the lookback's messages: lists one feed's recent folders, and sends the inspector what the ledger lacks.

Objects are compared with the ledger, never with the time of the last listing. A multipart upload has the time at which
it began, so a new object can look old.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from typing import Any

from snowdock.ledger.activations import Activation
from snowdock.pipeline.activation import activation_of
from snowdock.pipeline.listing import prefixes_of, recent_days
from snowdock.pipeline.lookback.sweep import restart_stuck, with_expendable_messages
from snowdock.pipeline.messages import enqueue_keys
from snowdock.pipeline.registration import unknown_to_ledger
from snowdock.pipeline.routing import marker_owners, route
from snowdock.runtime.ports import Message
from snowdock.runtime.services import LOOKBACK, Services
from snowdock.s3_object import S3Object

SECONDS_PER_DAY = 86_400


def handle_message(services: Services, message: Mapping[str, Any]) -> None:
    """If time runs short, it sends itself a message to continue after the last key."""
    services, owner, after = with_expendable_messages(services), message["owner"], message.get("after", "")
    feed, marker = services.config.feeds.get(owner), services.config.markers().get(owner)
    if feed and not after:
        restart_stuck(services, owner)
    if not (days := recent_days(services, owner)):
        return
    activation, reserve = activation_of(services, owner), services.seconds_left / 4
    patterns = [pattern for pattern in (feed.pattern if feed else None, marker) if pattern]
    for prefix in prefixes_of(patterns, days):
        for page in services.bucket.pages(prefix, after):
            enqueue_keys(services, [found.key for found in _missed(services, activation, page, days[0])])
            if page and services.seconds_left < reserve:
                services.queues.send(LOOKBACK, [Message({"owner": owner, "after": page[-1].key})])
                return


def _missed(services: Services, activation: Activation, listed: list[S3Object], first_day: date) -> list[S3Object]:
    # Each key that is compared costs a ledger read. So the old keys of an undated feed, which can be very many, are
    # compared only in the first two sweeps of each day.
    since_midnight = services.now().timestamp() % SECONDS_PER_DAY
    thorough = since_midnight < 2 * services.config.tuning.lookback_every.total_seconds()
    files, markers = [], []
    for found in listed:
        if (where := route(services.config, found.key)) is None:
            if found.modified >= activation.marker_since and activation.owner in marker_owners(
                services.config, found.key
            ):
                markers.append(found)
        elif where.feed == activation.owner and found.modified >= activation.since:
            path_is_recent = where.day >= first_day if where.day else thorough
            if path_is_recent or found.modified.date() >= first_day:
                files.append(found)
    return unknown_to_ledger(services, files) + unknown_to_ledger(services, markers, activation.owner)
