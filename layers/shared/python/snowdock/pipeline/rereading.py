"""A file loads as today's configuration would read it. One that was staged before a deploy may be read again."""

from __future__ import annotations

from dataclasses import fields

from snowdock.config.feeds import Feed
from snowdock.digest import digest
from snowdock.ledger.files import Arrival
from snowdock.ledger.ledger import Change
from snowdock.pipeline.messages import enqueue_read
from snowdock.pipeline.routing import route
from snowdock.pipeline.stage_cleanup import note_orphaned_parts
from snowdock.reading.options import ReadOptions
from snowdock.runtime.services import Services


def read_options_digest(feed: Feed) -> str:
    """Covers only the options that are set, so that a release which adds an option changes no digest."""
    defaults = ReadOptions()
    given = {
        f.name: getattr(feed, f.name) for f in fields(defaults) if getattr(feed, f.name) != getattr(defaults, f.name)
    }
    return digest(sorted(given.items()), feed.key_columns, bool(feed.wait_for and feed.wait_for.manifest))


def read_with_other_options(feed: Feed, arrivals: list[Arrival]) -> list[Arrival]:
    current = read_options_digest(feed)
    return [a for a in arrivals if a.staged and not a.outcome and a.read_options not in ("", current)]


def read_again(services: Services, arrivals: list[Arrival]) -> None:
    if arrivals:
        note_orphaned_parts(services)
        for arrival in arrivals:
            arrival.mark_unread()
            arrival.blocked_settings_digest = ""
        services.ledger.save_each(arrivals)
        enqueue_read(services, arrivals)


def follow_configuration(services: Services, held: list[Arrival]) -> list[Arrival]:
    """Gives a feed's held files as they now are. The loader looks after those that have been released to it."""
    held = [_reroute(services, arrival) for arrival in held]
    if unreleased := [arrival for arrival in held if not arrival.release_token]:
        read_again(services, read_with_other_options(services.config.feeds[held[0].feed], unreleased))
    return held


def _reroute(services: Services, arrival: Arrival) -> Arrival:
    """When a deploy gives a feed another table, its held files move there too, so that no delivery is split."""
    if arrival.release_token or arrival.staged is None or arrival.table == services.config.table_of(arrival.feed):
        return arrival
    where = route(services.config, arrival.key)
    if where is None or where.feed != arrival.feed or where.table == arrival.table or arrival.outcome:
        return arrival
    moved = arrival.model_copy(update={"table": where.table, "revision": ""})
    moved.mark_unread()
    note_orphaned_parts(services)
    services.ledger.apply([Change(save=[moved], delete=[arrival])])
    enqueue_read(services, [moved])
    return moved
