"""The latest format in which any part of the ledger has been written.

Each record carries its own format too, but that is not enough after a downgrade: a later release may keep records
under keys that this one never reads, and this one would then act on half of the truth.
"""

from __future__ import annotations

from contextlib import suppress

from snowdock.ledger.ledger import Ledger, Record
from snowdock.ledger.migrations import FORMAT_VERSION, check_not_later
from snowdock.ledger.store import Address, Conflict


class FormatMarker(Record):
    version: int = 1
    """Format 1 had no marker."""

    def address(self) -> Address:
        return "format", "ledger"


def check_format(ledger: Ledger) -> FormatMarker:
    """Raises SetupFault if a later snowdock has used the ledger."""
    marker = ledger.stored_or(FormatMarker())
    check_not_later(marker.version)
    return marker


def adopt_format(ledger: Ledger) -> None:
    """Checks the ledger, and marks it as being in this release's format. A function does this before any other work."""
    marker = check_format(ledger)
    if marker.version < FORMAT_VERSION:
        marker.version = FORMAT_VERSION
        with suppress(Conflict):  # another function of the same deploy was first
            ledger.save(marker)
