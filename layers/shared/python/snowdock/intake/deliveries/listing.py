"""The one listing of S3 that a trigger causes."""

from __future__ import annotations

from datetime import datetime

from snowdock.errors import Postponed
from snowdock.intake.deliveries.grouping import scope_of
from snowdock.intake.deliveries.records import Delivery
from snowdock.intake.go_live import live_since
from snowdock.intake.lookback import prefixes_of, recent_days
from snowdock.intake.register import register, unknown_to_ledger
from snowdock.intake.routing import Route, route
from snowdock.ports import Message
from snowdock.services import INSPECTOR, Services


def register_unseen(services: Services, delivery: Delivery, cutoff: datetime) -> int:
    """Opens an arrival for each of the delivery's files whose event has yet to come.

    Returns how many of its folder's files it left, because they are older than the feed.
    """
    older = 0
    feed, since, spare = (
        services.config.feeds[delivery.feed],
        live_since(services, delivery.feed),
        services.seconds_left / 2,
    )

    def belongs(where: Route | None, modified: datetime) -> bool:
        if where is None or where.feed != delivery.feed:
            return False
        return scope_of(feed, where.key, where.day) == delivery.id if delivery.scoped else since <= modified <= cutoff

    for prefix in _prefixes(services, delivery):
        for page in services.bucket.pages(prefix):
            ours = [found for found in page if belongs(route(services.config, found.key), found.modified)]
            unknown = unknown_to_ledger(services, ours)
            unseen = [route(services.config, found.key) for found in unknown if found.modified >= since]
            older += len(unknown) - len(unseen)
            list(services.each(lambda where: register(services, where), unseen))
            services.queues.send(INSPECTOR, [Message({"key": where.key}) for where in unseen if where])
            if unseen and services.seconds_left < spare:
                raise Postponed(0)  # the next try skips what is registered by now
    return older


def _prefixes(services: Services, delivery: Delivery) -> list[str]:
    if delivery.scoped and delivery.id.endswith("/"):
        return [delivery.id]
    days = [delivery.day] if delivery.scoped and delivery.day else recent_days(services, delivery.feed)
    return prefixes_of([services.config.feeds[delivery.feed].pattern], days)
