"""Compares a key in S3 with the ledger, and opens an arrival for each upload that is new.

S3 decides what is new, not the event, so events may repeat and come in any order.
"""

from __future__ import annotations

from datetime import datetime
from typing import Any

from snowdock.digest import digest
from snowdock.intake.arrivals import Arrival, Head, file_name
from snowdock.intake.go_live import live_since
from snowdock.intake.outcomes import announce
from snowdock.intake.routing import Route, in_archive_folder, route
from snowdock.loading.model import Outcome, Status
from snowdock.ports import ObjectGone, S3Object
from snowdock.services import Services

REMEMBERED_ETAGS = 50
GONE = Outcome(
    Status.FAILED,
    cause="This upload was overwritten or deleted before it could be read.",
    fix="If its rows matter, have it sent again. On a versioned bucket, every upload loads.",
    component="inspector",
)


def register(services: Services, where: Route, told_of: S3Object | None = None, *, delivery: str = "") -> None:
    """`told_of` is the upload as its event described it."""
    # The ledger is read before S3, so that an invocation with an older view of S3 loses the race to save.
    head = services.ledger.current(Head(file=file_name(services.bucket.name, where.key)))
    current = services.bucket.head(where.key)
    if current and current.mark and in_archive_folder(where.key):
        head.seen = current  # archived under an earlier configuration, and never to load again
        services.ledger.save(head)
        return
    for upload in _unseen_uploads(services, where, head, current, told_of):
        sent_at = max(upload.modified, head.seen.modified) if head.seen else upload.modified
        arrival = _next_arrival(services, where, head, upload, sent_at, delivery=delivery)
        head.seen = upload
        services.ledger.save(head, arrival)
    if told_of and told_of.etag not in head.etags:
        lost = _next_arrival(services, where, head, told_of, told_of.modified, direct=True, outcome=GONE)
        announce(services, [(lost, GONE)])
        services.ledger.save(head, lost)


def arrive_again(services: Services, closed: Arrival, **fields: Any) -> Arrival:
    """Opens a new arrival for the content of a closed one, in the same place in the order of files."""
    where = route(services.config, closed.key)
    if where is None:
        raise ObjectGone(f"{closed.key} matches no feed now.")
    head = services.ledger.current(Head(file=closed.file))
    content = (closed.moved_to and services.bucket.head(closed.moved_to)) or closed.content
    arrival = _next_arrival(services, where, head, content, closed.sent_at, again=True, **fields)
    services.ledger.save(head, arrival)
    return arrival


def unknown_to_ledger(services: Services, listed: list[S3Object], owner: str = "") -> list[S3Object]:
    """Those that are not as they were last seen. A hundred keys take one request. Markers have an owner."""
    blanks = [Head(file=owner + file_name(services.bucket.name, found.key)) for found in listed]
    heads = services.ledger.get_many(Head, (blank.address() for blank in blanks))
    pairs = zip(listed, blanks, strict=True)
    return [found for found, blank in pairs if not heads.get(blank.address(), blank).knows(found)]


def _unseen_uploads(
    services: Services, where: Route, head: Head, current: S3Object | None, told_of: S3Object | None
) -> list[S3Object]:
    """Oldest first."""
    if not ((current and current.version) or (told_of and told_of.version)):
        return [current] if current and not head.knows(current) else []
    if current and head.knows(current) and head.seen and head.seen.version == current.version:
        return []
    newer: list[S3Object] = []
    for version in services.bucket.versions(where.key):
        if head.seen and head.knows(version) and (head.seen.version or "null") == version.version:
            return newer[::-1]
        newer.append(version)
    # No version that the ledger knows is left to start from, so time decides, beside those that are asked for.
    asked_for = {found.version for found in (current, told_of) if found and found.etag not in head.etags}
    if head.seen:
        return [v for v in reversed(newer) if v.modified > head.seen.modified or v.version in asked_for]
    since = live_since(services, where.feed)
    return [v for v in reversed(newer) if v.modified >= since or v.version in asked_for]


def _next_arrival(
    services: Services, where: Route, head: Head, content: S3Object, sent_at: datetime, **fields: Any
) -> Arrival:
    head.count += 1
    head.etags = (*head.etags, content.etag)[-REMEMBERED_ETAGS:]
    return Arrival(
        load_id=digest(services.config.environment, head.file, head.count, content.signature),
        feed=where.feed,
        table=where.table,
        key=where.key,
        file=head.file,
        number=head.count,
        content=content,
        day=where.day,
        sent_at=sent_at,
        arrived_at=services.now(),
        **fields,
    )
