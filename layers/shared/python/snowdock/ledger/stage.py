"""What is stored so that the warehouse's stage can be cleaned up. `pipeline/stage_cleanup.py` does the cleaning."""

from __future__ import annotations

from datetime import datetime

from snowdock.ledger.ledger import Ledger, Record
from snowdock.ledger.store import Address

ORPHANED_PARTS = "litter", "stage"
CLAIMS = "stage-claims"


class OrphanedParts(Record):
    """Exists while the stage may hold parts that no record refers to, such as those of a killed inspector."""

    first_at: datetime
    last_at: datetime

    def address(self) -> Address:
        return ORPHANED_PARTS


class StageClaim(Record):
    """While a job copies a table, no part that was staged after `since` is removed.

    A claim that is still here after `until` was left by a copy that died, whose parts are then orphans.
    """

    id: str
    since: datetime
    until: datetime

    def address(self) -> Address:
        return CLAIMS, self.id


def orphaned_parts(ledger: Ledger) -> OrphanedParts | None:
    return ledger.get(OrphanedParts, ORPHANED_PARTS)


def stage_claims(ledger: Ledger) -> list[StageClaim]:
    return ledger.all(StageClaim, CLAIMS)
