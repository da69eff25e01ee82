"""The inspector's messages: an S3 event, a key that the lookback found, or a file to read again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import unquote_plus

from snowdock.intake.arrivals import file_name, open_arrivals
from snowdock.intake.deliveries.calendar import note_expected
from snowdock.intake.deliveries.markers import register_marker
from snowdock.intake.inspector import inspect
from snowdock.intake.nudges import send_on
from snowdock.intake.register import register
from snowdock.intake.routing import marker_owners, route
from snowdock.loading.model import TableName
from snowdock.ports import S3Object
from snowdock.services import Services


def take_sighting(services: Services, message: Mapping[str, Any]) -> None:
    if "file" in message:
        _read_file(services, message["feed"], services.config.table_named(message["table"]), message["file"])
        return
    told_of = _upload_in(services, message) if "detail" in message else None
    key = told_of.key if told_of else message["key"]
    for owner in marker_owners(services.config, key):
        register_marker(services, owner, key, told_of)
    if where := route(services.config, key):
        register(services, where, told_of)
        _read_file(services, where.feed, where.table, file_name(services.bucket.name, key))


def _read_file(services: Services, feed: str, table: TableName, file: str) -> None:
    arrivals = open_arrivals(services.ledger, feed, table, file)
    for arrival in arrivals:
        if arrival.unread:
            note_expected(services, arrival)
            inspect(services, arrival)
    send_on(services, arrivals)


def _upload_in(services: Services, event: Mapping[str, Any]) -> S3Object:
    found = event["detail"]["object"]
    time = datetime.fromisoformat(event["time"]).replace(microsecond=0)
    upload = S3Object(
        found["key"], found.get("etag", "").strip('"'), found.get("size", 0), time, found.get("version-id")
    )
    # Keys come raw, as far as AWS says. Should one come encoded, the same content is at the decoded key.
    if (decoded := unquote_plus(upload.key)) != upload.key and not services.bucket.head(upload.key):
        other = services.bucket.head(decoded)
        if other and other.etag == upload.etag:
            return replace(upload, key=decoded)
    return upload
