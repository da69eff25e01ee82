"""Inspects a running Snowflake stand-in, and injects faults into it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import requests


@dataclass(frozen=True)
class SnowflakeControl:
    port: int

    def go_offline(self, seconds: float) -> None:
        """Answer every request with HTTP 503 for this long. 0 ends an outage."""
        self._request("POST", offline_seconds=seconds)

    def refuse_logins(self, refuse: bool = True) -> None:
        self._request("POST", refuse_logins=refuse)

    def fail(self, pattern: str, errno: int, *, times: int = 1, after_running: bool = False) -> None:
        """Fail the next matching statements with this error. With `after_running`, they take effect first."""
        self._request(
            "POST", fault={"pattern": pattern, "errno": errno, "times": times, "after_running": after_running}
        )

    def miss_next_commit(self, queries: int) -> None:
        """The sessions that are open at the next commit do not see it in this many of their queries."""
        self._request("POST", miss_next_commit=queries)

    def waiting_for_locks(self) -> int:
        return int(self._request("GET")["waiting"])

    def logins(self) -> int:
        return int(self._request("GET")["logins"])

    def statements(self, *, needing_warehouse: bool = False) -> list[str]:
        """The start of each statement received, or only of those that need a running warehouse."""
        return [
            sql
            for sql, needs_warehouse in self._request("GET")["statements"]
            if needs_warehouse or not needing_warehouse
        ]

    def _request(self, method: str, **settings: object) -> Any:
        with requests.Session() as session:
            session.trust_env = False  # loopback is never reached through a proxy
            reply = session.request(method, f"http://127.0.0.1:{self.port}/control", json=settings, timeout=30)
        reply.raise_for_status()
        return reply.json()
