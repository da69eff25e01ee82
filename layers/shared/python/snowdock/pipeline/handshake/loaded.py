"""Finds the closed files that a delivery's held files add to, correct or replace."""

from __future__ import annotations

from snowdock.config.feeds import Feed
from snowdock.ledger.deliveries import Delivery, closed_delivery
from snowdock.ledger.files import Arrival
from snowdock.ledger.leases import FeedLease
from snowdock.loading.model import FileStatus, ReasonCode, TableName
from snowdock.pipeline.handshake.contents import latest_by_key
from snowdock.pipeline.handshake.grouping import has_folder_for_each_table
from snowdock.pipeline.routing import route
from snowdock.runtime.services import Services

Exports = dict[TableName, list[Arrival]]
IN_TABLE = (FileStatus.LOADED, FileStatus.UNCHANGED)


def loaded_files(services: Services, lease: FeedLease, delivery: Delivery, held: list[Arrival]) -> list[Arrival]:
    """One with no checksum is known to the delivery, but is not in its table now."""
    feed = services.config.feeds[delivery.feed]
    if feed.mode != "replace":
        members = delivery.closed_members(services.ledger) if _needs_members(services, feed, delivery) else []
        return _routed(services, _still_delivered(members))
    exports = _last_exports(services, feed, delivery)
    if not delivery.scoped and delivery.round == 1:
        exports = _earlier_exports(services, lease, delivery, held) | exports
    for chosen in held:
        if chosen.chosen:  # it comes back together with the export that it was first a part of
            members = delivery.members_of_round(services.ledger, chosen.round)
            if parts := [m for m in members if _is_part(m) and (m.table, m.day) == (chosen.table, chosen.day)]:
                exports[chosen.table] = parts
    loaded = {file.key: file for files in exports.values() for file in files}
    if delivery.scoped and delivery.marker_is_new and feed.wait_for and feed.wait_for.manifest:
        # A new manifest may list a file again that an earlier one dropped.
        for member in _still_delivered(delivery.closed_members(services.ledger)):
            loaded.setdefault(member.key, member.model_copy(update={"sha256": ""}))
    return _routed(services, list(loaded.values()))


def _still_delivered(members: list[Arrival]) -> list[Arrival]:
    latest = latest_by_key(member for member in members if not (member.is_bad or member.was_left_out))
    return [member for member in latest.values() if not member.withdraws]


def _earlier_exports(services: Services, lease: FeedLease, delivery: Delivery, held: list[Arrival]) -> Exports:
    """For a delivery that only time tells apart from those before it."""
    feed, exports = services.config.feeds[delivery.feed], Exports()
    sent = {(arrival.table, arrival.day) for arrival in held}
    in_tables = {export.delivery for export in lease.exports.values()}
    for earlier_id in [*in_tables, *({lease.last_delivery} - in_tables)]:
        earlier = closed_delivery(services.ledger, delivery.feed, earlier_id)
        for table, files in (_last_exports(services, feed, earlier) if earlier else {}).items():
            is_current = str(table) not in lease.exports or lease.exports[str(table)].delivery == earlier_id
            # The last delivery may have been passed over. If so, its date's files still belong with it.
            has_its_date = table in exports and (table, exports[table][0].day) in sent
            if is_current or (earlier_id == lease.last_delivery and (table, files[0].day) in sent and not has_its_date):
                exports[table] = files
    return exports


def is_in_table(member: Arrival) -> bool:
    """Whether its table was left holding the export that it is a part of."""
    return member.required and bool(member.outcome and member.outcome.status in IN_TABLE)


def _needs_members(services: Services, feed: Feed, delivery: Delivery) -> bool:
    """A late file loads by itself, so that a long trickle of them costs no more than one each."""
    if has_folder_for_each_table(feed):
        return False
    if delivery.marker_is_new or (feed.wait_for and not feed.wait_for.trigger and not delivery.was_complete):
        return True
    if feed.wait_for and feed.wait_for.manifest:
        return True
    if feed.mode == "merge" or feed.extra_files == "add" or not delivery.scoped:
        return False
    if delivery.unkeyed_rounds and not delivery.recent_keys:  # format 1 kept none
        return True
    return not all(services.parallel_map(services.bucket.head, delivery.recent_keys))


def _last_exports(services: Services, feed: Feed, delivery: Delivery) -> Exports:
    """For each table, the parts from the delivery's last round that filled it or, failing that, was passed over."""
    members: list[Arrival] = []
    if feed.wait_for and not has_folder_for_each_table(feed):
        members = delivery.closed_members(services.ledger)
    else:  # it has one table, and a round for each export
        for number in range(delivery.round, 0, -1):
            members += (files := delivery.members_of_round(services.ledger, number))
            if any(map(is_in_table, files)):
                break
    parts = sorted((m for m in members if _is_part(m) and m.required), key=lambda m: (is_in_table(m), m.round, m.order))
    last, exports = {part.table: part for part in parts}, Exports()
    for part in parts:
        if (part.round, part.day) == (last[part.table].round, last[part.table].day):
            exports.setdefault(part.table, []).append(part)
    for member in _still_delivered(members):
        if member.table not in last and member.outcome and member.outcome.status in IN_TABLE:  # in another mode
            exports.setdefault(member.table, []).append(member)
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
