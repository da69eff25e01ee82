"""The kinds of failure, named for who must act. Each message gives the cause and the fix."""

from __future__ import annotations


class SnowdockError(Exception):
    """A failure with a message that is fit to show as it is."""


class UsageError(SnowdockError, ValueError):
    """An option or setting is wrong, so no work was started."""


class Refused(SnowdockError):
    """The file is at fault: trying the same bytes with the same settings again cannot help."""

    def __init__(self, cause: str, *, fix: str = "", line: int | None = None, column: str | None = None) -> None:
        self.cause, self.fix, self.line, self.column = cause, fix, line, column
        place = ", ".join([f"line {line}"] * bool(line) + [f'column "{column}"'] * bool(column))
        self.located_cause = f"{place}: {cause}" if place else cause
        super().__init__(f"{self.located_cause.rstrip('.')}. {fix}".rstrip())


class SetupFault(SnowdockError):
    """A grant, key or object is missing. Work waits, and goes on by itself once a person has mended it."""


class Transient(SnowdockError):
    """A passing fault: the same call may work in a few seconds."""


class Postponed(Exception):
    """Nothing is wrong, but it is too early: the same message should come back after `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        super().__init__(f"postponed for {seconds:.0f} s")
