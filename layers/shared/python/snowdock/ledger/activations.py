"""When each feed's path, and each trigger, was first deployed."""

from __future__ import annotations

from datetime import datetime

from snowdock.ledger.ledger import Ledger, Record
from snowdock.ledger.store import Address

PARTITION = "live"


class Activation(Record):
    owner: str
    """A feed's name, or `job:` and the name of a job that has a trigger file."""
    path: str
    since: datetime
    """Files that were uploaded before this are left alone."""
    marker: str = ""
    """The path of its trigger or manifest."""
    marker_since: datetime

    def address(self) -> Address:
        return PARTITION, self.owner


def all_activations(ledger: Ledger) -> list[Activation]:
    return ledger.all(Activation, PARTITION)


def stored_activation(ledger: Ledger, owner: str) -> Activation | None:
    return ledger.get(Activation, (PARTITION, owner))
