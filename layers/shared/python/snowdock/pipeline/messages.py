"""The queue messages that the functions send each other.

Each only says where to look in the ledger, so one that is repeated or late does no harm. One that is lost delays its
work until the next sweep. A message can be in a queue during an upgrade, so its keys must not be renamed.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from snowdock.digest import digest
from snowdock.ledger.files import Arrival
from snowdock.ledger.leases import feed_lease, table_lease
from snowdock.loading.model import TableName
from snowdock.runtime.ports import Message
from snowdock.runtime.services import HANDSHAKE, INSPECTOR, LAUNCHER, LOADER, Services

SENT_IN_GENERATION = "after_turn"
"""The key for the generation of the receiver's lease when the message was sent.

Whoever takes the lease later sees the work that the message is about. Once such a holder has finished, the message
can be dropped.
"""
READ_KEY = "read"
"""In a message to the handshake, the key of a file that has just been read, if that is its only news."""


def enqueue_keys(services: Services, keys: Iterable[str]) -> None:
    """Asks the inspector to look at these S3 keys, as their events would."""
    services.queues.send(INSPECTOR, [Message({"key": key}) for key in keys])


def enqueue_read(services: Services, arrivals: Iterable[Arrival]) -> None:
    bodies = ({"feed": arrival.feed, "table": str(arrival.table), "file": arrival.file} for arrival in arrivals)
    services.queues.send(INSPECTOR, [Message(body) for body in bodies])


def enqueue_load(services: Services, feed: str, table: TableName, *, deduplicate: bool = True) -> None:
    """SQS counts the messages of one generation as one, since a single load will answer all of them.

    Turn `deduplicate` off where an earlier message of this generation may have been lost or used up.
    """
    body = {"feed": feed, "table": str(table), SENT_IN_GENERATION: table_lease(services.ledger, table).generation}
    message = Message(body, group=f"{feed} {table}", deduplication_id=digest(body) if deduplicate else "")
    services.queues.send(LOADER, [message])


def enqueue_loads(services: Services, arrivals: Iterable[Arrival], *, deduplicate: bool = True) -> None:
    """Sends one message for each table that these files go to."""
    for feed, table in dict.fromkeys((arrival.feed, arrival.table) for arrival in arrivals):
        enqueue_load(services, feed, table, deduplicate=deduplicate)


def enqueue_handshake(services: Services, feed: str, read_key: str = "") -> None:
    body = {"feed": feed, SENT_IN_GENERATION: feed_lease(services.ledger, feed).generation}
    services.queues.send(HANDSHAKE, [Message(body | {READ_KEY: read_key} if read_key else body, delay=1)])


def enqueue_launcher(services: Services, jobs: Iterable[str]) -> None:
    services.queues.send(LAUNCHER, [Message({"job": job}) for job in jobs])


def needs_handshake(services: Services, arrival: Arrival) -> bool:
    feed = services.config.feeds.get(arrival.feed)
    if not (feed and feed.holds_files):
        return False
    # If its delivery went on without it, and the mode has since become `replace`, it must not load as a whole export.
    return not arrival.skips_handshake or (feed.mode == "replace" and bool(arrival.delivery) and not arrival.is_audited)


def is_in_delivery(services: Services, arrival: Arrival) -> bool:
    """Whether Slack and its jobs hear of its delivery as a whole, and not of the file."""
    feed = services.config.feeds.get(arrival.feed)
    return bool(feed and feed.wait_for and arrival.delivery and not arrival.skips_handshake)


def enqueue_next_step(
    services: Services, arrivals: Sequence[Arrival], *, deduplicate: bool = True, read_key: str = ""
) -> None:
    """For files that have been read: tells the handshake of those that wait for it, and the loader of the others."""
    for feed in sorted({arrival.feed for arrival in arrivals if needs_handshake(services, arrival)}):
        enqueue_handshake(services, feed, read_key)
    loadable = (arrival for arrival in arrivals if arrival.release_token or not needs_handshake(services, arrival))
    enqueue_loads(services, loadable, deduplicate=deduplicate)
