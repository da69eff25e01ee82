"""Everything outside the process that one invocation may use. `wiring.py` fills it with real clients."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from snowdock.config.model import Config
from snowdock.ledger.ledger import Ledger
from snowdock.runtime.ports import Bucket, Bus, Queues, Secrets

if TYPE_CHECKING:
    from snowdock.loading.warehouse import Warehouse
    from snowdock.runtime.aws.clients import Aws

# Each function's queue.
INSPECTOR = "inspector"
LOADER = "loader.fifo"
HANDSHAKE = "handshake"
LOOKBACK = "lookback"
LAUNCHER = "launcher"
NOTIFIER = "notifier"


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
    """For the steps of jobs, which call other people's functions, queues and buckets."""
    connect: Callable[[], Warehouse]
    """Opens a new warehouse session, which sees every commit so far."""
    kept_connection: Callable[[], AbstractContextManager[Warehouse]]
    """Lends a session that is kept between invocations. It may miss a recent commit, so it must read no rows."""
    add_metric: Callable[[str, int], None] = lambda metric, amount: None
    note_earlier_failure: Callable[[], None] = lambda: None
    """Says that this work failed before, so that its success is checked against the incidents."""
    parallel_map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map
    """Like `map`, but the calls may run in several threads."""
    now: Callable[[], datetime] = lambda: datetime.now(UTC)
    ends_at: datetime = datetime(9000, 1, 1, tzinfo=UTC)
    """When Lambda kills this invocation."""
    tries: int = 1
    """How many times the current message has been delivered."""
    request_id: str = ""
    """Lambda's id for this invocation. It stays the same when Lambda retries an asynchronous one."""

    @property
    def seconds_left(self) -> float:
        return (self.ends_at - self.now()).total_seconds()

    @property
    def surely_dead_at(self) -> datetime:
        """When others may assume that this invocation has ended, even if their clocks differ from its own."""
        return self.ends_at + self.config.tuning.lease_margin

    @property
    def queue_names(self) -> list[str]:
        names = [INSPECTOR, LOADER, HANDSHAKE, LOOKBACK, NOTIFIER]
        if self.config.jobs:
            names.append(LAUNCHER)
        return names
