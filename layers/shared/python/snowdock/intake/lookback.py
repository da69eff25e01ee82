"""Lists a feed's recent folders, and sends on what the ledger has not seen.

It compares with the ledger, never with a time: a multipart upload carries the time of its start.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

from snowdock.config.model import outermost
from snowdock.config.paths import Pattern
from snowdock.intake.go_live import Live, went_live
from snowdock.intake.register import unknown_to_ledger
from snowdock.intake.routing import marker_owners, route
from snowdock.intake.sweep import as_backstop, restart_stuck
from snowdock.ports import Message, S3Object
from snowdock.services import INSPECTOR, LOOKBACK, Services

JOB_LOOKBACK_DAYS = 3


def look_back(services: Services, message: Mapping[str, Any]) -> None:
    """When time runs short, a new message carries on after the last key."""
    services, owner, after = as_backstop(services), message["owner"], message.get("after", "")
    feed, marker = services.config.feeds.get(owner), services.config.markers().get(owner)
    if feed and not after:
        restart_stuck(services, owner)
    if not (days := recent_days(services, owner)):
        return
    live, spare = went_live(services, owner), services.seconds_left / 4
    for prefix in prefixes_of([found for found in (feed and feed.pattern, marker) if found], days):
        for page in services.bucket.pages(prefix, after):
            missed = _missed(services, live, page, days[0])
            services.queues.send(INSPECTOR, [Message({"key": found.key}) for found in missed])
            if page and services.seconds_left < spare:
                services.queues.send(LOOKBACK, [Message({"owner": owner, "after": page[-1].key})])
                return


def recent_days(services: Services, owner: str) -> list[date]:
    """Oldest first, up to tomorrow: a sender's date can be ahead of the feed's."""
    feed = services.config.feeds.get(owner)
    today = services.now().astimezone(feed.zone).date() if feed else services.now().date()
    back = feed.lookback_days if feed else JOB_LOOKBACK_DAYS
    return [today + timedelta(offset) for offset in range(-back, 2)] if back else []


def prefixes_of(patterns: list[Pattern], days: list[date]) -> list[str]:
    """In key order, and none inside another. With no days, those of all time."""
    if not days:
        return outermost(pattern.prefix for pattern in patterns)
    return outermost(prefix for pattern in patterns for day in days for prefix in pattern.prefixes(day))


def _missed(services: Services, live: Live, listed: list[S3Object], first_day: date) -> list[S3Object]:
    # The ledger is paid for by the key, so old keys of an undated feed are compared only in each day's first sweeps.
    thorough = services.now().timestamp() % 86400 < 2 * services.config.tuning.lookback_every.total_seconds()
    files, markers = [], []
    for found in listed:
        if (where := route(services.config, found.key)) is None:
            if found.modified >= live.marker_since and live.owner in marker_owners(services.config, found.key):
                markers.append(found)
        elif where.feed == live.owner and found.modified >= live.since:
            path_day = where.day or (first_day if thorough else date.min)
            files += [found] * (max(path_day, found.modified.date()) >= first_day)
    return unknown_to_ledger(services, files) + unknown_to_ledger(services, markers, live.owner)
