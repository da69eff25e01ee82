"""A job: when it starts, its variables and its steps."""

from __future__ import annotations

from snowdock.config.values import KeyPattern, Name, Section, Slack


class Job(Section):
    trigger: KeyPattern | None = None
    """Start when this file lands."""
    after: tuple[Name, ...] = ()
    """Start once each of these feeds has loaded."""
    slack: Slack | None = None
    """Where this job's messages go, and whether successes do."""
