"""Releases a complete delivery to the loaders, and closes it once they are done."""

from __future__ import annotations

from snowdock.digest import digest
from snowdock.events import Event, EventType
from snowdock.ledger.deliveries import Delivery, DeliveryState, Override
from snowdock.ledger.files import Arrival
from snowdock.ledger.job_inputs import JobInput
from snowdock.ledger.ledger import Change
from snowdock.loading.model import FileStatus
from snowdock.pipeline.handshake.completeness import is_all_or_nothing
from snowdock.pipeline.messages import enqueue_launcher, enqueue_loads
from snowdock.runtime.services import Services
from snowdock.words import counted

KEYS_IN_EVENT = 50


def release_delivery(services: Services, delivery: Delivery, held: list[Arrival]) -> None:
    """Gives each file the delivery's token, and then makes all of the tokens valid with one write."""
    feed = services.config.feeds[delivery.feed]
    # This is saved first, so that the tokens of a release that was cut short never match those of a later one.
    delivery.releases += 1
    services.ledger.save(delivery)
    for arrival in held:
        arrival.delivery, arrival.round, arrival.release_token = delivery.id, delivery.round, delivery.release_token
        arrival.required = is_all_or_nothing(feed) and arrival.outcome is None
        arrival.blocked_settings_digest, arrival.released_at = "", services.now()
    services.ledger.save_each(held)
    delivery.move_to(DeliveryState.RELEASED)
    services.ledger.save(delivery)
    enqueue_loads(services, held)


def close_delivery(services: Services, delivery: Delivery, closed_members: list[Arrival]) -> None:
    """Announces the delivery and passes it to its jobs. A file that comes later opens it again, for another round."""
    arrived = [member for member in closed_members if member.round == delivery.round and not member.is_bad]
    changed_a_table = any(member.outcome and member.outcome.status is FileStatus.LOADED for member in arrived)
    # A first round counts even if all of its files were unchanged: the sender has delivered, so the jobs should run.
    is_news = changed_a_table or (bool(arrived) and delivery.round == 1 and delivery.override is not Override.DISCARD)
    round_id, now = digest(delivery.feed, delivery.id, delivery.round), services.now()
    jobs = services.config.jobs_after(delivery.feed) if is_news else []
    if is_news:
        services.bus.publish(_events(services, delivery, arrived, round_id))
    job_inputs = [
        JobInput(job=job, feed=delivery.feed, id=round_id, at=now, delivery=delivery.id, round=delivery.round)
        for job in jobs
    ]
    services.ledger.apply([Change(save=[delivery.closed(now), *job_inputs], delete=[delivery])])
    enqueue_launcher(services, jobs)


def _events(services: Services, delivery: Delivery, arrived: list[Arrival], round_id: str) -> list[Event]:
    late = delivery.missed or (delivery.round > 1 and not all(member.is_reload for member in arrived))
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
            message=message,
            notify=notify,
            data=data,
        )

    if late:
        return [event(EventType.DELIVERY_LOADED, notify=False), event(EventType.DELIVERY_LATE, notify=True)]
    return [event(EventType.DELIVERY_LOADED, notify=bool(services.config.slack_of(delivery.feed).successes))]
