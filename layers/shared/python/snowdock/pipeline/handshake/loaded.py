"""Finds the closed files that a delivery's held files add to, correct or replace."""

from __future__ import annotations

from snowdock.config.feeds import Feed
from snowdock.ledger.deliveries import Delivery, closed_delivery
from snowdock.ledger.files import Arrival
from snowdock.ledger.leases import FeedLease
from snowdock.loading.model import FileStatus, ReasonCode, TableName
from snowdock.pipeline.handshake.contents import latest_by_key
from snowdock.pipeline.routing import route
from snowdock.runtime.services import Services


def loaded_files(services: Services, lease: FeedLease, delivery: Delivery, held: list[Arrival]) -> list[Arrival]:
    feed = services.config.feeds[delivery.feed]
    if feed.mode != "replace" or (
        delivery.scoped and delivery.marker_is_new and feed.wait_for and feed.wait_for.manifest
    ):
        if not _needs_members(services, feed, delivery):
            return []
        latest = latest_by_key(m for m in delivery.closed_members(services.ledger) if not (m.is_bad or m.was_left_out))
        return _routed(services, [member for member in latest.values() if not member.withdraws])
    exports = _last_exports(services, feed, delivery)
    if not delivery.scoped and delivery.round == 1:
        for earlier_id in {export.delivery for export in lease.exports.values()} or {lease.last_delivery}:
            if earlier := closed_delivery(services.ledger, delivery.feed, earlier_id):
                for table, files in _last_exports(services, feed, earlier).items():
                    if str(table) not in lease.exports or lease.exports[str(table)].delivery == earlier_id:
                        exports.setdefault(table, files)
        # The last delivery may have been passed over. If so, its date's files still belong with it.
        sent = {(arrival.table, arrival.day) for arrival in held}
        if lease.exports and (last := closed_delivery(services.ledger, delivery.feed, lease.last_delivery)):
            for table, files in _last_exports(services, feed, last).items():
                if (table, files[0].day) in sent and not (table in exports and (table, exports[table][0].day) in sent):
                    exports[table] = files
    for chosen in held:
        if chosen.chosen:  # it comes back together with the export that it was first a part of
            members = delivery.members_of_round(services.ledger, chosen.round)
            if parts := [m for m in members if _is_part(m) and (m.table, m.day) == (chosen.table, chosen.day)]:
                exports[chosen.table] = parts
    return _routed(services, [file for files in exports.values() for file in files])


def is_in_table(member: Arrival) -> bool:
    """Whether its table was left holding the export that it is a part of."""
    return member.required and bool(
        member.outcome and member.outcome.status in (FileStatus.LOADED, FileStatus.UNCHANGED)
    )


def _needs_members(services: Services, feed: Feed, delivery: Delivery) -> bool:
    """A late file loads by itself, so that a long trickle of them costs no more than one each."""
    if delivery.marker_is_new or (feed.wait_for and not feed.wait_for.trigger and not delivery.was_complete):
        return True
    if feed.wait_for and feed.wait_for.manifest:
        return True
    if feed.mode == "merge" or feed.extra_files == "add" or not delivery.scoped:
        return False
    return not all(services.parallel_map(services.bucket.head, delivery.recent_keys))


def _last_exports(services: Services, feed: Feed, delivery: Delivery) -> dict[TableName, list[Arrival]]:
    """For each table, the parts from the delivery's last round that filled it or, failing that, was passed over."""
    if feed.wait_for:
        members = delivery.closed_members(services.ledger)
    else:  # it has one table, and a round for each snapshot
        rounds = (delivery.members_of_round(services.ledger, number) for number in range(delivery.round, 0, -1))
        members = []
        for files in rounds:
            members += files
            if any(map(is_in_table, files)):
                break
    parts = sorted((m for m in members if _is_part(m) and m.required), key=lambda m: (is_in_table(m), m.round, m.order))
    last = {part.table: part for part in parts}
    exports: dict[TableName, list[Arrival]] = {}
    for part in parts:
        if (part.round, part.day) == (last[part.table].round, last[part.table].day):
            exports.setdefault(part.table, []).append(part)
    return exports


def _is_part(member: Arrival) -> bool:
    passed_over = member.outcome is not None and member.outcome.reason is ReasonCode.NEWER_FILE
    return member.is_delivered and (member.required or passed_over)


def _routed(services: Services, members: list[Arrival]) -> list[Arrival]:
    """As today's configuration sees them. One that now goes to another table has yet to load there."""
    routes = ((member, route(services.config, member.key)) for member in members)
    return [
        member if where.table == member.table else member.model_copy(update={"table": where.table, "sha256": ""})
        for member, where in routes
        if where and where.feed == member.feed
    ]
