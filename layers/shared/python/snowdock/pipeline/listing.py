"""Which prefixes of the bucket to list, to find a feed's files of certain days."""

from __future__ import annotations

from datetime import date, timedelta

from snowdock.config.model import outermost
from snowdock.config.paths import Pattern
from snowdock.runtime.services import Services

JOB_LOOKBACK_DAYS = 3


def recent_days(services: Services, owner: str) -> list[date]:
    """The days of the lookback, oldest first. They include tomorrow, since a sender's time zone can be ahead."""
    feed = services.config.feeds.get(owner)
    today = services.now().astimezone(feed.zone).date() if feed else services.now().date()
    back = feed.lookback_days if feed else JOB_LOOKBACK_DAYS
    return [today + timedelta(offset) for offset in range(-back, 2)] if back else []


def prefixes_of(patterns: list[Pattern], days: list[date]) -> list[str]:
    """In key order, with none inside another. If no days are given, they cover all days."""
    if not days:
        return outermost(pattern.prefix for pattern in patterns)
    return outermost(prefix for pattern in patterns for day in days for prefix in pattern.prefixes(day))
