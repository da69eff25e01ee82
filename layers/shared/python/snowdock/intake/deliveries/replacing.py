"""Under `replace`, a table is made from its whole delivery, so a late part needs its mates again."""

from __future__ import annotations

from collections.abc import Mapping

from snowdock.intake.arrivals import Arrival
from snowdock.intake.deliveries.completeness import latest_by_key
from snowdock.intake.deliveries.leaving_out import ABANDONED, DISCARDED, OVERTAKEN, WITHDRAWN
from snowdock.intake.deliveries.manifest import Entry
from snowdock.intake.deliveries.records import Delivery
from snowdock.intake.nudges import nudge_inspector
from snowdock.intake.register import arrive_again
from snowdock.intake.routing import route
from snowdock.loading.model import Outcome, Status
from snowdock.services import Services


def standing(services: Services, closed: list[Arrival], entries: Mapping[str, Entry]) -> list[Arrival]:
    """The closed members that still belong to the delivery: the last upload of each name that is still wanted."""
    latest = latest_by_key(member for member in closed if not member.bad)
    return [
        member
        for key, member in latest.items()
        if member.outcome not in (ABANDONED, DISCARDED, OVERTAKEN, WITHDRAWN)
        and (key in entries or not entries)
        and route(services.config, key)
    ]


def deleted(services: Services, members: list[Arrival]) -> list[Arrival]:
    found = services.each(lambda member: services.bucket.head(member.moved_to or member.content.key), members)
    return [member for member, there in zip(members, found, strict=True) if there is None]


def corrected_day(held: list[Arrival], last_members: list[Arrival]) -> list[Arrival]:
    """Known names of the same day, behind a new trigger, correct that day's export. New names are a new export."""
    days = {arrival.day for arrival in held if arrival.day}
    same_day = [member for member in last_members if member.day in days]
    return same_day if {arrival.key for arrival in held} <= {member.key for member in same_day} else []


def gather_mates(services: Services, delivery: Delivery, held: list[Arrival], mates: list[Arrival]) -> bool:
    """False if mates must first be read again. A table whose parts are all as before is left alone."""
    loaded = {mate.key: mate for mate in mates}
    fresh = [arrival for arrival in held if arrival.outcome is None]
    changed = {a.table for a in fresh if a.force or a.key not in loaded or not _same(a, loaded[a.key])}
    for arrival in fresh:
        if arrival.table not in changed:
            arrival.outcome = Outcome(Status.UNCHANGED)
    sent = {arrival.key for arrival in held}
    absent = [m for m in mates if m.key not in sent and (to := route(services.config, m.key)) and to.table in changed]
    nudge_inspector(services, [arrive_again(services, member, delivery=delivery.id) for member in absent])
    return not absent


def _same(arrival: Arrival, mate: Arrival) -> bool:
    return (arrival.sha256, arrival.table) == (mate.sha256, mate.table)
