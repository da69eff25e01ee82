"""Handles the inspector's messages: an S3 event, a key that a listing found, or a file that must be read again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import unquote_plus

from snowdock.digest import digest
from snowdock.events import Event, EventType
from snowdock.ledger.deadlines import due_day
from snowdock.ledger.files import Arrival, file_url, open_arrivals
from snowdock.loading.model import TableName
from snowdock.pipeline.deadlines import Deadlines, record_day_arrived
from snowdock.pipeline.inspector.read_file import read_file
from snowdock.pipeline.inspector.record_marker import record_marker
from snowdock.pipeline.messages import enqueue_next_step
from snowdock.pipeline.registration import register_uploads
from snowdock.pipeline.routing import marker_owners, route
from snowdock.runtime.services import Services
from snowdock.s3_object import S3Object


def handle_message(services: Services, message: Mapping[str, Any]) -> None:
    if "file" in message:
        _read_arrivals(services, message["feed"], services.config.table_named(message["table"]), message["file"])
        return
    in_event = _upload_in(services, message) if "detail" in message else None
    key = in_event.key if in_event else message["key"]
    for owner in marker_owners(services.config, key):
        record_marker(services, owner, key, in_event)
    if where := route(services.config, key):
        register_uploads(services, where, in_event)
        _read_arrivals(services, where.feed, where.table, file_url(services.bucket.name, key))


def _read_arrivals(services: Services, feed: str, table: TableName, file: str) -> None:
    arrivals = open_arrivals(services.ledger, feed, table, file)
    for arrival in arrivals:
        if arrival.is_unread:
            _meet_deadline(services, arrival)
            read_file(services, arrival)
    enqueue_next_step(services, arrivals, read_key=arrivals[0].key if arrivals else "")


def _meet_deadline(services: Services, arrival: Arrival) -> None:
    """In a feed with `expect`, any one file meets its day's deadline."""
    feed = services.config.feeds.get(arrival.feed)
    if not (feed and feed.expect and (deadlines := Deadlines.of(feed))):
        return
    day = due_day(services.ledger, arrival.feed, deadlines.day_for(arrival.day, arrival.sent_at))
    if day.missed and not day.arrived_at:
        message = f"The files that were due by {deadlines.format(day.day)} have come, and are loading."
        event_id = digest(day.feed, day.day, "late")
        services.bus.publish(
            [Event(kind=EventType.DELIVERY_LATE, id=event_id, feed=day.feed, subject=arrival.file, message=message)]
        )
    record_day_arrived(services, day)


def _upload_in(services: Services, event: Mapping[str, Any]) -> S3Object:
    found = event["detail"]["object"]
    time = datetime.fromisoformat(event["time"]).replace(microsecond=0)
    upload = S3Object(
        found["key"], found.get("etag", "").strip('"'), found.get("size", 0), time, found.get("version-id")
    )
    # AWS does not say that the keys in these events are URL-encoded. If one is, its content is at the decoded key.
    if (decoded := unquote_plus(upload.key)) != upload.key and not services.bucket.head(upload.key):
        other = services.bucket.head(decoded)
        if other and other.etag == upload.etag:
            return replace(upload, key=decoded)
    return upload
