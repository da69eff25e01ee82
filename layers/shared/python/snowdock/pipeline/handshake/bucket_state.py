"""A delivery is what the bucket holds at its marker. This lists it once, and stores what was there."""

from __future__ import annotations

from datetime import timedelta

from snowdock.digest import digest
from snowdock.errors import Postponed
from snowdock.ledger.files import Arrival
from snowdock.pipeline.activation import active_since
from snowdock.pipeline.handshake.contents import Contents, short_id
from snowdock.pipeline.handshake.grouping import scope_of
from snowdock.pipeline.listing import prefixes_of, recent_days
from snowdock.pipeline.messages import enqueue_keys
from snowdock.pipeline.registration import register_uploads, unknown_to_ledger
from snowdock.pipeline.routing import route
from snowdock.runtime.services import Services
from snowdock.s3_object import S3Object

PROMPT_LISTING = timedelta(minutes=5)


def is_listed(contents: Contents) -> bool:
    return contents.delivery.listed_for == _listing_digest(contents)


def list_bucket(services: Services, contents: Contents) -> None:
    """Notes which files have been deleted, and opens arrivals for any that are new."""
    delivery, present = contents.delivery, set[str]()
    reserve, since = services.seconds_left / 2, active_since(services, delivery.feed)
    # Without a handshake, only files that came at about the same time matter, however many the folder has.
    recent = (
        since if contents.feed.wait_for else min((a.sent_at for a in contents.held), default=since) - contents.settle
    )
    delivery.older_files = 0
    for prefix in _prefixes(services, contents):
        for page in services.bucket.pages(prefix):
            found = [listed for listed in page if _belongs(services, contents, listed)]
            present.update(listed.key for listed in found)
            waits_for_older = contents.has_own_scope and contents.trigger
            unknown = unknown_to_ledger(services, [f for f in found if waits_for_older or f.modified >= recent])
            keys = [listed.key for listed in unknown if listed.modified >= since]
            if contents.must_account_for_folder:
                delivery.older_files += len(_unaccounted(services, contents, found) - set(keys))
            elif waits_for_older:
                delivery.older_files += len(unknown) - len(keys)
            routes = [route(services.config, key) for key in keys]
            list(services.parallel_map(lambda where: register_uploads(services, where), routes))
            enqueue_keys(services, keys)
            if keys and services.seconds_left < reserve:
                raise Postponed(0)  # the next try skips the files that are registered by now
    _note_deletions(services, contents, present)


def _unaccounted(services: Services, contents: Contents, found: list[S3Object]) -> set[str]:
    """The keys that were there at the trigger, for the tables and dates that were sent, but are not in the export."""
    sent = {(arrival.table, arrival.day) for arrival in contents.held}
    keys = {listed.key for listed in found if contents.cutoff and listed.modified <= contents.cutoff}
    keys -= {file.key for file in (*contents.held, *contents.loaded)}
    return {key for key in keys if (where := route(services.config, key)) and (where.table, where.day) in sent}


def _listing_digest(contents: Contents) -> str:
    delivery = contents.delivery
    # Outside `replace`, a file that comes after the trigger changes nothing for those before it.
    until = None if contents.replaces or not delivery.marker_is_new else contents.cutoff
    uploads = sorted(a.load_id for a in contents.held if not a.is_reload and not (until and a.sent_at > until))
    return digest(delivery.marker and delivery.marker.id, delivery.override_at, *uploads)


def _note_deletions(services: Services, contents: Contents, present: set[str]) -> None:
    def is_gone(arrival: Arrival) -> bool:
        # A file that today's path no longer matches is not listed, and neither is the archive.
        return arrival.key not in present and not arrival.moved_to and route(services.config, arrival.key) is not None

    delivery, uploads = contents.delivery, [arrival for arrival in contents.held if not arrival.is_reload]
    loaded = [] if contents.is_chosen else contents.loaded
    gone_uploads, gone_loaded = list(filter(is_gone, uploads)), list(filter(is_gone, loaded))
    delivery.deleted = tuple(map(short_id, (*gone_uploads, *gone_loaded)))
    delivery.files_in_bucket, delivery.listed_for = len(present), _listing_digest(contents)
    delivery.deleted_unsure = ""
    if not (contents.cutoff and delivery.marker):
        return
    # S3 does not say when a key was deleted. A clean-up after the trigger shows by what else it took, or by the time
    # that it had. Loaded files that are gone matter only if no new name has come in their place.
    unsure = gone_loaded if contents.replaces and (contents.held or contents.describes_folder) else []
    if delivery.marker_is_new:
        has_new_names = {arrival.key for arrival in uploads} - {member.key for member in loaded}
        gone_before = [arrival for arrival in gone_uploads if arrival.sent_at <= contents.cutoff]
        unsure = gone_before if has_new_names else gone_before + unsure
        is_prompt = services.now() <= contents.cutoff + PROMPT_LISTING
        if (
            unsure
            and is_prompt
            and not (uploads and uploads == gone_uploads)
            and services.bucket.head(delivery.marker.key)
        ):
            return
    if unsure and (delivery.marker_is_new or len(gone_uploads) < len(contents.held)):
        delivery.deleted_unsure = unsure[0].key


def _belongs(services: Services, contents: Contents, found: S3Object) -> bool:
    where, delivery = route(services.config, found.key), contents.delivery
    if where is None or where.feed != delivery.feed:
        return False
    scope = scope_of(contents.feed, where.key, where.day, where.table)
    return not scope or scope == delivery.id


def _prefixes(services: Services, contents: Contents) -> list[str]:
    delivery = contents.delivery
    if delivery.scoped and delivery.id.endswith("/"):
        return [delivery.id]
    days = {file.day for file in (*contents.held, *contents.loaded) if file.day}
    days.update([delivery.day] if delivery.scoped and delivery.day else recent_days(services, delivery.feed))
    return prefixes_of([contents.feed.pattern], sorted(days))
