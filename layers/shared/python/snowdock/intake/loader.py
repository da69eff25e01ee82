"""The only writer of a table: takes its lease, makes sure that the last writer is gone, and loads a batch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from snowdock.config.feeds import Feed
from snowdock.digest import digest
from snowdock.errors import Postponed
from snowdock.intake.arrivals import BAD, Arrival
from snowdock.intake.batching import next_batch, wait_for_the_clock
from snowdock.intake.closing import close
from snowdock.intake.fencing import load_fenced, sole_session
from snowdock.intake.nudges import TableLease, nudge_handshake, nudge_inspector, nudge_launcher, nudge_loader
from snowdock.intake.outcomes import announce
from snowdock.ledger.records import Change
from snowdock.loading.audit import record_errors
from snowdock.loading.model import Batch, ErrorRow, Outcome, Status, TableName
from snowdock.loading.shapes import describe_schema
from snowdock.loading.staging import unstage
from snowdock.runtime.leases import holding
from snowdock.runtime.problems import PROBLEMS, Problem
from snowdock.services import Services

TRIES_FOR_A_DEPLOY = 5
FEED_REMOVED = Outcome(
    Status.FAILED,
    cause="Its feed was removed from snowdock.yaml before it loaded.",
    fix="If another feed matches it now, replay it.",
)


def take_turn(services: Services, message: Mapping[str, Any]) -> None:
    if message.get("problems"):
        _write_problems(services)
        return
    name, table = message["feed"], services.config.table_named(message["table"])
    feed = services.config.feeds.get(name)
    if feed is None and services.tries <= TRIES_FOR_A_DEPLOY:
        raise Postponed(60)  # the feed may be so new that only the inspector has heard of it
    lease = TableLease.of(services, table)
    if lease.answered.get(name, 0) > message["after_turn"]:
        return
    gathered_at = lease.loaded_at + services.config.tuning.gather if lease.loaded_at else services.now()
    if (left := (gathered_at - services.now()).total_seconds()) > 0:
        raise Postponed(left)
    with holding(services, lease):
        batch, more = next_batch(services, name, table, lease.deaths)
        if feed and feed.load_every:
            wait_for_the_clock(services, feed.load_every, batch)
        if unaudited := [arrival for arrival in batch if not arrival.audited]:
            _load(services, lease, feed or Feed(path="*"), table, unaudited)
        ended = [arrival for arrival in batch if arrival.audited]
        if not close(services, [arrival for arrival in ended if not arrival.spoils_delivery]) or more:
            nudge_loader(services, name, table, surely=True)
        # An earlier turn may have died just before these nudges.
        if feed and (ended or lease.finished_turn < lease.turn - 1):
            if feed.wait_for:
                nudge_handshake(services, name)
            nudge_launcher(services, services.config.jobs_after(name))
        lease.answered[name] = lease.turn


def _load(services: Services, lease: TableLease, feed: Feed, table: TableName, arrivals: list[Arrival]) -> None:
    with sole_session(services, lease) as warehouse:
        circumstances = digest(feed, describe_schema(warehouse, table, {}))
        if all(arrival.waiting_on == circumstances and not arrival.outcome for arrival in arrivals):
            return
        result = load_fenced(services, lease, warehouse, table, _batch_of(services, arrivals), feed)
        outcomes = [(arrival, result.outcomes[arrival.load_id]) for arrival in arrivals]
        kept = (Status.WAITING, Status.HELD)
        unstage(warehouse, [a.staged for a, outcome in outcomes if a.staged and outcome.status not in kept])
    _record(services, outcomes, circumstances)


def _batch_of(services: Services, arrivals: list[Arrival]) -> Batch:
    settled = {a.load_id: a.outcome or (None if a.feed in services.config.feeds else FEED_REMOVED) for a in arrivals}
    return Batch(
        staged=tuple((a.source, a.staged) for a in arrivals if a.staged and not settled[a.load_id]),
        settled=tuple((a.source, outcome) for a in arrivals if (outcome := settled[a.load_id])),
    )


def _record(services: Services, outcomes: list[tuple[Arrival, Outcome]], circumstances: str) -> None:
    news = [(a, new) for a, new in outcomes if new != a.waiting and (new.status is Status.WAITING or a.needed)]
    announce(services, [(arrival, new) for arrival, new in news if new.status in (Status.WAITING, *BAD)])
    for arrival, outcome in outcomes:
        if outcome.status is Status.READ_AGAIN:
            arrival.staged, arrival.waiting, arrival.waiting_on = None, None, ""
        elif outcome.status in (Status.WAITING, Status.HELD):
            arrival.waiting, arrival.waiting_on = outcome, circumstances
        else:
            arrival.outcome, arrival.audited, arrival.staged = outcome, True, None
    # One that is about to close needs no write, unless a fault in its archive could wake the warehouse at each retry.
    staying = [a for a, _ in outcomes if not a.audited or a.spoils_delivery or _archives(services, a)]
    services.ledger.apply(Change(save=[arrival]) for arrival in staying)
    nudge_inspector(services, [arrival for arrival, _ in outcomes if arrival.unread])


def _archives(services: Services, arrival: Arrival) -> bool:
    return arrival.feed in services.config.feeds and services.config.feeds[arrival.feed].archive


def _write_problems(services: Services) -> None:
    if problems := services.ledger.all(Problem, PROBLEMS):
        with services.connect() as warehouse:
            record_errors(warehouse, [_error_row(problem) for problem in problems])
        services.ledger.delete(*problems)


def _error_row(problem: Problem) -> ErrorRow:
    event = problem.event
    return ErrorRow(event.id, event.subject, event.job or event.feed, problem.component, event.message, problem.at)
