"""Releases a complete delivery to the loaders, and closes it once they are done."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from snowdock.chunks import chunks
from snowdock.digest import digest
from snowdock.errors import Postponed
from snowdock.events import Event, EventType
from snowdock.ledger.deliveries import Delivery, DeliveryState, Override
from snowdock.ledger.files import Arrival
from snowdock.ledger.job_inputs import JobInput
from snowdock.ledger.leases import FeedLease, TableExport
from snowdock.ledger.ledger import Change
from snowdock.loading.model import FileStatus, Outcome, ReasonCode
from snowdock.pipeline.handshake.grouping import has_folder_for_each_table, is_new_export
from snowdock.pipeline.handshake.loaded import is_in_table
from snowdock.pipeline.messages import enqueue_launcher, enqueue_loads
from snowdock.runtime.services import Services
from snowdock.words import counted

KEYS_IN_EVENT = 50
RECENT_KEYS = 10
AT_A_TIME = 200


def release_delivery(
    services: Services, delivery: Delivery, held: list[Arrival], taken: list[Arrival], left_out: Mapping[str, Outcome]
) -> None:
    """Gives each taken file the delivery's token, and then makes all of the tokens valid with one write.

    If it is cut short, the next try writes only the files that are not yet as they should be.
    """
    token, taken_ids = delivery.release_token, {arrival.load_id for arrival in taken}
    together = services.config.feeds[delivery.feed].is_all_or_nothing or any(a.withdraws for a in taken)
    changed = []
    for arrival in held:
        before = arrival.release_token, arrival.required, arrival.state
        if arrival.load_id in taken_ids:
            if arrival.load_id in left_out and not arrival.outcome:
                arrival.mark_decided(left_out[arrival.load_id])
            arrival.delivery, arrival.round, arrival.release_token = delivery.id, delivery.round, token
            arrival.required = together and arrival.outcome is None
            arrival.blocked_settings_digest, arrival.released_at, arrival.skips_handshake = "", services.now(), False
        elif arrival.release_token == token:
            arrival.release_token = ""
        if (arrival.release_token, arrival.required, arrival.state) != before:
            changed.append(arrival)
    reserve = services.seconds_left / 4
    for chunk in chunks(changed, AT_A_TIME):
        if services.seconds_left < reserve:
            services.ledger.save(delivery)
            raise Postponed(0)
        services.ledger.save_each(chunk)
    delivery.releases += 1
    delivery.move_to(DeliveryState.RELEASED)
    services.ledger.save(delivery)
    enqueue_loads(services, taken)


def close_delivery(services: Services, lease: FeedLease, delivery: Delivery) -> Delivery:
    """Announces the delivery, passes it to its jobs, and gives its closed record. A later file opens another round."""
    feed, members = services.config.feeds[delivery.feed], delivery.members_of_round(services.ledger, delivery.round)
    arrived = [member for member in members if member.is_delivered]
    changed_a_table = any(member.outcome and member.outcome.status is FileStatus.LOADED for member in members)
    # A first round counts even if all of its files were unchanged: the sender has delivered, so the jobs should run.
    # Without `wait_for`, the loader announces each file and passes it on.
    outdated = [m for m in arrived if m.outcome and m.outcome.reason is ReasonCode.NEWER_FILE and not m.required]
    is_first = is_new_export(feed, delivery)
    was_sent = len(arrived) > len(outdated) and is_first and delivery.override is not Override.DISCARD
    is_news = feed.wait_for and (changed_a_table or was_sent)
    round_id, now = digest(delivery.feed, delivery.id, delivery.round), services.now()
    jobs = services.config.jobs_after(delivery.feed) if is_news else []
    if is_news:
        services.bus.publish(_events(services, delivery, arrived, round_id))
    round_of_delivery: dict[str, Any] = {
        "delivery": delivery.id,
        "round": delivery.round,
        "unkeyed_rounds": delivery.unkeyed_rounds,
    }
    job_inputs = [JobInput(job=job, feed=delivery.feed, id=round_id, at=now, **round_of_delivery) for job in jobs]

    was_delivered = (delivery.marker or members) and delivery.override is not Override.DISCARD
    if was_delivered and not delivery.scoped and delivery.round == 1:
        lease.last_delivery = delivery.id
    closed = delivery.closed(now)
    if feed.mode == "replace":
        for member in sorted(filter(is_in_table, members), key=lambda member: member.order):
            lease.exports[str(member.table)] = TableExport(delivery=delivery.id, order=member.order)
    # Once a person has released it, late files need not wait either, and what they said of deleted files stands.
    # Under `replace`, each change is judged anew.
    closed.answers = {asked: answer for asked, answer in closed.answers.items() if asked and feed.mode != "replace"}
    if feed.mode == "replace" or has_folder_for_each_table(feed) or closed.override is Override.DISCARD:
        closed.override = None
    in_bucket = [member.key for member in arrived if not member.moved_to]
    withdrawn = {member.key for member in members if member.withdraws}
    closed.recent_keys = tuple(key for key in (*closed.recent_keys, *in_bucket) if key not in withdrawn)[-RECENT_KEYS:]
    services.ledger.apply([Change(save=[closed, lease, *job_inputs], delete=[delivery])])
    enqueue_launcher(services, jobs)
    return closed


def _events(services: Services, delivery: Delivery, arrived: list[Arrival], round_id: str) -> list[Event]:
    late = delivery.missed or not (
        is_new_export(services.config.feeds[delivery.feed], delivery) or all(member.is_reload for member in arrived)
    )
    rows = sum(member.outcome.rows for member in arrived if member.outcome)
    tables = sorted({str(member.table) for member in arrived})
    message = f"Loaded {counted(len(arrived), 'file')}, with {counted(rows, 'new row')}, into {', '.join(tables)}."
    data: dict[str, object] = {
        "delivery": delivery.id,
        "date": delivery.day.isoformat() if delivery.day else None,
        "late": late,
        "files": len(arrived),
        "rows": rows,
        "tables": tables[:KEYS_IN_EVENT],
        "keys": [member.moved_to or member.key for member in arrived[:KEYS_IN_EVENT]],
    }

    def event(kind: EventType, *, notify: bool) -> Event:
        return Event(
            kind=kind,
            id=digest(round_id, kind),
            feed=delivery.feed,
            subject=delivery.id,
            message=message if arrived else "Removed the rows of files that the sender has deleted.",
            notify=notify,
            data=data,
        )

    if late:
        return [event(EventType.DELIVERY_LOADED, notify=False), event(EventType.DELIVERY_LATE, notify=True)]
    return [event(EventType.DELIVERY_LOADED, notify=bool(services.config.slack_of(delivery.feed).successes))]
