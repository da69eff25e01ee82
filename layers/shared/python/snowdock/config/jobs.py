"""A job: when it starts, its variables and its steps."""

from __future__ import annotations

from snowdock.config.values import Section, Slack


class Job(Section):
    slack: Slack | None = None
    """Where this job's messages go, and whether successes do."""
