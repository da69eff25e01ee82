"""Removes parts that a failed function left in the stage.

Finding them needs a Snowflake login, so the sweep looks only after a function has noted that there may be some.
"""

from __future__ import annotations

from contextlib import suppress
from datetime import timedelta

from snowdock.ledger.activations import all_activations
from snowdock.ledger.files import open_arrivals
from snowdock.ledger.stage import OrphanedParts, orphaned_parts, stage_claims
from snowdock.ledger.store import Conflict
from snowdock.loading.staging import remove_orphans
from snowdock.runtime.services import Services


def note_orphaned_parts(services: Services) -> None:
    orphans = services.ledger.stored_or(OrphanedParts(first_at=services.now(), last_at=services.now()))
    orphans.last_at = services.now()
    with suppress(Conflict):
        services.ledger.save(orphans)


def remove_orphaned_parts(services: Services) -> None:
    claims = stage_claims(services.ledger)
    if expired := [claim for claim in claims if claim.until < services.now()]:
        note_orphaned_parts(services)
        services.ledger.delete(*expired)
    unclaimed_until = min([services.now(), *(claim.since for claim in claims)])
    # A part that is younger than this may belong to an inspector that has not recorded it yet.
    older_than = unclaimed_until - 2 * services.config.tuning.inspector_timeout - services.config.tuning.lease_margin
    orphans = orphaned_parts(services.ledger)
    if orphans is None or orphans.first_at + timedelta(seconds=1) > older_than:
        return
    # A feed that was removed from the configuration can still have open arrivals.
    feeds = {*services.config.feeds, *(activation.owner for activation in all_activations(services.ledger))}
    staged = [arrival.staged for feed in feeds for arrival in open_arrivals(services.ledger, feed) if arrival.staged]
    keep = {name for file in staged for name in file.part_names}
    with services.connect() as warehouse:
        remove_orphans(warehouse, keep, older_than)
    if orphans.last_at < older_than:
        services.ledger.delete(orphans)
