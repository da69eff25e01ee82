"""Hands a complete delivery to the loaders, and announces it once they are done."""

from __future__ import annotations

from snowdock.digest import digest
from snowdock.events import Event, Happened
from snowdock.intake.arrivals import Arrival
from snowdock.intake.deliveries.completeness import latest_by_key, must_be_whole
from snowdock.intake.deliveries.records import Delivery
from snowdock.intake.handover import Handover
from snowdock.intake.nudges import nudge_inspector, nudge_launcher, nudge_loader
from snowdock.intake.register import arrive_again
from snowdock.ledger.records import Change
from snowdock.loading.model import Outcome, Status
from snowdock.services import Services

KEYS_IN_EVENT = 50
OVERTAKEN = Outcome(Status.SUPERSEDED, cause="A later upload took its place before its delivery was complete.")


def release(services: Services, delivery: Delivery, held: list[Arrival], closed: list[Arrival]) -> None:
    """Under `replace`, it may first have loaded parts read again, and release at a later turn."""
    feed = services.config.feeds[delivery.feed]
    if feed.mode == "replace" and not _gather_whole_tables(services, delivery, held, closed):
        return
    # Saved first, so that the marks of a release that was cut short never match a later one.
    delivery.releases += 1
    services.ledger.save(delivery)
    token = f"{delivery.id} #{delivery.releases}"
    for arrival in held:
        arrival.delivery, arrival.round, arrival.release = delivery.id, delivery.round, token
        arrival.needed = must_be_whole(feed) and arrival.outcome is None
        arrival.waiting_on = ""
    services.ledger.apply(Change(save=[arrival]) for arrival in held)
    delivery.release = token
    services.ledger.save(delivery)
    nudge_loaders(services, held)


def nudge_loaders(services: Services, arrivals: list[Arrival]) -> None:
    for feed, table in dict.fromkeys((arrival.feed, arrival.table) for arrival in arrivals):
        nudge_loader(services, feed, table)


def conclude(services: Services, delivery: Delivery, closed: list[Arrival], *, late: bool) -> None:
    """Closes the delivery. A file that comes later opens it again, for another round."""
    arrived = [member for member in closed if member.round == delivery.round and not member.bad]
    changed = any(member.outcome and member.outcome.status is Status.LOADED for member in arrived)
    news = changed or (bool(arrived) and delivery.round == 1)
    name, now = digest(delivery.feed, delivery.id, delivery.round), services.now()
    jobs = services.config.jobs_after(delivery.feed) if news else []
    if news:
        services.bus.publish(_events(services, delivery, arrived, name, late=late or delivery.round > 1))
    fresh = {"release": "", "missing": (), "due_at": None, "missed": False, "forced": False, "earlier_cutoff": None}
    done = delivery.model_copy(update=fresh | {"closed_at": now, "revision": "", "round": delivery.round + 1})
    handovers = [
        Handover(job=job, feed=delivery.feed, id=name, at=now, delivery=delivery.id, round=delivery.round)
        for job in jobs
    ]
    services.ledger.apply([Change(save=[done, *handovers], delete=[delivery])])
    nudge_launcher(services, jobs)


def _gather_whole_tables(services: Services, delivery: Delivery, held: list[Arrival], closed: list[Arrival]) -> bool:
    """Each table is replaced by the last upload of each of its files, so a late part needs its mates again."""
    latest, loaded = latest_by_key([*closed, *held]), latest_by_key(member for member in closed if not member.bad)
    for arrival in held:
        if arrival.outcome is None and latest[arrival.key] is not arrival:
            arrival.outcome = OVERTAKEN
    fresh = [arrival for arrival in held if arrival.outcome is None]
    changed = {a.table for a in fresh if a.force or a.key not in loaded or loaded[a.key].sha256 != a.sha256}
    for arrival in fresh:
        if arrival.table not in changed:
            arrival.outcome = Outcome(Status.UNCHANGED)
    absent = [
        member
        for key, member in loaded.items()
        if member.table in changed and latest[key] is member and member.outcome != OVERTAKEN
    ]
    nudge_inspector(services, [arrive_again(services, member, delivery=delivery.id) for member in absent])
    return not absent


def _events(services: Services, delivery: Delivery, arrived: list[Arrival], name: str, *, late: bool) -> list[Event]:
    rows = sum(member.outcome.rows for member in arrived if member.outcome)
    tables = sorted({str(member.table) for member in arrived})
    message = f"{len(arrived):,} files with {rows:,} new rows are in {', '.join(tables)}."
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
