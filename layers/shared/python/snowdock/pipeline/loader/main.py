"""Handles the loader's messages: takes a table's lease, makes sure that the last writer is gone, and loads a batch."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from snowdock.config.feeds import Feed
from snowdock.digest import digest
from snowdock.errors import Postponed
from snowdock.ledger.files import Arrival
from snowdock.ledger.leases import TableLease, table_lease
from snowdock.loading.audit import create_own_tables
from snowdock.loading.cycle import load_staged
from snowdock.loading.history import read_outcomes
from snowdock.loading.model import FileStatus, Outcome, ReasonCode, TableName
from snowdock.loading.staging import unstage
from snowdock.loading.table_schema import describe_schema
from snowdock.loading.warehouse import Warehouse
from snowdock.pipeline.fencing import fenced_session, load_fenced
from snowdock.pipeline.loader.batching import next_batch, postpone_until_due
from snowdock.pipeline.loader.closing import close_arrivals
from snowdock.pipeline.loader.error_rows import write_error_rows
from snowdock.pipeline.loader.waiting import announce_waiting, detach
from snowdock.pipeline.messages import (
    SENT_IN_GENERATION,
    enqueue_handshake,
    enqueue_launcher,
    enqueue_load,
    enqueue_loads,
    enqueue_read,
)
from snowdock.pipeline.rereading import read_again, read_with_other_options
from snowdock.runtime.incidents import WRITE_ERROR_ROWS
from snowdock.runtime.leases import holding
from snowdock.runtime.services import Services

TRIES_DURING_A_DEPLOY = 5
FEED_REMOVED = Outcome(
    FileStatus.FAILED,
    reason=ReasonCode.FEED_REMOVED,
    cause="Its feed was removed from snowdock.yaml before it loaded.",
    fix="If another feed matches it now, replay it.",
)


def handle_message(services: Services, message: Mapping[str, Any]) -> None:
    if message.get(WRITE_ERROR_ROWS):
        write_error_rows(services)
        return
    name, table = message["feed"], services.config.table_named(message["table"])
    feed = services.config.feeds.get(name)
    if feed is None and services.tries <= TRIES_DURING_A_DEPLOY:
        raise Postponed(60)  # the feed may be new, and the deploy may have reached the inspector before the loader
    lease = table_lease(services.ledger, table)
    if lease.finished_by_feed.get(name, 0) > message[SENT_IN_GENERATION]:
        return
    next_load_at = lease.loaded_at + services.config.tuning.gather if lease.loaded_at else services.now()
    if (left := (next_load_at - services.now()).total_seconds()) > 0:
        raise Postponed(left)

    with holding(services, lease):
        batch, more = next_batch(services, name, table, lease.crash_count)
        if feed and feed.load_every:
            postpone_until_due(services, feed.load_every, batch)
        was_blocked = [arrival.blocked_by for arrival in batch]
        if unaudited := [arrival for arrival in batch if not arrival.is_audited]:
            _load(services, lease, feed, table, unaudited)
        audited = [arrival for arrival in batch if arrival.is_audited]
        all_closed = close_arrivals(services, [arrival for arrival in audited if not arrival.breaks_delivery])
        if more or not all_closed:
            enqueue_load(services, name, table, deduplicate=False)
        # If the previous holder did not finish, it may have closed its arrivals and died before sending these.
        has_news = audited or was_blocked != [arrival.blocked_by for arrival in batch]
        if feed and (has_news or lease.finished_generation < lease.generation - 1):
            if feed.holds_files:
                enqueue_handshake(services, name)
            enqueue_launcher(services, services.config.jobs_after(name))
        lease.finished_by_feed[name] = lease.generation


def _load(services: Services, lease: TableLease, feed: Feed | None, table: TableName, arrivals: list[Arrival]) -> None:
    """`feed` is None if it has been removed from the configuration. Its files then get only their audit rows."""
    rules = feed or Feed(path="*")
    with fenced_session(services, lease) as warehouse:
        conditions = digest(rules, describe_schema(warehouse, table, {}))
        if all(arrival.blocked_by and arrival.blocked_settings_digest == conditions for arrival in arrivals):
            return
        if feed and (stale := _not_loaded(warehouse, read_with_other_options(feed, arrivals))):
            read_again(services, stale)
            enqueue_loads(services, stale, deduplicate=False)  # for the files that need not wait for these
            return
        was_blocked_by = {arrival.load_id: arrival.blocked_by for arrival in arrivals}
        for arrival in arrivals:
            if feed is None and not arrival.outcome:
                arrival.mark_decided(FEED_REMOVED)
        loaded = load_staged(arrivals, partial(load_fenced, services, lease, warehouse, table, rules))
        unstage(warehouse, loaded.to_unstage)

    announce_waiting(services, arrivals, was_blocked_by)
    for arrival in arrivals:
        detach(arrival)
        arrival.blocked_settings_digest = conditions if arrival.blocked_by else ""
    # An arrival that is about to close need not be saved, since a retry finds its outcome in the audit table. With
    # `archive` it is saved anyway: archiving can keep failing, and each retry would wake the warehouse.
    services.ledger.save_each(a for a in arrivals if not a.is_audited or a.breaks_delivery or rules.archive)
    enqueue_read(services, [arrival for arrival in arrivals if arrival.is_unread])


def _not_loaded(warehouse: Warehouse, arrivals: list[Arrival]) -> list[Arrival]:
    """Leaves out those that an earlier loader committed just before it died."""
    if not arrivals:
        return []
    create_own_tables(warehouse)
    recorded = read_outcomes(warehouse, (arrival.load_id for arrival in arrivals))
    return [a for a in arrivals if not (a.load_id in recorded and recorded[a.load_id].status.is_final)]
