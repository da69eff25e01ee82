"""Writes the error rows that other functions have left in the ledger."""

from __future__ import annotations

from snowdock.ledger.incidents import PendingError, pending_errors
from snowdock.loading.audit import record_errors
from snowdock.loading.model import ErrorRow
from snowdock.runtime.services import Services


def write_error_rows(services: Services) -> None:
    if errors := pending_errors(services.ledger):
        with services.connect() as warehouse:
            record_errors(warehouse, [_error_row(error) for error in errors])
        services.ledger.delete(*errors)


def _error_row(error: PendingError) -> ErrorRow:
    event = error.event
    return ErrorRow(event.id, event.subject, event.job or event.feed, error.component, event.message, error.at)
