"""Records each upload of a trigger or manifest once, and tells the feed or job that waits for it.

`handshake/grouping.py` has what a feed then does with it, and `jobs/triggers.py` what a job does.
"""

from __future__ import annotations

from snowdock.config.model import JOB_OWNER
from snowdock.digest import digest
from snowdock.errors import Refused
from snowdock.events import Event, EventType
from snowdock.ledger.deliveries import Marker
from snowdock.ledger.files import LatestUpload, file_url
from snowdock.ledger.manifests import save_manifest
from snowdock.pipeline.inspector.parse_manifest import read_manifest
from snowdock.pipeline.messages import enqueue_handshake, enqueue_launcher
from snowdock.runtime.incidents import report
from snowdock.runtime.ports import ObjectGone, ObjectUnreadable
from snowdock.runtime.services import Services
from snowdock.s3_object import S3Object

EVENT_DELAY_SECONDS = 2  # an event's time can be this much later than its object's


def record_marker(
    services: Services, owner: str, key: str, in_event: S3Object | None = None, *, even_if_known: bool = False
) -> None:
    """An empty trigger has the same ETag every day, so it is the time of the upload that makes it new."""
    latest = services.ledger.stored_or(LatestUpload(file=owner + file_url(services.bucket.name, key)))
    upload = services.bucket.head(key) or _deleted_upload(latest, in_event)
    if upload and (even_if_known or not latest.matches(upload)):
        found = services.config.markers()[owner].match(key)
        marker_id = digest(latest.file, upload.signature)
        marker = Marker(owner=owner, id=marker_id, key=key, at=upload.modified, day=found.day if found else None)
        feed = services.config.feeds.get(owner)
        if feed and feed.wait_for and feed.wait_for.manifest:
            marker.problem = _save_entries(services, marker, upload)
        markers = [marker]
        if feed and feed.wait_for and feed.wait_for.trigger and in_event and _was_overwritten(latest, in_event, upload):
            # It ended an export of its own, which must not be taken for a part of the next.
            markers.append(marker.model_copy(update={"id": digest(marker_id, "earlier"), "at": in_event.modified}))
        latest.upload = upload
        services.ledger.save(latest, *map(services.ledger.stored_or, markers))
    if owner.startswith(JOB_OWNER):
        enqueue_launcher(services, [owner.removeprefix(JOB_OWNER)])
    else:
        enqueue_handshake(services, owner)


def _deleted_upload(latest: LatestUpload, in_event: S3Object | None) -> S3Object | None:
    """Another program may have consumed the trigger and deleted it. Its event still counts, unless it is a repeat."""
    if (
        in_event
        and latest.upload
        and (in_event.modified - latest.upload.modified).total_seconds() <= EVENT_DELAY_SECONDS
    ):
        return None
    return in_event


def _was_overwritten(latest: LatestUpload, in_event: S3Object, current: S3Object) -> bool:
    """Whether the event is about an upload that came after the last known one, and before the current one."""
    return in_event.modified < current.modified and _deleted_upload(latest, in_event) is not None


def _save_entries(services: Services, marker: Marker, upload: S3Object) -> str:
    """Gives the reason why the manifest cannot be read, or "" once its entries are saved."""
    try:
        save_manifest(services.ledger, marker.id, read_manifest(services, marker.owner, upload), services.now())
    except (Refused, ObjectGone, ObjectUnreadable) as error:
        message, file = f"The manifest cannot be read: {error}", file_url(services.bucket.name, marker.key)
        fix = "Its delivery waits until the manifest is sent again."
        event = Event(
            kind=EventType.FILE_REFUSED, id=marker.id, feed=marker.owner, subject=file, message=message, fix=fix
        )
        report(services, event, "handshake")
        return str(error)
    return ""
