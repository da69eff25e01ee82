"""Everything outside the process that one invocation may use. `wiring` fills it with real clients."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Protocol

from snowdock.config.model import Config
from snowdock.ledger.records import Ledger
from snowdock.ports import Bucket, Bus, Queues

if TYPE_CHECKING:
    from snowdock.aws.clients import Aws
    from snowdock.loading.warehouse import Warehouse

INSPECTOR, LOADER, HANDSHAKE, LOOKBACK, LAUNCHER, NOTIFIER = (
    "inspector",
    "loader.fifo",
    "handshake",
    "lookback",
    "launcher",
    "notifier",
)
"""The queues."""


class Secrets(Protocol):
    def __call__(self, name: str, *, fresh: bool = False) -> dict[str, Any]:
        """The JSON of the secret `{environment}/{name}`: cached, unless `fresh`."""


@dataclass(frozen=True, kw_only=True)
class Services:
    config: Config
    bucket: Bucket
    bucket_named: Callable[[str], Bucket]
    ledger: Ledger
    queues: Queues
    bus: Bus
    secret: Secrets
    aws: Aws
    """For the steps of jobs, which call on other people's functions, queues and buckets."""
    connect: Callable[[], Warehouse]
    """A new session, which sees every commit so far."""
    kept_connection: Callable[[], AbstractContextManager[Warehouse]]
    """A session that outlives the invocation, for work that reads no rows."""
    count: Callable[[str, int], None] = lambda metric, amount: None
    each: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map
    """Like map, but calls may overlap."""
    now: Callable[[], datetime] = lambda: datetime.now(UTC)
    ends_at: datetime = datetime(9000, 1, 1, tzinfo=UTC)
    """When Lambda kills this invocation."""
    tries: int = 1
    """How many times the message at hand has been delivered."""
    request_id: str = ""
    """Lambda's name for a direct invocation, which stays the same when it repeats an asynchronous one."""

    @property
    def seconds_left(self) -> float:
        return (self.ends_at - self.now()).total_seconds()

    @property
    def surely_dead_at(self) -> datetime:
        return self.ends_at + self.config.tuning.lease_margin

    @property
    def queue_names(self) -> list[str]:
        return [INSPECTOR, LOADER, HANDSHAKE, LOOKBACK, NOTIFIER, *([LAUNCHER] if self.config.jobs else [])]
