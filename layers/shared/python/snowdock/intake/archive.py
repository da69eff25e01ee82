"""Moves a file to processed/ or rejected/, beside where it landed."""

from __future__ import annotations

from pathlib import PurePosixPath

from snowdock.config.feeds import CAUSE_NOTE, PROCESSED, REJECTED
from snowdock.errors import Refused
from snowdock.intake.arrivals import Arrival
from snowdock.loading.model import Status
from snowdock.ports import ObjectGone
from snowdock.services import Services

LONGEST_KEY_BYTES = 1024


def archive(services: Services, arrival: Arrival) -> str:
    """Returns the key that the file has moved to, or "" if it stays. Safe to repeat at any point."""
    feed, outcome = services.config.feeds.get(arrival.feed), arrival.outcome
    elsewhere = arrival.content.key if arrival.content.key != arrival.key else ""
    if not (feed and feed.archive and outcome) or outcome.status is Status.FAILED:
        return elsewhere
    refused = outcome.status is Status.REFUSED
    folder, slash, name = arrival.key.rpartition("/")
    folder = f"{folder}{slash}{REJECTED if refused else PROCESSED}/"
    if elsewhere.startswith(folder):
        return elsewhere
    suffix = "".join(PurePosixPath(name).suffixes)
    for key in (folder + name, f"{folder}{name.removesuffix(suffix)}.{arrival.load_id}{suffix}"):
        try:
            if len((key + CAUSE_NOTE).encode()) > LONGEST_KEY_BYTES or not services.bucket.copy(
                arrival.content, key, arrival.load_id
            ):
                continue
        except (ObjectGone, Refused):
            break
        if refused:
            services.bucket.put(key + CAUSE_NOTE, f"{arrival.file}\n{outcome.cause}\n{outcome.fix}\n".encode())
        services.bucket.delete(arrival.content)
        return key
    return elsewhere
