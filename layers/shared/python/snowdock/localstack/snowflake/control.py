"""Watches and upsets a running Snowflake stand-in."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import requests


@dataclass(frozen=True)
class SnowflakeControl:
    port: int

    def go_offline(self, seconds: float) -> None:
        """Answer every request with HTTP 503 for this long. 0 ends an outage."""
        self._ask("POST", offline_seconds=seconds)

    def refuse_logins(self, refuse: bool = True) -> None:
        self._ask("POST", refuse_logins=refuse)

    def fail(self, pattern: str, errno: int, *, times: int = 1, after_running: bool = False) -> None:
        """Answer the next statements that match with this error, perhaps after they have taken effect."""
        self._ask("POST", fault={"pattern": pattern, "errno": errno, "times": times, "after_running": after_running})

    def logins(self) -> int:
        return int(self._ask("GET")["logins"])

    def statements(self, *, waking: bool = False) -> list[str]:
        """The start of each statement received; with `waking`, only those that need a running warehouse."""
        return [sql for sql, wakes in self._ask("GET")["statements"] if wakes or not waking]

    def _ask(self, method: str, **orders: object) -> Any:
        with requests.Session() as session:
            session.trust_env = False  # loopback is never reached through a proxy
            reply = session.request(method, f"http://127.0.0.1:{self.port}/control", json=orders, timeout=30)
        reply.raise_for_status()
        return reply.json()
