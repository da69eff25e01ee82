"""Compares a key in S3 with the ledger, and opens an arrival for each upload that is new.

What is new is decided by asking S3, not by the event. So events may be repeated, and come in any order.
"""

from __future__ import annotations

from datetime import datetime
from typing import Any

from snowdock.digest import digest
from snowdock.ledger.deliveries import Marker
from snowdock.ledger.files import Arrival, LatestUpload, file_url
from snowdock.loading.model import FileStatus, Outcome, ReasonCode, TableName
from snowdock.pipeline.activation import active_since
from snowdock.pipeline.announcements import announce
from snowdock.pipeline.routing import Route, in_archive_folder, route
from snowdock.runtime.ports import ObjectGone
from snowdock.runtime.services import Services
from snowdock.s3_object import S3Object

REMEMBERED_ETAGS = 50
UPLOAD_GONE = Outcome(
    FileStatus.FAILED,
    reason=ReasonCode.UPLOAD_GONE,
    cause="This upload was overwritten or deleted before it could be read.",
    fix="If its rows matter, have it sent again. On a versioned bucket, every upload loads.",
    component="inspector",
)


def register_uploads(services: Services, where: Route, in_event: S3Object | None = None, *, delivery: str = "") -> None:
    """`in_event` is the upload as its S3 event described it, if an event is what led here."""
    # The ledger is read before S3. An invocation with an older view of S3 then has an older revision, and cannot save.
    latest = services.ledger.stored_or(LatestUpload(file=file_url(services.bucket.name, where.key)))
    current = services.bucket.head(where.key)
    if current and current.archived_by and in_archive_folder(where.key):
        # snowdock archived this copy under an earlier configuration, so its rows are loaded already.
        latest.upload = current
        services.ledger.save(latest)
        return
    for upload in _new_uploads(services, where, latest, current, in_event):
        sent_at = max(upload.modified, latest.upload.modified) if latest.upload else upload.modified
        arrival = _next_arrival(services, where, latest, upload, sent_at, delivery=delivery)
        latest.upload = upload
        services.ledger.save(latest, arrival)
    if in_event and in_event.etag not in latest.etags:
        lost = _next_arrival(services, where, latest, in_event, in_event.modified, skips_handshake=True)
        lost.mark_decided(UPLOAD_GONE)
        announce(services, [(lost, UPLOAD_GONE)])
        services.ledger.save(latest, lost)


def register_reload(services: Services, closed: Arrival, sent_at: datetime | None = None, **fields: Any) -> Arrival:
    """Opens a new arrival for the content of a closed one. By default it keeps that one's place in the order."""
    where = route(services.config, closed.key)
    if where is None:
        raise ObjectGone(f"{closed.key} no longer matches any feed.")
    archived = services.bucket.head(closed.moved_to) if closed.moved_to else None
    fields = {"accepted": closed.accepted} | fields
    return _register_again(services, where, archived or closed.content, sent_at or closed.sent_at, **fields)


def register_empty_folder(services: Services, marker: Marker, table: TableName, delivery: str) -> Arrival:
    """Opens an arrival with no rows, named after the trigger, so that the table is emptied with an audit row."""
    where, content = Route(marker.key, marker.owner, table, marker.day), S3Object(marker.key, "", 0, marker.at)
    return _register_again(services, where, content, marker.at, delivery=delivery, withdraws=True)


def _register_again(services: Services, where: Route, content: S3Object, sent_at: datetime, **fields: Any) -> Arrival:
    latest = services.ledger.stored_or(LatestUpload(file=file_url(services.bucket.name, where.key)))
    arrival = _next_arrival(services, where, latest, content, sent_at, is_reload=True, **fields)
    services.ledger.save(latest, arrival)
    return arrival


def unknown_to_ledger(services: Services, listed: list[S3Object], marker_owner: str = "") -> list[S3Object]:
    """Those of the listed objects that differ from their key's latest known upload. A hundred take one request."""
    new = [LatestUpload(file=marker_owner + file_url(services.bucket.name, found.key)) for found in listed]
    stored = services.ledger.get_many(LatestUpload, (latest.address() for latest in new))
    pairs = zip(listed, new, strict=True)
    return [found for found, latest in pairs if not stored.get(latest.address(), latest).matches(found)]


def _new_uploads(
    services: Services, where: Route, latest: LatestUpload, current: S3Object | None, in_event: S3Object | None
) -> list[S3Object]:
    """Oldest first. Only a versioned bucket can have more than one."""
    versioned = (current and current.version) or (in_event and in_event.version)
    if not versioned:
        return [current] if current and not latest.matches(current) else []
    known = latest.upload
    if current and known and latest.matches(current) and known.version == current.version:
        return []
    newer: list[S3Object] = []
    for version in services.bucket.versions(where.key):
        # S3 gives the version "null" to an object from before versioning was turned on.
        if known and latest.matches(version) and (known.version or "null") == version.version:
            return newer[::-1]
        newer.append(version)
    # The ledger knows none of the versions that are left. So take those that are recent enough, and also the current
    # one and the event's if their content is new.
    wanted = {found.version for found in (current, in_event) if found and found.etag not in latest.etags}
    if known:
        return [v for v in reversed(newer) if v.modified > known.modified or v.version in wanted]
    since = active_since(services, where.feed)
    return [v for v in reversed(newer) if v.modified >= since or v.version in wanted]


def _next_arrival(
    services: Services, where: Route, latest: LatestUpload, content: S3Object, sent_at: datetime, **fields: Any
) -> Arrival:
    latest.arrival_count += 1
    latest.etags = (*latest.etags, content.etag)[-REMEMBERED_ETAGS:]
    return Arrival(
        load_id=digest(services.config.environment, latest.file, latest.arrival_count, content.signature),
        feed=where.feed,
        table=where.table,
        key=where.key,
        file=latest.file,
        number=latest.arrival_count,
        content=content,
        day=where.day,
        sent_at=sent_at,
        arrived_at=services.now(),
        any_case="*" not in services.config.feeds[where.feed].path.rpartition("/")[2],
        **fields,
    )
