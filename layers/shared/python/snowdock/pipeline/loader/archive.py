"""Moves a file to processed/ or rejected/, in the folder where it landed."""

from __future__ import annotations

from pathlib import PurePosixPath

from snowdock.config.feeds import CAUSE_NOTE, PROCESSED, REJECTED
from snowdock.errors import Refused
from snowdock.ledger.files import Arrival
from snowdock.loading.model import FileStatus
from snowdock.runtime.ports import ObjectGone, ObjectUnreadable
from snowdock.runtime.services import Services

MAX_KEY_BYTES = 1024


def archive(services: Services, arrival: Arrival) -> str:
    """Gives the key of the file's archived copy, or "" if it has none. Safe to repeat from any point."""
    feed, outcome = services.config.feeds.get(arrival.feed), arrival.outcome
    # A file that is loaded again is read from the copy that an earlier load archived.
    earlier_copy = arrival.content.key if arrival.content.key != arrival.key else ""
    if not (feed and feed.archive and outcome) or outcome.status is FileStatus.FAILED or arrival.withdraws:
        return earlier_copy
    refused = outcome.status is FileStatus.REFUSED
    folder, slash, name = arrival.key.rpartition("/")
    folder = f"{folder}{slash}{REJECTED if refused else PROCESSED}/"
    if earlier_copy.startswith(folder):
        return earlier_copy
    suffix = "".join(PurePosixPath(name).suffixes)
    # If the plain name is taken by an earlier version, the load id makes it unique.
    for key in (folder + name, f"{folder}{name.removesuffix(suffix)}.{arrival.load_id}{suffix}"):
        if len((key + CAUSE_NOTE).encode()) > MAX_KEY_BYTES:
            continue
        try:
            copied = services.bucket.copy(arrival.content, key, arrival.load_id)
        except (ObjectGone, ObjectUnreadable, Refused):
            break
        if copied:
            if refused:
                services.bucket.put(key + CAUSE_NOTE, f"{arrival.file}\n{outcome.cause}\n{outcome.fix}\n".encode())
            services.bucket.delete(arrival.content)
            return key
    return earlier_copy
