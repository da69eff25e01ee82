"""The kinds of failure, which differ in who must act. Each message gives the cause and the fix."""

from __future__ import annotations


class SnowdockError(Exception):
    """A failure whose message can be shown to the user as it is."""


class UsageError(SnowdockError, ValueError):
    """An option or setting is wrong, so no work was started."""


class Refused(SnowdockError):
    """The file is at fault: trying the same bytes with the same settings again cannot help."""

    def __init__(self, cause: str, *, fix: str = "", line: int | None = None, column: str | None = None) -> None:
        self.cause, self.fix, self.line, self.column = cause, fix, line, column
        location = []
        if line:
            location.append(f"line {line}")
        if column:
            location.append(f'column "{column}"')
        self.located_cause = f"{', '.join(location)}: {cause}" if location else cause
        super().__init__(f"{self.located_cause.rstrip('.')}. {fix}".rstrip())


class SetupFault(SnowdockError):
    """A grant, key or object is missing. Work waits, and resumes by itself once a person has fixed it."""


class Transient(SnowdockError):
    """A temporary fault: the same call may work in a few seconds."""


class Postponed(Exception):
    """Nothing is wrong, but it is too early: the same message should come back after `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        super().__init__(f"postponed for {seconds:.0f} s")
