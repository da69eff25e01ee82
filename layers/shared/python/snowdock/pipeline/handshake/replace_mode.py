"""Under `replace`, a table is made from its whole delivery. So if one part comes late, its siblings load again."""

from __future__ import annotations

from collections.abc import Mapping

from snowdock.ledger.deliveries import Delivery
from snowdock.ledger.files import Arrival
from snowdock.ledger.manifests import ManifestEntry
from snowdock.loading.modes import UNCHANGED
from snowdock.pipeline.handshake.completeness import latest_by_key
from snowdock.pipeline.handshake.superseded import was_left_out
from snowdock.pipeline.messages import enqueue_read
from snowdock.pipeline.registration import register_reload
from snowdock.pipeline.routing import route
from snowdock.runtime.services import Services


def still_in_delivery(services: Services, closed: list[Arrival], entries: Mapping[str, ManifestEntry]) -> list[Arrival]:
    """The last good upload of each key, unless it was left out, or the manifest or the feed no longer covers it."""
    latest = latest_by_key(member for member in closed if not member.is_bad)
    return [
        member
        for key, member in latest.items()
        if not was_left_out(member) and (key in entries or not entries) and route(services.config, key)
    ]


def deleted_from_bucket(services: Services, members: list[Arrival]) -> list[Arrival]:
    found = services.parallel_map(lambda member: services.bucket.head(member.moved_to or member.content.key), members)
    return [member for member, there in zip(members, found, strict=True) if there is None]


def corrected_export(held: list[Arrival], last_members: list[Arrival]) -> list[Arrival]:
    """The files of the last delivery that the held files belong with, behind a trigger that has no date.

    If the held files have that delivery's date and only its names, they correct it. Any new name means a new export.
    """
    days = {arrival.day for arrival in held if arrival.day}
    same_day = [member for member in last_members if member.day in days]
    return same_day if {arrival.key for arrival in held} <= {member.key for member in same_day} else []


def reload_siblings(services: Services, delivery: Delivery, held: list[Arrival], siblings: list[Arrival]) -> bool:
    """Opens new arrivals for the loaded siblings of each table that changes. Gives True if there were any.

    The held files of a table whose parts are all as before are marked as unchanged, so that table is left alone.
    """
    loaded = {sibling.key: sibling for sibling in siblings}
    undecided = [arrival for arrival in held if arrival.outcome is None]
    changed = {a.table for a in undecided if a.force or a.key not in loaded or not _same(a, loaded[a.key])}
    for arrival in undecided:
        if arrival.table not in changed:
            arrival.mark_decided(UNCHANGED)
    held_keys = {arrival.key for arrival in held}
    needed = [
        sibling
        for sibling in siblings
        if sibling.key not in held_keys and (where := route(services.config, sibling.key)) and where.table in changed
    ]
    enqueue_read(services, [register_reload(services, sibling, delivery=delivery.id) for sibling in needed])
    return bool(needed)


def _same(arrival: Arrival, sibling: Arrival) -> bool:
    return (arrival.sha256, arrival.table) == (sibling.sha256, sibling.table)
