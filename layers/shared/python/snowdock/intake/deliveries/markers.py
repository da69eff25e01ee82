"""Records each upload of a trigger or manifest, once, for the feed or job that waits for it."""

from __future__ import annotations

from snowdock.config.model import JOB_OWNER
from snowdock.digest import digest
from snowdock.errors import Refused
from snowdock.events import Event, Happened
from snowdock.intake.arrivals import Head, file_name
from snowdock.intake.deliveries.manifest import MAX_MANIFEST_BYTES, keep_manifest, parse_manifest
from snowdock.intake.deliveries.records import Marker
from snowdock.intake.nudges import nudge_handshake, nudge_launcher
from snowdock.intake.scratch import scratch_folder
from snowdock.ports import ObjectGone, S3Object
from snowdock.runtime.problems import report
from snowdock.services import Services

EVENT_DELAY_SECONDS = 2  # an event's time can be this far after its object's


def register_marker(
    services: Services, owner: str, key: str, told_of: S3Object | None = None, *, even_if_known: bool = False
) -> None:
    """An empty trigger has the same ETag each day, so its time is what makes it new."""
    head = services.ledger.current(Head(file=owner + file_name(services.bucket.name, key)))
    upload = services.bucket.head(key) or _since_removed(head, told_of)
    if upload and (even_if_known or not head.knows(upload)):
        found = services.config.markers()[owner].match(key)
        name = digest(head.file, upload.signature)
        marker = Marker(owner=owner, id=name, key=key, at=upload.modified, day=found.day if found else None)
        feed = services.config.feeds.get(owner)
        if feed and feed.wait_for and feed.wait_for.manifest:
            marker.problem = _read_manifest(services, marker, upload)
        head.seen = upload
        services.ledger.save(head, services.ledger.current(marker))
    if owner.startswith(JOB_OWNER):
        nudge_launcher(services, [owner.removeprefix(JOB_OWNER)])
    else:
        nudge_handshake(services, owner)


def _since_removed(head: Head, told_of: S3Object | None) -> S3Object | None:
    """Another reader of the trigger may have deleted it. Its event still counts, unless it is a repeat."""
    if told_of and head.seen and (told_of.modified - head.seen.modified).total_seconds() <= EVENT_DELAY_SECONDS:
        return None
    return told_of


def _read_manifest(services: Services, marker: Marker, upload: S3Object) -> str:
    try:
        if upload.size > MAX_MANIFEST_BYTES:
            raise Refused(f"it has more than {MAX_MANIFEST_BYTES:,} bytes", fix="Split the delivery.")
        with scratch_folder() as folder:
            services.bucket.download(upload, path := folder / "manifest")
            keep_manifest(services, marker.owner, marker.id, marker.key, parse_manifest(path.read_bytes()))
    except (Refused, ObjectGone) as error:
        message, file = f"The manifest cannot be read: {error}", file_name(services.bucket.name, marker.key)
        fix = "Its delivery waits until the manifest is sent again."
        event = Event(
            kind=Happened.FILE_REFUSED, id=marker.id, feed=marker.owner, subject=file, message=message, fix=fix
        )
        report(services, event, "handshake")
        return str(error)
    return ""
