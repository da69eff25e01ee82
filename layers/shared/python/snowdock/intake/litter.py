"""Stage files that a dead function left. Looking for them needs a login, so it happens only after such a death."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime, timedelta

from snowdock.intake.arrivals import open_arrivals
from snowdock.intake.go_live import PARTITION, Live
from snowdock.ledger.records import Record
from snowdock.loading.staging import remove_orphans
from snowdock.ports import Address, Conflict
from snowdock.services import Services

ADDRESS = "litter", "stage"
CLAIMS = "stage-claims"


class Litter(Record):
    first_at: datetime
    last_at: datetime

    def address(self) -> Address:
        return ADDRESS


class StageClaim(Record):
    """Spares all that is staged from `since` on, for a job that copies a table. If it runs out, there is litter."""

    id: str
    since: datetime
    until: datetime

    def address(self) -> Address:
        return CLAIMS, self.id


def note_litter(services: Services) -> None:
    litter = services.ledger.current(Litter(first_at=services.now(), last_at=services.now()))
    litter.last_at = services.now()
    with suppress(Conflict):
        services.ledger.save(litter)


def clear_litter(services: Services) -> None:
    claims = services.ledger.all(StageClaim, CLAIMS)
    if ended := [claim for claim in claims if claim.until < services.now()]:
        note_litter(services)
        services.ledger.delete(*ended)
    unclaimed = min([services.now(), *(claim.since for claim in claims)])
    # A younger file may belong to an inspector that has yet to record it.
    older_than = unclaimed - 2 * services.config.tuning.inspector_timeout - services.config.tuning.lease_margin
    litter = services.ledger.get(Litter, ADDRESS)
    if litter is None or litter.first_at + timedelta(seconds=1) > older_than:
        return
    feeds = {*services.config.feeds, *(live.owner for live in services.ledger.all(Live, PARTITION))}
    staged = [arrival.staged for feed in feeds for arrival in open_arrivals(services.ledger, feed) if arrival.staged]
    keep = {name for file in staged for name in file.part_names}
    with services.connect() as warehouse:
        remove_orphans(warehouse, keep, older_than)
    if litter.last_at < older_than:
        services.ledger.delete(litter)
