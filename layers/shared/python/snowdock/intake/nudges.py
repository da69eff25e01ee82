"""Messages between the functions. Each only says where to look in the ledger, so it may repeat or come late."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import Self

from pydantic import Field

from snowdock.columns import LearnedHints
from snowdock.digest import digest
from snowdock.intake.arrivals import Arrival
from snowdock.loading.model import TableName
from snowdock.ports import Message
from snowdock.runtime.leases import Lease
from snowdock.services import HANDSHAKE, INSPECTOR, LAUNCHER, LOADER, Services


class TableLease(Lease):
    session: str = ""
    """The last session that may have begun a transaction, until it is known to have ended."""
    memory: LearnedHints = Field(default_factory=dict)
    loaded_at: datetime | None = None
    answered: dict[str, int] = Field(default_factory=dict)
    """By feed, the last turn that did all there was to do."""

    @classmethod
    def of(cls, services: Services, table: TableName) -> Self:
        return services.ledger.current(cls(name=f"table#{table}"))


class FeedLease(Lease):
    wake_at: datetime | None = None
    last_delivery: str = ""
    calendar: str = ""
    calendar_since: datetime | None = None

    @classmethod
    def blank(cls, feed: str) -> Self:
        return cls(name=f"feed#{feed}")


def nudge_inspector(services: Services, arrivals: Iterable[Arrival]) -> None:
    bodies = ({"feed": arrival.feed, "table": str(arrival.table), "file": arrival.file} for arrival in arrivals)
    services.queues.send(INSPECTOR, [Message(body) for body in bodies])


def nudge_loader(services: Services, feed: str, table: TableName, *, surely: bool = False) -> None:
    """The nudges of one turn count as one, because the next turn reads the ledger after all of them."""
    turn = TableLease.of(services, table).turn
    body = {"feed": feed, "table": str(table), "after_turn": turn}
    services.queues.send(LOADER, [Message(body, group=f"{feed} {table}", once="" if surely else digest(body))])


def nudge_handshake(services: Services, feed: str) -> None:
    turn = services.ledger.current(FeedLease.blank(feed)).turn
    services.queues.send(HANDSHAKE, [Message({"feed": feed, "after_turn": turn}, delay=1)])


def nudge_launcher(services: Services, jobs: Iterable[str]) -> None:
    services.queues.send(LAUNCHER, [Message({"job": job}) for job in jobs])


def is_held(services: Services, arrival: Arrival) -> bool:
    feed = services.config.feeds.get(arrival.feed)
    return bool(feed and feed.wait_for and not arrival.direct)


def send_on(services: Services, arrivals: list[Arrival], *, surely: bool = False) -> None:
    """Nudges whoever comes after the inspector."""
    for feed in sorted({arrival.feed for arrival in arrivals if is_held(services, arrival)}):
        nudge_handshake(services, feed)
    for feed, table in dict.fromkeys((a.feed, a.table) for a in arrivals if a.release or not is_held(services, a)):
        nudge_loader(services, feed, table, surely=surely)
