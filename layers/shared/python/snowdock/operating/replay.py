"""Sends refused, failed, waiting or dead-lettered work through again."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date, timedelta

from snowdock.errors import UsageError
from snowdock.intake.arrivals import Arrival
from snowdock.intake.nudges import nudge_inspector, send_on
from snowdock.intake.register import GONE, arrive_again
from snowdock.intake.routing import route
from snowdock.operating.history import feeds_named, key_of, recent, story
from snowdock.ports import Message
from snowdock.services import INSPECTOR, Services

DEFAULT_DAYS = 14


@dataclass
class Replay:
    sent: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why, by key."""
    dead_letters: int = 0


def replay(
    services: Services,
    *,
    feed: str | None = None,
    files: tuple[str, ...] = (),
    since: date | None = None,
    force: bool = False,
    dry_run: bool = False,
) -> Replay:
    """With `force`, a file that has loaded is loaded again, in place of its earlier rows."""
    if force and not (files or (feed and since)):
        raise UsageError("--force reloads files that have loaded. Name them with --file, or with --feed and --since.")
    keys = [key_of(services, file) for file in files]
    if not files:
        since = since or services.now().date() - timedelta(DEFAULT_DAYS)
        arrivals = recent(services, feeds_named(services, feed), since)
        keys = [arrival.key for arrival in arrivals if force or arrival.bad or arrival.waiting][::-1]
    result = Replay()
    for key in dict.fromkeys(keys):
        if not (reason := _replay_key(services, key, force=force, dry_run=dry_run)):
            result.sent.append(key)
        elif files or "loaded" not in reason:
            result.skipped[key] = reason
    for queue in services.queue_names if not (files or feed) else ():
        result.dead_letters += (count := services.queues.count_dead(queue))
        while count > 0 and not dry_run:
            count -= services.queues.revive(queue) or count
    return result


def last_readable(arrivals: list[Arrival]) -> Arrival | None:
    return next((arrival for arrival in reversed(arrivals) if arrival.outcome != GONE), None)


def _replay_key(services: Services, key: str, *, force: bool, dry_run: bool) -> str:
    """Returns why not, or "" once it is on its way."""
    if route(services.config, key) is None:
        return "it matches no feed"
    arrivals = story(services, key)
    last = last_readable(arrivals)
    if last and not last.outcome:
        if not dry_run:
            _push(services, [arrival for arrival in arrivals if not arrival.outcome], force=force)
        return ""
    if last and not (last.bad or force):
        return "it has loaded. Add --force to load it again, in place of its earlier rows"
    current = services.bucket.head(last.moved_to or key if last else key)
    if last and (last.content.version or (current and (last.moved_to or current.etag == last.content.etag))):
        if not dry_run:
            nudge_inspector(services, [arrive_again(services, last, force=force, delivery=last.delivery)])
    elif not services.bucket.head(key):
        return "it is no longer in the bucket"
    elif not dry_run:
        services.queues.send(INSPECTOR, [Message({"key": key})])
    return ""


def _push(services: Services, still_open: list[Arrival], *, force: bool) -> None:
    for arrival in still_open:
        if arrival.waiting:
            arrival.waiting_on, arrival.force = "", arrival.force or force
            services.ledger.save(arrival)
    nudge_inspector(services, [arrival for arrival in still_open if arrival.unread])
    send_on(services, still_open, surely=True)
