"""Hands a complete delivery to the loaders, and announces it once they are done."""

from __future__ import annotations

from snowdock.digest import digest
from snowdock.events import Event, Happened
from snowdock.intake.arrivals import Arrival
from snowdock.intake.deliveries.completeness import must_be_whole
from snowdock.intake.deliveries.records import Delivery
from snowdock.intake.handover import Handover
from snowdock.intake.nudges import nudge_launcher, nudge_loader
from snowdock.ledger.records import Change
from snowdock.loading.model import Status
from snowdock.services import Services
from snowdock.words import counted

KEYS_IN_EVENT = 50


def release(services: Services, delivery: Delivery, held: list[Arrival]) -> None:
    feed = services.config.feeds[delivery.feed]
    # Saved first, so that the marks of a release that was cut short never match a later one.
    delivery.releases += 1
    services.ledger.save(delivery)
    token = f"{delivery.id} #{delivery.releases}"
    for arrival in held:
        arrival.delivery, arrival.round, arrival.release = delivery.id, delivery.round, token
        arrival.needed = must_be_whole(feed) and arrival.outcome is None
        arrival.waiting_on, arrival.released_at = "", services.now()
    services.ledger.apply(Change(save=[arrival]) for arrival in held)
    delivery.release = token
    services.ledger.save(delivery)
    nudge_loaders(services, held)


def nudge_loaders(services: Services, arrivals: list[Arrival]) -> None:
    for feed, table in dict.fromkeys((arrival.feed, arrival.table) for arrival in arrivals):
        nudge_loader(services, feed, table)


def conclude(services: Services, delivery: Delivery, closed: list[Arrival]) -> None:
    """Closes the delivery. A file that comes later opens it again, for another round."""
    arrived = [member for member in closed if member.round == delivery.round and not member.bad]
    changed = any(member.outcome and member.outcome.status is Status.LOADED for member in arrived)
    news = changed or (bool(arrived) and delivery.round == 1 and not delivery.discarded)
    late = delivery.missed or (delivery.round > 1 and not all(member.again for member in arrived))
    name, now = digest(delivery.feed, delivery.id, delivery.round), services.now()
    jobs = services.config.jobs_after(delivery.feed) if news else []
    if news:
        services.bus.publish(_events(services, delivery, arrived, name, late=late))
    fresh = {"release": "", "missing": (), "due_at": None, "missed": False, "earlier_cutoff": None}
    fresh |= {"forced": delivery.forced and not delivery.discarded, "discarded": False}
    done = delivery.model_copy(update=fresh | {"closed_at": now, "revision": "", "round": delivery.round + 1})
    handovers = [
        Handover(job=job, feed=delivery.feed, id=name, at=now, delivery=delivery.id, round=delivery.round)
        for job in jobs
    ]
    services.ledger.apply([Change(save=[done, *handovers], delete=[delivery])])
    nudge_launcher(services, jobs)


def _events(services: Services, delivery: Delivery, arrived: list[Arrival], name: str, *, late: bool) -> list[Event]:
    rows = sum(member.outcome.rows for member in arrived if member.outcome)
    tables = sorted({str(member.table) for member in arrived})
    message = f"Loaded {counted(len(arrived), 'file')}, with {counted(rows, 'new row')}, into {', '.join(tables)}."
    data: dict[str, object] = {
        "delivery": delivery.id,
        "date": delivery.day and delivery.day.isoformat(),
        "late": late,
        "files": len(arrived),
        "rows": rows,
        "tables": tables[:KEYS_IN_EVENT],
        "keys": [member.moved_to or member.key for member in arrived[:KEYS_IN_EVENT]],
    }
    wanted = bool(services.config.slack_of(delivery.feed).successes) and not late
    kinds = {Happened.DELIVERY_LOADED: wanted} | ({Happened.DELIVERY_LATE: True} if late else {})
    return [
        Event(
            kind=kind,
            id=digest(name, kind),
            feed=delivery.feed,
            subject=delivery.id,
            message=message,
            notify=notify,
            data=data,
        )
        for kind, notify in kinds.items()
    ]
